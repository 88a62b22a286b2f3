"""Turns a trace's steps into a session, in the order that things happened."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
from pulse_sessions import Message, PulseError, Session, ToolCall, Usage
from pulse_sessions.loading import Source, tool_call, tool_result, user_message

from pulse_sessions_unroll.reading.detect import sniff
from pulse_sessions_unroll.reading.trace import NoTimeline, Step, Trace, read_trace

_SPOKEN = ("user_message", "llm_call")
_IN_CONVERSATION = (*_SPOKEN, "tool_call", "post_api_request", "api_request_error", "system_prompt", "final_response")
_APPROVED = re.compile(r'"approval": "[^\n]{0,500}?approved by the user')
"""The recorded time of a call with this in its result includes the wait for the user, so its own is unknown."""


@attrs.frozen
class Conversation:
    trace: Trace
    session: Session
    positions: dict[int, int]
    """From a step's index to the message that it is part of. A tool call has that of its result."""


def load(source: Source) -> Iterator[Session]:
    try:
        yield conversation(read_trace(source)).session
    except NoTimeline:
        # A program that only quotes a trace looks like one at first, so a scan skips it without a warning.
        if not sniff(source.head):
            raise


def open_conversation(source: Source) -> Conversation:
    """For commands: every error names the file."""
    try:
        return conversation(read_trace(source))
    except (PulseError, OSError) as error:
        raise unusable(source.path, error) from None


def unusable(path: Path, error: Exception) -> PulseError:
    return PulseError(f"{path}: {getattr(error, 'strerror', None) or error}")


def conversation(trace: Trace) -> Conversation:
    writer = _Writer(trace)
    for step in _in_order(trace):
        writer.add(step)
    writer.end_response()
    # The model is left out so that nothing is priced: a trace does not say how much of its input was cached.
    usage = Usage("unknown" if trace.cost_usd is None else trace.model, trace.input_tokens, trace.output_tokens)
    summary = {
        "session_id": trace.session_id,
        "model": trace.model,
        "provider": trace.provider,
        "cost_usd": trace.cost_usd,
        "active_skills": list(trace.skills),
        "timeline_steps": len(trace.steps),
    }
    session = Session(
        id=trace.session_id,
        harness="unroll",
        messages=tuple(writer.messages),
        model=trace.model,
        provider=trace.provider,
        usage=(attrs.evolve(usage, cost_usd=trace.cost_usd),) if usage.input_tokens or usage.output_tokens else (),
        cost_usd=trace.cost_usd,
        started_at=trace.started_at,
        ended_at=max((message.timestamp for message in writer.messages if message.timestamp), default=None),
        has_text=any(step.text for step in trace.steps if step.kind in _SPOKEN),
        recorded_trace=True,
        skills=trace.skills,
        tags=trace.tags,
        details={"unroll": summary},
    )
    return Conversation(trace, session, writer.positions)


def _in_order(trace: Trace) -> list[Step]:
    """unroll records a prompt when its turn ends, just before the reply. Here it opens the turn."""
    has_body = trace.has_body
    steps = [step for step in trace.steps if step.kind in _IN_CONVERSATION and (step.block is not None or not has_body)]
    if not has_body and not _prompts_come_late(steps):
        return steps
    ordered: list[Step] = []
    work: list[Step] = []
    previous = None
    for step in steps:
        if step.kind == "system_prompt":
            ordered.insert(0, step)
        elif step.kind != "user_message":
            work.append(step)
        elif not (previous and (previous.kind, previous.text) == (step.kind, step.text)):  # 0.5.0 doubles the first.
            ordered.append(attrs.evolve(step, offset_ms=_start_of(work[0])) if work else step)
        if step.kind in ("llm_call", "final_response"):
            ordered += work
            work = []
        previous = step
    return ordered + work


def _prompts_come_late(steps: Sequence[Step]) -> bool:
    """unroll's own timelines have no text. One that was written by other means is in order already."""
    if any(step.text for step in steps if step.kind in _SPOKEN):
        return False
    return all(after.kind in _SPOKEN for step, after in itertools.pairwise(steps) if step.kind == "user_message")


def _start_of(step: Step) -> float | None:
    return step.offset_ms and max(0, step.offset_ms - (step.duration_ms or 0))


class _Writer:
    """Gathers a model call and the tool calls that it asked for into one response."""

    def __init__(self, trace: Trace) -> None:
        self.messages = [Message("system", trace.system_prompt)] if trace.system_prompt else []
        self.positions: dict[int, int] = {}
        self._trace = trace
        self._response: Step | None = None
        self._tools: list[Step] = []

    def add(self, step: Step) -> None:
        if step.kind == "tool_call":
            if not self._response:
                self.end_response()
            self._tools.append(step)
        elif step.kind in ("llm_call", "final_response"):
            self._reply(step)
        else:
            self.end_response()
            if step.kind == "post_api_request":
                self._response = step
            elif step.kind == "user_message":
                self._append(user_message(step.text or "", timestamp=self._time(step.offset_ms)), step)
            elif step.kind == "api_request_error":
                when = self._time(step.offset_ms)
                self._append(Message("system", step.text or "", timestamp=when, event="provider_error"), step)
            elif step.text and not self._trace.system_prompt:
                self._append(Message("system", step.text), step)

    def end_response(self) -> None:
        response, tools = self._response, self._tools
        self._response, self._tools = None, []
        if tools:
            calls = tuple(_call(step) for step in tools)
            when = self._time(response.offset_ms if response else _start_of(tools[0]))
            took = response.duration_ms if response else None
            self._append(Message("assistant", calls=calls, timestamp=when, duration_ms=took), response)
            for step, call in zip(tools, calls, strict=True):
                when, text = self._time(step.offset_ms), step.text or ""
                took = None if _APPROVED.search(text) else step.duration_ms
                self._append(tool_result(call, text, timestamp=when, duration_ms=took), step)
        elif response:
            # As an assistant message, it would be mistaken for an empty reply.
            note = "A model call whose reply was not recorded"
            when = self._time(response.offset_ms)
            self._append(Message("system", note, timestamp=when, duration_ms=response.duration_ms), response)

    def _reply(self, step: Step) -> None:
        if self._tools:
            self.end_response()
        is_answered = bool(self.messages) and self.messages[-1].role == "assistant"
        if step.kind == "final_response" and (is_answered or not step.text):
            return
        response, self._response = self._response, None
        took = response.duration_ms if response and response.duration_ms is not None else step.duration_ms
        reply = Message("assistant", step.text or "", timestamp=self._time(step.offset_ms), duration_ms=took)
        self._append(reply, response, step)

    def _append(self, message: Message, *steps: Step | None) -> None:
        self.positions |= {step.index: len(self.messages) for step in steps if step}
        self.messages.append(message)

    def _time(self, offset_ms: float | None) -> float | None:
        started_at = self._trace.started_at
        return None if started_at is None or offset_ms is None else started_at + offset_ms / 1000


def _call(step: Step) -> ToolCall:
    # Not the recorded id, which in 0.5.0 is the same for every call.
    return tool_call(f"step-{step.index}", step.name or "unknown", step.arguments)
