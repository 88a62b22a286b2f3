"""Chooses among many sessions."""

import contextlib
import re
import time
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import attrs

from pulse_sessions._engine.describe import worktree_repository
from pulse_sessions._model.analysis import Analysis

_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 604800}


class Summary(NamedTuple):
    """What filtering, ordering and totals need of an analysis. A tuple, since a scan holds one per session."""

    session_id: str
    harness: str
    model: str
    task_type: str
    project: str | None
    interactive: bool | None
    parent_id: str | None
    started_at: float | None
    ended_at: float | None
    score: int | None
    penalties: Mapping[str, float]
    length: int
    counts: tuple[int, int, int, int, int]
    cost_usd: float | None
    cost_includes_subagents: bool
    repository: str | None = None
    partial: bool = False
    """It lacks prompts or results, as a stream does, so a fuller record of the same run replaces it."""
    export: tuple[float, str, str | None] | None = None
    """For a session from an export: when that was written, its engine's fingerprint, and its `origin_id`."""


def summarise(analysis: Analysis, cost_includes_subagents: bool = False) -> Summary:
    """The analysis as a scan keeps it in memory."""
    metrics = analysis.metrics
    penalties: dict[str, float] = {}
    for signal in analysis.signals:
        penalties[signal.name] = penalties.get(signal.name, 0) + signal.penalty
    tokens = (metrics.input_tokens or 0, metrics.output_tokens or 0)
    return Summary(
        analysis.session_id,
        analysis.harness,
        analysis.model,
        analysis.task_type,
        analysis.project,
        analysis.interactive,
        analysis.parent_id,
        analysis.started_at,
        analysis.ended_at,
        analysis.score,
        penalties,
        metrics.total_turns,
        (metrics.user_turns, metrics.tool_call_count, metrics.tool_error_count, *tokens),
        metrics.cost_usd,
        cost_includes_subagents,
        repository=analysis.repository,
        partial="prompts" in analysis.not_recorded or "results" in analysis.not_recorded,
    )


@attrs.frozen(kw_only=True)
class Filters:
    """A session passes when it meets every filter that is set, and any one value of each."""

    since: float | None = None
    """Last active at or after this time. A session without times does not pass."""
    projects: tuple[str, ...] = ()
    """A folder, which includes those below it and its worktrees, or the name of a folder or a repository."""
    harnesses: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    """Parts of a model's name."""
    tasks: tuple[str, ...] = ()
    signals: tuple[str, ...] = ()
    interactive: bool | None = None
    until: float | None = None
    """Begun before this time. A session without times does not pass."""

    def matches(self, analysis: Analysis) -> bool:
        """Whether the session passes."""
        return passes(self, summarise(analysis))


def passes(filters: Filters, session: Summary) -> bool:
    """`Filters.matches`, for a summary."""
    return (
        (filters.since is None or (session.ended_at or session.started_at or 0) >= filters.since)
        and (filters.until is None or 0 < (session.started_at or session.ended_at or 0) < filters.until)
        and (not filters.projects or any(_in_project(session, wanted) for wanted in filters.projects))
        and (not filters.harnesses or session.harness in filters.harnesses)
        and (not filters.models or any(part.lower() in session.model.lower() for part in filters.models))
        and (not filters.tasks or session.task_type in filters.tasks)
        and (not filters.signals or not session.penalties.keys().isdisjoint(filters.signals))
        and (filters.interactive is None or _is_interactive(session) == filters.interactive)
    )


def parse_since(text: str) -> float:
    """`7d` (also m, h, w) before now, or an ISO date or time, local unless it has a zone. Raises ValueError."""
    if span := re.fullmatch(r"(\d{1,6})\s*([mhdw])", text.strip().lower()):
        return time.time() - int(span[1]) * _SECONDS[span[2]]
    with contextlib.suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(text.strip()).timestamp()
    raise ValueError(f"'{text}' is neither a span such as 12h, 7d or 2w, nor a date such as 2026-03-01")


def parse_until(text: str) -> float:
    """As `parse_since`, but a date without a time stands for the end of that day."""
    with contextlib.suppress(ValueError, OverflowError, OSError):
        return datetime.combine(date.fromisoformat(text.strip()) + timedelta(days=1), datetime.min.time()).timestamp()
    return parse_since(text)


def _is_interactive(session: Summary) -> bool:
    """Where the harness does not say, a second prompt shows that somebody was there."""
    return session.counts[0] > 1 if session.interactive is None else session.interactive


def _in_project(session: Summary, wanted: str) -> bool:
    if wanted == session.repository:
        return True
    if not (project := session.project):
        return False
    folder = PurePosixPath(project.replace("\\", "/"))
    spellings = (wanted.replace("\\", "/"), Path(wanted).expanduser().resolve().as_posix())
    if wanted in folder.parts or any(folder.is_relative_to(spelling) for spelling in spellings):
        return True
    # Another checkout that only shares the name is not a worktree of the wanted one.
    is_worktree = folder.name != session.repository or worktree_repository(project) is not None
    return is_worktree and PurePosixPath(spellings[1]).name == session.repository
