"""Keeps sessions and projects out of the search index, and lets them back in."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from pulse_sessions import Analysis, PulseError
from pulse_sessions.scanning import Filters
from pulse_sessions.storage import transaction

from pulse_sessions_explore.search.store import erase, forgotten


def indexed_files(index: sqlite3.Connection) -> list[str]:
    """The transcripts that the index has text from, and that still exist."""
    return [path for (path,) in index.execute("SELECT DISTINCT path FROM sessions") if Path(path).exists()]


def forget(index: sqlite3.Connection, known: Sequence[Analysis], ids: Sequence[str], projects: Sequence[str]) -> int:
    """Erases sessions, by the start of their id, and projects, and keeps them out. Returns how many were erased.

    `known` must hold every session of `indexed_files`. A name that fits no session is an error, as it may be a slip.
    """
    rules = [("session", _whole_id(known, prefix)) for prefix in ids]
    for project in map(_project_rule, projects):
        if not any(map(Filters(projects=(project,)).matches, known)):
            raise PulseError(f"no known session is in the project '{project}'; nothing was removed")
        rules.append(("project", project))
    with transaction(index):
        index.executemany("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", rules)
    unwanted = {each.session_id for each in filter(forgotten(index), known)}
    files = set(indexed_files(index))
    rows = index.execute("SELECT id, path, session_id FROM sessions").fetchall()
    # By id alone, since an index may hold a second copy of a session, which a scan does not list.
    numbers = {row["id"] for row in rows if row["session_id"] in unwanted}
    erase(index, numbers | {row["id"] for row in rows if row["path"] not in files})
    return len(numbers)


def restore(index: sqlite3.Connection, name: str) -> None:
    """Lifts the rule for a session, by the start of its id, or for a project. The next search indexes it again."""
    rules = index.execute("SELECT kind, name FROM forgotten").fetchall()
    found = [rule for rule in rules if rule["name"] in (name, _project_rule(name))]
    found = found or [rule for rule in rules if rule["kind"] == "session" and name and rule["name"].startswith(name)]
    if not found:
        raise PulseError(
            f"'{name}' was not forgotten. These were: {', '.join(rule['name'] for rule in rules) or 'none'}"
        )
    with transaction(index):
        index.executemany("DELETE FROM forgotten WHERE kind = ? AND name = ?", map(tuple, found))


def _whole_id(known: Sequence[Analysis], prefix: str) -> str:
    ids = sorted({each.session_id for each in known if prefix and each.session_id.startswith(prefix)})
    if prefix in ids or len(ids) == 1:
        return prefix if prefix in ids else ids[0]
    reason = f"starts {len(ids)} ids: {', '.join(ids[:5])}" if ids else "starts no known session's id"
    raise PulseError(f"'{prefix}' {reason}; nothing was removed")


def _project_rule(project: str) -> str:
    """A relative folder is made absolute, since the rule must hold wherever a later search is run."""
    return str(Path(project).expanduser().resolve()) if project.startswith((".", "~")) else project
