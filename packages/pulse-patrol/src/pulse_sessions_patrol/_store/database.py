"""The patrol's SQLite file."""

import contextlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import attrs
from pulse_sessions import PulseError
from pulse_sessions.storage import data_folder, open_database, transaction

from pulse_sessions_patrol._detection.inventory import Sighting
from pulse_sessions_patrol._store.records import Event, Finding, Fix, FixState
from pulse_sessions_patrol._units import DAY, MINUTE

HISTORY_LENGTH = 50
READINGS_KEPT_S = 8 * DAY
LOCK_WAIT_S = 30 * MINUTE
MIGRATIONS = (
    (
        """CREATE TABLE findings (
            id TEXT PRIMARY KEY, resource_id TEXT NOT NULL, signal TEXT NOT NULL, severity TEXT NOT NULL,
            resource_name TEXT NOT NULL, resource_type TEXT NOT NULL, source TEXT NOT NULL, title TEXT NOT NULL,
            evidence TEXT NOT NULL, description TEXT NOT NULL, recommendation TEXT NOT NULL, filed_by TEXT NOT NULL,
            assessment TEXT, threshold REAL, first_seen REAL NOT NULL, last_seen REAL NOT NULL,
            times_raised INTEGER NOT NULL, occurrence INTEGER NOT NULL, resolved_at REAL, hold TEXT, hold_reason TEXT,
            hold_until REAL, hold_severity TEXT, note TEXT NOT NULL, announced TEXT, attempts INTEGER NOT NULL,
            investigated_at REAL, outcome TEXT, investigation TEXT NOT NULL)""",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY, finding_id TEXT NOT NULL, time REAL NOT NULL, event TEXT NOT NULL,
            detail TEXT NOT NULL)""",
        "CREATE INDEX events_by_finding ON events (finding_id)",
        """CREATE TABLE fixes (
            id INTEGER PRIMARY KEY, finding_id TEXT NOT NULL, occurrence INTEGER NOT NULL, action TEXT NOT NULL,
            command TEXT NOT NULL, state TEXT NOT NULL, proposed_at REAL NOT NULL, approved_by TEXT, ran_at REAL,
            exit_code INTEGER, output TEXT NOT NULL DEFAULT '')""",
        "CREATE TABLE readings (key TEXT NOT NULL, time REAL NOT NULL, value REAL NOT NULL, PRIMARY KEY (key, time))",
        "CREATE TABLE spending (time REAL NOT NULL, tokens INTEGER NOT NULL)",
    ),
    (
        "ALTER TABLE findings ADD COLUMN readings TEXT NOT NULL DEFAULT 'null'",
        "ALTER TABLE findings ADD COLUMN accepted TEXT NOT NULL DEFAULT 'null'",
        "ALTER TABLE findings ADD COLUMN resolution TEXT NOT NULL DEFAULT ''",
        """CREATE TABLE sightings (
            resource_id TEXT PRIMARY KEY, source TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL,
            listed_in TEXT NOT NULL, peers INTEGER NOT NULL, time REAL NOT NULL)""",
        # Version 1 measured only writable filesystems.
        """INSERT INTO sightings SELECT resource_id, source, resource_type, resource_name, '', 0, last_seen
            FROM findings WHERE signal = 'high_disk' AND resource_type = 'filesystem' AND resolved_at IS NULL""",
    ),
)
_JSON_COLUMNS = ("readings", "accepted")


@contextlib.contextmanager
def open_store(folder: Path | None = None) -> Iterator["Store"]:
    """Opens the store, and brings an older format up to date."""
    folder = folder or data_folder() / "patrol"
    with open_database(folder / "patrol.db", MIGRATIONS) as connection:
        yield Store(connection, folder)


@attrs.frozen
class Store:
    """`patrol.db`, and the folder that holds it."""

    _connection: sqlite3.Connection
    folder: Path

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        """Held through a run or an approval, so that older data never overwrites newer. A kill releases it."""
        import filelock

        lock = filelock.FileLock(self.folder / "patrol.lock", mode=0o600)
        try:
            lock.acquire(timeout=LOCK_WAIT_S)
        except filelock.Timeout:
            raise PulseError(f"another patrol has been running for over {LOCK_WAIT_S // MINUTE} minutes") from None
        try:
            yield
        finally:
            lock.release()

    def atomic(self) -> contextlib.AbstractContextManager[None]:
        """A transaction, unless one is already open."""
        return contextlib.nullcontext() if self._connection.in_transaction else transaction(self._connection)

    def findings(self) -> list[Finding]:
        """Gravest first, then oldest."""
        order = "CASE severity WHEN 'critical' THEN 0 WHEN 'warning' THEN 1 ELSE 2 END, first_seen, resource_id, signal"
        return [_finding(row) for row in self._connection.execute(f"SELECT * FROM findings ORDER BY {order}")]

    def get(self, finding_id: str) -> Finding:
        """The finding with exactly this id."""
        return _finding(self._connection.execute("SELECT * FROM findings WHERE id = ?", [finding_id]).fetchone())

    def find(self, wanted: str) -> Finding:
        """By its id, the start of it, or the id of a resource that has one finding."""
        findings = self.findings()
        on_resource = [finding for finding in findings if finding.resource_id == wanted]
        unresolved = [finding for finding in on_resource if finding.resolved_at is None]
        matches = unresolved or on_resource or [f for f in findings if wanted and f.id.startswith(wanted.lower())]
        if not matches:
            raise PulseError(f"no finding matches '{wanted}'; `pulse patrol list --all` shows them")
        if len(matches) > 1:
            choices = ", ".join(f"{finding.id[:8]} ({finding.signal})" for finding in matches[:8])
            raise PulseError(f"'{wanted}' matches {len(matches)} findings: {choices}")
        return matches[0]

    def save(self, finding: Finding) -> None:
        """Stores a finding whole."""
        values = attrs.asdict(finding)
        values |= {name: json.dumps(values[name]) for name in _JSON_COLUMNS}
        names, marks = ", ".join(values), ", ".join("?" * len(values))
        self._connection.execute(f"INSERT OR REPLACE INTO findings ({names}) VALUES ({marks})", [*values.values()])

    def change(self, finding_id: str, now: float, event: str, detail: str = "", /, **changes: Any) -> Finding:
        """Changes those fields alone, so that what the user did meanwhile is kept, and logs the event."""
        with self.atomic():
            finding = attrs.evolve(self.get(finding_id), **changes)
            self.save(finding)
            self.log(finding_id, now, event, detail)
        return finding

    def log(self, finding_id: str, now: float, event: str, detail: str = "") -> None:
        """Adds to a finding's history, and drops its oldest lines."""
        execute = self._connection.execute
        execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", [finding_id, now, event, detail])
        old = "SELECT id FROM events WHERE finding_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
        execute(f"DELETE FROM events WHERE id IN ({old})", [finding_id, HISTORY_LENGTH])

    def history(self, finding_id: str) -> list[Event]:
        """Oldest first."""
        query = "SELECT time, event, detail FROM events WHERE finding_id = ? ORDER BY id"
        return [Event(**row) for row in self._connection.execute(query, [finding_id])]

    def fixes(self, finding_id: str | None = None, *states: FixState) -> list[Fix]:
        """The fixes of one finding or of all, in the given states or in any."""
        query = "SELECT * FROM fixes WHERE finding_id = coalesce(?, finding_id) ORDER BY id"
        rows = self._connection.execute(query, [finding_id])
        fixes = [Fix(**{**row, "command": tuple(json.loads(row["command"]))}) for row in rows]
        return [fix for fix in fixes if not states or fix.state in states]

    def queue_fix(self, finding: Finding, action: str, command: tuple[str, ...], now: float) -> Fix:
        """Stores a proposed fix."""
        self._connection.execute(
            "INSERT INTO fixes (finding_id, occurrence, action, command, state, proposed_at) VALUES (?,?,?,?,?,?)",
            [finding.id, finding.occurrence, action, json.dumps(command), "queued", now],
        )
        return self.fixes(finding.id)[-1]

    def move_fix(self, fix: Fix, state: FixState, **changes: Any) -> Fix | None:
        """The fix in its new state, or None if someone else has moved it since it was read."""
        columns = ", ".join(f"{name} = ?" for name in ("state", *changes))
        update = f"UPDATE fixes SET {columns} WHERE id = ? AND state = ?"
        moved = self._connection.execute(update, [state, *changes.values(), fix.id, fix.state]).rowcount
        return attrs.evolve(fix, state=state, **changes) if moved else None

    def record(self, now: float, key: str, value: float) -> list[tuple[float, float]]:
        """Keeps a reading, and returns the earlier ones as (time, value), newest first."""
        execute = self._connection.execute
        key = key.encode(errors="backslashreplace").decode()
        with self.atomic():
            rows = execute("SELECT time, value FROM readings WHERE key = ? AND time < ? ORDER BY time DESC", [key, now])
            earlier = [(time, reading) for time, reading in rows]
            execute("DELETE FROM readings WHERE key = ? AND time < ?", [key, now - READINGS_KEPT_S])
            execute("INSERT OR REPLACE INTO readings VALUES (?, ?, ?)", [key, now, float(value)])
        return earlier

    def sightings(self) -> dict[str, Sighting]:
        """The drives, arrays and writable filesystems that earlier runs saw, by resource id."""
        return {row["resource_id"]: Sighting(**row) for row in self._connection.execute("SELECT * FROM sightings")}

    def remember(self, sightings: Iterable[Sighting]) -> None:
        """Stores what a run saw."""
        with self.atomic():
            query = "INSERT OR REPLACE INTO sightings VALUES (?, ?, ?, ?, ?, ?, ?)"
            self._connection.executemany(query, map(attrs.astuple, sightings))

    def forget(self, resource_id: str) -> None:
        """Stops expecting a resource to be there, or to be writable."""
        self._connection.execute("DELETE FROM sightings WHERE resource_id = ?", [resource_id])

    def spend(self, now: float, tokens: int) -> None:
        """Counts tokens against the daily budget."""
        with self.atomic():
            self._connection.execute("DELETE FROM spending WHERE time < ?", [now - DAY])
            self._connection.execute("INSERT INTO spending VALUES (?, ?)", [now, min(tokens, 1 << 40)])

    def spent_today(self, now: float) -> int:
        """The tokens used in the last 24 hours."""
        return int(
            self._connection.execute("SELECT total(tokens) FROM spending WHERE time > ?", [now - DAY]).fetchone()[0]
        )


def _finding(row: sqlite3.Row) -> Finding:
    return Finding(**{**row, **{name: json.loads(row[name]) for name in _JSON_COLUMNS}})
