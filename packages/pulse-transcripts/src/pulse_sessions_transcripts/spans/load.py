"""Reads OpenTelemetry GenAI and OpenInference spans: a session for each conversation and each sub-agent."""

import functools
import re
from collections.abc import Callable, Iterator

import attrs
from pulse_sessions import Message, Session
from pulse_sessions.loading import Source, as_name

from pulse_sessions_transcripts.common.building import commonest, delegated, skills_used
from pulse_sessions_transcripts.spans.containers import Span, read_spans
from pulse_sessions_transcripts.spans.content import inputs, outputs
from pulse_sessions_transcripts.spans.conversation import Conversation
from pulse_sessions_transcripts.spans.threads import Thread, threads
from pulse_sessions_transcripts.spans.tree import ancestors_of, link
from pulse_sessions_transcripts.spans.usage import model_of, usage_of


def load(source: Source) -> Iterator[Session]:
    """The conversations in a file of spans."""
    return sessions_of(read_spans(source), source.stem)


def sessions_of(unlinked: list[Span], default_id: str) -> Iterator[Session]:
    """The conversations that some spans hold. `default_id` names one that has no id of its own."""
    spans = link(unlinked)
    spent = {span: each for span in spans if (each := usage_of(span))}
    for wrapper in ancestors_of(spent):  # Wrappers and agents repeat the usage of the spans below them.
        spent.pop(wrapper, None)
    for thread in threads(spans, default_id):
        messages = _messages(thread)
        model = commonest(model_of(span) for span in [span for span in thread.spans if span in spent] or thread.spans)
        own = (spent[span] for span in thread.spans if span in spent)
        usage = tuple(attrs.evolve(u, model=model) if u.model == "unknown" else u for u in own)
        if not messages and not usage:
            continue
        is_openinference = any("openinference.span.kind" in span.attributes for span in thread.spans)
        names = ("gen_ai.provider.name", "llm.provider", "gen_ai.system", "llm.system")
        yield Session(
            id=thread.id,
            harness="openinference" if is_openinference else "otel-genai",
            messages=delegated(messages) if thread.parent else messages,
            model=model,
            provider=commonest(as_name(span.first(*names)) for span in thread.spans if span in spent),
            usage=usage,
            parent_id=thread.parent.id if thread.parent else None,
            interactive=False if thread.parent else None,
            has_text=any(each.text for each in messages if each.role in ("user", "assistant")),
            skills=skills_used(messages),
            details=_trace_link(thread),
        )


def _trace_link(thread: Thread) -> dict[str, str]:
    """The ids of the span that ended last, to which the `otlp` sink ties the session's score."""
    last = max(thread.spans, key=lambda span: (span.end, -span.start))
    trace, span = (each.lower().removeprefix("0x") for each in (last.trace, last.id))
    return {"trace_id": trace, "span_id": span} if re.fullmatch("[0-9a-f]{32}:[0-9a-f]{16}", f"{trace}:{span}") else {}


def _messages(thread: Thread) -> tuple[Message, ...]:
    conversation = Conversation()
    moments: list[tuple[float, float, Callable[[], None]]] = []
    calls = thread.model_calls()
    worded = ancestors_of(call for call, holder in calls.items() if outputs(holder) or inputs(holder))
    above_calls = ancestors_of(calls)

    def model_call(span: Span) -> None:
        conversation.add_input(span, inputs(calls[span]))
        conversation.add_output(span, outputs(calls[span]))

    for span in thread.spans:
        if span in calls:
            moments.append((span.start, span.end, functools.partial(model_call, span)))
        elif span.kind == "tool":
            moments.append((span.start, span.end, functools.partial(conversation.add_tool, span)))
        elif span.kind == "agent" and span not in worded and not (span.parent and span.parent.kind == "agent"):
            # Only the agent's span has the words. Its answer comes after its tools, unless it lists their calls too.
            said = [each for each in outputs(span) if span not in above_calls or not each.calls]
            at = (span.start, 1.0) if any(each.calls for each in said) else (span.end, float("inf"))
            moments.append((span.start, 0.0, functools.partial(conversation.add_input, span, inputs(span))))
            moments.append((*at, functools.partial(conversation.add_output, span, said)))
    for *_, happen in sorted(moments, key=lambda moment: moment[:2]):
        happen()
    return tuple(conversation.messages())
