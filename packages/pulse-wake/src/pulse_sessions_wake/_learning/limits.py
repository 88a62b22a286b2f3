"""The cooldown and the daily cap."""

from collections import deque
from datetime import date

from pulse_sessions_wake._model.fingerprint import Fingerprint


class Limits:
    """Counts one module's recent questions."""

    def __init__(self, module: Fingerprint) -> None:
        self._module = module
        self._wakes: deque[tuple[float, date, tuple[str, ...]]] = deque(maxlen=2 * max(module.daily_cap, module.burst))

    @property
    def last_wake(self) -> float | None:
        """When the latest question was asked."""
        return self._wakes[-1][0] if self._wakes else None

    def record(self, timestamp: float, *locations: str) -> None:
        """Counts one question, about any number of locations."""
        self._wakes.append((timestamp, date.fromtimestamp(timestamp), locations))

    def room(self, now: float) -> int:
        """How many more questions may be asked at once."""
        return min(self._module.daily_cap - self._asked_today(now), self._module.burst - len(self._recent(now)))

    def cooling(self, now: float) -> set[str]:
        """The locations that were asked about too recently to be asked about again."""
        return {location for locations in self._recent(now) for location in locations}

    def refusal(self, now: float, location: str | None = None, *, is_trial: bool = False) -> str | None:
        """Why no question may be asked now. Trials leave half of each allowance to events that scored high enough."""
        share = 0.5 if is_trial else 1
        if self._asked_today(now) >= self._module.daily_cap * share:
            return "daily_cap"
        is_cooling = location is not None and location in self.cooling(now)
        return "cooldown" if is_cooling or len(self._recent(now)) >= self._module.burst * share else None

    def _asked_today(self, now: float) -> int:
        today = date.fromtimestamp(now)
        return sum(day == today for _, day, _ in self._wakes)

    def _recent(self, now: float) -> list[tuple[str, ...]]:
        return [locations for at, _, locations in self._wakes if abs(now - at) < self._module.cooldown_seconds]
