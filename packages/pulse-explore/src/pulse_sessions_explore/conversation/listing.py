"""What the page knows of every session. It does the sums itself, so that its filters apply to every figure."""

import functools
import hashlib
import math
import re
from collections.abc import Iterable
from typing import Any

from pulse_sessions import Analysis, Engine, colour_of
from pulse_sessions.scanning import Entry
from pulse_sessions.text import counted, quote

Copied = frozenset[tuple[str, tuple[int, ...]]]
_name = functools.lru_cache(4096)(quote)


def key_of(analysis: Analysis) -> str:
    """Names a session in an address. The part before the dot still finds it after its file has moved."""
    place = analysis.path or (analysis.details.get("origin_id"), analysis.started_at)
    whole = f"{analysis.harness}\0{analysis.session_id}\0{place}".encode(errors="replace")
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", quote(analysis.session_id))[:64]
    return f"{readable}.{hashlib.sha256(whole).hexdigest()[:8]}"


def copied_signals(entry: Entry) -> Copied:
    """The signals in history that a session copied from another, in a form that outlasts a change of weights."""
    return frozenset((each.name, each.messages) for each in entry.analysis.signals if each not in entry.own_signals)


def summary(analysis: Analysis, cost: float | None, copied: Copied) -> dict[str, Any]:
    """One session of the list. Its `cost` and `losses` leave out copied history, so that sums count it once."""
    metrics = analysis.metrics
    costly = sorted((each for each in analysis.signals if each.penalty), key=lambda each: -each.penalty)
    fields = {
        "key": key_of(analysis),
        "id": quote(analysis.session_id),
        "parentId": analysis.parent_id and quote(analysis.parent_id),
        "title": analysis.title,
        "folder": _name(analysis.repository or analysis.project or ""),
        "branch": _name(analysis.branch or ""),
        "harness": _name(analysis.harness),
        "model": _name(analysis.model),
        "task": analysis.task_type,
        "time": _rounded(analysis.ended_at or analysis.started_at),
        "seconds": _rounded(metrics.duration_s),
        "score": analysis.score,
        "cost": _rounded(cost, 6),
        "prompts": metrics.user_turns,
        "calls": metrics.tool_call_count,
        "losses": [
            [each.name, each.target, each.penalty] for each in costly if (each.name, each.messages) not in copied
        ],
        "tags": [_name(f"{key}={value}") for key, value in analysis.details.get("export_tags", {}).items()] or None,
        "absent": _absent(analysis),
        "headline": next((each.label for each in costly if each.severity != "info"), None),
    }
    return {name: value for name, value in fields.items() if value is not None}


def about(analyses: Iterable[Analysis], engine: Engine, unreadable_files: int) -> dict[str, Any]:
    """What holds for all the sessions: the colours' limits, what each signal means, and notes for the reader."""
    signals = {
        name: {"summary": each.summary, "advice": each.advice, "rule": each.agent_rule and each.agent_rule[1]}
        for name, each in engine.detectors.items()
    }
    limits = {colour: min(s for s in range(101) if colour_of(s) == colour) for colour in ("green", "yellow")}
    return {"limits": limits, "signals": signals, "notes": list(_notes(analyses, engine, unreadable_files))}


def _absent(analysis: Analysis) -> str | None:
    """What `--no-text` or an export has left out."""
    if "no_text" in analysis.details:
        return "text"
    return "messages" if "from_export" in analysis.details else None


def _rounded(value: float | None, digits: int | None = None) -> float | None:
    return round(value, digits) if value is not None and math.isfinite(value) else None


def _notes(analyses: Iterable[Analysis], engine: Engine, unreadable_files: int) -> Iterable[str]:
    engines, failed, exported, textless = set(), set[str](), 0, 0
    for each in analyses:
        if each.score is not None:
            engines.add(each.engine.fingerprint)
        failed.update(each.engine.failed)
        exported += "from_export" in each.details
        textless += any("no text" in why for why in each.engine.skipped.values())
    if len(engines) > 1:
        yield (
            f"These scores come from {len(engines)} versions of the engine and are not strictly comparable: "
            "a session keeps its last score once its transcript is gone, and in an export."
        )
    if exported:
        yield f"Sessions from exports ({exported:,}) have no messages to read or search."
    if failed:
        yield f"Some scores may be too high, as these failed: {quote(', '.join(sorted(failed)))}."
    if textless:
        yield f"Sessions recorded without text ({textless:,}) were scored on their steps alone."
    if engine.weights:
        yield "The scores are tuned by your ratings; pulse weights shows how."
    if unreadable_files:
        yield f"{counted(unreadable_files, 'file')} could not be read whole. Run pulse scan to see which, and why."
