"""Runs the scenarios against a model, and counts what it found without help from the rules."""

import math
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import attrs
from pulse_sessions import PulseError

from pulse_sessions_patrol._patrol import Patrol
from pulse_sessions_patrol._qualify.scenarios import Scenario, scenarios
from pulse_sessions_patrol._run import Connect, run
from pulse_sessions_patrol._store.database import open_store
from pulse_sessions_patrol.sources import PatrolSource

REQUIRED_LOWER_BOUND = 0.85
_Z_95 = 1.959964


@attrs.frozen(kw_only=True)
class Trial:
    """How a model did in one scenario."""

    scenario: str
    faults: int
    unaided: int
    """Filed in the main loop."""
    prompted: int
    """Filed in the evaluation pass, after the model was told of the signal."""
    by_rule: int
    false_claims: int
    unknown_tool_calls: int
    finished: bool
    """The model ended the main loop itself."""
    input_tokens: int
    output_tokens: int
    problems: list[str]

    @property
    def passed(self) -> bool:
        """Whether it found every fault unaided, made nothing up and stopped by itself."""
        return self.finished and self.unaided == self.faults and not (self.false_claims or self.unknown_tool_calls)


def trials(connect: Connect, rounds: int) -> Iterator[Trial]:
    """Runs each scenario of each round. Raises `PulseError` if the model does not answer at all."""
    has_answered = False
    for seed in range(rounds):
        for scenario in scenarios(seed, time.time()):
            trial = _try(scenario, connect)
            has_answered |= trial.input_tokens > 0
            if not has_answered:
                raise PulseError(f"the model cannot be tested: {'; '.join(trial.problems)}")
            yield trial


def _try(scenario: Scenario, connect: Connect) -> Trial:
    source = PatrolSource(name="scenario", collect=lambda _: scenario.resources)
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder)) as store:
        result = run(Patrol(store=store, sources=[source]), connect)
    if not (result.model and result.sweep):
        raise PulseError(result.rules_only_because)
    filers = Counter(finding.filed_by for finding in result.findings if finding.key in scenario.faults)
    return Trial(
        scenario=scenario.name,
        faults=len(scenario.faults),
        unaided=filers["model"],
        prompted=filers["evaluation"],
        by_rule=filers["rule"],
        false_claims=result.sweep.false_claims,
        unknown_tool_calls=result.sweep.conversation.unknown_tool_calls,
        finished=result.sweep.endings["main"] == "finished",
        input_tokens=result.model.input_tokens,
        output_tokens=result.model.output_tokens,
        problems=result.model.problems,
    )


def wilson_lower_bound(passed: int, total: int) -> float:
    """The low end of the 95% confidence interval for the pass rate."""
    share, spread = passed / total, _Z_95**2 / total
    margin = _Z_95 * math.sqrt(share * (1 - share) / total + spread / (4 * total))
    return max(0.0, (share + spread / 2 - margin) / (1 + spread))
