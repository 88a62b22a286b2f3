"""Reads OpenClaw's sessions from its database or from its older files.

Only the table `transcript_events` and the list of active events are queried. Others hold sign-in tokens.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import orjson
from pulse_sessions import Session
from pulse_sessions.loading import Source, as_count, as_mapping, as_text, parse_json

from pulse_sessions_pi.entries import Conversation, Entry
from pulse_sessions_pi.load import build_session
from pulse_sessions_pi.openclaw.detect import SQLITE_MARK
from pulse_sessions_pi.openclaw.prompts import typed_words

if TYPE_CHECKING:
    import sqlite3

_MAX_EVENT_BYTES = 256 << 20
_ACTIVE_TABLE = "session_transcript_active_events"


class _Conversation(Conversation):
    """Pi's rules, but for prompts that nobody typed and commands that fail without `isError`."""

    def add_prompt(self, entry: Entry, text: str) -> None:
        origin = as_mapping(as_mapping(entry.get("message")).get("provenance")).get("kind")
        words = None if origin in ("inter_session", "internal_system") else typed_words(text)
        if words is None:
            self.add_note(entry, text, None)
        else:
            super().add_prompt(entry, words)

    def outcome(self, body: Entry) -> tuple[bool, int | None]:
        details = as_mapping(body.get("details"))
        code = as_count(details.get("exitCode"))
        return bool(body.get("isError")) or details.get("status") == "error", code or None


def load(source: Source) -> Iterator[Session]:
    """The session in a file, or those in a database, newest first."""
    if source.head.startswith(SQLITE_MARK):
        yield from _from_database(source)
    elif session := build_session(source.records(orjson.loads), _Conversation(source.skip), source.stem, "openclaw"):
        yield session


def _from_database(source: Source) -> Iterator[Session]:
    with source.database() as database:
        newest_first = "SELECT session_id FROM transcript_events GROUP BY session_id ORDER BY max(created_at) DESC"
        for session_id in [as_text(row[0]) for row in database.execute(newest_first)]:
            if not session_id.startswith(source.session_prefix or ""):
                continue
            rows = database.execute("SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq", (session_id,))
            events = {row["seq"]: event for row in rows if (event := _event(dict(row), source))}
            active = [events[seq] for seq in _active_events(database, session_id, source) if seq in events]
            if session := build_session(events.values(), _Conversation(source.skip), session_id, "openclaw", active):
                yield session


def _active_events(database: "sqlite3.Connection", session_id: str, source: Source) -> list[int]:
    if _ACTIVE_TABLE.encode() not in source.head:
        return []
    query = f"SELECT event_seq FROM {_ACTIVE_TABLE} WHERE session_id = ? ORDER BY active_position"
    return [row[0] for row in database.execute(query, (session_id,))]


def _event(row: dict[str, Any], source: Source) -> Entry:
    import zstandard

    try:
        text = row["event_json"]
        if text is None:
            with zstandard.ZstdDecompressor().stream_reader(row.get("event_zstd") or b"") as reader:
                text = reader.read(min(row.get("event_utf8_bytes") or _MAX_EVENT_BYTES, _MAX_EVENT_BYTES))
        return as_mapping(parse_json(text, orjson.loads))
    except (ValueError, TypeError, zstandard.ZstdError):
        source.skip("event that could not be read")
        return {}
