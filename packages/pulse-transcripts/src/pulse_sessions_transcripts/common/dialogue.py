"""Collects a conversation message by message, and pairs each result with its call."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import attrs
import orjson
from pulse_sessions import Event, Message, Outcome, PulseError, Session, ToolCall, ToolKind, Usage
from pulse_sessions.loading import (
    Source,
    as_mapping,
    as_name,
    as_text,
    parse_json,
    tool_call,
    tool_result,
    user_message,
)

from pulse_sessions_transcripts.common.building import (
    Record,
    as_exit_code,
    as_records,
    commonest,
    delegated,
    is_spent,
    skills_used,
)

UNREADABLE_RESULT = "tool result that could not be read"
_KNOWN_BLOCK_ENDINGS = (
    *("text", "tool_use", "tool_result", "thinking", "reasoning", "summary", "compaction"),
    *("image", "document", "file", "manual_bash_invocation"),
)


class Dialogue:
    """One agent's messages. `kinds` gives the kind of each tool that the core would not know by its name."""

    def __init__(self, kinds: Mapping[str, ToolKind] | None = None) -> None:
        self.messages: list[Message] = []
        self.usage: list[Usage] = []
        self.calls: dict[str | None, ToolCall] = {}
        self._kinds = kinds or {}
        self._models: list[object] = []
        self._call_count = 0

    def prompt(self, text: str, message_id: str | None = None, at: float | None = None) -> None:
        """Adds text in the user's role. It becomes a `system` message if a harness is known to inject it."""
        self.messages.append(user_message(text, id=message_id, timestamp=at))

    def note(self, text: str, at: float | None = None, event: Event | None = None) -> None:
        """Adds something that neither the person nor the model said."""
        self.messages.append(Message("system", text, timestamp=at, event=event))

    def interrupt(self, at: float | None = None) -> None:
        """Notes that the person stopped the agent."""
        self.note("The user interrupted the turn.", at, "interrupt")

    def call(self, call_id: object, name: object, arguments: object) -> ToolCall:
        """Makes a call to pass to `reply`. It gets a numbered id if the format has none."""
        self._call_count += 1
        call = tool_call(as_name(call_id) or f"call-{self._call_count}", as_name(name) or "unknown", arguments)
        if kind := self._kinds.get(call.name):
            call = attrs.evolve(call, kind=kind)
        self.calls[call.id] = call
        return call

    def block_calls(self, content: object) -> list[ToolCall]:
        """The calls among Anthropic-style content blocks."""
        uses = blocks(content, "tool_use")
        return [self.call(block.get("id"), block.get("name"), block.get("input")) for block in uses]

    def reply(
        self,
        text: str,
        calls: Iterable[ToolCall] = (),
        message_id: str | None = None,
        at: float | None = None,
        model: object = None,
    ) -> None:
        """Adds a model's response, unless it has neither text nor calls."""
        calls = tuple(calls)
        if text.strip() or calls:
            self.messages.append(Message("assistant", text, message_id, at, calls))
            self._models.append(model)

    def extend_reply(self, text: str, calls: Iterable[ToolCall]) -> None:
        """Adds to the last message, for formats that write one response as several records."""
        last = self.messages[-1]
        joined = "\n".join(filter(None, (last.text, text)))
        self.messages[-1] = attrs.evolve(last, text=joined, calls=(*last.calls, *calls))

    def result(
        self,
        call_id: object,
        text: str,
        at: float | None = None,
        *,
        failed: bool | None = None,
        exit_code: object = None,
        outcome: Outcome | None = None,
    ) -> None:
        """Adds a call's result. Pass `outcome` only where the harness records that it was refused or blocked."""
        code = as_exit_code(exit_code)
        call = self.calls.get(as_name(call_id))
        result = tool_result(call, text, failed=True if outcome else failed, exit_code=code, timestamp=at)
        self.messages.append(attrs.evolve(result, outcome=outcome) if outcome else result)

    def amend(self, **changes: Any) -> None:
        """Changes fields of the last message."""
        self.messages[-1] = attrs.evolve(self.messages[-1], **changes)

    def every_command_has_an_exit_code(self) -> bool:
        """For formats that record exit codes in some versions only."""
        commands = {call.id for call in self.calls.values() if call.kind == "shell"}
        ran = (each for each in self.messages if each.call_id in commands and each.outcome == "ok")
        return all(each.exit_code is not None for each in ran)

    def session(self, session_id: str, harness: str, *, model: object = None, **fields: Any) -> Session:
        """The finished session. `model` is used if no reply names one. A `parent_id` makes it a sub-agent's."""
        name = commonest(self._models)
        if name == "unknown":
            name = as_name(model) or commonest(each.model for each in self.usage)
        usage = (attrs.evolve(each, model=name) if each.model == "unknown" else each for each in self.usage)
        messages = tuple(self.messages)
        if fields.get("parent_id"):
            messages, fields["interactive"] = delegated(messages), False
        spent = tuple(filter(is_spent, usage))
        return Session(session_id, harness, messages, name, usage=spent, skills=skills_used(messages), **fields)


def known_content(message: Record, skip: Callable[[str], None]) -> object:
    """A message's `content`, after reporting any block of a type that is neither read nor known to be safe to omit."""
    for block in as_records(content := message.get("content")):
        if not (kind := as_text(block.get("type"))).endswith(_KNOWN_BLOCK_ENDINGS):
            skip(f"content block of unknown type {kind}")
    return content


def blocks(content: object, kind: str) -> list[Record]:
    """The content blocks of one type."""
    return [block for block in as_records(content) if block.get("type") == kind]


def spoken_text(content: object) -> str:
    """The text of a message, without its reasoning, calls and results."""
    return content if isinstance(content, str) else as_text(blocks(content, "text"))


def inside(text: str, tag: str) -> str | None:
    """The text from the first `<tag>` to the last `</tag>`, or None if there is no such pair."""
    _, opened, rest = text.partition(f"<{tag}>")
    words, closed, _ = rest.rpartition(f"</{tag}>")
    return words.strip() if opened and closed else None


def json_object(value: object) -> Record:
    """An object, or the one that JSON text holds. Anything else gives an empty one."""
    if isinstance(value, str | bytes):
        try:
            value = parse_json(value, orjson.loads)
        except ValueError:
            return {}
    return as_mapping(value)


def companion_document(path: Path, skip: Callable[[str], None]) -> Record:
    """The JSON object in a file beside a transcript. Empty if it is missing; reported too if it is damaged."""
    try:
        return as_mapping(Source(path).document(orjson.loads)) if path.is_file() else {}
    except (PulseError, OSError):
        skip(f"{path.name}, which could not be read")
        return {}


def folder_of_uri(uri: object) -> str | None:
    """The path in a `file:` or `vscode-remote:` address."""
    try:
        path = unquote(urlsplit(uri).path) if isinstance(uri, str) else ""
    except ValueError:
        return None
    return (path[1:] if path[2:3] == ":" else path) or None  # Windows writes /C:/folder.
