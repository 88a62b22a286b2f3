"""Turns one ATIF step into messages."""

import contextlib
from collections.abc import Callable, Iterator

from pulse_sessions import Message, ToolCall
from pulse_sessions.loading import (
    as_mapping,
    as_name,
    as_text,
    as_time,
    parse_json,
    tool_call,
    tool_result,
    user_message,
)

from pulse_sessions_transcripts.common.building import Record, as_records, delegated

_COMMAND_MARKS = (("<keystrokes", "</keystrokes>", ">"), ("```bash", "```", "\n"), ("```mswea_bash", "```", "\n"))


def step_messages(step: Record, position: int, skip: Callable[[str], None]) -> Iterator[Message]:
    """The step's message and any tool results. `position` makes up ids for calls that have none."""
    origin, text, timestamp = step.get("source"), as_text(step.get("message")), as_time(step.get("timestamp"))
    extra = as_mapping(step.get("extra"))
    if origin == "agent":
        yield from _agent(step, text, timestamp, position)
    elif origin == "user":
        prompt = user_message(text, timestamp=timestamp)
        yield from delegated([prompt]) if extra.get("is_sidechain") else [prompt]
    elif origin == "system":
        yield Message(
            "system", text, timestamp=timestamp, event="compaction" if "context_management" in extra else None
        )
    else:
        skip(f"step of unknown source {as_name(origin)}")


def _agent(step: Record, text: str, timestamp: float | None, position: int) -> Iterator[Message]:
    results = as_records(as_mapping(step.get("observation")).get("results"))
    calls = [
        tool_call(
            as_name(entry.get("tool_call_id")) or f"call-{position}-{number}",
            as_name(entry.get("function_name")) or "unknown",
            entry.get("arguments"),
        )
        for number, entry in enumerate(as_records(step.get("tool_calls")))
    ]
    if not calls:
        text, commands = _commands_in(text)
        if commands and results:  # Without an observation, a code block is only an example.
            calls = [tool_call(f"call-{position}", "bash", {"command": commands})]
    yield Message("assistant", text, timestamp=timestamp, calls=tuple(calls))
    is_flagged = len(results) == 1 and as_mapping(step.get("extra")).get("tool_result_is_error")
    for call, result in _paired(calls, results):
        content, extra = as_text(result.get("content")), as_mapping(result.get("extra"))
        if call:
            # The format has no error flag; some converters keep the harness's in `extra`.
            failed = is_flagged or extra.get("is_error") or extra.get("tool_result_is_error")
            yield tool_result(call, content, failed=True if failed else None, timestamp=timestamp)
        elif content:
            yield Message("system", content, timestamp=timestamp)


def _paired(calls: list[ToolCall], results: list[Record]) -> Iterator[tuple[ToolCall | None, Record]]:
    """Pairs results with calls. Those without an id go to the last calls, as one screen may follow several commands."""
    by_id: dict[str | None, ToolCall] = {call.id: call for call in calls}
    named = [by_id.pop(as_name(result.get("source_call_id")), None) for result in results]
    left = iter(list(by_id.values())[-named.count(None) :])
    for call, result in zip(named, results, strict=True):
        yield call or next(left, None), result


def _commands_in(text: str) -> tuple[str, str]:
    """The prose and the shell commands of an agent that writes both in its message, as JSON, XML or a code block."""
    if text.lstrip().startswith("{"):
        with contextlib.suppress(ValueError):
            if "commands" in (plan := parse_json(text)):
                typed = (as_text(command.get("keystrokes")).strip() for command in as_records(plan["commands"]))
                return as_text([plan.get("analysis"), plan.get("plan")]), "\n".join(filter(None, typed))
    for opening, closing, end_of_opening in _COMMAND_MARKS:
        blocks = [piece.partition(closing)[0].partition(end_of_opening)[2].strip() for piece in text.split(opening)[1:]]
        if any(blocks):
            return text, "\n".join(filter(None, blocks))
    return text, ""
