"""The format of `search.db`, and taking sessions out of it."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path

from pulse_sessions import Analysis
from pulse_sessions.scanning import Filters
from pulse_sessions.storage import data_folder, open_database, transaction

from pulse_sessions_explore.search.words import TOKENIZER

# A passage's row number holds its session, position and kind, so that ranking needs no join.
KIND_BITS, SESSION_SHIFT = 2, 32
_MIGRATIONS = (
    (
        """CREATE TABLE sessions (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            path TEXT NOT NULL,
            session_id TEXT NOT NULL,
            stamp TEXT NOT NULL,
            digest TEXT NOT NULL,
            UNIQUE (path, session_id)
        )""",
        f'CREATE VIRTUAL TABLE passages USING fts5(text, tokenize="{TOKENIZER}")',
        # Larger batches and fewer merges make the first index faster.
        "INSERT INTO passages (passages, rank) VALUES ('hashsize', 16777216), ('automerge', 8)",
        "CREATE TABLE forgotten (kind TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (kind, name)) WITHOUT ROWID",
    ),
)


def open_index() -> contextlib.AbstractContextManager[sqlite3.Connection]:
    """A connection to the search index, which is created empty if there is none."""
    return open_database(index_path(), _MIGRATIONS)


def index_path() -> Path:
    """Where the search index is kept."""
    return data_folder() / "search.db"


def row_number(session: int, position: int, kind: int = 0) -> int:
    """The row of a passage."""
    return session << SESSION_SHIFT | position << KIND_BITS | kind


def row_parts(row: int) -> tuple[int, int, int]:
    """The session, position and kind that `row_number` was given."""
    return row >> SESSION_SHIFT, (row % (1 << SESSION_SHIFT)) >> KIND_BITS, row % (1 << KIND_BITS)


def remove(index: sqlite3.Connection, sessions: Iterable[int]) -> None:
    """Deletes sessions by their number in the index. Call it inside a transaction."""
    for session in sessions:
        bounds = row_number(session, 0), row_number(session + 1, 0)
        index.execute("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", bounds)
        index.execute("DELETE FROM sessions WHERE id = ?", (session,))


def forgotten(index: sqlite3.Connection) -> Callable[[Analysis], bool]:
    """Tells whether the user asked to keep a session out of the index. A sub-agent goes with its parent."""
    rules = index.execute("SELECT kind, name FROM forgotten").fetchall()
    ids = {name for kind, name in rules if kind == "session"}
    projects = Filters(projects=tuple(name for kind, name in rules if kind == "project"))
    return lambda analysis: (
        analysis.session_id in ids
        or analysis.parent_id in ids
        or bool(projects.projects and projects.matches(analysis))
    )


def erase(index: sqlite3.Connection, sessions: Iterable[int]) -> None:
    """Removes sessions, and rewrites the file so that their words do not linger in unused pages."""
    with transaction(index):
        remove(index, sessions)
        index.execute("INSERT INTO passages (passages) VALUES ('optimize')")
    index.execute("VACUUM")
    index.execute("PRAGMA wal_checkpoint(TRUNCATE)")
