"""Reads the `<id>.messages.json` of Cline's CLI, with the folder and cost from `<id>.json`."""

import re

from pulse_sessions import Session, ToolKind, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text, as_time

from pulse_sessions_transcripts.common.building import Record, as_cost, as_records
from pulse_sessions_transcripts.common.dialogue import (
    Dialogue,
    blocks,
    companion_document,
    json_object,
    known_content,
    spoken_text,
)

_KINDS: dict[str, ToolKind] = {
    "run_commands": "shell",
    "read_files": "read",
    "search_codebase": "search",
    "editor": "edit",
    "fetch_web_content": "web",
    "ask_question": "ask",
    "skills": "skill",
    "submit_and_exit": "finish",
}
_EXIT_CODE = re.compile(r"exited with code (-?\d{1,10})")
_TOKEN_KEYS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


def cli_session(document: Record, source: Source) -> Session:
    """The session, which may have no messages."""
    dialogue = Dialogue(_KINDS)
    for message in as_records(document.get("messages")):
        _add(dialogue, message, source)
    name = source.stem.removesuffix(".messages")
    about = companion_document(source.path.with_name(f"{name}.json"), source.skip) if name != source.stem else {}
    interactive = about.get("interactive")
    return dialogue.session(
        as_name(document.get("sessionId")) or name,
        "cline",
        model=about.get("model"),
        provider=as_name(about.get("provider")) or "unknown",
        title=as_name(as_mapping(about.get("metadata")).get("title")),
        project=as_name(about.get("cwd")),
        interactive=interactive if isinstance(interactive, bool) else None,
        harness_version=as_name(as_mapping(document.get("origin")).get("version")),
    )


def _add(dialogue: Dialogue, message: Record, source: Source) -> None:
    role, content, at = message.get("role"), known_content(message, source.skip), as_time(message.get("ts"))
    if role == "assistant":
        model, tokens = as_name(as_mapping(message.get("modelInfo")).get("id")), as_mapping(message.get("metrics"))
        dialogue.reply(spoken_text(content), dialogue.block_calls(content), at=at, model=model)
        given, output, read, written = (as_count(tokens.get(key)) for key in _TOKEN_KEYS)
        fresh, cost = max(0, given - read - written), as_cost(tokens.get("cost"))
        dialogue.usage.append(Usage(model or "unknown", fresh, output, read, written, cost, timestamp=at))
    elif role == "user":
        for block in blocks(content, "tool_result"):
            _add_result(dialogue, block, at)
        if text := spoken_text(content):
            if text.startswith("<user_input"):
                text = text.partition(">")[2].rpartition("</user_input>")[0]
            dialogue.prompt(text, at=at)
    else:
        source.skip(f"message of unknown role {as_name(role)}")


def _add_result(dialogue: Dialogue, block: Record, at: float | None) -> None:
    """A call may run several commands or reads. Each has its own `success`, and the call has no `is_error`."""
    content = block.get("content")
    parts = [part for part in as_records(content) or [json_object(content)] if "success" in part]
    errors = as_text([part.get("error") for part in parts])
    text = as_text([as_text(part.get(key)) for part in parts for key in ("result", "error")]) if parts else content
    failed = block.get("is_error") is True or any(part["success"] is False for part in parts)
    code = int(match[1]) if (match := _EXIT_CODE.search(errors)) else None
    dialogue.result(block.get("tool_use_id"), as_text(text), at, failed=failed, exit_code=code)
