"""All of one module's sources."""

import hashlib
import threading
import time
from collections import deque

from pulse_sessions_wake._model.events import SignalEvent, tick
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._watching.change import Change
from pulse_sessions_wake._watching.endpoints import Endpoint
from pulse_sessions_wake._watching.files import MAX_PENDING, Files
from pulse_sessions_wake._watching.folders import Folder
from pulse_sessions_wake._watching.memory import Memory

TICK_S = 60.0


class Sources:
    def __init__(self, module: Fingerprint) -> None:
        self.files = Files(module)
        self._module = module
        self._folders = [Folder(root, self.files) for root in self.files.roots]
        self._endpoints: dict[str, Endpoint] = {}
        self._memory = Memory()
        self._queue: deque[SignalEvent] = deque(maxlen=MAX_PENDING)
        self._closed = threading.Event()
        self._next_tick = 0.0

    def open(self, hashes: dict[str, str]) -> None:
        for url in self._module.watch_endpoints:
            key = hashlib.sha256(url.encode()).hexdigest()[:16]  # The key is stored, and an address may hold a secret.
            if key not in self._endpoints:
                self._endpoints[key] = endpoint = Endpoint(url, hashes.get(key))
                arguments = self._module.poll_seconds, self._closed, self._put
                threading.Thread(target=endpoint.poll, args=arguments, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        for folder in self._folders:
            folder.close()

    def remember(self, namespace: str, key: str, length: int) -> None:
        inside = f"{namespace.strip('/')}/{key}"
        if inside.startswith(tuple(f"{name.strip('/')}/".lstrip("/") for name in self._module.watch_namespaces)):
            location = f"{namespace.rstrip('/')}/{key}"
            self._put(self._memory.event(location, namespace, key, length, "modified", time.time()))

    def check(self) -> dict[str, str]:
        """Mends what it can. Returns what is wrong, by source."""
        for folder in self._folders:
            folder.check()
        sources: list[Folder | Endpoint] = [*self._folders, *self._endpoints.values()]
        return {source.name: problem for source in sources if (problem := source.problem)}

    def hashes(self) -> dict[str, str]:
        return {key: endpoint.content_hash for key, endpoint in self._endpoints.items() if endpoint.content_hash}

    def changes(self, last_wake: float | None) -> list[Change]:
        events = [self._queue.popleft() for _ in range(len(self._queue))]
        if time.monotonic() >= self._next_tick:
            self._next_tick = time.monotonic() + TICK_S
            events.append(tick(time.time(), last_wake))
        changes = self.files.settled() + [Change(event, event.timestamp, event.timestamp) for event in events]
        return sorted(changes, key=lambda change: change.event.timestamp)

    def _put(self, event: SignalEvent) -> None:
        self.files.dropped += len(self._queue) == MAX_PENDING
        self._queue.append(event)
