"""Reads a Droid session, with the token totals from the settings file beside it."""

import re
from collections.abc import Iterator

import orjson
from pulse_sessions import Session, ToolKind, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text, as_time

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.common.dialogue import Dialogue, blocks, companion_document, known_content, spoken_text

_KINDS: dict[str, ToolKind] = {"Execute": "shell", "Create": "edit", "ExitSpecMode": "plan"}
_IGNORED = ("todo_state", "agent_turn_outcome", "session_end")
_ATTACHED_FILE = re.compile(r"Contents of [^\n]{1,500} \(lines \d")
_EXIT_LINE = re.compile(r"\[Process exited with code (-?\d{1,10})\]\s*\Z")
_INTERRUPTS = ("Request cancelled by user", "Request interrupted by user")
_TOKEN_KEYS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheCreationTokens")


def load(source: Source) -> Iterator[Session]:
    """One session, unless it has no messages."""
    dialogue = Dialogue(_KINDS)
    start: Record = {}
    for record in source.records(orjson.loads):
        kind, at = as_name(record.get("type")), as_time(record.get("timestamp"))
        if kind == "session_start":
            start = record
        elif kind == "message":
            message = as_mapping(record.get("message"))
            _add(dialogue, message, known_content(message, source.skip), as_name(record.get("id")), at)
        elif kind == "compaction_state":
            dialogue.note(as_text(record.get("summaryText")), at, "compaction")
        elif kind not in _IGNORED:
            source.skip(f"record of unknown type {kind}")
    if not dialogue.messages:
        return
    settings = companion_document(source.path.with_name(f"{source.stem}.settings.json"), source.skip)
    given, output, read, written = (as_count(as_mapping(settings.get("tokenUsage")).get(key)) for key in _TOKEN_KEYS)
    dialogue.usage.append(Usage("unknown", given, output, read, written, timestamp=dialogue.messages[-1].timestamp))
    is_headless = any(tag.get("name") == "exec" for tag in as_records(settings.get("tags")))
    titles = (as_name(start.get(key)) for key in ("sessionTitle", "title"))
    yield dialogue.session(
        as_name(start.get("id")) or source.stem,
        "droid",
        model=settings.get("model"),
        title=next((title for title in titles if title and title != "New Session"), None),
        parent_id=as_name(start.get("callingSessionId")),
        project=as_name(start.get("cwd")),
        interactive=False if is_headless else None,
    )


def _add(dialogue: Dialogue, message: Record, content: object, message_id: str | None, at: float | None) -> None:
    for block in blocks(content, "tool_result"):
        text = as_text(block.get("content"))
        closing = _EXIT_LINE.search(text, max(0, len(text) - 100))
        code = int(closing[1]) if closing else None
        dialogue.result(block.get("tool_use_id"), text, at, failed=block.get("is_error") is True, exit_code=code)
    text = spoken_text(content)
    if text.startswith(_INTERRUPTS):
        dialogue.interrupt(at)
    elif message.get("role") == "assistant":
        dialogue.reply(text, dialogue.block_calls(content), message_id, at, message.get("modelId"))
    elif text and message.get("visibility") in ("llm_only", "user_only"):
        dialogue.note(text, at)
    elif text:
        typed = [block for block in blocks(content, "text") if not _ATTACHED_FILE.match(as_text(block.get("text")))]
        dialogue.prompt(as_text(typed) or text, message_id, at)
