"""The `pulse_results` table in Hermes's database, in the shape that hermes-pulse gave it."""

import contextlib
import itertools
import json
import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pulse_sessions import Analysis, PulseError, analysis_to_json
from pulse_sessions.cli import notice
from pulse_sessions.feedback import Entry
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_time, parse_json
from pulse_sessions.storage import transaction

from pulse_sessions_hermes.home import state_path

FORMAT_VERSION = 1
BUSY_TIMEOUT_S = 30.0
_ROWS_PER_LOCK = 200
_COLUMNS = {
    "run_at": "REAL",
    "run_mode": "TEXT",
    "overall_score": "INTEGER",
    "status": "TEXT",
    "user_blame_pct": "REAL",
    "agent_blame_pct": "REAL",
    "other_blame_pct": "REAL",
    "model": "TEXT",
    "task_type": "TEXT",
    "signal_details": "TEXT",
    "feedback_rating": "INTEGER",
    "outcome_rating": "INTEGER",
    "created_at": "REAL",
    "format_version": "INTEGER",
}
_RATINGS = {
    "useful": ("feedback_rating", 1),
    "not-useful": ("feedback_rating", -1),
    "yes": ("outcome_rating", 1),
    "no": ("outcome_rating", 0),
}


def write(analyses: Iterable[Analysis], destination: str | None) -> None:
    """The sink. Without a destination, each Hermes session's row goes to the database that it came from."""
    rows: dict[Path, list[Mapping[str, Any]]] = defaultdict(list)
    strangers = 0
    for analysis in analyses:
        has_database = analysis.harness == "hermes" and analysis.details.keys().isdisjoint(("from_export", "no_text"))
        if not destination and not has_database:
            strangers += 1
        elif analysis.score is not None:
            rows[Path(destination) if destination else _database_of(analysis)].append(_row(analysis))
    if destination and not Path(destination).exists():
        os.close(os.open(destination, os.O_CREAT | os.O_RDWR, 0o600))
    for path, of_one_database in rows.items():
        _upsert(path, of_one_database)
    if strangers:
        notice(f"the hermes sink left out {strangers:,} not from Hermes; --sink hermes=FILE takes any session")


def save(path: Path, analysis: Analysis, run_mode: str) -> None:
    """Writes or replaces one session's row."""
    _upsert(path, [_row(analysis) | {"run_mode": run_mode}])


def save_rating(path: Path, session_id: str, verdict: str) -> None:
    """Fills in a rating that the session's row lacks."""
    column, value = _RATINGS[verdict]
    with _writable(path) as database, transaction(database):
        update = f"UPDATE pulse_results SET {column} = ? WHERE session_id = ? AND {column} IS NULL"
        database.execute(update, (value, session_id))


def ratings(path: Path, session_id: str) -> list[str]:
    """The session's verdicts in the table. hermes-pulse kept its ratings only here."""
    rows = _read(path, "WHERE session_id = ?", session_id)
    return [verdict for row in rows for verdict, (column, value) in _RATINGS.items() if row.get(column) == value]


def history(path: Path) -> list[Entry]:
    """Every row, hermes-pulse's too, the last analysed first."""
    entries = [
        Entry(
            session_id=str(row["session_id"]),
            harness="hermes",
            model=as_name(row.get("model")) or "unknown",
            task_type=as_name(row.get("task_type")) or "chat",
            score=min(as_count(row["overall_score"]), 100),
            time=as_time(row.get("run_at")) or 0,
            problems=_problems(row.get("signal_details")),
            useful={1: True, -1: False}.get(row.get("feedback_rating", 0)),
            solved={1: True, 0: False}.get(row.get("outcome_rating", -1)),
        )
        for row in _read(path)
        if row.get("overall_score") is not None
    ]
    return sorted(entries, key=lambda entry: -entry.time)


def _database_of(analysis: Analysis) -> Path:
    is_database = analysis.path and Path(analysis.path).suffix in (".db", ".sqlite", ".sqlite3")
    return Path(analysis.path) if analysis.path and is_database else state_path()


def _row(analysis: Analysis) -> dict[str, Any]:
    now = time.time()
    return {
        "session_id": analysis.session_id,
        "run_at": now,
        "run_mode": "deep_success" if "deep" in analysis.details else "deterministic",
        "overall_score": analysis.score,
        "status": analysis.colour,
        "user_blame_pct": analysis.attribution.user,
        "agent_blame_pct": analysis.attribution.agent,
        "other_blame_pct": analysis.attribution.other,
        "model": analysis.model,
        "task_type": analysis.task_type,
        "signal_details": json.dumps(analysis_to_json(analysis)["signals"]),
        "created_at": now,
        "format_version": FORMAT_VERSION,
    }


def _upsert(path: Path, rows: list[Mapping[str, Any]]) -> None:
    names = list(rows[0])
    updates = ", ".join(f"{name} = excluded.{name}" for name in names if name not in ("session_id", "created_at"))
    statement = f"""INSERT INTO pulse_results ({", ".join(names)}) VALUES (:{", :".join(names)})
        ON CONFLICT (session_id) DO UPDATE SET {updates}"""
    with _writable(path) as database:
        remaining = iter(rows)
        # Short transactions: Hermes needs the same lock to save its messages.
        while batch := list(itertools.islice(remaining, _ROWS_PER_LOCK)):
            with transaction(database):
                database.executemany(statement, batch)


@contextlib.contextmanager
def _writable(path: Path) -> Iterator[sqlite3.Connection]:
    """Leaves the journal mode and `user_version` alone, since they are Hermes's."""
    uri = f"{path.resolve().as_uri()}?mode=rw"
    try:
        with contextlib.closing(sqlite3.connect(uri, BUSY_TIMEOUT_S, isolation_level=None, uri=True)) as database:
            with transaction(database):
                tables = {row[0] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
                if tables and "pulse_results" not in tables and not tables >= {"sessions", "messages"}:
                    raise PulseError(f"{path} is not a database of Hermes; it was left as it is")
                database.execute("CREATE TABLE IF NOT EXISTS pulse_results (session_id TEXT PRIMARY KEY)")
                present = {column[1] for column in database.execute("PRAGMA table_info(pulse_results)")}
                for name, kind in _COLUMNS.items():
                    if name not in present:
                        database.execute(f"ALTER TABLE pulse_results ADD COLUMN {name} {kind}")
                newer = "SELECT 1 FROM pulse_results WHERE format_version > ? LIMIT 1"
                if database.execute(newer, (FORMAT_VERSION,)).fetchone():
                    raise PulseError(f"pulse_results in {path} is from a newer Pulse; it was left as it is")
            yield database
    except sqlite3.Error as error:
        is_busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
        reason = f"it stayed busy for {BUSY_TIMEOUT_S:g} s; try again" if is_busy else error
        raise PulseError(f"cannot write to {path}: {reason}") from None


def _read(path: Path, condition: str = "", *parameters: str) -> list[dict[str, Any]]:
    if not path.exists():
        return []
    with Source(path).database() as database:
        if not database.execute("PRAGMA table_info(pulse_results)").fetchall():
            return []
        return [dict(row) for row in database.execute(f"SELECT * FROM pulse_results {condition}", parameters)]


def _problems(stored: Any) -> tuple[str, ...]:
    with contextlib.suppress(ValueError, TypeError):
        signals = (signal for signal in map(as_mapping, parse_json(stored)) if signal.get("severity") != "info")
        return tuple(dict.fromkeys(name for signal in signals if (name := as_name(signal.get("name")))))
    return ()
