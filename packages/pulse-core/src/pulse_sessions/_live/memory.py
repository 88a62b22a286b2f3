"""Records the warnings already given, so that no hook process repeats one. It stores only hashes."""

import hashlib
import time
from collections.abc import Iterable, Sequence

from pulse_sessions._model.analysis import Signal
from pulse_sessions._model.session import Message, Session
from pulse_sessions._settings import data_folder

KEPT_S = 90 * 24 * 3600
BUSY_TIMEOUT_MS = 2000
_LOOK_BACK = 8
_MIGRATIONS = [
    [
        "CREATE TABLE said (mark TEXT PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID",
        "CREATE INDEX said_at ON said (at)",
    ]
]


def anchors(signal: Signal, session: Session) -> set[str]:
    """What identifies a problem: the messages that show it.

    Positions would not do, since they shift when only a file's end is read. A problem that grows keeps some of its
    anchors, while the same mistake made afresh has none in common.
    """
    return {f"{signal.name}\0{signal.subject}\0{anchor}" for anchor in cited(signal, session)}


def cited(signal: Signal, session: Session) -> set[str]:
    """An id for each message that a signal cites, which stays the same when positions shift."""
    return {anchor for position in signal.messages for anchor in _anchors(session.messages, position)} or {""}


def _anchors(messages: Sequence[Message], position: int) -> list[str]:
    # Not a message's own id or time: an adapter may supply a message before the harness has written it down.
    message = messages[position]
    ids = [*(call.id for call in message.calls), *(result.call_id for result in (message, *message.results))]
    if any(ids):
        return list(filter(None, ids))
    # Include the last call, so that the same words after further work count as a new problem.
    before = reversed(messages[max(0, position - _LOOK_BACK) : position])
    last_call = next((each.calls[-1].id for each in before if each.calls), "")
    return [f"{last_call}\0{message.text.strip()[:2000]}"]


def is_first_time(session: Session, audience: str, problems: Iterable[set[str]]) -> list[bool]:
    """Records the problems, each given by its anchors. Of several processes that ask at once, one gets True."""
    marked = [[_mark(session, audience, anchor) for anchor in problem] for problem in problems]
    if not marked:
        return []
    from pulse_sessions._store.database import open_database, transaction

    now = time.time()
    with open_database(data_folder() / "live.db", _MIGRATIONS) as database:
        database.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_MS}")
        with transaction(database):
            database.execute("DELETE FROM said WHERE at < ?", (now - KEPT_S,))
            insert = "INSERT OR IGNORE INTO said VALUES (?, ?)"
            return [
                database.executemany(insert, [(mark, now) for mark in marks]).rowcount == len(marks) for marks in marked
            ]


def _mark(session: Session, audience: str, anchor: str) -> str:
    text = "\0".join((session.harness, session.id, audience, anchor))
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:32]
