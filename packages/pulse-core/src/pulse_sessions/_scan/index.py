"""The index: what was read from each file, so that a repeat scan reads only what changed."""

import contextlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal

import attrs

from pulse_sessions._scan.copies import KEY_BYTES
from pulse_sessions._scan.filters import Summary
from pulse_sessions._store.database import transaction
from pulse_sessions._text.quoting import printable
from pulse_sessions._text.redaction.analyses import CURRENT_MARK, redact_stored

Verdict = Literal["read", "unusable", "foreign", "large export"]
EXPORT_MARK = "\t"
"""Opens the id of an export's row in the index, so that a search for a transcript by its id does not find one."""


@attrs.frozen
class Scored:
    """One session's result, already serialised for the index."""

    session_id: str
    summary: str
    event_keys: bytes
    event_counts: bytes
    analysis: str


@attrs.frozen
class FileResult:
    """What a worker sends back for one file."""

    path: str
    verdict: Verdict
    reason: str | None
    sessions: tuple[Scored, ...]
    settled: bool
    """False when reading the same bytes later may give another result."""
    failures: tuple[tuple[str, str], ...]
    is_export: bool = False


class Index:
    """The `files` and `sessions` tables of `pulse.db`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        # A power cut can then lose the last batches, which are simply read again, but cannot damage the file.
        connection.execute("PRAGMA synchronous = NORMAL")
        # A replaced row may hold a secret that older rules let through, so its bytes are overwritten.
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA cache_size = -16000")  # In KiB. A scan comes back to each row three times.
        self._is_redacted = False

    def stamps(self) -> dict[str, str]:
        return {path: stamp for path, stamp in self._connection.execute("SELECT path, stamp FROM files")}  # noqa: C416

    def save(self, results: Iterable[FileResult], stamps: Mapping[str, str]) -> None:
        """A session that has left its file keeps its row, since a harness may have deleted it."""
        self._redact_old_rows()
        with transaction(self._connection):
            for file in results:
                self._note_reading(file, stamps)
                self._insert("sessions", file.path, file.sessions)

    def save_export(self, rows: Iterable[Scored], result: Callable[[], FileResult], stamps: Mapping[str, str]) -> None:
        """Saves an export without holding its rows in memory. `result` is asked once they are all read."""
        execute = self._connection.execute
        # Reading a large export takes long, so it goes to a private table first and other scans are not locked out.
        execute("CREATE TEMP TABLE incoming AS SELECT * FROM sessions LIMIT 0")
        try:
            execute("BEGIN")
            self._insert("incoming", "", rows)
            execute("COMMIT")
            with transaction(self._connection):
                self._note_reading(file := result(), stamps)
                columns = "session_id, in_file, summary, event_keys, event_counts, analysis"
                execute(f"REPLACE INTO sessions SELECT NULL, ?, {columns} FROM incoming", (file.path,))
        finally:
            self._connection.rollback()
            execute("DROP TABLE temp.incoming")

    def _note_reading(self, file: FileResult, stamps: Mapping[str, str]) -> None:
        stamp = stamps[file.path] + " unsettled" * (not file.settled)
        execute = self._connection.execute
        execute("REPLACE INTO files VALUES (?, ?, ?, ?)", (file.path, stamp, file.verdict, file.reason))
        if file.is_export:  # Its earlier rows are only a cache of it.
            execute("DELETE FROM sessions WHERE path = ? AND substr(session_id, 1, 1) = ?", (file.path, EXPORT_MARK))
        execute("UPDATE sessions SET in_file = 0 WHERE path = ?", (file.path,))

    def _insert(self, table: str, path: str, rows: Iterable[Scored]) -> None:
        self._connection.executemany(
            f"REPLACE INTO {table} VALUES (NULL, ?, ?, 1, ?, ?, ?, ?)",
            ((path, s.session_id, s.summary, s.event_keys, s.event_counts, s.analysis) for s in rows),
        )

    def _redact_old_rows(self) -> None:
        """Redacts again what older rules stored. A row whose transcript is gone would otherwise stay as it is."""
        if self._is_redacted:
            return
        self._is_redacted, changed = True, False
        with transaction(self._connection):
            for table in ("sessions", "opened"):
                query = f"SELECT id FROM {table} WHERE NOT instr(analysis, ?)"
                for (row,) in self._connection.execute(query, (CURRENT_MARK,)).fetchall():
                    (old,) = self._connection.execute(f"SELECT analysis FROM {table} WHERE id = ?", (row,)).fetchone()
                    self._connection.execute(f"UPDATE {table} SET analysis = ? WHERE id = ?", (redact_stored(old), row))
                    changed = True
        if changed:
            # Pages that were freed earlier still hold old text. If another process has the file open, they stay.
            with contextlib.suppress(sqlite3.OperationalError):
                self._connection.execute("VACUUM")

    def freeze(self) -> None:
        """From here on, reads see one state of the index, whatever another scan writes."""
        self._connection.execute("BEGIN")

    @contextlib.contextmanager
    def private_copy(self) -> "Iterator[Index]":
        """A temporary copy that no other scan writes to."""
        with contextlib.closing(sqlite3.connect("", isolation_level=None)) as copy:
            self._connection.backup(copy)
            yield Index(copy)

    def remarks(self) -> Iterator[tuple[str, str, str]]:
        """The path, verdict and reason of each file that was not read whole."""
        return self._connection.execute("SELECT path, verdict, reason FROM files WHERE reason IS NOT NULL")

    def sessions(self, path: str) -> Iterator[tuple[int, bool, Summary, bytes]]:
        """The row, presence in the file, summary and first event key of each session ever read from a path."""
        query = f"SELECT id, in_file, summary, substr(event_keys, 1, {KEY_BYTES}) FROM sessions WHERE path = ?"
        for row, in_file, summary, first_key in self._connection.execute(query, (path,)):
            yield row, bool(in_file), Summary(*json.loads(summary)), first_key or b""

    def paths_with_sessions(self) -> list[str]:
        """The files that held a session when they were last read."""
        return [path for (path,) in self._connection.execute("SELECT DISTINCT path FROM sessions WHERE in_file")]

    def places(self, prefix: str) -> list[tuple[str, str]]:
        """The path and id of each session whose id starts so."""
        query = "SELECT path, session_id FROM sessions WHERE substr(session_id, 1, ?) = ?"
        return self._connection.execute(query, (len(prefix), printable(prefix))).fetchall()

    def event_keys(self, row: int) -> bytes:
        keys: bytes = self._row("event_keys", row)[0]
        return keys

    def ledger(self, row: int) -> tuple[bytes, bytes]:
        keys, counts = self._row("event_keys, event_counts", row)
        return keys, counts

    def analysis(self, row: int) -> str:
        return redact_stored(self._row("analysis", row)[0])

    def _row(self, columns: str, row: int) -> sqlite3.Row:
        found: sqlite3.Row = self._connection.execute(f"SELECT {columns} FROM sessions WHERE id = ?", (row,)).fetchone()
        return found
