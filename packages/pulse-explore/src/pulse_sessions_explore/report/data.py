"""What the page is given. It does the sums itself, so that its filters apply to every figure."""

import functools
import math
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any

from pulse_sessions import Analysis, Engine, colour_of
from pulse_sessions.scanning import Entry, sessions_of
from pulse_sessions.text import quote

from pulse_sessions_explore.report.timeline import timeline

_MOST_POSITIONS = 60


class _Texts(dict[str, int]):
    """Numbers each distinct text, since labels, advice and names repeat thousands of times."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def report_data(entries: Iterable[Entry], engine: Engine, timelines: int) -> dict[str, Any]:
    """`entries` come worst first. The first `timelines` that lost points and can still be read get a timeline."""
    texts, projects = _Texts(), _Texts()
    safe = functools.cache(quote)
    rows: list[list[object]] = []
    worst: list[tuple[int, Analysis]] = []
    fingerprints, failed, textless = set(), set[str](), 0
    for entry in entries:
        analysis, metrics = entry.analysis, entry.analysis.metrics
        if analysis.score is not None:
            fingerprints.add(analysis.engine.fingerprint)
        failed.update(analysis.engine.failed)
        textless += any("no text" in reason for reason in analysis.engine.skipped.values())
        if analysis.penalty and len(worst) < timelines and _has_transcript(analysis):
            worst.append((len(rows), analysis))
        signals = [
            [
                *(texts[text] for text in (each.name, each.target, each.severity, each.label, each.advice)),
                *(each.penalty, [texts[text] for text in each.evidence], each.messages[:_MOST_POSITIONS]),
            ]
            for each in analysis.signals
        ]
        # In the order that page/data.js reads.
        rows.append(
            [
                *(quote(analysis.session_id), analysis.title, projects[analysis.project or ""]),
                *(texts[safe(name)] for name in (analysis.harness, analysis.model, analysis.task_type)),
                *(_rounded(analysis.ended_at or analysis.started_at), _rounded(metrics.duration_s)),
                *(analysis.score, _rounded(entry.own.cost_usd, 6), analysis.turning_point),
                *(metrics.user_turns, metrics.tool_call_count, metrics.tool_error_count, signals),
            ]
        )
    return {
        "made": round(time.time()),
        "limits": {colour: min(s for s in range(101) if colour_of(s) == colour) for colour in ("green", "yellow")},
        "texts": list(texts),
        "projects": _project_names(list(projects)),
        "summaries": {name: each.summary for name, each in engine.detectors.items() if name in texts},
        "sessions": rows,
        "timelines": _timelines(worst, engine),
        "notes": _notes(len(fingerprints), failed, textless),
    }


def _has_transcript(analysis: Analysis) -> bool:
    return analysis.path is not None and Path(analysis.path).exists()


def _rounded(value: float | None, digits: int | None = None) -> float | None:
    return round(value, digits) if value is not None and math.isfinite(value) else None


def _timelines(worst: list[tuple[int, Analysis]], engine: Engine) -> dict[int, object]:
    numbers = {id(analysis): number for number, analysis in worst}
    pairs = sessions_of((analysis for _, analysis in worst), engine.registry)
    return {numbers[id(analysis)]: timeline(analysis, session) for analysis, session in pairs if session}


def _project_names(folders: list[str]) -> list[str]:
    """Each folder's name, with only as many of its parents as tell it from the others."""
    parts = [PureWindowsPath(folder).parts for folder in folders]
    endings = Counter(each[start:] for each in set(parts) for start in range(len(each)))
    names = []
    for each in parts:
        unique = (each[start:] for start in reversed(range(len(each))) if endings[each[start:]] == 1)
        names.append(quote("/".join(part.rstrip("\\") for part in next(unique, each)) or "/" * bool(each)))
    return names


def _notes(engines: int, failed: set[str], textless: int) -> list[str]:
    notes = []
    if engines > 1:
        notes.append(
            f"These scores come from {engines} versions of the engine and are not strictly comparable: "
            "a session whose transcript is gone keeps its last score."
        )
    if failed:
        notes.append(f"Some scores may be too high, as these failed: {quote(', '.join(sorted(failed)))}.")
    if textless:
        notes.append(f"Sessions recorded without text ({textless:,}) were scored on their steps alone.")
    return notes
