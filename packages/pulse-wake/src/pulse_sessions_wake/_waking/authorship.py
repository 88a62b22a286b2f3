"""Tells the agent's own writes from other changes, by the clues that there are."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Literal

import attrs

from pulse_sessions_wake._model.changes import Change, location_key
from pulse_sessions_wake._model.fingerprint import Agent

Author = Literal["agent", "unknown", "other_process", "other"]
"""`other_process` is someone else unless the agent works through a service. `other` is certainly not the agent."""

_NOTIFICATION_LAG_S = 2.0
_FILE_CLOCK_STEP_S = 0.02
_RUNS_TO_BE_SURE = 3
_MAX_TRACKED_FILES = 1000


def _keys(keys: Iterable[str]) -> frozenset[str]:
    return frozenset(keys)


@attrs.frozen(kw_only=True)
class Run:
    """One run of the agent, and what is known of its writes. Names and locations are held as `location_key`s."""

    start: float
    end: float
    was_cut_off: bool = False
    """The watcher was killed meanwhile, so `end` is only the latest that the agent should have ended."""
    follow_up: int = 0
    """How many runs in a row came before it, each asking only about changes made during the one before."""
    asked: frozenset[str] = attrs.field(default=frozenset(), converter=_keys)
    by_agent: frozenset[str] = attrs.field(default=frozenset(), converter=_keys)
    by_others: frozenset[str] = attrs.field(default=frozenset(), converter=_keys)
    touched: str | None = None
    """Text from the agent's session that names every file it changed. None when that is not known."""
    mentioned: str = ""
    """Text from its session that names some of them."""

    def to_json(self) -> dict[str, object]:
        """What may be stored. Text from the session is left out, since it can hold the content of files."""
        values = attrs.asdict(self, recurse=False) | {"touched": None, "mentioned": ""}
        return {name: sorted(value) if isinstance(value, frozenset) else value for name, value in values.items()}


class Authorship:
    """Remembers the latest runs, and judges changes against them."""

    def __init__(self, agent: Agent) -> None:
        self._writes = agent.writes
        self._transcripts = agent.session.partition("*")[0] if agent.session else None
        self._runs: deque[Run] = deque(maxlen=200)
        self._runs_that_changed: dict[str, set[float]] = {}

    def record(self, run: Run) -> None:
        """Adds a run that has ended, or whose end will not be seen."""
        self._runs.append(run)

    def author(self, change: Change, root: str | None) -> tuple[Author, Run | None]:
        """Who made a change in the watched folder `root`, and the run during which it was made."""
        if change.event.source not in ("filesystem", "memory") or change.is_download:
            return "other", None
        verdicts = [(self._judge(change, root, run), run) for run in reversed(self._runs) if _is_during(change, run)]
        verdicts.sort(key=lambda verdict: verdict[0] != "agent")  # Runs can overlap. Any one of them may have made it.
        no_run: tuple[Author, Run | None] = "other", None
        author, run = verdicts[0] if verdicts else no_run
        return "agent" if self._changes_only_in_runs(change.event.location, author, run) else author, run

    def _changes_only_in_runs(self, location: str, author: Author, run: Run | None) -> bool:
        """Whether a file has changed in several runs and never between them, as the agent's own log would."""
        starts = self._runs_that_changed.pop(location, set())
        if author != "unknown" or run is None:
            return False
        self._runs_that_changed[location] = starts | {run.start} if len(starts) < _RUNS_TO_BE_SURE else starts
        if len(self._runs_that_changed) > _MAX_TRACKED_FILES:
            del self._runs_that_changed[next(iter(self._runs_that_changed))]
        return len(self._runs_that_changed[location]) >= _RUNS_TO_BE_SURE

    def _judge(self, change: Change, root: str | None, run: Run) -> Author:
        location = change.event.location
        if root is None or (self._transcripts and location.startswith(self._transcripts)):
            return "agent"
        path = PurePath(location)
        parts = path.relative_to(root).parts
        if location_key(path.name) in run.by_others:
            seen: Author = "other_process"
        else:
            seen = "agent" if any(location_key(part) in run.by_agent for part in parts) else "unknown"
        if self._writes is not None and not any(map(path.is_relative_to, self._writes)):
            return "other"
        if seen == "agent" or change.event.source == "memory":  # A memory tool names no file.
            return "agent"
        if run.touched is not None:
            return "agent" if _is_named(parts, run.touched) else "other"
        # A file that it was asked about may be named only as input, and be saved again by the user.
        if seen == "unknown" and location_key(location) not in run.asked and _is_named(parts[-1:], run.mentioned):
            return "agent"
        if self._writes is not None:
            # Where the agent may write anywhere in the watched folder, the user's files arrive there too.
            is_shared = any(map(PurePath(root).is_relative_to, self._writes))
            return seen if is_shared and (run.was_cut_off or seen == "other_process") else "agent"
        vacated = location if change.event.delta_type == "deleted" else change.renamed_from
        return "agent" if seen == "unknown" and vacated and location_key(vacated) in run.asked else seen


def _is_named(parts: Sequence[str], text: str) -> bool:
    """Whether the text has the file's whole name, or a path that ends at one of its folders."""
    if not text:
        return False
    *folders, name = map(re.escape, parts)
    choices = [rf"{name}(?![\w-]|\.\w)", *(rf"{folder}[/\\]?\.?(?![^\s'\";&|)])" for folder in folders)]
    return bool(re.search(rf"(?<![\w.-])(?:{'|'.join(choices)})", text))


def _is_during(change: Change, run: Run) -> bool:
    if change.began < run.start:
        return False
    if change.ended is None:
        return change.event.timestamp <= run.end + _NOTIFICATION_LAG_S
    return run.start - _FILE_CLOCK_STEP_S <= change.ended <= run.end
