"""Writes Pulse's own files atomically, so that no reader, second writer or crash sees a partial file."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from pulse_sessions._errors import PulseError


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file that replaces `path`, owner-only, once the block ends without an error. A link is written through."""
    try:
        if path.is_char_device() or path.is_fifo():  # Such as /dev/stdout, which must not be replaced.
            with path.open("wb") as device:
                yield device
            return
        target = path.resolve()
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name[:50]}.", suffix=".tmp")
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            Path(temporary).replace(target)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise PulseError(f"cannot write {path}: {error.strerror or error}") from None


def write_atomic(path: Path, content: str | bytes) -> None:
    """Writes a whole file through `atomic_file`. Text is written as UTF-8."""
    with atomic_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
