"""Subscribes to a folder through watchdog, whose own queues have no bound."""

import sys
import time
from collections.abc import Callable
from typing import Any

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch
from watchdog.utils import BaseThread

_MAX_BACKLOG = 1000


class _Relay(FileSystemEventHandler):
    """Serves as an observer's handler, or in place of an emitter's queue."""

    def __init__(self, receive: Callable[[FileSystemEvent], None]) -> None:
        self._receive = receive

    def dispatch(self, event: FileSystemEvent) -> None:
        self._receive(event)

    def put(self, item: tuple[FileSystemEvent, ObservedWatch]) -> None:
        self._receive(item[0])


def subscribe(folder: str, receive: Callable[[FileSystemEvent], None]) -> BaseThread:
    """A started thread, to be ended with `stop`. Raises `OSError`."""
    relay: Any = _Relay(receive)
    if sys.platform == "linux":
        from watchdog.observers.inotify import InotifyEmitter

        thread = InotifyEmitter(relay, ObservedWatch(folder, recursive=True))
        thread.start()
        _hold_back(thread)
    else:
        thread = Observer()
        thread.schedule(relay, folder, recursive=True)
        thread.start()
    return thread


def _hold_back(emitter: Any) -> None:
    """Stops reading while the backlog is long. A burst takes a tenth of the memory in the kernel's queue."""
    try:
        group = emitter._inotify
        backlog, accept = group._move_event_grouper._queue._queue, group.on_event
    except AttributeError:  # watchdog has no public way to do this. Without it, only memory suffers.
        return

    def accept_when_there_is_room(event: object) -> None:
        while len(backlog) > _MAX_BACKLOG and emitter.is_alive():
            time.sleep(0.005)
        accept(event)

    group.on_event = accept_when_there_is_room
