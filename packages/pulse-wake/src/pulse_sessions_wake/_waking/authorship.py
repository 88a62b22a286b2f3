"""Tells the agent's own writes from other changes. The system does not say who wrote a file, so this goes by clues."""

from collections import deque
from pathlib import PurePath

from pulse_sessions_wake._model.fingerprint import Agent
from pulse_sessions_wake._watching.change import Change

_NOTIFICATION_LAG_S = 2.0
_FILE_CLOCK_STEP_S = 0.02


class Authorship:
    def __init__(self, agent: Agent) -> None:
        self._writes = agent.writes
        self._transcripts = agent.session.partition("*")[0] if agent.session else None
        self._runs: deque[tuple[float, float, str | None]] = deque(maxlen=200)

    def record(self, start: float, end: float, touched: str | None) -> None:
        self._runs.append((start, end, touched))

    def is_own(self, change: Change, root: str | None) -> bool:
        """With no clue either way, a change during a run is the agent's: a loop of wakes costs more than a miss."""
        if change.event.source not in ("filesystem", "memory") or change.is_download:
            return False
        return any(
            _happened_within(change, start, end) and self._could_write(change, root, touched)
            for start, end, touched in self._runs
        )

    def _could_write(self, change: Change, root: str | None, touched: str | None) -> bool:
        path = PurePath(change.event.location)
        if root is None or (self._transcripts and change.event.location.startswith(self._transcripts)):
            return True
        if self._writes is not None and not any(map(path.is_relative_to, self._writes)):
            return False
        if touched is None or change.event.source == "memory":  # A memory tool names no file.
            return True
        return any(part in touched for part in path.relative_to(root).parts)


def _happened_within(change: Change, start: float, end: float) -> bool:
    if change.began < start:
        return False
    if change.ended is None:
        return change.event.timestamp <= end + _NOTIFICATION_LAG_S
    return start - _FILE_CLOCK_STEP_S <= change.ended <= end
