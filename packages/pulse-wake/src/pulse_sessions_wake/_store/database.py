"""Decisions and their labels. The labels are the learned state: a scorer is taught them again on each start."""

import contextlib
import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import attrs
from filelock import FileLock
from pulse_sessions.storage import data_folder, open_database, transaction
from pulse_sessions.text import redact

from pulse_sessions_wake._learning.filter import Decision, Filter
from pulse_sessions_wake._model.arguments import one_line
from pulse_sessions_wake._model.events import SignalEvent
from pulse_sessions_wake._store.known_files import KnownFiles
from pulse_sessions_wake._store.waiting import Queue

KEPT = 2000
_MIGRATIONS = [
    [
        """CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, module TEXT, at REAL, location TEXT, events TEXT,
        score REAL, threshold REAL, woke INTEGER, reason TEXT, weights TEXT, outcome TEXT, useful INTEGER,
        labelled_by TEXT, rating INTEGER)""",
        "CREATE INDEX by_module ON events (module, id)",
        "CREATE TABLE modules (module TEXT PRIMARY KEY, first_seen REAL, pid INTEGER, problems TEXT, hashes TEXT)",
    ],
    [
        # The events of one question share `asked_with`, the number of its last event.
        "ALTER TABLE events ADD COLUMN asked_at REAL",
        "ALTER TABLE events ADD COLUMN asked_with INTEGER",
        "ALTER TABLE events ADD COLUMN output TEXT NOT NULL DEFAULT ''",
        "UPDATE events SET asked_at = at, asked_with = id WHERE woke",
        "ALTER TABLE modules ADD COLUMN last_run TEXT",
        """CREATE TABLE waiting (module TEXT, id INTEGER PRIMARY KEY, key TEXT, location TEXT, since REAL, reason TEXT,
        follow_up INTEGER, not_before REAL, delay TEXT, UNIQUE (module, key))""",
        "CREATE INDEX waiting_in_order ON waiting (module, id)",
        """CREATE TABLE files (module TEXT, key TEXT, root TEXT, path TEXT, size INTEGER, modified TEXT, inode TEXT,
        PRIMARY KEY (module, key)) WITHOUT ROWID""",
        "CREATE TABLE roots (module TEXT, root TEXT, since REAL, is_listed INTEGER, PRIMARY KEY (module, root))",
    ],
]


class Store:
    """`wake.db`, which all modules share."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.db = connection
        self._revision: int | None = None
        self._rating: int | None = None

    def atomic(self) -> contextlib.AbstractContextManager[None]:
        """A transaction."""
        return transaction(self.db)

    def queue(self, module: str) -> Queue:
        """The events that a module has still to ask about."""
        return Queue(self.db, module)

    def known_files(self, module: str) -> KnownFiles:
        """The files that a module has handled."""
        return KnownFiles(self.db, module)

    def record(self, filter: Filter, decision: Decision) -> int:
        """Stores a decision, and gives its event's number."""
        module, event = filter.module, decision.window[-1]
        window = json.dumps([attrs.asdict(each) for each in decision.window])
        strongest = sorted(filter.scorer.weights(decision.window).items(), key=lambda pair: -abs(pair[1]))[:6]
        verdict = decision.score, module.default_threshold, decision.woke, decision.reason, json.dumps(dict(strongest))
        cursor = self.db.execute(
            """INSERT INTO events (module, at, location, events, score, threshold, woke, reason, weights)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (module.module_id, event.timestamp, one_line(event.location), window, *verdict),
        )
        return cursor.lastrowid or 0

    def prune(self, module: str) -> None:
        """Deletes old events. All that are labelled or waiting stay, and the latest questions and other events."""
        spare = """SELECT id FROM events WHERE module = ? AND (asked_with IS id) = ? AND useful IS NULL
            AND id NOT IN (SELECT id FROM waiting) ORDER BY id DESC LIMIT -1 OFFSET ?"""
        for is_question in (False, True):
            self.db.execute(f"DELETE FROM events WHERE id IN ({spare})", (module, is_question, KEPT))

    def finish(self, number: int, outcome: str, useful: bool | None, output: str) -> None:
        """Stores how the agent's run ended."""
        self.db.execute("UPDATE events SET outcome = ?, output = ? WHERE id = ?", (outcome, output, number))
        if useful is not None:  # The user's word outranks the agent's.
            query = "UPDATE events SET useful = ?, labelled_by = 'agent' WHERE id = ? AND useful IS NULL"
            self.db.execute(query, (useful, number))

    def rate(self, number: int, useful: bool) -> None:
        """Stores the user's label."""
        rating = "(SELECT coalesce(max(rating), 0) + 1 FROM events)"
        query = f"UPDATE events SET useful = ?, labelled_by = 'user', rating = {rating} WHERE id = ?"
        self.db.execute(query, (useful, number))

    def teach(self, filter: Filter) -> None:
        """Teaches a new filter the latest stored labels."""
        query = "SELECT events, useful FROM events WHERE module = ? AND useful IS NOT NULL ORDER BY id DESC LIMIT ?"
        for window, useful in reversed(self.db.execute(query, (filter.module.module_id, KEPT)).fetchall()):
            filter.learn([SignalEvent(**each) for each in json.loads(window)], bool(useful))

    def resume(self, filter: Filter) -> None:
        """Marks the module as started, and gives back its labels, its recent wakes and when it began."""
        module = filter.module.module_id
        self.db.execute("INSERT OR IGNORE INTO modules VALUES (?, ?, NULL, '[]', '{}', NULL)", (module, time.time()))
        self.db.execute("UPDATE modules SET pid = ?, problems = '[]' WHERE module = ?", (os.getpid(), module))
        filter.first_seen = self.db.execute("SELECT first_seen FROM modules WHERE module = ?", (module,)).fetchone()[0]
        self.teach(filter)
        queue = self.queue(module)
        with self.atomic():
            queue.postpone([item for item in queue if item.delay == "asking"], "interrupted")
        query = """SELECT asked_at, json_group_array(location) FROM events WHERE module = ? AND woke
            GROUP BY asked_with ORDER BY asked_at DESC LIMIT ?"""
        for at, locations in reversed(self.db.execute(query, (module, max(KEPT, filter.module.daily_cap))).fetchall()):
            filter.limits.record(at, *json.loads(locations))

    def save_run(self, module: str, run: dict[str, object]) -> None:
        """Keeps the agent's latest run, so that its writes are still known as its own after a restart."""
        self.db.execute("UPDATE modules SET last_run = ? WHERE module = ?", (json.dumps(run), module))

    def last_run(self, module: str) -> dict[str, Any] | None:
        """What `save_run` was last given."""
        (text,) = self.db.execute("SELECT last_run FROM modules WHERE module = ?", (module,)).fetchone()
        return json.loads(text) if text else None

    def save_sources(self, module: str, problems: list[str], hashes: dict[str, str]) -> None:
        """Stores what is wrong, for `status`, and the endpoints' content hashes, for the next start."""
        query = "UPDATE modules SET problems = ?, hashes = ? WHERE module = ?"
        self.db.execute(query, (json.dumps(list(map(redact, problems))), json.dumps(hashes), module))

    def sources(self, module: str) -> tuple[int | None, list[str], dict[str, str]]:
        """The latest watcher's process, its problems, and the content hashes of its endpoints."""
        row = self.db.execute("SELECT pid, problems, hashes FROM modules WHERE module = ?", (module,)).fetchone()
        return (row[0], json.loads(row[1]), json.loads(row[2])) if row else (None, [], {})

    def modules(self) -> list[str]:
        """Every module that has ever run."""
        return [row[0] for row in self.db.execute("SELECT module FROM modules ORDER BY module")]

    def counts(self, module: str) -> dict[str, Any]:
        """The totals that `status` shows. A question about several events is one wake."""
        query = """SELECT count(*) AS events, count(DISTINCT asked_with) AS wakes, count(DISTINCT CASE
            WHEN date(asked_at, 'unixepoch', 'localtime') = date('now', 'localtime') THEN asked_with END)
            AS wakes_today, count(useful) AS labels, count(nullif(useful, 0)) AS useful,
            max(asked_at) AS last_wake FROM events WHERE module = ?"""
        return dict(self.db.execute(query, (module,)).fetchone())

    def last_outcome(self, module: str) -> str | None:
        """How the agent's latest run ended."""
        query = "SELECT outcome FROM events WHERE module = ? AND outcome NOT NULL ORDER BY asked_at DESC LIMIT 1"
        return next((row[0] for row in self.db.execute(query, (module,))), None)

    def latest_rating(self, module: str) -> int | None:
        """Changes with each `rate`. It is looked up again only after another connection has written."""
        if self._revision != (revision := self.db.execute("PRAGMA data_version").fetchone()[0]):
            self._revision = revision
            self._rating = self.db.execute("SELECT max(rating) FROM events WHERE module = ?", (module,)).fetchone()[0]
        return self._rating

    def find(self, what: str, module: str | None) -> list[sqlite3.Row]:
        """The event with a number, or the recent ones at the latest location that holds the text, newest first."""
        test = "id = ?1" if what.isdecimal() else "instr(location, ?1)"
        query = f"SELECT * FROM events WHERE {test} AND module = coalesce(?2, module) ORDER BY id DESC LIMIT 50"
        rows = self.db.execute(query, (one_line(redact(what)), module)).fetchall()
        # "1.pdf" means that file, if there is one, rather than a later "11.pdf".
        rows = [row for row in rows if what in (row["location"], PurePath(row["location"]).name)] or rows
        return [row for row in rows if row["location"] == rows[0]["location"]]


def module_lock(module: str, timeout: float) -> FileLock:
    """The lock that is held while a module runs. The system releases it if the process is killed."""
    name = hashlib.sha256(module.encode()).hexdigest()[:16]
    return FileLock(data_folder() / "wake" / f"{name}.lock", timeout=timeout, mode=0o600)


@contextlib.contextmanager
def open_store() -> Iterator[Store]:
    """Opens the store, and brings an older format up to date."""
    with open_database(data_folder() / "wake" / "wake.db", _MIGRATIONS) as connection:
        yield Store(connection)
