"""The files that a module has already handled, so that it can find what changed while it was not looking."""

import itertools
import json
import sqlite3
from collections.abc import Iterator

import attrs
from pulse_sessions.storage import transaction
from pulse_sessions.text import redact

from pulse_sessions_wake._model.changes import FileState, location_key


@attrs.frozen
class KnownFiles:
    """One module's rows. A path is stored as a hash and in redacted form, since a name may hold a secret."""

    _db: sqlite3.Connection
    _module: str

    def state(self, path: str) -> FileState | None:
        """The file as it was when it was last handled, or None if it is new."""
        query = "SELECT size, modified, inode FROM files WHERE module = ? AND key = ?"
        row = self._db.execute(query, (self._module, location_key(path))).fetchone()
        return FileState(row[0], int(row[1]), int(row[2])) if row else None

    def under(self, root: str) -> Iterator[tuple[str, str, FileState]]:
        """The key, redacted path and state of each file in one watched folder."""
        query = "SELECT key, path, size, modified, inode FROM files WHERE module = ? AND root = ?"
        for key, path, size, modified, inode in self._db.execute(query, (self._module, location_key(root))):
            yield key, json.loads(path), FileState(size, int(modified), int(inode))

    def save(self, root: str, path: str, state: FileState) -> None:
        """Marks this state of a file as handled."""
        # JSON keeps names that are not valid Unicode, and text keeps numbers that are too large for SQLite.
        row = location_key(path), location_key(root), json.dumps(redact(path)), state.size
        numbers = str(state.modified_ns), str(state.inode)
        self._db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", (self._module, *row, *numbers))

    def save_all(self, root: str, files: Iterator[tuple[str, FileState]]) -> None:
        """Saves them in short transactions, so that listing a large folder does not lock out other modules."""
        while batch := list(itertools.islice(files, 1000)):
            with transaction(self._db):
                for path, state in batch:
                    self.save(root, path, state)

    def forget(self, key: str) -> None:
        """Removes the file with this `location_key`."""
        self._db.execute("DELETE FROM files WHERE module = ? AND key = ?", (self._module, key))

    def begin_watching(self, root: str, now: float) -> None:
        """Notes when a folder was first declared. Files that are older than that are never news."""
        self._db.execute("INSERT OR IGNORE INTO roots VALUES (?, ?, ?, 0)", (self._module, location_key(root), now))

    def watched_since(self, root: str) -> tuple[float, bool] | None:
        """When a folder was first declared and whether its files have been listed, or None if it never was."""
        query = "SELECT since, is_listed FROM roots WHERE module = ? AND root = ?"
        row = self._db.execute(query, (self._module, location_key(root))).fetchone()
        return (row[0], bool(row[1])) if row else None

    def mark_listed(self, root: str) -> None:
        """Notes that the files which a folder held at first have all been saved."""
        query = "UPDATE roots SET is_listed = 1 WHERE module = ? AND root = ?"
        self._db.execute(query, (self._module, location_key(root)))
