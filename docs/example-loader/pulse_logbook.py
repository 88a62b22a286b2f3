"""A Pulse loader for Logbook, a made-up harness that writes one event a line."""

import re
from collections.abc import Iterator
from pathlib import Path

from pulse_sessions import Loader, Message, Session, ToolCall, Usage, hookimpl
from pulse_sessions.loading import Source, as_count, as_name, as_text, as_time, tool_call, tool_result, user_message


def sniff(head: bytes) -> bool:
    return re.match(rb'\s*\{\s*"logbook"\s*:', head) is not None


def load(source: Source) -> Iterator[Session]:
    session_id, model = source.stem, "unknown"
    messages: list[Message] = []
    usage: list[Usage] = []
    calls: dict[str | None, ToolCall] = {}
    for record in source.records():
        text, time, call_id = as_text(record.get("text")), as_time(record.get("at")), as_name(record.get("call"))
        match record.get("event"):
            case "start":
                session_id, model = as_name(record.get("id")) or session_id, as_name(record.get("model")) or model
            case "prompt":
                messages.append(user_message(text, timestamp=time))
            case "reply":
                messages.append(Message("assistant", text, timestamp=time))
            case "call" if call_id:
                calls[call_id] = tool_call(call_id, as_text(record.get("tool")), record.get("input"))
                messages.append(Message("assistant", timestamp=time, calls=(calls[call_id],)))
            case "result":
                exit_code = record["exit"] if type(record.get("exit")) is int else None
                messages.append(tool_result(calls.get(call_id), text, exit_code=exit_code, timestamp=time))
            case "tokens":
                usage.append(Usage(model, as_count(record.get("in")), as_count(record.get("out"))))
            case other:
                source.skip(f"event of unknown type {other}")
    yield Session(session_id, "logbook", tuple(messages), model=model, usage=tuple(usage))


def discover() -> list[Path]:
    return [Path.home() / ".logbook" / "sessions"]


@hookimpl
def pulse_loaders() -> list[Loader]:
    return [Loader(name="logbook", sniff=sniff, load=load, discover=discover)]
