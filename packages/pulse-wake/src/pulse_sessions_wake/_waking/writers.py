"""Asks Linux which process changes each watched file during a run. It tells only root, through fanotify."""

import contextlib
import ctypes
import os
import select
import struct
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs

_INIT_FLAGS = 0x1 | 0x2 | 0x100 | 0xC00  # FAN_CLOEXEC, FAN_NONBLOCK, FAN_REPORT_TID, FAN_REPORT_DFID_NAME
# FAN_MODIFY, FAN_ATTRIB, FAN_MOVE, FAN_CREATE, FAN_DELETE, FAN_EVENT_ON_CHILD, FAN_ONDIR
_EVENTS = 0x2 | 0x4 | 0xC0 | 0x100 | 0x200 | 0x0800_0000 | 0x4000_0000
_ADD_MARK, _WORKING_FOLDER = 1, -100
_HEADER = struct.Struct("IBBHQii")  # struct fanotify_event_metadata
_HANDLE_SIZE_AT, _HANDLE_AT = 12, 20  # Offsets in struct fanotify_event_info_fid. The name follows the handle.
_MAX_NAMES = 100_000


@attrs.define
class Writers:
    """The names of the files and folders that changed during one run, by who changed them."""

    agent: int | None = None
    """The id of the agent's process, or of the thread that runs its callback."""
    by_agent: set[str] = attrs.field(factory=set)
    by_others: set[str] = attrs.field(factory=set)
    started: threading.Event = attrs.field(factory=threading.Event)

    def set_agent(self, agent: int) -> None:
        """Says who the agent is. Changes are held until then, since it may write before its id is known."""
        self.agent = agent
        self.started.set()


@contextlib.contextmanager
def trace_writers(folders: Iterable[str]) -> Iterator[Writers]:
    """Fills a `Writers` while the block runs. It stays empty wherever the system does not tell."""
    writers = Writers()
    if (descriptor := _subscribe(folders)) is None:
        yield writers
        return
    done_reader, done_writer = os.pipe()
    thread = threading.Thread(target=_listen, args=(descriptor, done_reader, writers), daemon=True)
    thread.start()
    try:
        yield writers
    finally:
        writers.started.set()
        os.close(done_writer)
        thread.join()
        os.close(done_reader)
        os.close(descriptor)


def _subscribe(folders: Iterable[str]) -> int | None:
    if sys.platform != "linux" or os.geteuid() != 0:
        return None
    library = ctypes.CDLL(None)
    if not hasattr(library, "fanotify_init") or (descriptor := library.fanotify_init(_INIT_FLAGS, os.O_RDONLY)) < 0:
        return None
    for folder in folders:  # A folder that cannot be marked only leaves its writers unknown.
        library.fanotify_mark(descriptor, _ADD_MARK, ctypes.c_uint64(_EVENTS), _WORKING_FOLDER, os.fsencode(folder))
    return int(descriptor)


def _listen(descriptor: int, done: int, writers: Writers) -> None:
    writers.started.wait()
    is_done = False
    while not is_done:
        is_done = done in select.select([descriptor, done], [], [])[0]
        with contextlib.suppress(BlockingIOError):
            while len(writers.by_agent) + len(writers.by_others) < _MAX_NAMES:
                for task, name in _parse(os.read(descriptor, 1 << 16)):
                    if writers.agent and (is_agent := _belongs_to(task, writers.agent)) is not None:
                        (writers.by_agent if is_agent else writers.by_others).add(name)
            return


def _parse(data: bytes) -> Iterator[tuple[int, str]]:
    """The thread id and the file name of each event."""
    while data:
        length, _, _, header_length, _, _, task = _HEADER.unpack_from(data)
        if record := data[header_length:length]:
            (handle_size,) = struct.unpack_from("I", record, _HANDLE_SIZE_AT)
            yield task, os.fsdecode(record[_HANDLE_AT + handle_size :].partition(b"\0")[0])
        data = data[length:]


def _belongs_to(task: int, agent: int) -> bool | None:
    """Whether a thread is the agent or descends from it. None if it ended too soon to tell."""
    while task > 1 and task != agent:
        try:
            lines = Path(f"/proc/{task}/status").read_bytes().splitlines()
        except OSError:
            return None
        ids = {line.split()[0]: int(line.split()[1]) for line in lines if line.startswith((b"Tgid", b"PPid", b"NSsid"))}
        if agent in (ids[b"Tgid:"], ids.get(b"NSsid:")):
            return True
        if ids[b"Tgid:"] == os.getpid():  # Another thread or child of this program may be working for a callback.
            return None
        task = ids[b"PPid:"]
    return task == agent
