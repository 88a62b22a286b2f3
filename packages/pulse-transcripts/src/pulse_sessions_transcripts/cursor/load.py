"""Reads Cursor's agent transcripts, which keep prompts, replies and calls, but no results, tokens or model."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

import orjson
from pulse_sessions import Session
from pulse_sessions.loading import Source, as_mapping, as_name, as_text

from pulse_sessions_transcripts.common.building import Record
from pulse_sessions_transcripts.common.dialogue import Dialogue, inside, known_content, spoken_text
from pulse_sessions_transcripts.common.sniffing import SQLITE_MARK
from pulse_sessions_transcripts.cursor.database import database_sessions
from pulse_sessions_transcripts.cursor.tools import KINDS

_HIDDEN_REASONING = "[REDACTED]"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIME = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d\d?), (\d{4}), (\d\d?):(\d\d)\s([AP])M \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)


def load(source: Source) -> Iterator[Session]:
    """The session in a transcript, or those in the editor's database."""
    if source.head.startswith(SQLITE_MARK):
        yield from database_sessions(source)
        return
    dialogue = Dialogue(KINDS)
    for record in source.records(orjson.loads):
        role, content = record.get("role"), known_content(as_mapping(record.get("message")), source.skip)
        if role == "user":
            _add_prompt(dialogue, spoken_text(content))
        elif role == "assistant":
            text = spoken_text(content).rstrip().removesuffix(_HIDDEN_REASONING).rstrip()
            dialogue.reply(text, dialogue.block_calls(content))
        elif record.get("type") == "turn_ended":
            _end_turn(dialogue, record)
        else:
            source.skip(f"record of unknown type {as_name(role or record.get('type'))}")
    if dialogue.messages:
        path = source.path.absolute()
        parent = path.parent.parent.name if path.parent.name == "subagents" else None
        # Replies have no times. In Cursor's own folder, the file's time says when the last one was written.
        ended_at = path.stat().st_mtime if "agent-transcripts" in path.parts else None
        yield dialogue.session(source.stem, "cursor", parent_id=parent, ended_at=ended_at, has_results=False)


def _add_prompt(dialogue: Dialogue, text: str) -> None:
    typed = inside(text, "user_query")
    if typed is None and text.startswith("<") and text.rstrip().endswith(">"):
        dialogue.note(text, _time(text))  # Context or a notification, with nothing typed.
    else:
        dialogue.prompt(text if typed is None else typed, at=_time(text))


def _end_turn(dialogue: Dialogue, record: Record) -> None:
    status, error = record.get("status"), as_text(record.get("error"))
    if status in ("aborted", "cancelled") or "User aborted" in error:
        dialogue.interrupt()
    elif status == "error":
        dialogue.note(error or "The model call failed.", event="provider_error")


def _time(text: str) -> float | None:
    """Reads `Monday, Aug 24, 2026, 3:01 PM (UTC-5)`. `strptime` would expect the names in the user's language."""
    if not (match := _TIME.search(text)):
        return None
    month, day, year, hour, minute, half, sign, zone_hours, zone_minutes = match.groups()
    offset = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    try:
        zone = timezone(-offset if sign == "-" else offset)
        hours = int(hour) % 12 + 12 * (half == "P")
        return datetime(int(year), _MONTHS.index(month) + 1, int(day), hours, int(minute), tzinfo=zone).timestamp()
    except ValueError:
        return None
