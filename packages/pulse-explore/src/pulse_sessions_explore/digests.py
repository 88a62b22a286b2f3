"""Keeps what a command has worked out from each transcript, so that its next run reads only what changed."""

import contextlib
import hashlib
import itertools
import json
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import attrs
from pulse_sessions import Engine, PulseError, View
from pulse_sessions.cli import console, notice
from pulse_sessions.scanning import Entry, sessions_of
from pulse_sessions.storage import data_folder, open_database, transaction
from pulse_sessions.text import REDACTION_VERSION

Item = TypeVar("Item")
_SAVED_TOGETHER = 200


def short_hash(*parts: object) -> str:
    """Equal for equal parts, in any process."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()


@attrs.frozen(kw_only=True)
class Digest(Generic[Item]):
    """A list of items for each session, kept in a SQLite file with one row a session."""

    file: str
    table: str
    """Also the name of the column that holds the items as JSON."""
    version: int
    """Raise it when `work_out` changes a result, so that transcripts are read again."""
    work_out: Callable[[View, Entry], list[Item]]
    to_json: Callable[[Item], Any]
    from_json: Callable[[Any], Item]

    def of(self, entries: Sequence[Entry], engine: Engine) -> Iterator[tuple[Entry, list[Item] | None]]:
        """The items of each session, in any order. None where the transcript went before it was ever read."""
        with self._open() as store:
            unread = {}
            for entry in entries:
                if (stored := self._stored(store, entry, self._stamp(entry))) is not None:
                    yield entry, stored
                else:
                    unread[id(entry.analysis)] = entry
            fresh = iter(_with_progress(self._read(unread, engine), len(unread)))
            while batch := list(itertools.islice(fresh, _SAVED_TOGETHER)):
                self._save(store, batch)
                yield from ((entry, self._stored(store, entry) if items is None else items) for entry, items in batch)

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        schema = (
            f"CREATE TABLE {self.table} (session TEXT PRIMARY KEY, stamp TEXT NOT NULL, {self.table} TEXT NOT NULL)"
        )
        with contextlib.ExitStack() as stack:
            try:
                store = stack.enter_context(open_database(data_folder() / self.file, ((schema,),)))
                store.execute(f"SELECT count(*) FROM {self.table}")
            except (PulseError, sqlite3.Error) as error:
                notice(f"reading every transcript afresh, as {self.file} cannot be used: {error}")
                store = stack.enter_context(contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)))
                store.execute(schema)
            # A replaced row may hold a secret that older rules let through, so its bytes are overwritten.
            store.execute("PRAGMA secure_delete = ON")
            yield store

    def _read(self, unread: dict[int, Entry], engine: Engine) -> Iterator[tuple[Entry, list[Item] | None]]:
        for analysis, session in sessions_of((entry.analysis for entry in unread.values()), engine.registry):
            entry = unread[id(analysis)]
            yield entry, self.work_out(engine.view(session), entry) if session else None

    def _stamp(self, entry: Entry) -> str:
        analysis = entry.analysis
        content = (analysis.ended_at, analysis.prompt_hash, attrs.astuple(analysis.metrics), attrs.astuple(entry.own))
        return short_hash(self.version, REDACTION_VERSION, analysis.engine.fingerprint, content)

    def _stored(self, store: sqlite3.Connection, entry: Entry, stamp: str | None = None) -> list[Item] | None:
        query = f"SELECT stamp, {self.table} FROM {self.table} WHERE session = ?"
        row = store.execute(query, (_key(entry),)).fetchone()
        if row is None or stamp not in (None, row[0]):
            return None
        try:
            return list(map(self.from_json, json.loads(row[1])))
        except (ValueError, TypeError):  # A damaged row: the transcript is read again.
            return None

    def _save(self, store: sqlite3.Connection, batch: list[tuple[Entry, list[Item] | None]]) -> None:
        rows = [
            (_key(entry), self._stamp(entry), json.dumps(list(map(self.to_json, items))))
            for entry, items in batch
            if items is not None
        ]
        try:
            with transaction(store):
                store.executemany(f"REPLACE INTO {self.table} VALUES (?, ?, ?)", rows)
        except (PulseError, sqlite3.Error) as error:
            notice(f"{self.file} could not be brought up to date: {error}")


def _key(entry: Entry) -> str:
    return short_hash(entry.analysis.path, entry.analysis.session_id)


def _with_progress(items: Iterable[Item], total: int) -> Iterator[Item]:
    if not total or not sys.stderr.isatty():
        yield from items
        return
    from rich import progress

    columns = ("Reading", progress.BarColumn(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=console(stderr=True), transient=True) as bar:
        yield from bar.track(items, total)
