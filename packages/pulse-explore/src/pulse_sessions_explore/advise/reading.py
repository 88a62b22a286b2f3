"""Gets each session's incidents, from `advise.db` if it was read before and from its transcript otherwise."""

import contextlib
import itertools
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

import attrs
from pulse_sessions import Analysis, Engine, PulseError
from pulse_sessions.cli import notice
from pulse_sessions.scanning import sessions_of
from pulse_sessions.storage import data_folder, open_database, transaction

from pulse_sessions_explore.advise.incidents import VERSION, Incident, event_key, incidents_of

_MIGRATIONS = (("CREATE TABLE incidents (session TEXT PRIMARY KEY, stamp TEXT NOT NULL, incidents TEXT NOT NULL)",),)
_CORRECTIONS = ("user_correction", "correction_chain")
_SAVED_TOGETHER = 200

Found = tuple[Analysis, list[Incident] | None]


def read_incidents(analyses: Sequence[Analysis], engine: Engine) -> Iterator[Found]:
    """None stands for a session whose transcript went before it was ever read."""
    with contextlib.ExitStack() as stack:
        try:
            store = stack.enter_context(open_database(data_folder() / "advise.db", _MIGRATIONS))
            store.execute("SELECT count(*) FROM incidents")
        except (PulseError, sqlite3.Error) as error:
            notice(f"reading every transcript afresh, as advise.db cannot be used: {error}")
            store = stack.enter_context(contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)))
            store.execute(_MIGRATIONS[0][0])
        unread = []
        for analysis in analyses:
            if not (analysis.metrics.tool_error_count or analysis.metrics.user_turns > 1):
                yield analysis, []
            elif (stored := _stored(store, analysis, _stamp(analysis))) is not None:
                yield analysis, stored
            else:
                unread.append(analysis)
        fresh = _read(unread, engine)
        while batch := list(itertools.islice(fresh, _SAVED_TOGETHER)):
            _save(store, batch)
            yield from ((each, _stored(store, each) if found is None else found) for each, found in batch)


def _read(analyses: Iterable[Analysis], engine: Engine) -> Iterator[Found]:
    for analysis, session in sessions_of(analyses, engine.registry):
        yield analysis, incidents_of(engine.view(session), _corrected(analysis)) if session else None


def _corrected(analysis: Analysis) -> set[int]:
    return {position for signal in analysis.signals if signal.name in _CORRECTIONS for position in signal.messages}


def _key(analysis: Analysis) -> str:
    return event_key(analysis.path, analysis.session_id)


def _stamp(analysis: Analysis) -> str:
    return event_key(VERSION, analysis.engine.fingerprint, analysis.ended_at, analysis.prompt_hash, analysis.metrics)


def _stored(store: sqlite3.Connection, analysis: Analysis, stamp: str | None = None) -> list[Incident] | None:
    row = store.execute("SELECT stamp, incidents FROM incidents WHERE session = ?", (_key(analysis),)).fetchone()
    if row is None or stamp not in (None, row[0]):
        return None
    try:
        return [Incident(**fields) for fields in json.loads(row[1])]
    except (ValueError, TypeError):  # A damaged row: the transcript is read again.
        return None


def _save(store: sqlite3.Connection, batch: list[Found]) -> None:
    rows = [
        (_key(analysis), _stamp(analysis), json.dumps([attrs.asdict(each) for each in found]))
        for analysis, found in batch
        if found is not None
    ]
    with transaction(store):
        store.executemany("REPLACE INTO incidents VALUES (?, ?, ?)", rows)
