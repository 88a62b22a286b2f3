"""Reads OpenCode's three layouts into the shape of its export: a session's info, and messages with their parts."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import orjson
from pulse_sessions import PulseError, Session
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, parse_json

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.common.documents import documents
from pulse_sessions_transcripts.opencode.detect import SQLITE_MARK
from pulse_sessions_transcripts.opencode.session import Entry, build_session

if TYPE_CHECKING:
    import sqlite3

_DAMAGED = "message or part that is not valid JSON"


def load(source: Source) -> Iterator[Session]:
    for info, entries in _from_database(source) if source.head.startswith(SQLITE_MARK) else _from_json(source):
        if session := build_session(info, entries, source):
            yield session


def _from_json(source: Source) -> Iterator[tuple[Record, list[Entry]]]:
    for document in documents(source):
        if "messages" in document:
            listed = as_records(document["messages"])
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
    prefix = source.session_prefix or ""
    with source.database() as database:
        query = "SELECT * FROM session WHERE substr(id, 1, ?) = ? ORDER BY time_updated DESC, id"
        for row in map(dict, database.execute(query, (len(prefix), prefix)).fetchall()):
            info = {
                "id": row["id"],
                "parentID": row.get("parent_id"),
                "directory": row.get("directory"),
                "revert": _parsed(row.get("revert")),
                "permission": _parsed(row.get("permission")),
            }
            yield info, _database_entries(database, row["id"], source)


def _database_entries(database: "sqlite3.Connection", session_id: str, source: Source) -> list[Entry]:
    def rows(table: str, owner: str) -> Iterator[tuple[str | None, Record]]:
        query = f"SELECT id, {owner}, CAST(data AS BLOB) FROM {table} WHERE session_id = ? ORDER BY time_created, id"
        for row_id, owner_id, data in database.execute(query, (session_id,)):
            if isinstance(record := _parsed(data), dict):
                yield as_name(owner_id), record | {"id": row_id}
            else:
                source.skip(_DAMAGED)

    entries: dict[str | None, Entry] = {key: (message, []) for key, message in rows("message", "id")}
    for key, part in rows("part", "message_id"):
        if key in entries:
            entries[key][1].append(part)
    return list(entries.values())


def _parsed(data: object) -> object:
    try:
        return parse_json(data, orjson.loads) if isinstance(data, str | bytes) else None
    except ValueError:
        return None
