"""Reads Langfuse traces by turning each observation into a span in OpenTelemetry's GenAI terms."""

import json
from collections.abc import Iterator
from typing import Any

import attrs
from pulse_sessions import Session
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text, as_time

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.common.documents import documents
from pulse_sessions_transcripts.spans.containers import Span
from pulse_sessions_transcripts.spans.content import parsed
from pulse_sessions_transcripts.spans.load import sessions_of

_OPERATIONS = {"GENERATION": "chat", "TOOL": "execute_tool", "AGENT": "invoke_agent"}
_ITEM_ROLES = {"function_call": "assistant", "function_call_output": "tool"}
_STRUCTURED_ANSWER = "final_result"


def load(source: Source) -> Iterator[Session]:
    """Traces that share a `sessionId` become one session."""
    spans: dict[tuple[str, str], Span] = {}
    for document in documents(source):
        for download in as_records(document.get("data")) or [document]:
            trace = as_mapping(download.get("trace")) or download
            observations = as_records(download.get("observations") or trace.get("observations"))
            if not observations:
                source.skip("trace without its observations")
            for observation in observations:
                span = _span(observation, trace, len(spans))
                spans[span.trace, span.id] = span
    for session in sessions_of(list(spans.values()), source.stem):
        yield attrs.evolve(session, harness="langfuse")


def _span(observation: Record, trace: Record, number: int) -> Span:
    kind, name = as_text(observation.get("type")), as_text(observation.get("name"))
    given, output = observation.get("input"), observation.get("output")
    attributes = {"gen_ai.operation.name": _OPERATIONS.get(kind, "other"), "session.id": trace.get("sessionId")}
    if kind == "TOOL":
        original = as_mapping(as_mapping(parsed(observation.get("metadata"))).get("attributes"))
        attributes |= {
            "gen_ai.tool.name": original.get("gen_ai.tool.name") or name,
            "gen_ai.tool.call.id": original.get("gen_ai.tool.call.id"),
            "gen_ai.tool.call.arguments": given,
            "gen_ai.tool.call.result": output,
        }
    elif kind in _OPERATIONS:
        attributes |= {"gen_ai.input.messages": _messages(given), "gen_ai.output.messages": _messages(output)}
    if kind in ("GENERATION", "EMBEDDING"):
        attributes |= {"gen_ai.response.model": observation.get("model"), **_usage(observation)}
    start = as_time(observation.get("startTime")) or 0.0
    return Span(
        trace=as_name(observation.get("traceId") or trace.get("id")) or "",
        id=as_name(observation.get("id")) or str(number),
        parent_id=as_name(observation.get("parentObservationId")),
        name=name,
        start=start,
        end=as_time(observation.get("endTime")) or start,
        attributes={key: value for key, value in attributes.items() if value is not None},
        events=[],
        error=as_text(observation.get("statusMessage")) if observation.get("level") == "ERROR" else None,
    )


def _messages(value: object) -> list[Record]:
    """A list of chat messages, out of whichever shape the framework logged."""
    value = parsed(value)
    if isinstance(value, str):
        return [{"content": value}]
    if isinstance(value, dict):
        choices = [choice.get("message") for choice in as_records(value.get("choices"))[:1]]
        own = [value] if "role" in value or "content" in value else []
        value = value.get("messages") or as_records(value.get("output")) or choices or own
    messages: list[Record] = []
    for item in as_records(value):
        kind = as_text(item.get("type"))
        if kind in _ITEM_ROLES:  # The Responses API lists calls and results beside the messages.
            messages.append({"role": _ITEM_ROLES[kind], "content": [item]})
        elif "parts" in item:
            messages.append({**item, "parts": [_as_answer(part) for part in as_records(item["parts"])]})
        elif kind in ("human", "ai", "tool", "system"):  # LangChain names the role `type`.
            messages.append({"role": kind, **item})
        elif kind != "reasoning" and not isinstance(as_mapping(item.get("content")).get("function"), dict):
            messages.append(item)  # Reasoning and tool definitions are no messages.
    return messages


def _as_answer(part: Record) -> Record:
    """Pydantic AI has the model give a structured answer as a call, which no tool runs."""
    if part.get("type") == "tool_call" and part.get("name") == _STRUCTURED_ANSWER:
        return {"type": "text", "content": json.dumps(parsed(part.get("arguments")), ensure_ascii=False)}
    return part


def _usage(observation: Record) -> dict[str, Any]:
    counts = {key: as_count(value) for key, value in as_mapping(observation.get("usageDetails")).items()}
    given, output = counts.get("input", 0), counts.get("output", 0)
    cached = {key: count for key, count in counts.items() if "cache" in key}
    written = max((count for key, count in cached.items() if "creat" in key or "write" in key), default=0)
    read = max((count for key, count in cached.items() if "read" in key or "cached" in key), default=0)
    reasoning = max((count for key, count in counts.items() if "reasoning" in key), default=0)
    # Some integrations count cached and reasoning tokens inside `input` and `output`. The total shows which.
    beyond = counts.get("total", 0) - given - output
    if beyond >= read + written:
        given, beyond = given + read + written, beyond - read - written
    return {
        "gen_ai.usage.input_tokens": given,
        "gen_ai.usage.output_tokens": output + (reasoning if beyond >= reasoning else 0),
        "gen_ai.usage.cache_read.input_tokens": read,
        "gen_ai.usage.cache_creation.input_tokens": written,
        "gen_ai.usage.cost": as_mapping(observation.get("costDetails")).get("total"),
    }
