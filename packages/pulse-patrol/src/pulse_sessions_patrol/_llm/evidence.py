"""The read-only tools. They answer from data that is already collected, so a model can make Pulse contact nothing."""

from collections.abc import Iterable

from pulse_sessions_patrol._detection.triage import as_line, describe
from pulse_sessions_patrol._llm.loop import Arguments, Handler, Refused, handler, words
from pulse_sessions_patrol._sources.gather import Snapshot
from pulse_sessions_patrol._store.records import Finding
from pulse_sessions_patrol.sources import Resource

PAGE_LINES = 20


def page(lines: list[str], more: str) -> str:
    """The first lines, and the hint `more` if some were left out."""
    left_out = [f"... and {len(lines) - PAGE_LINES} more; {more}"] if len(lines) > PAGE_LINES else []
    return "\n".join([*lines[:PAGE_LINES], *left_out]) or "None."


def finding_line(finding: Finding) -> str:
    """A finding as one line of JSON."""
    return as_line({"resource_id": finding.resource_id, "signal": finding.signal, "last_evidence": finding.evidence})


def resource_named(snapshot: Snapshot, arguments: Arguments) -> Resource:
    """The resource that a tool call names. Raises `Refused` if there is none."""
    wanted = arguments.get("resource_id")
    if not isinstance(wanted, str) or wanted not in snapshot.resources:
        raise Refused("there is no resource with that id; copy the id exactly")
    return snapshot.resources[wanted]


def evidence_tools(snapshot: Snapshot, findings: Iterable[Finding]) -> list[Handler]:
    """The tools for looking up resources and open findings."""
    finding_lines = list(map(finding_line, findings))

    def query(arguments: Arguments) -> str:
        text = words(arguments, "text").lower()
        found = (r for r in snapshot.resources.values() if text in f"{r.id} {r.kind} {r.name} {r.detail}".lower())
        return page([describe(resource, snapshot.now) for resource in found], "narrow the text")

    return [
        handler("pulse_query", "Readings of the resources whose id, kind or name contains the text.", query, text=None),
        handler("patrol_get_findings", "The findings that are open.", lambda _: page(finding_lines, "they are milder")),
    ]
