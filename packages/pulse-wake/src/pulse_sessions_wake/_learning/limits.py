"""The cooldown and the daily cap."""

from collections import deque
from datetime import date

from pulse_sessions_wake._model.events import SignalEvent
from pulse_sessions_wake._model.fingerprint import Fingerprint


class Limits:
    def __init__(self, module: Fingerprint) -> None:
        self._module = module
        self._wakes: deque[tuple[float, date, str]] = deque(maxlen=2 * module.daily_cap)

    @property
    def last_wake(self) -> float | None:
        return self._wakes[-1][0] if self._wakes else None

    def record(self, timestamp: float, location: str) -> None:
        self._wakes.append((timestamp, date.fromtimestamp(timestamp), location))

    def refusal(self, event: SignalEvent, *, is_trial: bool = False) -> str | None:
        """Why the event may not wake now. Trials leave half of each allowance to events that earned their wake."""
        share = 0.5 if is_trial else 1
        module, today = self._module, date.fromtimestamp(event.timestamp)
        if sum(day == today for _, day, _ in self._wakes) >= module.daily_cap * share:
            return "daily_cap"
        recent = [place for at, _, place in self._wakes if abs(event.timestamp - at) < module.cooldown_seconds]
        return "cooldown" if len(recent) >= module.burst * share or event.location in recent else None
