"""Input tokens of a run over 100 resources with five faults, against showing the model every resource.

A token is counted for every three bytes of each request, tools included, which errs high.
"""

import json
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
from pulse_sessions import Usage
from pulse_sessions_judge.client import Reply, Tool, ToolRequest
from pulse_sessions_patrol._detection.triage import describe
from pulse_sessions_patrol._patrol import Patrol
from pulse_sessions_patrol._qualify.scenarios import Scenario, scenarios
from pulse_sessions_patrol._run import run
from pulse_sessions_patrol._store.database import open_store
from pulse_sessions_patrol.sources import PatrolSource

BYTES_PER_TOKEN = 3
WORDS = {
    "description": "The reading has stayed beyond its limit, which puts the services on this resource at risk.",
    "recommendation": "Look at what changed recently on it, and add capacity if the load is expected.",
}


class Filer:
    """Files each fault once, so many in a turn."""

    def __init__(self, faults: Iterable[tuple[str, str]], per_turn: int) -> None:
        self.left, self.per_turn = sorted(faults), per_turn

    def chat(self, messages: Sequence[Mapping[str, Any]], *, tools: Sequence[Tool], max_tokens: int) -> Reply:
        batch, self.left = self.left[: self.per_turn], self.left[self.per_turn :]
        arguments = [json.dumps({"resource_id": resource, "signal": signal, **WORDS}) for resource, signal in batch]
        calls = [ToolRequest(f"call_{len(messages)}_{n}", "patrol_report_finding", a) for n, a in enumerate(arguments)]
        body = {"messages": messages, "tools": [{"type": "function", "function": attrs.asdict(tool)} for tool in tools]}
        return Reply(text="", tool_calls=tuple(calls), usage=Usage("filer", len(json.dumps(body)) // BYTES_PER_TOKEN))


def measure(scenario: Scenario, per_turn: int) -> None:
    source = PatrolSource(name="scenario", collect=lambda _: scenario.resources)
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder)) as store:
        result = run(Patrol(store=store, sources=[source]), lambda: ("filer", Filer(scenario.faults, per_turn)))
    assert result.model
    assert {finding.key for finding in result.findings if finding.filed_by == "model"} == scenario.faults
    struck = {resource for resource, _ in scenario.faults}
    rest = "\n".join(describe(r, result.snapshot.now) for r in scenario.resources if r.id not in struck)
    sent, requests = result.model.input_tokens, result.model.requests
    untriaged = sent + requests * len(json.dumps(rest)) // BYTES_PER_TOKEN
    print(f"{per_turn} a turn: {requests} requests, {sent:,} input tokens, {sent / untriaged:.2f} of no triage")


if __name__ == "__main__":
    hundred = next(scenario for scenario in scenarios(0, time.time()) if len(scenario.resources) == 100)
    for findings_per_turn in (1, 5):
        measure(hundred, findings_per_turn)
