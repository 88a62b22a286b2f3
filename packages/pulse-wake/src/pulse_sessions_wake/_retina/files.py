"""Turns a stream of file system notifications into one event for each finished change."""

import os
import re
import threading
import time
from fnmatch import fnmatch
from pathlib import Path

from pulse_sessions.storage import data_folder
from watchdog.events import FileSystemEvent, FileSystemEventHandler

from pulse_sessions_wake._model.events import SignalEvent
from pulse_sessions_wake._model.fingerprint import Fingerprint

MAX_PENDING = 2000
_UNFINISHED = (".part", ".crdownload", ".download", ".partial", ".tmp", ".swp", "~")


class Folders(FileSystemEventHandler):
    def __init__(self, module: Fingerprint) -> None:
        self._module = module
        memory = module.memory_directory
        self.namespaces = {Path(memory, name.strip("/")): name for name in module.watch_namespaces} if memory else {}
        self.roots = [*self.namespaces, *map(Path, module.watch_directories)]
        self.dropped = 0
        self._own_folder = data_folder() / "wake"
        self._pending: dict[Path, tuple[str, float]] = {}
        self._lock = threading.Lock()

    def on_any_event(self, event: FileSystemEvent) -> None:
        if event.is_directory:
            return
        if event.event_type == "moved":
            self._note(Path(os.fsdecode(event.src_path)), "deleted")
            self._note(Path(os.fsdecode(event.dest_path)), "created")
        elif event.event_type in ("created", "modified", "deleted"):
            self._note(Path(os.fsdecode(event.src_path)), event.event_type)

    def settled(self) -> list[SignalEvent]:
        limit = time.time() - self._module.settle_seconds
        with self._lock:
            ready = [(path, *self._pending.pop(path)) for path, (_, at) in list(self._pending.items()) if at <= limit]
        return [event for change in ready if (event := self._event(*change))]

    def _root(self, path: Path) -> Path | None:
        return next((root for root in self.roots if path.is_relative_to(root)), None)

    def _note(self, path: Path, delta: str) -> None:
        root = self._root(path)
        if root is None or path.name.endswith(_UNFINISHED) or path.is_relative_to(self._own_folder):
            return
        patterns = (".*", "~$*", *self._module.ignore)
        if any(fnmatch(part, pattern) for part in path.relative_to(root).parts for pattern in patterns):
            return
        with self._lock:
            earlier = self._pending.pop(path, ("", 0))[0]
            if earlier == "created" and delta == "deleted":
                return
            if earlier and delta != "deleted":
                delta = "created" if earlier == "created" else "modified"
            if len(self._pending) >= MAX_PENDING:
                self.dropped += 1
            else:
                self._pending[path] = delta, time.time()

    def _event(self, path: Path, delta: str, at: float) -> SignalEvent | None:
        try:
            size = 0 if delta == "deleted" else path.stat().st_size
        except OSError:
            return None
        if not size and os.path.lexists(f"{path}.part"):  # Firefox's placeholder; the download is renamed over it.
            return None
        root = self._root(path) or path.parent
        inside = path.relative_to(root)
        magnitude = 0.5 if delta == "modified" else 1.0
        if root in self.namespaces:
            value = {"namespace": self.namespaces[root], "key": inside.with_suffix("").as_posix(), "value_length": size}
            return SignalEvent("memory", str(path), delta, magnitude, at, value)
        features = {
            "path": str(path),
            "extension": path.suffix.lower(),
            "size_bytes": size,
            "directory_depth": len(path.parts) - 2,
            "filename_tokens": re.findall(r"[^\W_]+", path.stem.lower()),
        }
        return SignalEvent("filesystem", str(path), delta, magnitude, at, features)
