"""Reads what OpenCode stores into the shape of its export: a session's info, and messages with their parts."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import orjson
from pulse_sessions import PulseError, Session
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, parse_json

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.common.documents import documents
from pulse_sessions_transcripts.opencode import version2
from pulse_sessions_transcripts.opencode.detect import SQLITE_MARK
from pulse_sessions_transcripts.opencode.session import Entry, build_session

if TYPE_CHECKING:
    import sqlite3

_DAMAGED = "message or part that is not valid JSON"
_SESSION_TABLES = ("session_v2", "session")
_VERSION1_MESSAGES = "SELECT id, id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"
_VERSION1_PARTS = "SELECT id, message_id, CAST(data AS BLOB) FROM part WHERE session_id = ? ORDER BY time_created, id"
_VERSION2_MESSAGES = "SELECT id, type, CAST(data AS BLOB) FROM session_message WHERE session_id = ? ORDER BY seq"


def load(source: Source) -> Iterator[Session]:
    """The sessions of a database, the last updated first, or those of an export or a stored session."""
    for info, entries in _from_database(source) if source.head.startswith(SQLITE_MARK) else _from_json(source):
        if session := build_session(info, entries, source):
            yield session


def _from_json(source: Source) -> Iterator[tuple[Record, list[Entry]]]:
    for document in documents(source):
        if "messages" in document:
            listed = as_records(document["messages"])
            if any("type" in each and "info" not in each for each in listed):
                typed = ((as_name(each.get("type")), each) for each in listed)
                yield as_mapping(document.get("info")), version2.entries(typed, source)
                continue
            entries = [(as_mapping(each.get("info")), as_records(each.get("parts"))) for each in listed]
            yield as_mapping(document.get("info")), entries
        elif "sessionID" not in document:
            yield document, _stored_entries(source)


def _stored_entries(source: Source) -> list[Entry]:
    """Folders are found by file names, never by ids in the files, which could point anywhere."""
    storage = source.path.absolute().parent.parent.parent
    if not (storage / "message").is_dir():
        raise PulseError("an OpenCode session without its storage/message folder; `opencode export` writes one file")
    messages = _stored(storage / "message" / source.stem, source)
    order = sorted(messages, key=lambda name: (as_count(as_mapping(messages[name].get("time")).get("created")), name))
    return [(messages[name], list(_stored(storage / "part" / name, source).values())) for name in order]


def _stored(folder: Path, source: Source) -> dict[str, Record]:
    records: dict[str, Record] = {}
    for path in sorted(folder.glob("[mp]??_*.json")):
        try:
            records[path.stem] = as_mapping(Source(path).document(orjson.loads))
        except (PulseError, OSError):
            source.skip(_DAMAGED)
    return records


def _from_database(source: Source) -> Iterator[tuple[Record, list[Entry]]]:
    """An upgraded database has both versions' tables, and copies of the old sessions in the new ones."""
    with source.database() as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        checkouts = _checkouts(database) if "project" in tables else {}
        rows = [(row, name) for name in _SESSION_TABLES if name in tables for row in _sessions(database, name, source)]
        rows.sort(key=lambda found: -as_count(found[0].get("time_updated")))
        seen = set()
        for row, table in rows:
            if row["id"] in seen:
                continue
            if table == "session":
                entries = _version1_entries(database, row["id"], source)
            else:
                entries = version2.entries(_rows(database, _VERSION2_MESSAGES, row["id"], source), source)
            if entries:
                seen.add(row["id"])
                yield _info(row, checkouts.get(row.get("project_id"))), entries


def _sessions(database: "sqlite3.Connection", table: str, source: Source) -> list[Record]:
    prefix = source.session_prefix or ""
    query = f"SELECT * FROM {table} WHERE substr(id, 1, ?) = ? ORDER BY id"
    return [dict(row) for row in database.execute(query, (len(prefix), prefix))]


def _checkouts(database: "sqlite3.Connection") -> dict[object, object]:
    """Each project's main checkout. Folders outside any repository share the project `global`."""
    projects = map(dict, database.execute("SELECT * FROM project"))
    return {project.get("id"): project.get("worktree") for project in projects if project.get("id") != "global"}


def _info(row: Record, checkout: object) -> Record:
    return {
        **{key: row.get(key) for key in ("id", "directory", "title", "version")},
        "parentID": row.get("parent_id"),
        "revert": _parsed(row.get("revert")),
        "permission": _parsed(row.get("permission")),
        "checkout": checkout,
    }


def _version1_entries(database: "sqlite3.Connection", session_id: str, source: Source) -> list[Entry]:
    entries: dict[str | None, Entry] = {
        key: (message, []) for key, message in _rows(database, _VERSION1_MESSAGES, session_id, source)
    }
    for key, part in _rows(database, _VERSION1_PARTS, session_id, source):
        if key in entries:
            entries[key][1].append(part)
    return list(entries.values())


def _rows(
    database: "sqlite3.Connection", query: str, session_id: str, source: Source
) -> Iterator[tuple[str | None, Record]]:
    """The query's second column, and the JSON in its third with the first as its id."""
    for row_id, key, data in database.execute(query, (session_id,)):
        if isinstance(record := _parsed(data), dict):
            yield as_name(key), record | {"id": row_id}
        else:
            source.skip(_DAMAGED)


def _parsed(data: object) -> object:
    try:
        return parse_json(data, orjson.loads) if isinstance(data, str | bytes) else None
    except ValueError:
        return None
