"""The durable queue: events that deserve a question, from the decision until the agent has answered."""

import json
import sqlite3
from collections.abc import Iterator, Sequence

import attrs

from pulse_sessions_wake._model.events import SignalEvent


@attrs.frozen(kw_only=True)
class Waiting:
    """One location that is still to be asked about. A later event at the same location replaces it."""

    id: int
    """The event's number."""
    key: str
    """The `location_key` of its exact location."""
    location: str
    """Redacted, and on one line."""
    since: float
    reason: str
    """Why it deserves a question, such as `score`."""
    follow_up: int = 0
    """How many runs in a row led to it. 0 unless it came during a run and may be the agent's own write."""
    not_before: float = 0.0
    delay: str = "queued"
    """Why it has not been asked yet, such as `cooldown`. It is `asking` while the agent has the question."""


@attrs.frozen
class Queue:
    """One module's waiting events. Call the methods that write inside a transaction."""

    _db: sqlite3.Connection
    _module: str

    def __iter__(self) -> Iterator[Waiting]:
        """Oldest first. Rows are read as they are needed, so a long queue costs no memory."""
        return self._select("ORDER BY id")

    def at(self, key: str) -> Waiting | None:
        """What waits at one location."""
        return next(self._select("AND key = ?", key), None)

    def not_delayed_by(self, delay: str, now: float) -> list[Waiting]:
        """Those that are due, and are not yet marked with this delay."""
        return list(self._select("AND delay != ? AND not_before <= ?", delay, now))

    def window(self, item: Waiting) -> tuple[tuple[SignalEvent, ...], float]:
        """The redacted events that it was scored with, its own last, and its score."""
        events, score = self._db.execute("SELECT events, score FROM events WHERE id = ?", (item.id,)).fetchone()
        return tuple(SignalEvent(**each) for each in json.loads(events)), score

    def add(self, item: Waiting) -> None:
        """Queues an event that has been recorded."""
        row = self._module, *attrs.astuple(item)
        self._db.execute("INSERT INTO waiting VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._db.execute("UPDATE events SET woke = 0, reason = ? WHERE id = ?", (item.delay, item.id))

    def remove(self, item: Waiting, reason: str) -> None:
        """Takes an event off the queue, and leaves `reason` with it for `explain`."""
        self._db.execute("DELETE FROM waiting WHERE id = ?", (item.id,))
        self._db.execute("UPDATE events SET reason = ? WHERE id = ?", (reason, item.id))

    def postpone(self, items: Sequence[Waiting], delay: str, not_before: float | None = None) -> None:
        """Notes why these wait. One that was being asked about no longer counts as a wake."""
        for item in items:
            query = "UPDATE waiting SET delay = ?, not_before = coalesce(?, not_before) WHERE id = ?"
            self._db.execute(query, (delay, not_before, item.id))
            query = "UPDATE events SET woke = 0, reason = ?, asked_at = NULL, asked_with = NULL WHERE id = ?"
            self._db.execute(query, (delay, item.id))

    def begin_asking(self, items: Sequence[Waiting], now: float) -> None:
        """Marks one question's events. They stay queued until the answer, so that a kill cannot lose them."""
        for item in items:
            self._db.execute("UPDATE waiting SET delay = 'asking', not_before = 0 WHERE id = ?", (item.id,))
            query = "UPDATE events SET woke = 1, reason = ?, outcome = NULL, asked_at = ?, asked_with = ? WHERE id = ?"
            self._db.execute(query, (item.reason, now, items[-1].id, item.id))

    def _select(self, condition: str, *values: object) -> Iterator[Waiting]:
        columns = ", ".join(attrs.fields_dict(Waiting))
        query = f"SELECT {columns} FROM waiting WHERE module = ? {condition}"
        return (Waiting(**row) for row in self._db.execute(query, (self._module, *values)))
