"""Reads an Amp thread, as stored or as `amp threads export` prints it."""

from collections.abc import Iterator

from pulse_sessions import Outcome, Session, ToolKind, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text, as_time

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.common.dialogue import (
    UNREADABLE_RESULT,
    Dialogue,
    blocks,
    folder_of_uri,
    known_content,
    spoken_text,
)
from pulse_sessions_transcripts.common.documents import documents

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("oracle", "librarian"), "delegate"),
    "finder": "search",
    "read_web_page": "web",
    "look_at": "read",
}
_STILL_OPEN = ("in-progress", "queued", "blocked-on-user")
_REFUSED = ("cancelled", "rejected-by-user")
_TOKEN_KEYS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def load(source: Source) -> Iterator[Session]:
    """A session for each thread that has messages."""
    for thread in documents(source):
        dialogue = Dialogue(_KINDS)
        for message in as_records(thread.get("messages")):
            _add(dialogue, message, source)
        if not dialogue.messages:
            continue
        start = as_mapping(as_mapping(thread.get("env")).get("initial"))
        tree = next(iter(as_records(start.get("trees"))), {})
        repository = as_mapping(tree.get("repository"))
        yield dialogue.session(
            as_name(thread.get("id")) or source.stem,
            "amp",
            title=as_name(thread.get("title")),
            parent_id=as_name(thread.get("mainThreadID")),
            project=folder_of_uri(tree.get("uri")),
            repository=as_name(repository.get("url")),
            branch=as_text(repository.get("ref")).removeprefix("refs/heads/") or None,
            harness_version=as_name(as_mapping(start.get("platform")).get("clientVersion")),
        )


def _add(dialogue: Dialogue, message: Record, source: Source) -> None:
    role, content = message.get("role"), known_content(message, source.skip)
    if role == "user":
        for block in blocks(content, "tool_result"):
            _add_result(dialogue, block, source)
        if text := spoken_text(content):
            dialogue.prompt(text, at=as_time(as_mapping(message.get("meta")).get("sentAt")))
    elif role == "assistant":
        tokens, state = as_mapping(message.get("usage")), as_mapping(message.get("state"))
        model, at = as_name(tokens.get("model")), as_time(tokens.get("timestamp"))
        dialogue.reply(spoken_text(content), dialogue.block_calls(content), at=at, model=model)
        given, output, read, written = (as_count(tokens.get(key)) for key in _TOKEN_KEYS)
        dialogue.usage.append(Usage(model or "unknown", given, output, read, written, timestamp=at))
        if state.get("type") == "cancelled":
            dialogue.interrupt(at)
        elif state.get("type") == "error":
            dialogue.note(as_text(as_mapping(state.get("error")).get("message")), at, "provider_error")
    elif role == "info":
        dialogue.note(spoken_text(content), event="compaction" if blocks(content, "summary") else None)
    else:
        source.skip(f"message of unknown role {as_name(role)}")


def _add_result(dialogue: Dialogue, block: Record, source: Source) -> None:
    run = as_mapping(block.get("run"))
    status, result = run.get("status"), as_mapping(run.get("result"))
    if status in _STILL_OPEN:
        return
    if status not in ("done", "error", *_REFUSED):
        source.skip(UNREADABLE_RESULT)
        return
    body = next((result[key] for key in ("output", "content", "diff") if key in result), run.get("result"))
    text = as_text(as_mapping(run.get("error")).get("message") or body or run.get("reason"))
    outcome: Outcome | None = "refused" if status in _REFUSED else None
    code = result.get("exitCode")
    dialogue.result(block.get("toolUseID"), text, failed=status == "error", exit_code=code, outcome=outcome)
