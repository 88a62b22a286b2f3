"""The rows of `state.db`, whichever columns its schema version has."""

import functools
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs
from pulse_sessions import PulseError, ToolCall
from pulse_sessions.loading import as_mapping, as_name, as_text, as_time, parse_json, tool_call

TAIL_ROWS = 200
TAIL_CHARACTERS = 1 << 20
_LIST_MARK = "\x00json:"
_SUMMARY_OPENINGS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")
_SUMMARY_END = "--- END OF CONTEXT SUMMARY"
_MERGED_OPENING, _MERGED_DIVIDER = "[PRIOR CONTEXT", "[END OF PRIOR CONTEXT"
_MESSAGE_COLUMNS = (
    *("id", "role", "content", "tool_calls", "tool_call_id", "tool_name", "timestamp"),
    *("active", "compacted", "observed", "display_kind", "_compressed_summary"),
)


@attrs.frozen(eq=False)
class Row:
    """One stored message."""

    id: int
    role: str
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None
    tool_name: str | None = None
    timestamp: float | None = None
    is_undone: bool = False
    is_summary: bool = False
    is_scaffolding: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for a row and its copies, in which Hermes may shorten tool results and arguments."""
        if self.role == "tool" and self.call_id:
            return self.role, self.call_id
        return self.role, self.text.strip(), *(call.id for call in self.calls)


class State:
    """An open `state.db`. `skip` hears of each part that cannot be used."""

    def __init__(self, connection: sqlite3.Connection, skip: Callable[[str], None]) -> None:
        self._connection = connection
        self._skip = skip
        connection.execute("BEGIN")  # One snapshot, whatever Hermes writes meanwhile.
        self._columns = self._columns_of("messages")
        if not self._columns >= {"id", "session_id", "role", "content"} or "id" not in self._columns_of("sessions"):
            raise PulseError("not a Hermes database: it lacks Hermes's sessions and messages tables")

    def session_ids(self, prefix: str = "") -> list[str]:
        """Those with messages, the last written to first."""
        query = """SELECT session_id FROM messages WHERE substr(session_id, 1, length(:prefix)) = :prefix
            GROUP BY session_id ORDER BY max(id) DESC"""
        return [name for (found,) in self._connection.execute(query, {"prefix": prefix}) if (name := as_name(found))]

    def session(self, session_id: str) -> Mapping[str, Any]:
        """Its row, which is empty where there is none."""
        return dict(self._connection.execute("SELECT * FROM sessions WHERE id = ?", (session_id,)).fetchone() or {})

    def model_usage(self, session_id: str) -> list[Mapping[str, Any]]:
        """What each model spent on it. A row with a `task` is a side job, such as naming it."""
        if not self._has_model_usage:
            return []
        rows = self._connection.execute("SELECT * FROM session_model_usage WHERE session_id = ?", (session_id,))
        return [dict(row) for row in rows]

    def rows(self, session_id: str) -> list[Row]:
        """All of a session's rows in order, copies and undone ones included."""
        query = f"SELECT {self._selection} FROM messages WHERE session_id = ? ORDER BY id"
        return [row for record in self._connection.execute(query, (session_id,)) for row in self._rows(record)]

    def tail(self, session_id: str) -> list[Row]:
        """The end of what the model sees, at a cost that does not grow with the text before it."""
        active = "AND active IS NOT 0" if "active" in self._columns else ""
        query = f"SELECT id FROM messages WHERE session_id = ? {active} ORDER BY id DESC LIMIT {TAIL_ROWS}"
        records, size = [], 0
        for (row_id,) in self._connection.execute(query, (session_id,)).fetchall():
            (record,) = self._connection.execute(f"SELECT {self._selection} FROM messages WHERE id = ?", (row_id,))
            records.append(record)
            if (size := size + len(str(record["content"])) + len(str(record["tool_calls"]))) > TAIL_CHARACTERS:
                break
        return [row for record in reversed(records) for row in self._rows(record)]

    @functools.cached_property
    def _selection(self) -> str:
        return ", ".join(name if name in self._columns else f"NULL AS {name}" for name in _MESSAGE_COLUMNS)

    @functools.cached_property
    def _has_model_usage(self) -> bool:
        return "session_id" in self._columns_of("session_model_usage")

    def _columns_of(self, table: str) -> set[str]:
        return {column["name"] for column in self._connection.execute(f"PRAGMA table_info({table})")}

    def _rows(self, record: sqlite3.Row) -> Iterator[Row]:
        """One row, or two where Hermes merged a summary into a message that it kept."""
        row = Row(
            id=record["id"],
            role=str(record["role"]),
            text=_text(record["content"]),
            calls=tuple(self._calls(record["tool_calls"], record["id"])) if record["tool_calls"] else (),
            call_id=as_name(record["tool_call_id"]),
            tool_name=as_name(record["tool_name"]),
            timestamp=as_time(record["timestamp"]),
            is_undone=record["active"] == 0 and not record["compacted"],
            is_scaffolding=bool(record["observed"]) or record["display_kind"] == "hidden",
        )
        summary, kept = _split_summary(row.text) if row.role != "tool" else (None, row.text)
        if summary is None and record["_compressed_summary"]:
            summary, kept = row.text, ""
        if summary is None:
            yield row
            return
        yield attrs.evolve(row, role="system", text=summary, calls=(), is_summary=True)
        if kept or row.calls:
            yield attrs.evolve(row, text=kept)

    def _calls(self, stored: str | bytes, row_id: int) -> Iterator[ToolCall]:
        try:
            calls = parse_json(stored) or []
        except (ValueError, TypeError):
            self._skip("tool calls that are not valid JSON")
            return
        for number, call in enumerate(map(as_mapping, calls if isinstance(calls, list) else [calls])):
            function = as_mapping(call.get("function")) or call
            if name := as_name(function.get("name")):
                call_id = as_name(call.get("id")) or as_name(call.get("call_id")) or f"row-{row_id}-{number}"
                yield tool_call(call_id, name, function.get("arguments"))
            else:
                self._skip("tool call without a name")


def _text(content: object) -> str:
    text = content.decode("utf-8", "replace") if isinstance(content, bytes) else as_text(content)
    if not text.startswith(_LIST_MARK):
        return text
    try:
        return as_text(parse_json(text.removeprefix(_LIST_MARK)))
    except ValueError:
        return text.removeprefix(_LIST_MARK)


def _split_summary(text: str) -> tuple[str | None, str]:
    """A compaction's summary, if the text holds one, and the message that shares its row."""
    if text.startswith(_MERGED_OPENING) and _MERGED_DIVIDER in text:
        kept, _, summary = text.partition(_MERGED_DIVIDER)
        return summary.partition("\n")[2].strip(), kept.partition("\n")[2].strip()
    if text.startswith(_SUMMARY_OPENINGS):
        summary, _, after = text.partition(_SUMMARY_END)
        return summary.strip(), after.partition("\n")[2].strip()
    return None, text
