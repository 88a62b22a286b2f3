"""The chat format: OpenAI-style, Responses, Anthropic-style or ShareGPT messages in JSON or JSON Lines."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, get_args

import attrs

from pulse_sessions._errors import PulseError
from pulse_sessions._model.session import Event, Message, Role, Session, ToolCall, Usage
from pulse_sessions._reading.responses import as_chat_message, response_items
from pulse_sessions._reading.results import tool_result
from pulse_sessions._reading.source import Source, parse_json
from pulse_sessions._reading.tools import tool_call
from pulse_sessions._reading.turns import is_provider_error, promote_commands, user_message
from pulse_sessions._reading.values import as_count, as_mapping, as_name, as_text, as_time

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "ai", "model", "agent", "bot", "chatgpt", "function_call"), "assistant"),
    **dict.fromkeys(("tool", "function", "toolresult", "observation"), "tool"),
    **dict.fromkeys(("system", "developer", "other"), "system"),
}
_LIST_KEYS = ("messages", "conversations", "conversation")
_MARK = rb'"(?:role|from)"\s*:\s*"(?i:%s)"' % "|".join(_ROLES).encode()


def sniff(head: bytes) -> bool:
    """Whether the start of a file holds a chat message."""
    if not head.lstrip().startswith((b"{", b"[")):
        return False
    # The role can lie beyond the head, behind a long first message.
    return re.search(_MARK + rb'|\A[\s\[]*+\{\s*(?:"messages"\s*:\s*\[\s*\{\s*)?"content"\s*:', head) is not None


def load(source: Source) -> Iterator[Session]:
    """A session for each list of messages, and one more for the messages that stand alone."""
    loose: list[object] = []
    for number, item in enumerate(_items(source)):
        if (messages := _message_list(item)) is None:
            loose.append(item)
        else:
            yield _session(as_mapping(item), messages, f"{source.stem}-{number}" if number else source.stem, source)
    if any(_role(as_mapping(item)) for item in loose):
        yield _session({}, loose, source.stem, source)
    else:
        for _ in loose:
            source.skip("record that is no message")


def chat_messages(items: Iterable[object], skip: Callable[[str], None] = lambda _: None) -> tuple[Message, ...]:
    """Messages from a list in the chat format, each at its position in the list. `skip` hears of unusable items."""
    reader = _Reader()
    messages = []
    for item in items:
        record = as_chat_message(as_mapping(item))
        if (role := _role(record)) is None:
            skip("message without a known role")
        messages.append(reader.read(record, role or "system"))
    promote_commands(messages)
    return tuple(messages)


def _items(source: Source) -> Iterable[object]:
    if not _is_one_document(source):
        return source.records()
    document = source.document()
    return document if isinstance(document, list) else [document]


def _is_one_document(source: Source) -> bool:
    """JSON Lines has whole objects on its first lines, even if one is torn."""
    if source.head.lstrip().startswith(b"["):
        return True
    for _, line in zip(range(3), source.lines(), strict=False):
        if line.rstrip().endswith((b"[", b"{")):
            return True
        try:
            return not isinstance(parse_json(line), dict)
        except ValueError:
            continue
    return True


def _message_list(item: object) -> list[object] | None:
    if isinstance(item, list):
        return item
    record = as_mapping(item)
    return next((record[key] for key in _LIST_KEYS if isinstance(record.get(key), list)), response_items(record))


def _session(record: Mapping[str, Any], items: list[object], default_id: str, source: Source) -> Session:
    if items and not any(_role(as_mapping(item)) for item in items) and not record:
        raise PulseError("it holds no chat messages")
    holders = [record, *map(as_mapping, items)]
    model = next((name for holder in holders if (name := as_name(holder.get("model")))), "unknown")
    tags = record.get("tags")
    return Session(
        id=as_name(record.get("id")) or as_name(record.get("session_id")) or default_id,
        harness=as_name(record.get("harness")) or "chat",
        messages=chat_messages(items, source.skip),
        model=model,
        usage=tuple(_usages([record] if record.get("usage") else holders, model)),
        project=as_name(record.get("project")),
        title=as_name(record.get("title")),
        started_at=as_time(record.get("started_at")),
        ended_at=as_time(record.get("ended_at")),
        tags=tuple(map(str, tags)) if isinstance(tags, list) else (),
    )


def _usages(holders: list[Mapping[str, Any]], model: str) -> Iterator[Usage]:
    for holder in holders:
        if usage := as_mapping(holder.get("usage")):
            # OpenAI counts cached tokens within the input, and Anthropic beside it.
            details = as_mapping(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
            cached = as_count(details.get("cached_tokens"))
            given = as_count(usage.get("input_tokens"))
            is_all_input = not given or "input_tokens_details" in usage
            written = as_count(usage.get("cache_creation_input_tokens"))
            for_an_hour = as_count(as_mapping(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"))
            yield Usage(
                as_name(holder.get("model")) or model,
                max(0, (given or as_count(usage.get("prompt_tokens"))) - cached) if is_all_input else given,
                as_count(usage.get("output_tokens") or usage.get("completion_tokens")),
                cached or as_count(usage.get("cache_read_input_tokens")),
                written,
                timestamp=as_time(holder.get("timestamp") or holder.get("started_at") or holder.get("created_at")),
                cache_write_1h_tokens=min(for_an_hour, written),
            )


def _role(record: Mapping[str, Any]) -> Role | None:
    return _ROLES.get(str(record.get("role") or record.get("from")).strip().lower())


def _blocks(content: object, *types: str) -> list[Mapping[str, Any]]:
    return [block for block in content if as_mapping(block).get("type") in types] if isinstance(content, list) else []


class _Reader:
    """Pairs results with calls by id, or in order where the ids are missing."""

    def __init__(self) -> None:
        self._unanswered: dict[str, ToolCall] = {}
        self._latest: deque[ToolCall] = deque()
        self._call_count = 0

    def read(self, record: Mapping[str, Any], role: Role) -> Message:
        content = record.get("content", record.get("value"))
        timestamp = as_time(record.get("timestamp"))
        if results := _blocks(content, "tool_result"):
            return self._bundle(results, as_text(content), timestamp)
        text = as_text(content)
        if role == "user":
            return user_message(text, timestamp=timestamp)
        if role == "tool":
            return self._result(record, record.get("tool_call_id"), text, timestamp)
        if role == "system":
            event: Any = record.get("event") or ("provider_error" if is_provider_error(text) else None)
            return Message("system", text, timestamp=timestamp, event=event if event in get_args(Event) else None)
        calls = tuple(self._calls(record, content))
        self._latest = deque(calls) or self._latest
        if not calls and is_provider_error(text):
            return Message("system", text, timestamp=timestamp, event="provider_error")
        if record.get("from") == "function_call":
            text = ""
        reply = Message("assistant", text, timestamp=timestamp, calls=calls, name=as_name(record.get("name")))
        if calls and (hosted := as_mapping(record.get("hosted_result"))):
            result = self._result(hosted, calls[0].id, as_text(hosted.get("content")), timestamp)
            return attrs.evolve(reply, results=(result,))
        return reply

    def _calls(self, record: Mapping[str, Any], content: object) -> Iterator[ToolCall]:
        listed = record.get("tool_calls") or record.get("function_call")
        if record.get("from") == "function_call":
            listed = content
        if isinstance(listed, str):
            try:
                listed = parse_json(listed)
            except ValueError:
                listed = None
        entries = [*(listed if isinstance(listed, list) else [listed]), *_blocks(content, "tool_use", "toolCall")]
        for entry in filter(None, map(as_mapping, entries)):
            function = as_mapping(entry.get("function")) or entry
            self._call_count += 1
            call = tool_call(
                as_name(entry.get("id")) or f"call-{self._call_count}",
                as_name(function.get("name")) or "unknown",
                function.get("arguments", function.get("input", function.get("args"))),
            )
            self._unanswered[call.id] = call
            yield call

    def _result(self, record: Mapping[str, Any], call_id: object, text: str, timestamp: float | None) -> Message:
        call = self._unanswered.pop(as_name(call_id) or "", None)
        while call is None and self._latest:
            call = self._unanswered.pop(self._latest.popleft().id, None)
        name = as_name(record.get("tool_name") or record.get("name"))
        flagged = record.get("tool_error") or record.get("is_error") or record.get("isError")
        failed = True if flagged else False if record.get("outcome") == "ok" else None
        return tool_result(call, text, failed=failed, timestamp=timestamp, name=name)

    def _bundle(self, blocks: list[Mapping[str, Any]], words: str, timestamp: float | None) -> Message:
        """An Anthropic-style message holds every result of a step, and perhaps a prompt, at one position."""
        results = [
            self._result(block, block.get("tool_use_id"), as_text(block.get("content")), timestamp) for block in blocks
        ]
        if words and (typed := user_message(words, timestamp=timestamp)).role == "user":
            return attrs.evolve(typed, results=tuple(results))
        return attrs.evolve(results[0], results=tuple(results[1:]))
