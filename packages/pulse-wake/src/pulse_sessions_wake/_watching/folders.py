"""Keeps one declared folder watched, through its deletion and return."""

import contextlib
import os
import stat
import time
from pathlib import Path

from watchdog.events import EventsLostEvent, FileSystemEvent
from watchdog.utils import BaseThread

from pulse_sessions_wake._watching.files import Files
from pulse_sessions_wake._watching.notifications import subscribe

_RETRY_S = 30


class Folder:
    def __init__(self, root: str, files: Files) -> None:
        self.name = root
        self.problem: str | None = None
        self._files = files
        self._real = root
        self._identity: tuple[int, int] | None = None
        self._thread: BaseThread | None = None
        self._last_check: float | None = None
        self._retry_at = 0.0

    def check(self) -> None:
        since, self._last_check = self._last_check, time.time()
        try:
            found = Path(self.name).stat()
        except FileNotFoundError:
            return self._fail(f"the folder {self.name} is missing; it will be watched once it exists")
        except OSError as error:
            return self._fail(f"cannot watch {self.name}: {error.strerror}")
        if not stat.S_ISDIR(found.st_mode):
            return self._fail(f"cannot watch {self.name}: it is not a folder")
        identity = found.st_dev, found.st_ino
        is_well = identity == self._identity and self._thread is not None and self._thread.is_alive()
        if is_well or time.monotonic() < self._retry_at:
            return None
        self.close()
        self._identity, self._real = identity, os.path.realpath(self.name)
        try:
            self._thread, self.problem = subscribe(self._real, self._receive), None
        except OSError as error:
            self._retry_at = time.monotonic() + _RETRY_S
            return self._fail(f"cannot watch {self.name}, still trying: {error.strerror or error}")
        return None if since is None else self._catch_up(since)

    def close(self) -> None:
        if self._thread:
            self._thread.stop()
        self._thread = None

    def _fail(self, problem: str) -> None:
        self.close()
        self.problem = problem

    def _catch_up(self, since: float) -> None:
        """A folder that comes back may have been filled before the watch began."""
        for folder, _, names in os.walk(self.name):
            for path in (Path(folder, name) for name in names):
                with contextlib.suppress(OSError):
                    if path.stat().st_ctime >= since - 0.02:
                        self._files.note(str(path), "created")

    def _declared(self, path: str | bytes) -> str:
        return self.name + os.fsdecode(path)[len(self._real) :]

    def _receive(self, event: FileSystemEvent) -> None:
        kind = event.event_type
        if isinstance(event, EventsLostEvent):
            self._files.dropped += 1
        elif event.is_directory:
            if kind == "deleted" and event.src_path == self._real:
                self._identity = None  # Its successor may get the same inode.
        elif kind == "moved":
            source, target = self._declared(event.src_path), self._declared(event.dest_path)
            self._files.moved(source, target, with_folder=event.is_synthetic)
        elif kind in ("created", "modified", "deleted"):
            self._files.note(self._declared(event.src_path), kind, with_folder=event.is_synthetic)
        elif kind in ("opened", "closed", "closed_no_write"):
            self._files.note_access(self._declared(event.src_path), kind)
