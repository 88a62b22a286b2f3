"""Keeps one declared folder watched, through its deletion and return."""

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
    """Passes one folder's notifications to `Files`."""

    def __init__(self, root: str, files: Files) -> None:
        self.name = root
        self.problem: str | None = None
        self._files = files
        self._real = root
        self._identity: tuple[int, int] | None = None
        self._thread: BaseThread | None = None
        self._retry_at = 0.0

    def check(self) -> None:
        """Starts the watch if it is not running, or sets `problem` to the reason why it cannot."""
        try:
            found = Path(self.name).stat()
        except FileNotFoundError:
            return self._fail(f"the folder {self.name} is missing; it will be watched once it exists")
        except OSError as error:
            return self._fail(f"cannot watch {self.name}: {error.strerror}")
        if not stat.S_ISDIR(found.st_mode):
            return self._fail(f"cannot watch {self.name}: it is not a folder")
        identity = found.st_dev, found.st_ino
        is_watching = identity == self._identity and self._thread is not None and self._thread.is_alive()
        if is_watching or time.monotonic() < self._retry_at:
            return None
        self.close()
        self._identity, self._real = identity, os.path.realpath(self.name)
        try:
            self._thread, self.problem = subscribe(self._real, self._receive), None
        except OSError as error:
            self._retry_at = time.monotonic() + _RETRY_S
            return self._fail(f"cannot watch {self.name}, still trying: {error.strerror or error}")
        self._files.needs_scan = True  # It may have changed while it was not watched.
        return None

    def close(self) -> None:
        """Ends the watch."""
        if self._thread:
            self._thread.stop()
        self._thread = None

    def _fail(self, problem: str) -> None:
        self.close()
        self.problem = problem

    def _declared(self, path: str | bytes) -> str:
        return self.name + os.fsdecode(path)[len(self._real) :]

    def _receive(self, event: FileSystemEvent) -> None:
        kind = event.event_type
        if isinstance(event, EventsLostEvent):
            self._files.needs_scan = True
        elif event.is_directory:
            if kind == "deleted" and event.src_path == self._real:
                self._identity = None  # Its successor may get the same inode.
            elif kind == "deleted":  # A folder that is moved away sends nothing for its files.
                self._files.needs_scan = True
        elif kind == "moved":
            source, target = self._declared(event.src_path), self._declared(event.dest_path)
            self._files.moved(source, target, with_folder=event.is_synthetic)
        elif kind in ("created", "modified", "deleted"):
            self._files.note(self._declared(event.src_path), kind, with_folder=event.is_synthetic)
        elif kind in ("opened", "closed", "closed_no_write"):
            self._files.note_access(self._declared(event.src_path), kind)
