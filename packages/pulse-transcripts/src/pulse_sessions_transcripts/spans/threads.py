"""Sorts spans into conversations. What runs inside a tool is a sub-agent's."""

import attrs
from pulse_sessions.loading import as_name

from pulse_sessions_transcripts.spans.containers import Span
from pulse_sessions_transcripts.spans.content import SpanMessage, inputs, outputs
from pulse_sessions_transcripts.spans.conversation import request_of

_SESSION_IDS = ("gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id", "gen_ai.session.id")


@attrs.define(eq=False)
class Thread:
    """The spans of one conversation, or of one sub-agent in it."""

    id: str
    parent: "Thread | None" = None
    is_named: bool = True
    """False when the spans name no conversation, and the trace stands in for it."""
    spans: list[Span] = attrs.Factory(list)
    """Parents before children."""

    def model_calls(self) -> dict[Span, Span]:
        """The innermost model spans, each with the span that holds its messages: itself, or its wrapper."""
        wrapper_of: dict[Span | None, Span | None] = {}
        for span in self.spans:
            is_wrapped = span.parent in wrapper_of and span.parent and span.parent.kind == "model"
            wrapper_of[span] = span.parent if is_wrapped else wrapper_of.get(span.parent)
        models = [span for span in self.spans if span.kind == "model"]
        wrappers = {wrapper_of[span] for span in models}
        calls: dict[Span, Span] = {}
        taken: set[Span] = set()
        for span in sorted((span for span in models if span not in wrappers), key=lambda span: -span.start):
            holder: Span | None = span
            while holder and holder not in taken and not (outputs(holder) or inputs(holder)):
                holder = wrapper_of[holder]
            calls[span] = holder if holder and holder not in taken else span
            taken.add(calls[span])
        return calls


def threads(spans: list[Span], default_id: str) -> list[Thread]:
    """Groups spans by conversation. `spans` must list parents before their children."""
    named: dict[Span | None, str | None] = {}
    of_trace: dict[str, str] = {}
    for span in spans:
        named[span] = name = as_name(span.first(*_SESSION_IDS)) or named.get(span.parent)
        if name:
            of_trace.setdefault(span.trace, name)
    found: dict[object, Thread] = {}
    thread_of: dict[Span, Thread] = {}
    tool_above: dict[Span | None, Span | None] = {}
    for span in spans:
        tool = span.parent if span.parent and span.parent.kind == "tool" else tool_above.get(span.parent)
        if tool and tool is span.parent and span.kind == "tool" and request_of(span).name == request_of(tool).name:
            span.kind = "other"  # Two layers of instrumentation around one call.
            tool.error, tool.attributes = tool.error or span.error, span.attributes | tool.attributes
        tool_above[span] = tool
        name = named[span] or of_trace.get(span.trace)
        key = tool or name or span.trace or default_id
        if key not in found:
            found[key] = Thread(f"agent-{tool.id}", thread_of[tool]) if tool else Thread(str(key), None, bool(name))
        thread_of[span] = found[key]
        found[key].spans.append(span)
    return _joined(sorted(found.values(), key=lambda thread: (min(span.start for span in thread.spans), thread.id)))


def _joined(found: list[Thread]) -> list[Thread]:
    """Joins a trace to the earlier one whose history it continues. Without conversation ids, each turn is a trace."""
    kept: list[Thread] = []
    by_ending: dict[int, Thread] = {}
    for thread in found:
        calls = [] if thread.is_named or thread.parent else list(thread.model_calls().values())
        history = inputs(calls[-1]) if calls else []
        while history and history[-1].role != "assistant":
            history.pop()
        if history and (earlier := by_ending.pop(_fingerprint(history), None)):
            earlier.spans += thread.spans
            thread.id, thread = earlier.id, earlier
        else:
            kept.append(thread)
        if calls:
            by_ending[_fingerprint(inputs(calls[0]) + outputs(calls[0]))] = thread
    return kept


def _fingerprint(history: list[SpanMessage]) -> int:
    return hash(tuple((said.role, said.text.strip()) for said in history if said.text and said.role != "tool"))
