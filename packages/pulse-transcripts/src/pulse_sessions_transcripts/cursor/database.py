"""Reads the conversations in the Cursor editor's `state.vscdb`.

Only the table `cursorDiskKV` is queried. `ItemTable`, in the same file, holds sign-in tokens.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pulse_sessions import Outcome, Session, ToolCall, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text, as_time

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.common.dialogue import Dialogue, json_object
from pulse_sessions_transcripts.cursor.tools import KINDS

if TYPE_CHECKING:
    import sqlite3

_SESSION_KEY = "composerData:"
_USER, _AGENT = 1, 2
_PATH_KEYS = ("relativeWorkspacePath", "targetFile")


def database_sessions(source: Source) -> Iterator[Session]:
    """Newest first. Messages are fetched one session at a time, since the file can be gigabytes."""
    with source.database() as database:
        prefix = _SESSION_KEY + (source.session_prefix or "")
        rows = database.execute(
            "SELECT key, value FROM cursorDiskKV WHERE key >= ? AND key < ?", (prefix, prefix + "\U0010ffff")
        )
        times = {key: _last_active(json_object(value)) for key, value in rows if value}
        for key in sorted(times, key=lambda key: -(times[key] or 0)):
            composer = _fetch(database, key)
            if not composer:
                source.skip("conversation that is not valid JSON")
            elif session := _session(key.removeprefix(_SESSION_KEY), composer, database, source):
                yield session


def _fetch(database: "sqlite3.Connection", key: str) -> Record:
    row = database.execute("SELECT value FROM cursorDiskKV WHERE key = ?", (key,)).fetchone()
    return json_object(row[0]) if row else {}


def _last_active(composer: Record) -> float | None:
    return as_time(composer.get("lastUpdatedAt") or composer.get("createdAt"))


def _session(session_id: str, composer: Record, database: "sqlite3.Connection", source: Source) -> Session | None:
    # The headers give the order, and leave out messages that an edited prompt replaced. Early versions have no headers.
    headers = as_records(composer.get("fullConversationHeadersOnly"))
    bubbles = [_fetch(database, f"bubbleId:{session_id}:{header.get('bubbleId')}") for header in headers]
    dialogue = Dialogue(KINDS)
    for bubble in bubbles or as_records(composer.get("conversation")):
        if not bubble:
            source.skip("message that is missing or not valid JSON")
        elif bubble.get("type") in (_USER, _AGENT):
            _add_bubble(dialogue, bubble)
        else:
            source.skip(f"message of unknown type {as_name(bubble.get('type'))}")
    if not dialogue.messages:
        return None
    has_times = any(message.timestamp for message in dialogue.messages)
    return dialogue.session(
        session_id,
        "cursor",
        model=as_mapping(composer.get("modelConfig")).get("modelName"),
        title=as_name(composer.get("name")),
        project=as_name(as_mapping(as_mapping(composer.get("workspaceIdentifier")).get("uri")).get("fsPath")),
        parent_id=as_name(as_mapping(composer.get("subagentInfo")).get("parentComposerId")),
        started_at=as_time(composer.get("createdAt")),
        ended_at=None if has_times else _last_active(composer),
        has_exit_codes=dialogue.every_command_has_an_exit_code(),
    )


def _add_bubble(dialogue: Dialogue, bubble: Record) -> None:
    text, at, bubble_id = as_text(bubble.get("text")), as_time(bubble.get("createdAt")), as_name(bubble.get("bubbleId"))
    if bubble.get("type") == _USER:
        dialogue.prompt(text, bubble_id, at)
        return
    tool = as_mapping(bubble.get("toolFormerData"))
    calls = [dialogue.call(bubble_id, tool["name"], _arguments(tool))] if tool.get("name") else []
    dialogue.reply(text, calls, bubble_id, at, as_mapping(bubble.get("modelInfo")).get("modelName"))
    for call in calls:
        _add_result(dialogue, call, tool, at)
    tokens = as_mapping(bubble.get("tokenCount"))
    given, output = as_count(tokens.get("inputTokens")), as_count(tokens.get("outputTokens"))
    dialogue.usage.append(Usage("unknown", given, output, id=bubble_id, timestamp=at))


def _arguments(tool: Record) -> Record:
    """`rawArgs` is what the model wrote. Some tools leave it empty and keep only the editor's `params`."""
    arguments = json_object(tool.get("rawArgs")) or json_object(tool.get("params"))
    path = next((arguments[key] for key in _PATH_KEYS if key in arguments), None)
    return {"path": path, **arguments} if path else arguments


def _add_result(dialogue: Dialogue, call: ToolCall, tool: Record, at: float | None) -> None:
    status, result = tool.get("status"), json_object(tool.get("result"))
    is_refused = status == "cancelled" or tool.get("userDecision") == "rejected" or result.get("rejected") is True
    if status not in ("completed", "error") and not is_refused:
        return
    outcome: Outcome | None = "refused" if is_refused else None
    text = as_text(result.get("output", result.get("contents", tool.get("result") or tool.get("error"))))
    code = result.get("exitCodeV2", result.get("exitCode"))
    dialogue.result(call.id, text, at, failed=status == "error", exit_code=code, outcome=outcome)
