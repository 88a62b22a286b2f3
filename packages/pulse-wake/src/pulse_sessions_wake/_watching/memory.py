"""Events for writes to an agent's memory."""

import threading

from pulse_sessions_wake._model.events import SignalEvent

_MAX_KEYS = 2000


class Memory:
    """Keeps the lengths of recent values, and no value, to tell how large a change is."""

    def __init__(self) -> None:
        self._lengths: dict[str, int] = {}
        self._lock = threading.Lock()

    def event(self, location: str, namespace: str, key: str, length: int, delta: str, at: float) -> SignalEvent:
        """The event for one write. Its magnitude is how much the value's length changed."""
        with self._lock:
            before = self._lengths.pop(location, None)
            self._lengths[location] = length
            if len(self._lengths) > _MAX_KEYS:
                del self._lengths[next(iter(self._lengths))]
        magnitude = 1.0
        if delta == "modified":
            magnitude = 0.5 if before is None else max(0.1, abs(length - before) / max(length, before, 1))
        features = {"namespace": namespace, "key": key, "value_length": length}
        return SignalEvent("memory", location, delta, magnitude, at, features)
