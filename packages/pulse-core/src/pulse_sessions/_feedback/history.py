"""Trends and models, over the sessions that were opened or scanned."""

import json
import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import attrs

from pulse_sessions._engine.scoring import colour_of
from pulse_sessions._store.schema import open_store, store_exists
from pulse_sessions._text.figures import counted, short_id
from pulse_sessions._text.quoting import quote

TRENDS_SHOWN = 20
_NOTHING_YET = "No session has been scored yet."
_Key = tuple[str, str, str | None]  # The harness, the id and, for a chat log, the path.
_FEW_SESSIONS = 5
_BARS = "▁▂▃▄▅▆▇█"


@attrs.frozen(kw_only=True)
class Entry:
    """One scored session in a history."""

    session_id: str
    harness: str
    model: str
    task_type: str
    score: int
    time: float
    """When the session ended, or else when it was analysed, in seconds since the epoch; 0 when unknown."""
    problems: tuple[str, ...] = ()
    """The names of its warnings and critical signals."""
    useful: bool | None = None
    solved: bool | None = None
    fingerprint: str | None = None


@attrs.frozen
class ModelSummary:
    model: str
    sessions: int
    mean_score: float
    healthy: int
    solved: int
    not_solved: int
    commonest_problem: str | None


def history(harness: str | None = None) -> list[Entry]:
    """Each scored session once, without learned weights, the last opened or last active first."""
    if not store_exists():
        return []
    found: dict[_Key, tuple[float, Entry]] = {}
    twins: dict[object, dict[_Key, None]] = defaultdict(dict)
    query = """SELECT analysis, NULL, NULL, NULL, id FROM sessions
        UNION ALL SELECT analysis, analysed_at, useful, solved, turn FROM opened ORDER BY 2, 5"""
    with open_store() as store:
        for text, opened_at, useful, solved, _ in store.execute(query):
            analysis = json.loads(text)
            if analysis["score"] is None or harness not in (None, analysis["harness"]):
                continue
            entry = Entry(
                **{key: analysis[key] for key in ("session_id", "harness", "model", "task_type", "score")},
                time=analysis["ended_at"] or opened_at or 0,
                problems=tuple(dict.fromkeys(s["name"] for s in analysis["signals"] if s["severity"] != "info")),
                useful=None if useful is None else bool(useful),
                solved=None if solved is None else bool(solved),
                fingerprint=analysis["engine"]["fingerprint"],
            )
            key = (entry.harness, entry.session_id, analysis["path"] if entry.harness == "chat" else None)
            if entry.harness == "chat" and analysis["path"]:
                twins[_content_key(analysis)][key] = None
            if key in found and found[key][1].time >= entry.time:  # The scanned result is the more current.
                entry = attrs.evolve(found[key][1], useful=entry.useful, solved=entry.solved)
            found[key] = (max(opened_at or 0, entry.time), entry)
    for keys in twins.values():
        _merge_moved([key for key in keys if key in found], found)
    return [entry for _, entry in sorted(found.values(), key=lambda pair: -pair[0])]


def _content_key(analysis: dict[str, Any]) -> object:
    """What a chat session keeps when its file is moved or renamed. An id that came from the file's name does not."""
    stem = Path(analysis["path"]).name.removesuffix(".gz").removesuffix(".zst").rpartition(".")[0]
    sizes = (analysis["metrics"].get(name) for name in ("total_turns", "total_tokens", "tool_call_count"))
    ending = analysis["session_id"].removeprefix(stem)
    own_id = ending if not ending[:1].isalnum() else analysis["session_id"]
    return own_id, analysis["model"], analysis.get("prompt_hash"), analysis.get("started_at"), *sizes


def _merge_moved(twins: list[_Key], found: dict[_Key, tuple[float, Entry]]) -> None:
    """Drops the entries whose file is gone if the same session is in a file that exists. Their ratings move along."""
    present = [key for key in twins if os.access(key[2] or "", os.F_OK)] if len(twins) > 1 else []
    for key in [key for key in twins if key not in present] if present else ():
        (old_time, old), (time, kept) = found.pop(key), found[present[0]]
        useful = old.useful if kept.useful is None else kept.useful
        solved = old.solved if kept.solved is None else kept.solved
        found[present[0]] = (max(old_time, time), attrs.evolve(kept, useful=useful, solved=solved))


def newest_first(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: -entry.time)


def mixed_rules(entries: Iterable[Entry]) -> str | None:
    """A warning, when these scores do not all come from one engine fingerprint."""
    count = len({entry.fingerprint for entry in entries})
    return f"these scores come from {count} different sets of rules; `pulse scan` scores afresh" if count > 1 else None


def by_model(entries: Iterable[Entry]) -> list[ModelSummary]:
    """Best first."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.model].append(entry)
    summaries = [
        ModelSummary(
            model,
            len(group),
            round(statistics.fmean(entry.score for entry in group), 1),
            sum(colour_of(entry.score) == "green" for entry in group),
            sum(entry.solved is True for entry in group),
            sum(entry.solved is False for entry in group),
            next((name for name, _ in Counter(name for e in group for name in e.problems).most_common(1)), None),
        )
        for model, group in groups.items()
    ]
    return sorted(summaries, key=lambda summary: (-summary.mean_score, summary.model))


def trends_text(entries: Iterable[Entry], *, show_ids: bool = True) -> str:
    """A plain table of these sessions, newest first, and which way their scores are going."""
    if not (entries := newest_first(entries)):
        return _NOTHING_YET
    rows = [
        (
            str(entry.score),
            f"{datetime.fromtimestamp(entry.time):%Y-%m-%d}" if entry.time else "",
            short_id(entry.session_id) if show_ids else "",
            quote(entry.model, 20) if entry.model != "unknown" else "",
            " ".join(filter(None, (_either(entry.useful, "+", "-"), _either(entry.solved, "yes", "no")))),
            quote(entry.problems[0], 24) + f" +{len(entry.problems) - 1}" * (len(entry.problems) > 1)
            if entry.problems
            else "",
        )
        for entry in entries
    ]
    scores = [entry.score for entry in reversed(entries)]
    summary = f"{counted(len(scores), 'session')}, mean score {statistics.fmean(scores):.0f}"
    if (half := len(scores) // 2) >= 2:
        bars = "".join(_BARS[min(max(score, 0), 99) * len(_BARS) // 100] for score in scores[-40:])
        older, newer = statistics.fmean(scores[:half]), statistics.fmean(scores[-half:])
        summary += f"\n{bars}  older half {older:.0f}, newer half {newer:.0f}"
    listing = table(("Score", "Date", "Session", "Model", "Rated", "Problems"), rows, numbers={0})
    return f"{listing}\n\n{summary}"


def models_text(entries: Iterable[Entry]) -> str:
    """A plain table of the models of these sessions, best first."""
    if not (summaries := by_model(entries)):
        return _NOTHING_YET
    rows = [
        (
            quote(each.model, 28),
            f"{each.sessions:,}",
            f"{each.mean_score:.1f}",
            f"{each.healthy / each.sessions:.0%}",
            f"{each.solved}/{each.solved + each.not_solved}" if each.solved or each.not_solved else "",
            quote(each.commonest_problem or "", 24),
        )
        for each in summaries
    ]
    text = table(("Model", "Sessions", "Mean", "Healthy", "Solved", "Top problem"), rows, numbers={1, 2, 3, 4})
    if len(summaries) > 1:
        text += "\n\nThe models did different work, so a gap may be the tasks' doing."
        if any(each.sessions < _FEW_SESSIONS for each in summaries):
            text += f"\nA mean of fewer than {_FEW_SESSIONS} sessions says little."
    return text


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], numbers: set[int]) -> str:
    """Plain aligned text, which a chat can show too. Empty columns are left out, and `numbers` align right."""
    widths = {n: max(len(row[n]) for row in (headings, *rows)) for n in range(len(headings)) if any(r[n] for r in rows)}
    return "\n".join(
        "  ".join(row[n].rjust(width) if n in numbers else row[n].ljust(width) for n, width in widths.items()).rstrip()
        for row in (headings, *rows)
    )


def _either(value: bool | None, yes: str, no: str) -> str:
    return "" if value is None else yes if value else no
