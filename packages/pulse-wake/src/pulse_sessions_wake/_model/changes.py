"""An event, with what is known of when and how it came about."""

import hashlib
import os
from typing import Self

import attrs

from pulse_sessions_wake._model.events import SignalEvent


@attrs.frozen
class FileState:
    """What tells one version of a file from the next."""

    size: int
    modified_ns: int
    inode: int = attrs.field(eq=False)
    """Only used to recognise a rename, since some file systems number their files anew at each mount."""

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        """The state that `os.stat` reported."""
        return cls(status.st_size, status.st_mtime_ns, status.st_ino)


@attrs.frozen
class Change:
    """One finished change, before anything is decided about it."""

    event: SignalEvent
    began: float
    """When it was first noticed."""
    ended: float | None = None
    """When it was complete. None if only the time of its notification is known, which can be late."""
    is_download: bool = False
    state: FileState | None = None
    """The file after the change. None for a deletion, and for what is not a file."""
    renamed_from: str | None = None


def location_key(location: str) -> str:
    """Identifies a path or an address in the store, without giving away a secret in it."""
    return hashlib.sha256(location.encode(errors="surrogatepass")).hexdigest()[:24]
