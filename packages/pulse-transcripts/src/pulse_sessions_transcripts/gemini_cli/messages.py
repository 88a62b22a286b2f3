"""Turns Gemini CLI's messages into Pulse's."""

import re
from collections.abc import Callable, Iterable, Iterator

import attrs
from pulse_sessions import Message, ToolCall
from pulse_sessions.loading import as_mapping, as_name, as_text, as_time, tool_call, tool_result, user_message

from pulse_sessions_transcripts.common.building import Record, as_records

SNAPSHOT = "<state_snapshot>"
_INJECTED = ("This is the Gemini CLI. We are setting up", "I ran the following shell command:", "System: ")
_ATTACHMENTS = "--- Content from referenced files ---"
_SLASH_COMMAND = re.compile(r"/[\w:-]++(?:\s|\Z)")
_SHELL_TRAILERS = ("Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ", "Error: (none)")
_SHELL_HEADER = re.compile(r"(?:Command: .*?\nDirectory: [^\n]*+\n)?(?:Output|Stdout): ", re.DOTALL)
_INTERRUPTED_PLACEHOLDER = "[The previous response was interrupted before it completed.]"
_SHORTEST_UNIQUE_ID = 16


def lasting_id(record: Record) -> str | None:
    """The id that a resumed chat's copy of this message shares."""
    name = as_name(record.get("id"))
    return name if name and len(name) >= _SHORTEST_UNIQUE_ID else None


def conversation(records: Iterable[Record], skip: Callable[[str], None]) -> tuple[Message, ...]:
    """The messages of a chat. `skip` hears of each record of an unknown type."""
    messages: list[Message] = []
    for record in records:
        kind, text, timestamp = record.get("type"), _words(record.get("content")), as_time(record.get("timestamp"))
        if kind == "user":
            messages += _prompt(record, text, timestamp)
        elif kind == "gemini":
            messages += _reply(record, text, timestamp, len(messages))
        elif kind == "info" and text.startswith(("Request cancelled", "User cancelled")):
            # One cancellation leaves up to three marks: a cancelled call and each of these notices.
            if not messages or (messages[-1].event != "interrupt" and messages[-1].outcome != "refused"):
                messages.append(Message("system", text, timestamp=timestamp, event="interrupt"))
        elif kind == "error" and "API Error" in text:
            messages.append(Message("system", text, timestamp=timestamp, event="provider_error"))
        elif kind not in ("info", "warning", "error"):
            skip(f"message of unknown type {as_name(kind)}")
    return tuple(_without_local_commands(messages))


def _words(content: object) -> str:
    return as_text([content] if isinstance(content, dict) else content)


def _prompt(record: Record, text: str, timestamp: float | None) -> Iterator[Message]:
    if any("functionResponse" in part for part in as_records(record.get("content"))):
        return  # The reply's `toolCalls` already hold these results.
    if text.lstrip().startswith((SNAPSHOT, *_INJECTED)):
        yield Message("system", text, lasting_id(record), timestamp, event="compaction" if SNAPSHOT in text else None)
    else:
        typed = _words(record.get("displayContent")) or text.partition(_ATTACHMENTS)[0]
        yield user_message(typed, id=lasting_id(record), timestamp=timestamp)


def _without_local_commands(messages: list[Message]) -> Iterator[Message]:
    for message, following in zip(messages, [*messages[1:], None], strict=False):
        reached_model = following is not None and (following.role == "assistant" or following.event is not None)
        is_local = message.role == "user" and not reached_model and _SLASH_COMMAND.match(message.text)
        yield attrs.evolve(message, role="system") if is_local else message


def _reply(record: Record, text: str, timestamp: float | None, position: int) -> Iterator[Message]:
    calls: dict[str, tuple[ToolCall, Record]] = {}
    for number, entry in enumerate(as_records(record.get("toolCalls"))):
        call_id = as_name(entry.get("id")) or f"call-{position}-{number}"
        calls[call_id] = tool_call(call_id, as_name(entry.get("name")) or "unknown", entry.get("args")), entry
    if text == _INTERRUPTED_PLACEHOLDER and not calls:
        return
    if text or calls:
        yield Message("assistant", text, lasting_id(record), timestamp, tuple(call for call, _ in calls.values()))
    for call, entry in calls.values():
        if entry.get("result") or entry.get("status") in ("success", "error", "cancelled"):
            yield _result(call, entry)


def _result(call: ToolCall, entry: Record) -> Message:
    result, status = entry.get("result"), entry.get("status")
    parts = as_records(result if isinstance(result, list) else [result])
    responses = [as_mapping(as_mapping(part.get("functionResponse")).get("response")) for part in parts]
    outputs = [response.get("error") or response.get("output", response) for response in responses if response]
    text = "\n".join(map(as_text, outputs)) if outputs else as_text(result or entry.get("resultDisplay"))
    exit_code = None
    if call.kind == "shell":
        text, exit_code = _shell_output(text)
    was_cancelled = status == "cancelled" or (call.kind == "shell" and text.startswith("Command was cancelled by user"))
    failed = was_cancelled or status == "error" or any(response.get("error") for response in responses)
    message = tool_result(call, text, failed=failed, exit_code=exit_code, timestamp=as_time(entry.get("timestamp")))
    return attrs.evolve(message, outcome="refused") if was_cancelled else message


def _shell_output(text: str) -> tuple[str, int | None]:
    """What the command printed, without the process ids that would make equal results differ, and its exit code."""
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    exit_code = None
    for trailer in _SHELL_TRAILERS:
        rest, _, last = text.rpartition("\n")
        if last.startswith(trailer):
            text = rest
            if code := re.fullmatch(r"Exit Code: (-?\d{1,10})\s*", last):
                exit_code = int(code[1])
    if header := _SHELL_HEADER.match(text):
        text = text[header.end() :]
    return "" if text == "(empty)" else text, exit_code
