"""Builds a session from OpenCode's messages and parts."""

import itertools
import zlib
from collections.abc import Iterator

import attrs
from pulse_sessions import Message, Session, ToolCall, Usage
from pulse_sessions.loading import (
    Source,
    as_count,
    as_mapping,
    as_name,
    as_text,
    as_time,
    tool_call,
    tool_result,
    user_message,
)

from pulse_sessions_transcripts.common.building import (
    Record,
    as_cost,
    as_exit_code,
    as_records,
    commonest,
    delegated,
    is_spent,
    skills_used,
)

Entry = tuple[Record, list[Record]]
"""A message and its parts."""

_PARTS = (
    *("text", "reasoning", "tool", "step-start", "step-finish", "compaction"),
    *("file", "patch", "snapshot", "agent", "subtask", "retry"),
)
ABORTED = "MessageAbortedError"
_OWN_COMMAND = "The following tool was executed by the user"
_DENIED_BY_RULE = "The user has specified a rule"
_DENIED_BY_RULE_V2 = "Permission denied"


def build_session(info: Record, entries: list[Entry], source: Source) -> Session | None:
    """The session, or None if nothing was said or spent in it."""
    messages = tuple(_conversation(_live(entries, as_mapping(info.get("revert"))), source))
    replies = [entry for entry in entries if entry[0].get("role") == "assistant"]
    usage = tuple(spent for reply in replies for spent in _usage(*reply) if is_spent(spent))
    if not messages and not usage:
        return None
    parent_id = as_name(info.get("parentID"))
    # `opencode run` forbids questions, since nobody is there to answer.
    rules = as_records(info.get("permission"))
    is_headless = any((rule.get("permission"), rule.get("action")) == ("question", "deny") for rule in rules)
    model = commonest(reply.get("modelID") for reply, _ in replies)
    return Session(
        id=as_name(info.get("id")) or source.stem,
        harness="kilo" if source.stem.startswith("kilo") else "opencode",
        messages=delegated(messages) if parent_id else messages,
        model=model,
        provider=commonest(reply.get("providerID") for reply, _ in replies),
        usage=tuple(attrs.evolve(each, model=model) if each.model == "unknown" else each for each in usage),
        project=as_name(info.get("directory")),
        parent_id=parent_id,
        interactive=False if parent_id or is_headless else None,
        skills=skills_used(messages),
        harness_version=as_name(info.get("version")),
        title=as_name(info.get("title")),
        repository=as_name(info.get("checkout")),
    )


def _live(entries: list[Entry], revert: Record) -> Iterator[Entry]:
    """A revert undoes everything from one message on, or from one of its parts."""
    for message, parts in entries:
        if revert.get("messageID") and message.get("id") == revert["messageID"]:
            if revert.get("partID"):
                yield message, list(itertools.takewhile(lambda part: part.get("id") != revert["partID"], parts))
            return
        yield message, parts


def _conversation(entries: Iterator[Entry], source: Source) -> Iterator[Message]:
    is_own_command = False
    for message, parts in entries:
        for part in parts:
            if part.get("type") not in _PARTS:
                source.skip(f"part of unknown type {as_name(part.get('type'))}")
        role = message.get("role")
        if role == "user":
            is_own_command = any(part.get("synthetic") and part.get("text") == _OWN_COMMAND for part in parts)
            yield from _prompt(message, parts)
        elif role != "assistant":
            source.skip(f"message of unknown role {as_name(role)}")
        elif message.get("summary") is True:
            yield Message("system", _text(parts), timestamp=_created(message), event="compaction")
        elif is_own_command and not any(part.get("type") == "step-start" for part in parts):
            is_own_command = False  # A `!command` is stored as if the agent had run it.
        else:
            yield from _reply(message, parts)


def _prompt(message: Record, parts: list[Record]) -> Iterator[Message]:
    if any(part.get("type") == "compaction" for part in parts):
        return
    typed = [part for part in parts if not part.get("synthetic") and not part.get("ignored")]
    commands = (f"/{as_text(part.get('command'))}" for part in typed if part.get("type") == "subtask")
    words = _text(typed) or next(commands, "")
    if words or any(part.get("type") == "file" for part in typed):
        yield user_message(words, id=_lasting_id(message, words), timestamp=_created(message))
    elif injected := _text(parts):
        yield Message("system", injected, timestamp=_created(message))


def _reply(message: Record, parts: list[Record]) -> Iterator[Message]:
    # Older releases keep all the model calls of a turn in one message.
    steps: list[list[Record]] = [[]]
    for part in parts:
        if part.get("type") == "step-start":
            steps.append([])
        elif part.get("type") == "retry":
            yield _failure(as_mapping(part.get("error")), _created(part) or _created(message))
        steps[-1].append(part)
    for number, step in enumerate(steps):
        tools = [part for part in step if part.get("type") == "tool"]
        calls = tuple(map(_call, tools))
        if (text := _text(step)) or calls:
            mark = f"{number} {text} {[part.get('callID') for part in tools]}"
            yield Message("assistant", text, _lasting_id(message, mark), _created(message), calls)
        for call, part in zip(calls, tools, strict=True):
            if (state := as_mapping(part.get("state"))).get("status") in ("completed", "error"):
                yield _result(call, state, is_invalid=part.get("tool") == "invalid")
    if error := as_mapping(message.get("error")):
        yield _failure(error, as_time(as_mapping(message.get("time")).get("completed")) or _created(message))


def _failure(error: Record, timestamp: float | None) -> Message:
    if error.get("name") == ABORTED:
        return Message("system", "The user interrupted the turn.", timestamp=timestamp, event="interrupt")
    text = as_text(as_mapping(error.get("data")).get("message") or error.get("name"))
    return Message("system", text, timestamp=timestamp, event="provider_error")


def _call(part: Record) -> ToolCall:
    call_id = as_name(part.get("callID") or part.get("id")) or f"call-{id(part)}"
    return tool_call(call_id, as_name(part.get("tool")) or "unknown", as_mapping(part.get("state")).get("input"))


def _result(call: ToolCall, state: Record, *, is_invalid: bool) -> Message:
    metadata, times = as_mapping(state.get("metadata")), as_mapping(state.get("time"))
    code = as_exit_code(metadata.get("exit", metadata.get("exitCode")))
    started, ended = as_time(times.get("start")), as_time(times.get("end"))
    text = as_text(state.get("error") or state.get("output"))
    result = tool_result(
        call,
        text,
        failed=is_invalid or state["status"] == "error",
        exit_code=code,
        timestamp=ended,
        duration_ms=round((ended - started) * 1000) if started and ended and ended >= started else None,
    )
    if state.get("errorType") == "permission.rejected":
        # Version 2 stores either a rule's verdict or, with no wording around it, what the person typed.
        if text.startswith(_DENIED_BY_RULE_V2):
            return attrs.evolve(result, outcome="blocked")
        return attrs.evolve(result, outcome="refused", user_words=text)
    was_aborted = result.outcome != "ok" and (text == "Tool execution aborted" or state.get("errorType") == "aborted")
    if was_aborted or (call.kind == "shell" and code is None and "User aborted the command" in text[-100:]):
        return attrs.evolve(result, outcome="refused")
    is_denied = result.outcome != "ok" and _DENIED_BY_RULE in text[:100]
    return attrs.evolve(result, outcome="blocked") if is_denied else result


def _usage(message: Record, parts: list[Record]) -> Iterator[Usage]:
    """A lone `step-finish` repeats the message's tokens. Of several, the message keeps only the last."""
    finishes = [part for part in parts if part.get("type") == "step-finish"]
    for number, holder in enumerate(finishes if len(finishes) > 1 or not message.get("tokens") else [message]):
        tokens = as_mapping(holder.get("tokens"))
        cache = as_mapping(tokens.get("cache"))
        counts = (
            as_count(tokens.get("input")),
            as_count(tokens.get("output")) + as_count(tokens.get("reasoning")),
            as_count(cache.get("read")),
            as_count(cache.get("write")),
        )
        yield Usage(
            as_name(message.get("modelID")) or "unknown",
            *counts,
            cost_usd=as_cost(holder.get("cost")),
            id=_lasting_id(message, f"{number} {counts}"),
            timestamp=_created(message),
        )


def _text(parts: list[Record]) -> str:
    return as_text([part for part in parts if part.get("type") == "text"])


def _created(record: Record) -> float | None:
    return as_time(as_mapping(record.get("time")).get("created"))


def _lasting_id(message: Record, content: str) -> str | None:
    """An id from the message's time and content, which a fork keeps though it gives its copies new ids."""
    created = _created(message)
    return f"opencode {created} {zlib.crc32(content.encode(errors='replace'))}" if created else None
