"""The format of `pulse.db`, which holds the scan's index and the user's ratings."""

import contextlib
import os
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

_FEEDBACK = (
    # The sessions that the user opened. `turn` orders them, since timestamps can tie or go backwards. It is negative
    # for one that was analysed only in the background.
    """CREATE TABLE opened (
        id INTEGER PRIMARY KEY,
        harness TEXT NOT NULL,
        session_id TEXT NOT NULL,
        origin TEXT NOT NULL,
        turn INTEGER NOT NULL UNIQUE,
        analysed_at REAL NOT NULL,
        analysis TEXT NOT NULL,
        useful INTEGER,
        solved INTEGER,
        UNIQUE (session_id, harness, origin)
    )""",
    # Weights are replayed from these, in order of `id`.
    """CREATE TABLE votes (
        id INTEGER PRIMARY KEY,
        opened INTEGER NOT NULL REFERENCES opened,
        signal TEXT NOT NULL,
        useful INTEGER NOT NULL,
        direct INTEGER NOT NULL,
        UNIQUE (opened, signal)
    )""",
    """CREATE TABLE resets (
        reset_at REAL NOT NULL,
        last_vote INTEGER NOT NULL
    )""",
)

MIGRATIONS = ((*_INDEX, *_FEEDBACK),)


def store_path() -> Path:
    """Where `pulse.db` is."""
    return data_folder() / "pulse.db"


def store_exists() -> bool:
    """Read-only commands check this first, because opening the store would create it."""
    return os.access(store_path(), os.F_OK)


def open_store(path: Path | None = None) -> contextlib.AbstractContextManager[sqlite3.Connection]:
    """Opens `pulse.db`, creating or migrating it as needed."""
    return open_database(path or store_path(), MIGRATIONS)
