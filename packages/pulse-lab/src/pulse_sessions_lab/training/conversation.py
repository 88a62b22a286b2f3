"""A session as the messages that chat templates take."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import attrs
from pulse_sessions import Message, ToolCall

Row = dict[str, Any]
_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


@attrs.frozen
class Pair:
    """What the agent did before a correction, and what it did once the user was content."""

    context: Sequence[Message]
    rejected: Sequence[Message]
    chosen: Sequence[Message]
    correction: str


def trainable(messages: Iterable[Message]) -> list[Message]:
    """One message for each tool result, no empty turns, and system messages only at the start."""
    kept: list[Message] = []
    for message in messages:
        # Results that share a position with a prompt come before it, next to their calls.
        parts = (*message.results, message) if message.role == "user" else (message, *message.results)
        for part in parts:
            if part.event == "delegation":
                part = attrs.evolve(part, role="user")
            is_note = part.role == "system" and (
                part.event not in (None, "compaction") or (kept and kept[-1].role != "system")
            )
            if is_note or not (part.text or part.calls or part.role == "tool"):
                continue
            if kept and part.role != "tool" and (kept[-1].role, kept[-1].name) == (part.role, part.name):
                # Most templates insist that roles alternate.
                last = kept.pop()
                text = "\n\n".join(filter(None, (last.text, part.text)))
                part = attrs.evolve(last, text=text, calls=last.calls + part.calls)
            kept.append(part)
    return kept


def up_to_last_reply(messages: Sequence[Message]) -> Sequence[Message]:
    return messages[: max((at + 1 for at, message in enumerate(messages) if message.role == "assistant"), default=0)]


def pairs(messages: Sequence[Message], corrections: set[int]) -> Iterator[Pair]:
    """One pair for each run of corrections, so that a reply that was itself corrected is never the chosen one."""
    prompts = [at for at, message in enumerate(messages) if message.role == "user"]
    turns = [(start, messages[start + 1 : end]) for start, end in itertools.pairwise([*prompts, len(messages)])]
    for number, (start, answer) in enumerate(turns):
        chain = [] if start in corrections else list(_following_corrections(turns, number, corrections))
        if not chain:
            continue
        rejected, chosen = _answer(answer), _answer(chain[-1][1])
        if last_words(rejected) and last_words(chosen) and last_words(rejected) != last_words(chosen):
            said = "\n\n".join(messages[at].text for at, _ in chain)
            yield Pair(trainable(messages[: start + 1]), rejected, chosen, said)


def last_words(messages: Sequence[Message]) -> str:
    return next((message.text for message in reversed(messages) if message.role == "assistant" and message.text), "")


def as_rows(messages: Iterable[Message]) -> list[Row]:
    rows = []
    for message in messages:
        row: Row = {"role": message.role, "content": message.text}
        if message.name:
            row["name"] = message.name
        if message.calls:
            row["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                for call in message.calls
            ]
        if message.call_id:
            row["tool_call_id"] = message.call_id
        rows.append(row)
    return rows


def tool_schemas(calls: Iterable[ToolCall]) -> list[Row]:
    """Transcripts keep no definitions, so each tool is described by the arguments that it was given."""
    tools: dict[str, Row] = {}
    for call in calls:
        properties = tools.setdefault(call.name, {})
        for name, value in call.arguments.items():
            properties.setdefault(name, {"type": _JSON_TYPES.get(type(value), "string"), "description": ""})
    return [
        {
            "type": "function",
            "function": {"name": name, "description": "", "parameters": {"type": "object", "properties": properties}},
        }
        for name, properties in tools.items()
    ]


def _following_corrections(
    turns: Sequence[tuple[int, Sequence[Message]]], number: int, corrections: set[int]
) -> Iterator[tuple[int, Sequence[Message]]]:
    while (number := number + 1) < len(turns) and turns[number][0] in corrections:
        yield turns[number]


def _answer(messages: Sequence[Message]) -> Sequence[Message]:
    return up_to_last_reply(list(itertools.dropwhile(lambda each: each.role != "assistant", trainable(messages))))
