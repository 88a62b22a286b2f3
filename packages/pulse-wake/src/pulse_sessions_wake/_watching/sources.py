"""All of one module's sources."""

import hashlib
import os
import threading
import time
from collections import deque
from collections.abc import Collection
from itertools import chain

from pulse_sessions_wake._model.changes import Change, location_key
from pulse_sessions_wake._model.events import SignalEvent, tick
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._store.known_files import KnownFiles
from pulse_sessions_wake._watching.endpoints import Endpoint
from pulse_sessions_wake._watching.files import Files
from pulse_sessions_wake._watching.folders import Folder
from pulse_sessions_wake._watching.memory import Memory
from pulse_sessions_wake._watching.scan import differences, list_first_files, walk

TICK_S = 60.0


class Sources:
    """Folders, endpoints, memory writes and the clock, read as one stream of changes."""

    def __init__(self, module: Fingerprint) -> None:
        self.files = Files(module)
        self._module = module
        self._folders = [Folder(root, self.files) for root in self.files.roots]
        self._endpoints: dict[str, Endpoint] = {}
        self._memory = Memory()
        self._queue: deque[SignalEvent] = deque()
        self._closed = threading.Event()
        self._next_tick = 0.0

    def open(self, hashes: dict[str, str]) -> None:
        """Starts to poll the endpoints. `hashes` holds what each answered last time."""
        for url in self._module.watch_endpoints:
            key = hashlib.sha256(url.encode()).hexdigest()[:16]  # The key is stored, and an address may hold a secret.
            if key not in self._endpoints:
                self._endpoints[key] = endpoint = Endpoint(url, hashes.get(key))
                arguments = self._module.poll_seconds, self._closed, self._queue.append
                threading.Thread(target=endpoint.poll, args=arguments, daemon=True).start()

    def close(self) -> None:
        """Ends every watch and poll."""
        self._closed.set()
        for folder in self._folders:
            folder.close()

    def remember(self, namespace: str, key: str, length: int) -> None:
        """Notes a write to memory, if it lies in a watched namespace."""
        inside = f"{namespace.strip('/')}/{key}"
        if inside.startswith(tuple(f"{name.strip('/')}/".lstrip("/") for name in self._module.watch_namespaces)):
            location = f"{namespace.rstrip('/')}/{key}"
            self._queue.append(self._memory.event(location, namespace, key, length, "modified", time.time()))

    def check(self) -> dict[str, str]:
        """Restarts the watches that have ended. Returns what is still wrong, by source."""
        for folder in self._folders:
            folder.check()
        sources: list[Folder | Endpoint] = [*self._folders, *self._endpoints.values()]
        return {source.name: problem for source in sources if (problem := source.problem)}

    def catch_up(self, known: KnownFiles) -> None:
        """Finds the changes that no notification reported, if there may be any."""
        if not self.files.needs_scan or self.files.is_crowded():
            return
        self.files.needs_scan = False
        for root in filter(os.path.isdir, self.files.roots):
            list_first_files(root, self.files, known)
            for each in differences(root, self.files, known):
                is_noted = self.files.found(each.path, each.delta, each.at, each.renamed_from)
                gone = each.renamed_from or each.path
                if is_noted and each.gone_key not in (None, location_key(gone)):
                    known.forget(each.gone_key or "")  # Its name held a secret, so no event will have the exact one.

    def exact_locations(self, keys: Collection[str]) -> dict[str, str]:
        """The paths and addresses that have these keys, as far as they still exist."""
        paths = (path for root in self.files.roots for path, _ in walk(root, self.files))
        return {key: each for each in chain(self._module.watch_endpoints, paths) if (key := location_key(each)) in keys}

    def hashes(self) -> dict[str, str]:
        """What each endpoint answered last."""
        return {key: endpoint.content_hash for key, endpoint in self._endpoints.items() if endpoint.content_hash}

    def changes(self, last_wake: float | None) -> list[Change]:
        """Takes out everything that is ready, oldest first."""
        events = [self._queue.popleft() for _ in range(len(self._queue))]
        if time.monotonic() >= self._next_tick:
            self._next_tick = time.monotonic() + TICK_S
            events.append(tick(time.time(), last_wake))
        changes = self.files.settled() + [Change(event, event.timestamp, event.timestamp) for event in events]
        return sorted(changes, key=lambda change: change.event.timestamp)
