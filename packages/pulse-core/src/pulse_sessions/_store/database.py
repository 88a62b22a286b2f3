"""Opens Pulse's own SQLite files: versioned, owner-only, and safe under several writers and a kill."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from pulse_sessions._errors import PulseError

BUSY_TIMEOUT_S = 60


@contextlib.contextmanager
def open_database(path: Path, migrations: Sequence[Sequence[str]]) -> Iterator[sqlite3.Connection]:
    """A connection in autocommit mode; group writes with `transaction`.

    `migrations[n]` holds the statements that take format version n to n + 1. Only ever append to it.
    A newer or damaged file raises `PulseError` and is left as it is.
    """
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # Closing a descriptor would drop this process's locks on a file already open.
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    except OSError as error:
        raise PulseError(f"cannot create {path}: {error.strerror}") from None
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_S, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            _migrate(connection, path, migrations)
            yield connection
    except sqlite3.OperationalError as error:
        raise PulseError(f"cannot use {path}: {error}") from None
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:
            raise
        raise PulseError(f"{path} is damaged ({error}). It was left as it is; move it aside to start afresh") from None


@contextlib.contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock at once, so that what is read inside still holds when it is written."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _migrate(connection: sqlite3.Connection, path: Path, migrations: Sequence[Sequence[str]]) -> None:
    def version() -> int:
        found: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if found > len(migrations):
            raise PulseError(f"{path} has format version {found}, from a newer Pulse; upgrade Pulse to use it")
        return found

    if version() == len(migrations):
        return
    _use_write_ahead_log(connection)
    with transaction(connection):
        for statements in migrations[version() :]:
            for statement in statements:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(migrations)}")


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # Changing the journal mode fails at once under contention, whatever the busy time-out.
    deadline = time.monotonic() + BUSY_TIMEOUT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
        else:
            return
