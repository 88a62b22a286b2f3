"""Chooses the advice that is still worth giving."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import attrs
from pulse_sessions import Analysis, Engine
from pulse_sessions.scanning import Entry
from pulse_sessions.text import counted, quote

from pulse_sessions_explore.advise.instructions import Instructions, size_warnings
from pulse_sessions_explore.advise.problems import Recurring, conversation_of, occurrences, recurring, repository_of

FEWEST_SESSIONS = 3
_FEWEST_QUIET_SESSIONS = 5
_BY_CHANCE = 0.05


@attrs.frozen
class Advice:
    """What `pulse advise` shows."""

    sessions: int
    kept: tuple[Recurring, ...]
    left_out: tuple[tuple[Recurring, str], ...]
    """Each with the reason."""
    warnings: tuple[str, ...]
    unreadable: int
    """Sessions whose transcript went before it was read."""

    def to_follow(self, top: int = 0) -> list[Recurring]:
        """The problems to compare around a change. Those left out come first: the change may be why they are."""
        return [*(each for each, _ in self.left_out if each.problem.line), *self.kept[: top or None]]

    def as_json(self, top: int = 0) -> dict[str, Any]:
        return {
            "sessions": self.sessions,
            "found": len(self.kept),
            "advice": [attrs.asdict(each.problem) for each in self.kept[: top or None]],
            "left_out": [{"title": each.problem.title, "reason": reason} for each, reason in self.left_out],
            "warnings": self.warnings,
        }


def advice_for(entries: Sequence[Entry], engine: Engine, fewest: int, folders: Sequence[str] = ()) -> Advice:
    """`folders` are checked for an oversized AGENTS.md, beside the sessions' own."""
    sessions = [entry.analysis for entry in entries]
    found, unreadable = occurrences(entries, engine)
    instructions, kept, left_out = Instructions(), [], []
    for each in recurring(found, sessions, engine, fewest):
        scope = each.scope(sessions)
        if reason := _already_said(each, scope, instructions) or _has_stopped(each, scope):
            left_out.append((each, reason))
        else:
            kept.append(each)
    warnings = size_warnings([*folders, *(session.project for session in sessions)])
    return Advice(len(sessions), tuple(kept), tuple(left_out), tuple(warnings), unreadable)


def _already_said(found: Recurring, scope: Sequence[Analysis], instructions: Instructions) -> str | None:
    """Only if it is said in every repository where the problem occurred."""
    if not (line := found.problem.line):
        return None
    folders = defaultdict[str | None, list[str | None]](list)
    for session in scope:
        folders[repository_of(session)].append(session.project)
    files = [instructions.saying(line, found.wording, each) for each in folders.values()]
    return f"{quote(str(files[0]), 1000)} already says so" if all(files) else None


def _has_stopped(found: Recurring, scope: Sequence[Analysis]) -> str | None:
    """Whether so many sessions have gone by without it that luck is an unlikely reason."""
    if not (last := found.problem.last_seen):
        return None
    # A session without a tool call or a second prompt had no chance to run into anything.
    busy = [each for each in scope if each.metrics.tool_call_count or each.metrics.user_turns > 1]
    earlier = {conversation_of(each) for each in busy if (each.started_at or 0) <= last}
    quiet = {conversation_of(each) for each in busy} - earlier
    # The chance that the sessions with the problem would all come first if their order were random.
    chance = 1.0
    for drawn in range(min(found.problem.sessions, len(earlier))):
        chance *= (len(earlier) - drawn) / (len(earlier) + len(quiet) - drawn)
    if len(quiet) >= _FEWEST_QUIET_SESSIONS and chance < _BY_CHANCE:
        return f"it has not happened in the last {counted(len(quiet), 'session')}"
    return None
