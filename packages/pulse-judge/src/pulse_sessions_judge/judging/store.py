"""The verdict cache, and the record of which judges have passed the agreement gate."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import attrs
import cattrs
from pulse_sessions.storage import data_folder, open_database

from pulse_sessions_judge.judging.verdicts import Reading

Check = Literal["detectors", "labels"]

_MIGRATIONS = (
    (
        "CREATE TABLE readings (judge TEXT, key TEXT, reading TEXT NOT NULL, PRIMARY KEY (judge, key))",
        "CREATE TABLE gates (judge TEXT, against TEXT, passed TEXT NOT NULL, at REAL, PRIMARY KEY (judge, against))",
    ),
)


@attrs.frozen
class Coverage:
    """How much of a session a prompt held."""

    prompt_chars: int
    messages: int
    messages_shown: int
    messages_cut: int


@attrs.frozen
class Cached:
    reading: Reading
    coverage: Coverage


@attrs.frozen
class Store:
    """One judge's rows. A judge is a model at an address under one prompt version."""

    judge: str
    cache_file: Path | None = None

    def recall(self, key: str) -> Cached | None:
        with open_database(self.cache_file or _own_file(), _MIGRATIONS) as database:
            query = "SELECT reading FROM readings WHERE judge = ? AND key = ?"
            row = database.execute(query, (self.judge, key)).fetchone()
        try:
            return cattrs.structure(json.loads(row[0]), Cached) if row else None
        except (ValueError, cattrs.BaseValidationError):
            return None

    def remember(self, key: str, cached: Cached) -> None:
        with open_database(self.cache_file or _own_file(), _MIGRATIONS) as database:
            row = (self.judge, key, json.dumps(attrs.asdict(cached)))
            database.execute("INSERT OR REPLACE INTO readings VALUES (?, ?, ?)", row)

    def record_gate(self, against: Check, passed: Collection[str]) -> None:
        """Replaces the verdicts that this check vouches for; a failed check vouches for none."""
        with open_database(_own_file(), _MIGRATIONS) as database:
            row = (self.judge, against, json.dumps(sorted(passed)), time.time())
            database.execute("INSERT OR REPLACE INTO gates VALUES (?, ?, ?, ?)", row)

    def trusted(self) -> set[str]:
        """The verdicts that both checks vouch for."""
        with open_database(_own_file(), _MIGRATIONS) as database:
            rows = database.execute("SELECT against, passed FROM gates WHERE judge = ?", (self.judge,)).fetchall()
        passed = {against: set(json.loads(names)) for against, names in rows}
        return passed.get("detectors", set()) & passed.get("labels", set())


def is_cache(path: Path) -> bool:
    """Whether it is a database of verdicts. It is opened read-only, since it may be someone else's."""
    try:
        with contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("SELECT judge, key, reading FROM readings LIMIT 0")
    except sqlite3.Error:
        return False
    return True


def _own_file() -> Path:
    return data_folder() / "judge.db"
