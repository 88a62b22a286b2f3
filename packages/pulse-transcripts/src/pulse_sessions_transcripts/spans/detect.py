"""What an export of spans looks like. Most spans may be plain HTTP, so the container decides, not the attributes."""

from pulse_sessions_transcripts.common.outline import keys

CONTAINERS = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans"),
    *("resourceLogs", "scopeLogs", "logRecords", "spans", "traces", "trace", "data", "result"),
)
_CONTAINERS = frozenset(name.encode() for name in CONTAINERS)
_SURE = frozenset({b"resourceSpans", b"resource_spans", b"scopeSpans", b"instrumentationLibrarySpans"})
_SPAN_IDS = frozenset({b"spanId", b"spanID", b"span_id", b"context.span_id"})
_OF_TRANSCRIPTS = frozenset({b"messages", b"role", b"parentUuid", b"payload"})
_HINTS = (b"resourceSpans", b"spanI", b"span_id", b"gen_ai.", b"openinference.", b"put_messages")


def sniff_otel(head: bytes) -> bool:
    """Whether the file holds spans, and none is marked as OpenInference."""
    return _holds_spans(head) and not _is_openinference(head)


def sniff_openinference(head: bytes) -> bool:
    """Whether the file holds spans that are marked as OpenInference."""
    return _is_openinference(head) and _holds_spans(head)


def _is_openinference(head: bytes) -> bool:
    return b'openinference.span.kind"' in head


def _holds_spans(head: bytes) -> bool:
    if not any(hint in head for hint in _HINTS):
        return False
    has_id = has_attributes = False
    for path, _ in keys(head):
        key, *below = next((path[depth:] for depth, name in enumerate(path) if name not in _CONTAINERS), path[-1:])
        if key in _SURE:
            return True
        if path[0] in _OF_TRANSCRIPTS:
            return False
        if key == b"attributes" and below and below[0].startswith((b"gen_ai.", b"openinference.", b"llm.")):
            return True
        has_id = has_id or key in _SPAN_IDS or (key == b"context" and below == [b"span_id"])
        has_attributes = has_attributes or key.startswith((b"attributes", b"tags"))
    return has_id and has_attributes
