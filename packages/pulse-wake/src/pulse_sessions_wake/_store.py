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
from pulse_sessions.storage import data_folder, open_database
from pulse_sessions.text import redact

from pulse_sessions_wake._learning.filter import Decision, Filter
from pulse_sessions_wake._model.arguments import one_line
from pulse_sessions_wake._model.events import SignalEvent

KEPT = 2000
_MIGRATIONS = [
    [
        """CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, module TEXT, at REAL, location TEXT, events TEXT,
        score REAL, threshold REAL, woke INTEGER, reason TEXT, weights TEXT, outcome TEXT, useful INTEGER,
        labelled_by TEXT, rating INTEGER)""",
        "CREATE INDEX by_module ON events (module, id)",
        "CREATE TABLE modules (module TEXT PRIMARY KEY, first_seen REAL, pid INTEGER, problems TEXT, hashes TEXT)",
    ]
]


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.db = connection
        self._revision: int | None = None
        self._rating: int | None = None

    def record(self, filter: Filter, decision: Decision) -> int:
        module, event = filter.module, decision.window[-1]
        window = json.dumps([attrs.asdict(each) for each in decision.window])
        strongest = sorted(filter.scorer.weights(decision.window).items(), key=lambda pair: -abs(pair[1]))[:6]
        verdict = decision.score, module.default_threshold, decision.woke, decision.reason, json.dumps(dict(strongest))
        cursor = self.db.execute(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL, NULL)",
            (module.module_id, event.timestamp, one_line(event.location), window, *verdict),
        )
        return cursor.lastrowid or 0

    def prune(self, module: str) -> None:
        """Labels are kept for good; of the other wakes and of the other events, the latest."""
        unlabelled = "SELECT id FROM events WHERE module = ? AND woke = ? AND useful IS NULL ORDER BY id DESC"
        for woke in (False, True):
            self.db.execute(f"DELETE FROM events WHERE id IN ({unlabelled} LIMIT -1 OFFSET ?)", (module, woke, KEPT))

    def finish(self, number: int, outcome: str, useful: bool | None) -> None:
        self.db.execute("UPDATE events SET outcome = ? WHERE id = ?", (outcome, number))
        if useful is not None:  # The user's word outranks the agent's.
            query = "UPDATE events SET useful = ?, labelled_by = 'agent' WHERE id = ? AND useful IS NULL"
            self.db.execute(query, (useful, number))

    def rate(self, number: int, useful: bool) -> None:
        rating = "(SELECT coalesce(max(rating), 0) + 1 FROM events)"
        query = f"UPDATE events SET useful = ?, labelled_by = 'user', rating = {rating} WHERE id = ?"
        self.db.execute(query, (useful, number))

    def teach(self, filter: Filter) -> None:
        query = "SELECT events, useful FROM events WHERE module = ? AND useful IS NOT NULL ORDER BY id DESC LIMIT ?"
        for window, useful in reversed(self.db.execute(query, (filter.module.module_id, KEPT)).fetchall()):
            filter.learn([SignalEvent(**each) for each in json.loads(window)], bool(useful))

    def resume(self, filter: Filter) -> None:
        """Marks the module as started, and gives back its labels, its recent wakes and when it began."""
        module = filter.module.module_id
        self.db.execute("INSERT OR IGNORE INTO modules VALUES (?, ?, NULL, '[]', '{}')", (module, time.time()))
        self.db.execute("UPDATE modules SET pid = ?, problems = '[]' WHERE module = ?", (os.getpid(), module))
        filter.first_seen = self.db.execute("SELECT first_seen FROM modules WHERE module = ?", (module,)).fetchone()[0]
        self.teach(filter)
        query = "SELECT at, location FROM events WHERE module = ? AND woke ORDER BY id DESC LIMIT ?"
        wakes = self.db.execute(query, (module, max(KEPT, filter.module.daily_cap))).fetchall()
        for at, location in reversed(wakes):
            filter.limits.record(at, location)

    def save_sources(self, module: str, problems: list[str], hashes: dict[str, str]) -> None:
        query = "UPDATE modules SET problems = ?, hashes = ? WHERE module = ?"
        self.db.execute(query, (json.dumps(list(map(redact, problems))), json.dumps(hashes), module))

    def sources(self, module: str) -> tuple[int | None, list[str], dict[str, str]]:
        """The latest watcher's process, its problems, and the content hashes of its endpoints."""
        row = self.db.execute("SELECT pid, problems, hashes FROM modules WHERE module = ?", (module,)).fetchone()
        return (row[0], json.loads(row[1]), json.loads(row[2])) if row else (None, [], {})

    def modules(self) -> list[str]:
        return [row[0] for row in self.db.execute("SELECT module FROM modules ORDER BY module")]

    def counts(self, module: str) -> dict[str, Any]:
        query = """SELECT count(*) AS events, count(nullif(woke, 0)) AS wakes,
            count(CASE WHEN woke AND date(at, 'unixepoch', 'localtime') = date('now', 'localtime') THEN 1 END)
            AS wakes_today, count(useful) AS labels, count(nullif(useful, 0)) AS useful,
            max(CASE WHEN woke THEN at END) AS last_wake FROM events WHERE module = ?"""
        return dict(self.db.execute(query, (module,)).fetchone())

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
    """Held while a module runs. The system lets go of it after a kill."""
    name = hashlib.sha256(module.encode()).hexdigest()[:16]
    return FileLock(data_folder() / "wake" / f"{name}.lock", timeout=timeout, mode=0o600)


@contextlib.contextmanager
def open_store() -> Iterator[Store]:
    with open_database(data_folder() / "wake" / "wake.db", _MIGRATIONS) as connection:
        yield Store(connection)
