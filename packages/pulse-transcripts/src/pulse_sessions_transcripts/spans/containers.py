"""Takes spans out of OTLP JSON, Tempo and Jaeger exports and flat lists."""

from collections.abc import Iterator
from typing import Any, Literal

import attrs
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text, as_time

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.common.documents import documents
from pulse_sessions_transcripts.spans.detect import CONTAINERS

Kind = Literal["model", "tool", "agent", "other"]
_KEPT = (
    *("gen_ai.", "llm.", "openinference.", "tool.", "input.", "output.", "session.", "embedding.model_name"),
    *("ai.", "traceloop.", "gcp.vertex.agent.", "operation.cost", "error.", "tool_"),
)
_ERROR_CODES = ("2", "ERROR", "STATUS_CODE_ERROR", "STATUSCODE.ERROR")


@attrs.define(eq=False)
class Span:
    """One span, in the same shape whichever way it was exported. Times are seconds since the epoch."""

    trace: str
    id: str
    parent_id: str | None
    name: str
    start: float
    end: float
    attributes: dict[str, Any]
    events: list[tuple[str, dict[str, Any]]]
    error: str | None
    """None unless it failed."""
    kind: Kind = "other"
    parent: "Span | None" = attrs.field(default=None, repr=False)

    def first(self, *names: str) -> Any:
        """The first of these attributes that was recorded."""
        for name in names:
            if (value := self.attributes.get(name)) is not None and value != "__REDACTED__":
                return value
        return None

    @property
    def lasting_id(self) -> str | None:
        """An id that is the same in every export of this span. None for short ids, which may not be unique."""
        return f"{self.trace}:{self.id}" if len(self.trace) >= 16 and len(self.id) >= 16 else None


def read_spans(source: Source) -> list[Span]:
    """Each span once, with the log records that carry its messages added to its events."""
    spans: dict[tuple[str, str], Span] = {}
    logs: list[Record] = []
    for document in documents(source):
        for container, record, resource in _records(document):
            if container == "logRecords":
                logs.append(record)
            elif span := _span(record, resource):
                spans[span.trace, span.id] = span
            elif "resourceMetrics" not in record and container not in ("resourceSpans", "scopeSpans", "batches"):
                source.skip("record that is no span")
    for log in logs:
        if span := spans.get((as_text(log.get("traceId")), as_text(log.get("spanId")))):
            _add_event(span, log)
    return list(spans.values())


def _records(document: Record) -> Iterator[tuple[str, Record, Record]]:
    """The innermost objects, each with the key that held it and its resource's attributes."""
    pending: list[tuple[str, Record, Record]] = [("", document, {})]
    for container, record, resource in pending:
        if "resource" in record:
            resource = _attributes(as_mapping(record["resource"]).get("attributes"))
        inner = [key for key in CONTAINERS if isinstance(record.get(key), list | dict)]
        if not inner or _span_id(record):
            yield container, record, resource
            continue
        for key in inner:
            pending += ((key, each, resource) for each in as_records(record[key]) or as_records([record[key]]))


def _first(record: Record, *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key)), None)


def _span_id(record: Record) -> str | None:
    own = _first(record, "spanId", "spanID", "span_id", "context.span_id")
    return as_name(own or as_mapping(record.get("context")).get("span_id"))


def _span(record: Record, resource: Record) -> Span | None:
    if (span_id := _span_id(record)) is None:
        return None
    attributes = _attributes(record.get("attributes") or record.get("tags"))
    attributes |= _attributes({key[11:]: value for key, value in record.items() if key.startswith("attributes.")})
    if "span_kind" in record:
        attributes.setdefault("openinference.span.kind", record["span_kind"])
    trace = _first(record, "traceId", "traceID", "trace_id", "context.trace_id")
    references = (each.get("spanID") for each in as_records(record.get("references")))
    parent = _first(record, "parentSpanId", "parentSpanID", "parent_span_id", "parent_id", "parentId")
    start = as_time(_first(record, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")) or 0.0
    end = as_time(_first(record, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime"))
    span = Span(
        trace=as_text(trace or as_mapping(record.get("context")).get("trace_id")),
        id=span_id,
        parent_id=as_name(parent or next(references, None)),
        name=as_text(_first(record, "name", "operationName")),
        start=start,
        end=max(start, end or start + as_count(record.get("duration")) / 1e6),
        attributes={key: value for key, value in {**resource, **attributes}.items() if key.startswith(_KEPT)},
        events=[],
        error=_error(record, attributes),
    )
    for event in as_records(_first(record, "events", "span_events", "logs")):
        _add_event(span, event)
    return span


def _error(record: Record, attributes: Record) -> str | None:
    status = as_mapping(record.get("status"))
    code = _first(status, "code", "status_code") or _first(record, "status_code", "status")
    codes = (as_text(each).upper() for each in (code, attributes.get("otel.status_code")))
    if not (any(each in _ERROR_CODES for each in codes) or attributes.get("error") in (True, "true")):
        return as_name(attributes.get("error.type"))
    reason = _first(status, "message", "description") or record.get("status_message")
    return as_text(reason or _first(attributes, "otel.status_description", "error.message", "error.type"))


def _add_event(span: Span, event: Record) -> None:
    fields = _attributes(event.get("attributes") or event.get("fields"))
    fields |= as_mapping(_plain(event.get("body")))
    name = as_text(_first(event, "name", "event_name", "eventName") or _first(fields, "event.name", "event"))
    if name == "exception" and span.error == "":
        span.error = as_text(fields.get("exception.message"))
    elif name.endswith((".message", ".choice")):
        span.events.append((name, fields))
    else:
        span.attributes = {key: value for key, value in fields.items() if key.startswith("gen_ai.")} | span.attributes


def _attributes(listed: object) -> dict[str, Any]:
    """Attributes under dotted names, from a list of pairs or from an object that may be nested."""
    if not isinstance(listed, dict):
        return {as_text(pair.get("key")): _plain(pair.get("value")) for pair in as_records(listed)}
    flat: dict[str, Any] = {}
    pending = list(listed.items())
    for name, value in pending:
        if isinstance(value, dict) and not name.endswith(("arguments", "result", "value", "parameters", "message")):
            pending += ((f"{name}.{key}", inner) for key, inner in value.items())
        else:
            flat[name] = value
    return flat


def _plain(value: object) -> Any:
    """An OTLP `AnyValue` as plain JSON."""
    if not isinstance(value, dict) or len(value) > 1:
        return value
    for kind, inner in value.items():
        if kind in ("arrayValue", "array_value"):
            return [_plain(each) for each in as_records(as_mapping(inner).get("values"))]
        if kind in ("kvlistValue", "kvlist_value"):
            return _attributes(as_records(as_mapping(inner).get("values")))
        return inner if kind.endswith(("Value", "_value")) else value
    return None
