"""Decisions and their labels. The labels are the learned state: a scorer is taught them again on each start."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator

import attrs
from pulse_sessions import PulseError
from pulse_sessions.storage import data_folder, open_database

from pulse_sessions_wake._limbic.filter import Decision, Filter
from pulse_sessions_wake._model.events import SignalEvent
from pulse_sessions_wake._waking.arguments import one_line

KEPT = 2000
_MIGRATIONS = [
    [
        """CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, module TEXT, at REAL, location TEXT, events TEXT,
        score REAL, threshold REAL, woke INTEGER, reason TEXT, weights TEXT, outcome TEXT, useful INTEGER,
        labelled_by TEXT)""",
        "CREATE INDEX by_module ON events (module, id)",
    ]
]


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.db = connection

    def record(self, filter: Filter, decision: Decision) -> int:
        module, event = filter.module, decision.window[-1]
        window = json.dumps([attrs.asdict(each) for each in decision.window])
        strongest = sorted(filter.scorer.weights(decision.window).items(), key=lambda pair: -abs(pair[1]))[:6]
        verdict = decision.score, module.default_threshold, decision.woke, decision.reason, json.dumps(dict(strongest))
        cursor = self.db.execute(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL)",
            (module.module_id, event.timestamp, one_line(event.location), window, *verdict),
        )
        number = cursor.lastrowid or 0
        if number % 500 == 0:
            self.db.execute("DELETE FROM events WHERE id < ? AND NOT woke AND useful IS NULL", (number - KEPT,))
        return number

    def finish(self, number: int, outcome: str, useful: bool | None) -> None:
        self.db.execute("UPDATE events SET outcome = ? WHERE id = ?", (outcome, number))
        if useful is not None:  # The user's word outranks the agent's.
            query = "UPDATE events SET useful = ?, labelled_by = 'agent' WHERE id = ? AND useful IS NULL"
            self.db.execute(query, (useful, number))

    def rate(self, number: int, useful: bool) -> None:
        self.db.execute("UPDATE events SET useful = ?, labelled_by = 'user' WHERE id = ?", (useful, number))

    def teach(self, filter: Filter) -> None:
        query = "SELECT events, useful FROM events WHERE module = ? AND useful IS NOT NULL ORDER BY id DESC LIMIT ?"
        for window, useful in reversed(self.db.execute(query, (filter.module.module_id, KEPT)).fetchall()):
            filter.learn([SignalEvent(**each) for each in json.loads(window)], bool(useful))

    def restore_limits(self, filter: Filter) -> None:
        query = "SELECT at, location FROM events WHERE module = ? AND woke ORDER BY id DESC LIMIT ?"
        for at, location in reversed(self.db.execute(query, (filter.module.module_id, KEPT)).fetchall()):
            filter.limits.record(at, location)

    def revision(self) -> int:
        """Changes when another process writes."""
        return int(self.db.execute("PRAGMA data_version").fetchone()[0])

    def find(self, what: str, module: str | None) -> sqlite3.Row:
        """An event by its number, or the latest whose location holds the text."""
        test = "id = ?1" if what.isdecimal() else "instr(location, ?1)"
        query = f"SELECT * FROM events WHERE {test} AND module = coalesce(?2, module) ORDER BY id DESC"
        row: sqlite3.Row | None = self.db.execute(query, (one_line(what), module)).fetchone()
        if row is None:
            raise PulseError(f"no recorded event matches '{what}'; was `pulse wake run` watching it?")
        return row


@contextlib.contextmanager
def open_store() -> Iterator[Store]:
    with open_database(data_folder() / "wake" / "wake.db", _MIGRATIONS) as connection:
        yield Store(connection)
