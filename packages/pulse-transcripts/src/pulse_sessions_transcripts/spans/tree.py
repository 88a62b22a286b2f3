"""Links spans into trees, and tells model calls, tools and agents apart."""

from collections import defaultdict
from collections.abc import Iterable

from pulse_sessions.loading import as_text

from pulse_sessions_transcripts.spans.containers import Kind, Span

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "completion", "llm"), "model"),
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(("invoke_agent", "agent"), "agent"),
}
_KIND_NAMES = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type", "traceloop.span.kind")
_HANDOVER_S = 1.0


def link(spans: list[Span]) -> list[Span]:
    """Sets each span's kind and parent, and returns the spans with parents before their children."""
    by_id = {(span.trace, span.id): span for span in spans}
    traces: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        span.kind, span.parent = _kind(span), by_id.get((span.trace, span.parent_id or ""))
        traces[span.trace].append(span)
    _parents_first(spans)
    for members in traces.values():
        _restore_links(members)
    return _parents_first(spans)


def ancestors_of(spans: Iterable[Span]) -> set[Span]:
    """Every span above any of these."""
    found: set[Span] = set()
    for span in spans:
        above = span.parent
        while above and above not in found:
            found.add(above)
            above = above.parent
    return found


def _kind(span: Span) -> Kind:
    declared = [as_text(span.attributes[name]).lower() for name in _KIND_NAMES if name in span.attributes]
    if kind := next((_KINDS[name] for name in declared if name in _KINDS), None):
        return kind
    if span.first("gen_ai.tool.name", "ai.toolCall.name"):
        return "tool"
    is_model = not declared and span.first("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
    return "model" if is_model and "embed" not in span.name.lower() else "other"


def _restore_links(trace: list[Span]) -> None:
    """Uses start and end times to put an orphan under its agent, and a sub-agent under the tool that started it."""
    agents = [span for span in trace if span.kind == "agent"]
    tools: dict[int, list[Span]] = defaultdict(list)
    for span in trace:
        if span.kind == "tool":
            tools[int(span.start)].append(span)
        if span.parent is None and span.parent_id and span.start:
            around = (agent for agent in agents if agent.parent_id != span.parent_id and _encloses(agent, span))
            span.parent = min(around, key=lambda agent: agent.end - agent.start, default=None)
    for agent in agents:
        nearby = (tool for second in (-1, 0) for tool in tools.get(int(agent.start) + second, ()))
        callers = [tool for tool in nearby if _encloses(tool, agent) and tool.end - agent.end < _HANDOVER_S]
        if callers and not any(above.kind == "tool" for above in ancestors_of([agent])):
            caller = max(callers, key=lambda tool: tool.start)
            agent.parent = agent.parent if agent in ancestors_of([caller]) else caller


def _encloses(outer: Span, inner: Span) -> bool:
    return (
        outer.start <= inner.start and inner.end <= outer.end and (outer.start, outer.end) != (inner.start, inner.end)
    )


def _parents_first(spans: list[Span]) -> list[Span]:
    """Also cuts any circle of parents."""
    ordered: dict[Span, None] = {}
    for span in spans:
        chain: dict[Span, None] = {}
        current: Span | None = span
        while current and current not in ordered:
            chain[current] = None
            if current.parent in chain:
                current.parent = None
            current = current.parent
        ordered.update(dict.fromkeys(reversed(chain)))
    return list(ordered)
