"""Turns a stream of file system notifications into one event for each finished change."""

import fnmatch
import os
import re
import stat
import sys
import threading
import time
from pathlib import Path

import attrs
from pulse_sessions.storage import data_folder

from pulse_sessions_wake._model.changes import Change, FileState
from pulse_sessions_wake._model.events import SignalEvent
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._watching.memory import Memory

MAX_PENDING = 2000
_KEPT_FOR_RELEVANT = 500
_OPEN_FILE_PATIENCE_S = 60
_MAX_CLOCK_GAP_S = 30
_DOWNLOADING = (".part", ".crdownload", ".download", ".opdownload")
_SKIPPED = (".*", "~$*", "*~", "*.tmp", "*.swp", "*.partial", *(f"*{ending}" for ending in _DOWNLOADING))


@attrs.define
class _Pending:
    delta: str
    began: float
    latest: float
    is_download: bool = False
    has_own_time: bool = True
    """False when it moved with its folder, which leaves a file's times as they were."""
    is_open: bool = False
    is_written: bool = False
    renamed_from: str | None = None


class Files:
    """Holds changes until they have settled. Paths stay strings, since `Path` is too slow for a large burst."""

    def __init__(self, module: Fingerprint) -> None:
        self._module = module
        memory = module.memory_directory
        self._namespaces = {str(Path(memory, n.strip("/"))): n for n in module.watch_namespaces} if memory else {}
        # The innermost first: a hidden folder may be declared inside another.
        self.roots = sorted({*self._namespaces, *module.watch_directories}, key=len, reverse=True)
        self.needs_scan = False
        """Set when a notification was lost or found no room. A scan of the folders then finds the change."""
        self._prefixes = [(root, root.rstrip(os.sep) + os.sep) for root in self.roots]
        self._own_folder = f"{data_folder() / 'wake'}{os.sep}"
        self._skipped = re.compile("|".join(map(fnmatch.translate, (*_SKIPPED, *module.ignore))))
        self._relevant = tuple(filter(None, module.relevant_extensions))
        self._memory = Memory()
        self._pending: dict[str, _Pending] = {}
        self._lock = threading.Lock()

    def root_of(self, path: str) -> str | None:
        """The innermost watched folder that holds a path."""
        return next((root for root, prefix in self._prefixes if path.startswith(prefix)), None)

    def is_watched(self, path: str) -> bool:
        """Whether a path lies in a watched folder, and is neither hidden, temporary nor ignored."""
        root = self.root_of(path)
        if root is None or path.startswith(self._own_folder):
            return False
        return not any(map(self._skipped.match, path[len(root) :].split(os.sep)))  # noqa: PTH206

    def is_busy(self) -> bool:
        """Whether more changes are about to settle. A stalled download does not count."""
        with self._lock:
            return self.needs_scan or any(not pending.is_open for pending in self._pending.values())

    def is_crowded(self) -> bool:
        """Whether so much is pending that a scan would find little room for its results."""
        return len(self._pending) > _KEPT_FOR_RELEVANT

    def moved(self, source: str, target: str, *, with_folder: bool) -> None:
        """Notes a rename. Between two watched names it is one event, at the new name."""
        with self._lock:
            earlier = self._pending.get(source)
            original = earlier.renamed_from if earlier and earlier.delta == "created" else source
        self.note(source, "deleted")
        self.note(target, "created")
        with self._lock:
            if pending := self._pending.get(target):
                pending.is_download, pending.has_own_time = source.endswith(_DOWNLOADING), not with_folder
                pending.is_written = True  # So that a viewer opening it does not look like its writer.
                if original and (vacated := self._pending.get(original)) and vacated.delta == "deleted":
                    del self._pending[original]
                    pending.renamed_from = original

    def found(self, path: str, delta: str, at: float, renamed_from: str | None) -> bool:
        """Notes a change that a scan found. False if there is no room for it yet."""
        with self._lock:
            if path not in self._pending:
                self._admit(path, delta, min(at, time.time()), with_folder=False)
                if pending := self._pending.get(path):
                    pending.renamed_from, pending.is_written = renamed_from, True
            return path in self._pending

    def note(self, path: str, delta: str, *, with_folder: bool = False) -> None:
        """Notes one notification, and merges it with earlier ones for the same path."""
        now = time.time()
        with self._lock:
            if (pending := self._pending.get(path)) is None:
                self._admit(path, delta, now, with_folder)
            elif delta == "deleted" and pending.delta == "created":
                del self._pending[path]
                if pending.renamed_from and pending.renamed_from not in self._pending:
                    # It was renamed and then deleted, so the first name is the one that is gone.
                    self._admit(pending.renamed_from, "deleted", now, with_folder)
            else:
                pending.latest = now
                pending.is_written |= delta == "modified"
                if pending.delta != "created":
                    pending.delta = "deleted" if delta == "deleted" else "modified"

    def note_access(self, path: str, kind: str) -> None:
        """Linux says when a file is opened and closed, which tells a stalled download from a finished one."""
        with self._lock:
            if pending := self._pending.get(path):
                if kind == "opened":
                    pending.is_open |= pending.delta == "created" and not pending.is_written
                elif kind == "closed" or not pending.is_written:
                    pending.is_open = False

    def settled(self) -> list[Change]:
        """Takes out the changes that have been quiet for long enough."""
        now, quiet = time.time(), self._module.settle_seconds
        with self._lock:
            ready = [
                (path, pending)
                for path, pending in self._pending.items()
                if abs(now - pending.latest) >= (max(quiet, _OPEN_FILE_PATIENCE_S) if pending.is_open else quiet)
            ]
            for path, _ in ready:
                del self._pending[path]
        return [change for path, pending in ready if (change := self._change(path, pending))]

    def as_found(self, path: str) -> SignalEvent | None:
        """The event that an existing file would have caused."""
        at = Path(path).stat().st_mtime
        change = self._change(path, _Pending("created", at, at))
        return change.event if change else None

    def _admit(self, path: str, delta: str, now: float, with_folder: bool) -> None:
        if not self.is_watched(path):
            return
        room = MAX_PENDING - len(self._pending)
        if room > (0 if path.lower().endswith(self._relevant) else _KEPT_FOR_RELEVANT):
            self._pending[path] = _Pending(delta, now, now, has_own_time=not with_folder)
        else:
            self.needs_scan = True

    def _change(self, location: str, pending: _Pending) -> Change | None:
        path, size, ended, state = Path(location), 0, None, None
        root = self.root_of(location) or str(path.parent)
        try:
            # If the watched folder itself is gone, that is reported once, and not for each of its files.
            found = (Path(root) if pending.delta == "deleted" else path).stat()
        except OSError:
            return None
        if pending.delta != "deleted":
            size, state = found.st_size, FileState.of(found)
            is_placeholder = not size and os.path.lexists(f"{location}.part")  # Firefox renames the download over it.
            if is_placeholder or not stat.S_ISREG(found.st_mode):
                return None
            is_same_clock = abs(found.st_ctime - pending.latest) < _MAX_CLOCK_GAP_S
            if pending.has_own_time and is_same_clock and sys.platform != "win32":
                ended = found.st_ctime
        if namespace := self._namespaces.get(root):
            key = path.relative_to(root).with_suffix("").as_posix()
            event = self._memory.event(location, namespace, key, size, pending.delta, pending.latest)
        else:
            features = {
                "path": location,
                "extension": path.suffix.lower(),
                "size_bytes": size,
                "directory_depth": len(path.parts) - 2,
                "filename_tokens": name_tokens(location),
            }
            if pending.renamed_from:
                features["renamed_from"] = pending.renamed_from
            magnitude = 0.5 if pending.delta == "modified" else 1.0
            event = SignalEvent("filesystem", location, pending.delta, magnitude, pending.latest, features)
        return Change(event, pending.began, ended, pending.is_download, state, pending.renamed_from)


def name_tokens(location: str) -> list[str]:
    """The words and numbers in a file's name, in lower case."""
    return re.findall(r"[^\W_]+", Path(location).stem.lower())
