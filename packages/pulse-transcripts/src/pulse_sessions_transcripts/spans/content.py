"""The messages on a span, in any of the conventions for recording them."""

import contextlib
from collections.abc import Iterator
from typing import Any

import attrs
from pulse_sessions.loading import as_mapping, as_name, as_text, parse_json

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.spans.containers import Span

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "agent": "assistant", "function": "tool"}
_CALL_TYPES = ("tool_call", "tool-call", "tool_use", "function_call")
_RESULT_TYPES = ("tool_call_response", "tool-result", "tool_result", "function_call_output")
_WRAPPERS = frozenset({"message", "message_content", "tool_call"})
_DEEPEST_NAME = 12


@attrs.frozen
class CallRequest:
    """A tool call as the model made it."""

    id: str | None
    name: str
    arguments: object


@attrs.frozen
class SpanMessage:
    """A message as a span records it."""

    role: str
    text: str = ""
    calls: tuple[CallRequest, ...] = ()
    call_id: str | None = None
    failed: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for a message and its repetition as history."""
        return self.role, self.text.strip(), self.call_id, *((call.id, call.name) for call in self.calls)


def inputs(span: Span) -> list[SpanMessage]:
    """What the model or agent was given, without its instructions."""
    listed = (
        _listed(span.first("gen_ai.input.messages", "llm.input_messages", "ai.prompt.messages", "gen_ai.prompt"))
        or _indexed(span, "gen_ai.prompt.", "llm.input_messages.")
        or [{"role": name.split(".")[-2], **fields} for name, fields in span.events if name.endswith(".message")]
        or as_records(as_mapping(parsed(span.first("gcp.vertex.agent.llm_request"))).get("contents"))
        or _plain_text(span.first("gen_ai.prompt", "input.value"))
    )
    return [said for record in listed for said in _read(record, "user") if said.role not in ("system", "developer")]


def outputs(span: Span) -> list[SpanMessage]:
    """What the model or agent replied."""
    listed = (
        _listed(span.first("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion"))
        or _indexed(span, "gen_ai.completion.", "llm.output_messages.")
        or [_choice(fields) for name, fields in span.events if name.endswith(".choice")]
        or as_records([as_mapping(parsed(span.first("gcp.vertex.agent.llm_response"))).get("content")])
        or _plain_text(span.first("gen_ai.completion", "ai.response.text", "output.value"))
    )
    if calls := span.first("ai.response.toolCalls"):
        listed = [*listed, {"tool_calls": calls}]
    return [said for record in listed for said in _read(record, "assistant")]


def parsed(value: object) -> Any:
    """The object or list in JSON text. Any other value comes back as it is."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with contextlib.suppress(ValueError):
            return parse_json(value)
    return value


def _listed(value: object) -> list[Record]:
    value = parsed(value)
    records = as_records(as_mapping(value).get("messages", [value]) if isinstance(value, dict) else value)
    return [_nested({**record}) for record in records]


def _plain_text(value: object) -> list[Record]:
    """A span's own input or output, unless it is a framework's state rather than words."""
    return [{"content": value}] if value and isinstance(parsed(value), str) else []


def _choice(fields: Record) -> Record:
    message = parsed(fields.get("message"))
    return message if isinstance(message, dict) else {"content": message, **fields}


def _indexed(span: Span, *prefixes: str) -> list[Record]:
    """Messages spread over names such as `llm.input_messages.0.message.role`."""
    for prefix in prefixes:
        if fields := {name[len(prefix) :]: value for name, value in span.attributes.items() if name.startswith(prefix)}:
            return as_records(_nested(fields))
    return []


def _nested(fields: dict[str, Any]) -> Any:
    tree: dict[str, Any] = {}
    for name, value in fields.items():
        if name in _WRAPPERS and isinstance(value, dict):
            tree |= value
        elif steps := [step for step in name.split(".", _DEEPEST_NAME) if step not in _WRAPPERS]:
            branch = tree
            for step in steps[:-1]:
                if not isinstance(branch.get(step), dict):
                    branch[step] = {}
                branch = branch[step]
            branch[steps[-1]] = value
    return _with_lists(tree, _DEEPEST_NAME)


def _with_lists(tree: Any, depth: int) -> Any:
    if not isinstance(tree, dict) or not depth:
        return tree
    if tree and all(key.isdecimal() and len(key) < 10 for key in tree):
        return [_with_lists(tree[key], depth - 1) for key in sorted(tree, key=int)]
    return {key: _with_lists(value, depth - 1) for key, value in tree.items()}


def _read(record: Record, default_role: str) -> Iterator[SpanMessage]:
    """One message, after any tool results that it carries."""
    record = as_mapping(record)
    role = (as_name(record.get("role")) or default_role).lower()
    role = _ROLES.get(role, role)
    content = record.get("parts") or record.get("contents") or record.get("content")
    texts, has_results = [], False
    calls = [_request(entry) for entry in as_records(parsed(record.get("tool_calls")) or [record.get("function_call")])]
    for part in _parts(content):
        kind = part.get("type")
        if call := part if kind in _CALL_TYPES else _inner(part, "function_call", "functionCall", "toolUse"):
            calls.append(_request(call))
        elif result := (
            part if kind in _RESULT_TYPES else _inner(part, "function_response", "functionResponse", "toolResult")
        ):
            has_results = True
            yield _answer(result)
        elif kind in ("text", "input_text", "output_text", None) and not part.get("thought"):
            texts.append(as_text(part.get("text", part.get("content"))))
    text = "\n".join(filter(None, texts))
    text = "" if text == "__REDACTED__" else text
    if role == "tool" and not has_results:
        yield SpanMessage(role, text, call_id=as_name(record.get("tool_call_id") or record.get("id")))
    elif role != "tool" and (text or calls or not has_results):
        yield SpanMessage(role, text, tuple(calls))


def _parts(content: object) -> list[Record]:
    if isinstance(content, str):
        # Some producers write the blocks as JSON text; other JSON is what was said.
        blocks = as_records(parsed(content)) if content.startswith("[{") else []
        marks = ("text", "toolUse", "toolResult", "tool_use_id", "input")
        return blocks if blocks and any(mark in blocks[0] for mark in marks) else [{"text": content}]
    listed = content if isinstance(content, list) else [content]
    return [
        {"text": part} if isinstance(part, str) else _inner(part, "message_content") or as_mapping(part)
        for part in listed
    ]


def _inner(part: object, *keys: str) -> Record:
    record = as_mapping(part)
    return next((record[key] for key in keys if isinstance(record.get(key), dict)), {})


def _call_id(entry: Record) -> str | None:
    keys = ("call_id", "id", "toolCallId", "toolUseId", "tool_use_id", "tool_call_id")
    return next((name for key in keys if (name := as_name(entry.get(key)))), None)


def _request(entry: Record) -> CallRequest:
    entry = _inner(entry, "tool_call") or entry
    function = _inner(entry, "function") or entry
    arguments = next((function[key] for key in ("arguments", "args", "input") if key in function), None)
    return CallRequest(
        _call_id(entry), as_name(function.get("name") or function.get("toolName")) or "unknown", arguments
    )


def _answer(result: Record) -> SpanMessage:
    value = next((result[key] for key in ("response", "result", "output", "content") if key in result), None)
    text, failed = tool_output(value)
    failed = failed or result.get("is_error") is True or result.get("status") == "error"
    return SpanMessage("tool", text, call_id=_call_id(result), failed=failed)


def tool_output(value: object) -> tuple[str, bool]:
    """A result's text, out of its MCP, LangChain or shell envelope, and whether that says it failed."""
    envelope = as_mapping(parsed(value))
    if "isError" in envelope:
        return as_text(envelope.get("content")), envelope["isError"] is True
    if "tool_call_id" in (message := _inner(envelope, "data", "kwargs") or envelope) and "content" in message:
        return as_text(message["content"]), message.get("status") == "error"
    if "stdout" in envelope and not {"exit_code", "error"} & envelope.keys():
        return as_text([envelope["stdout"], envelope.get("stderr")]), False
    return as_text(value) or (str(value) if value else ""), False
