"""Rebuilds one conversation from model spans, which each repeat the history so far, and from tool spans."""

from collections.abc import Iterator

import attrs
from pulse_sessions import Message, ToolCall
from pulse_sessions.loading import as_name, tool_call, tool_result, user_message

from pulse_sessions_transcripts.spans.containers import Span
from pulse_sessions_transcripts.spans.content import CallRequest, SpanMessage, parsed, tool_output

_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args", "tool_arguments"),
    *("input.value", "traceloop.entity.input"),
)
_RESULT = (
    *("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "ai.toolCall.result", "tool_response"),
    *("output.value", "traceloop.entity.output"),
)


def request_of(span: Span) -> CallRequest:
    """The call that a tool span ran."""
    name = as_name(span.first("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"))
    call_id = as_name(span.first("gen_ai.tool.call.id", "tool.id", "ai.toolCall.id"))
    return CallRequest(call_id, name or span.name.removeprefix("execute_tool ") or "unknown", span.first(*_ARGUMENTS))


@attrs.define(eq=False)
class _Call:
    asked: CallRequest
    span: Span | None = None
    answer: SpanMessage | None = None


@attrs.define
class _Reply:
    span: Span
    text: str = ""
    calls: list[_Call] = attrs.Factory(list)
    is_recorded: bool = True
    """False when the span does not say what the model replied."""


class Conversation:
    """Builds the messages of one conversation. Add spans in the order in which they started."""

    def __init__(self) -> None:
        self._entries: list[Message | _Reply] = []
        self._by_id: dict[str | None, _Call] = {}
        self._open: list[_Call] = []
        self._known_replies: set[object] = set()
        self._prompts: set[tuple[str, str]] = set()
        self._last_input: list[object] = []
        self._is_answered = False

    def add_input(self, span: Span, history: list[SpanMessage]) -> None:
        """Adds the messages of a span's input that are new."""
        has_replies = any(said.role == "assistant" for said in history)
        for said in history[self._known_length(history) :]:
            # Routers, guards and agents that take over are each given the request afresh.
            if said.role != "user" or has_replies or (span.trace, said.text) not in self._prompts:
                self._take(span, said, is_history=True)
        self._prompts.update((span.trace, said.text) for said in history[-1:] if said.role == "user")
        self._last_input, self._is_answered = [said.key for said in history], False

    def add_output(self, span: Span, output: list[SpanMessage]) -> None:
        """Adds a span's reply, or its error if the model call failed."""
        if span.error is not None and span.kind == "model" and not any(said.text or said.calls for said in output):
            self._entries.append(Message("system", span.error, timestamp=span.end or None, event="provider_error"))
            return
        self._is_answered = True
        if span.kind == "model":
            self._open = []
            self._entries.append(_Reply(span, is_recorded=bool(output)))
        for said in output:
            self._take(span, said, is_history=False)

    def add_tool(self, span: Span) -> None:
        """Attaches a tool span to the call that it ran, or adds the call if no reply recorded it."""
        asked = request_of(span)
        call = self._by_id.get(asked.id)
        if call is None or call.span:
            waiting = [each for each in self._open if not each.span and each.asked.name == asked.name]
            same = (each for each in waiting if parsed(each.asked.arguments) == parsed(asked.arguments))
            call = next(same, waiting[0] if waiting else None)
        if call is None:
            last = self._entries[-1] if self._entries else None
            if not isinstance(last, _Reply) or last.span.kind != "model" or last.span.trace != span.trace:
                self._entries.append(last := _Reply(span, is_recorded=False))
                self._open = [] if all(each.span for each in self._open) else self._open
            call = self._register(last, asked)
        call.span = span

    def messages(self) -> Iterator[Message]:
        """The conversation so far, each reply followed by its results."""
        for position, entry in enumerate(self._entries):
            if isinstance(entry, Message):
                yield entry
                continue
            calls = tuple(_tool_call(call, f"call-{position}-{number}") for number, call in enumerate(entry.calls))
            yield Message("assistant", entry.text, _id(entry.span, position), entry.span.start or None, calls)
            yield from (
                _result(call, run) for call, run in zip(calls, entry.calls, strict=True) if run.span or run.answer
            )

    def _known_length(self, history: list[SpanMessage]) -> int:
        """How much of an input was seen before, though its start may have been trimmed or summarised."""
        before = len(self._last_input)
        continues = (len(history) > before or not self._is_answered) and (
            [said.key for said in history[:before]] == self._last_input
        )
        start = before if continues else 0
        for index in range(len(history) - 1, start - 1, -1):
            if history[index].role == "assistant" and self._is_known_reply(history[index]):
                return index + 1
        return start

    def _is_known_reply(self, said: SpanMessage) -> bool:
        if not said.calls:
            return said.text.strip() in self._known_replies
        return all(
            (call.id, call.name) in self._known_replies or _content(call) in self._known_replies for call in said.calls
        )

    def _take(self, span: Span, said: SpanMessage, *, is_history: bool) -> None:
        if said.role == "user":
            self._prompts.add((span.trace, said.text))
            self._entries.append(
                user_message(said.text, id=_id(span, len(self._entries)), timestamp=span.start or None)
            )
        elif said.role == "tool":
            call = self._by_id.get(said.call_id) or next((each for each in self._open if not each.answer), None)
            if call:
                call.answer = said
        elif said.role == "assistant":
            self._reply(span, said, is_history=is_history)

    def _reply(self, span: Span, said: SpanMessage, *, is_history: bool) -> None:
        self._known_replies.update([said.text.strip(), *((call.id, call.name) for call in said.calls)])
        if not is_history:  # Some producers give a call another id when they repeat it as history.
            self._known_replies.update(map(_content, said.calls))
        last = self._entries[-1] if self._entries else None
        if not (isinstance(last, _Reply) and _continues(last, span, said, is_history=is_history)):
            self._entries.append(last := _Reply(span))
        already_run = [] if last.is_recorded else list(last.calls)
        last.text, last.is_recorded = "\n".join(filter(None, (last.text, said.text))), True
        for asked in said.calls:
            if run := next((call for call in already_run if call.asked.name == asked.name), None):
                already_run.remove(run)
                self._by_id[asked.id or ""], run.asked = run, asked
            elif not (is_history and asked.id in self._by_id):
                self._register(last, asked)

    def _register(self, reply: _Reply, asked: CallRequest) -> _Call:
        call = _Call(asked)
        reply.calls.append(call)
        self._open.append(call)
        if asked.id:
            self._by_id[asked.id] = call
        return call


def _continues(last: _Reply, span: Span, said: SpanMessage, *, is_history: bool) -> bool:
    """Whether a message is more of the last reply: producers split one into its text and each call."""
    if not last.is_recorded:
        return is_history and (bool(said.calls) or not last.calls)
    if last.span is not span:
        return False
    return (span.kind == "model" and not is_history) or not (said.text or any(call.answer for call in last.calls))


def _content(call: CallRequest) -> tuple[str, int]:
    return call.name, hash(repr(parsed(call.arguments)))


def _id(span: Span, position: int) -> str | None:
    return f"{span.lasting_id}:{position}" if span.lasting_id else None


def _tool_call(call: _Call, default_id: str) -> ToolCall:
    call_id, arguments = call.asked.id or default_id, call.asked.arguments
    if arguments is None and call.span:
        arguments = request_of(call.span).arguments
    # Calls whose arguments were not recorded must not pass for repeats of one another.
    return tool_call(call_id, call.asked.name, {"unrecorded": default_id} if arguments is None else arguments)


def _result(call: ToolCall, run: _Call) -> Message:
    span, answer = run.span, run.answer or SpanMessage("tool")
    if span is None:
        return tool_result(call, answer.text, failed=answer.failed or None)
    text, failed = tool_output(span.first(*_RESULT))
    text = text or answer.text or span.error or ""
    failed = failed or answer.failed or span.error is not None
    duration = round((span.end - span.start) * 1000)
    result = tool_result(call, text, failed=failed or None, timestamp=span.end or None, duration_ms=duration)
    # A span with an OK status succeeded even if its text reads like an error, unless it has a non-zero exit code.
    return result if failed or result.exit_code or result.outcome != "failed" else attrs.evolve(result, outcome="ok")
