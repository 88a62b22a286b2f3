"""The format of `pulse.db`, which holds the scan's index and the user's ratings."""

import contextlib
import sqlite3
from pathlib import Path

from pulse_sessions._settings import data_folder
from pulse_sessions._store.database import open_database

_INDEX = (
    """CREATE TABLE files (
        path TEXT PRIMARY KEY,
        stamp TEXT NOT NULL,
        verdict TEXT NOT NULL,
        reason TEXT
    ) WITHOUT ROWID""",
    """CREATE TABLE sessions (
        id INTEGER PRIMARY KEY,
        path TEXT NOT NULL,
        session_id TEXT NOT NULL,
        in_file INTEGER NOT NULL,
        summary TEXT NOT NULL,
        event_keys BLOB NOT NULL,
        event_counts BLOB NOT NULL,
        analysis TEXT NOT NULL,
        UNIQUE (path, session_id)
    )""",
)

MIGRATIONS = ((*_INDEX,),)


def store_path() -> Path:
    return data_folder() / "pulse.db"


def open_store(path: Path | None = None) -> contextlib.AbstractContextManager[sqlite3.Connection]:
    return open_database(path or store_path(), MIGRATIONS)
