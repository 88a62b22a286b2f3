"""`pulse flake`."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, Literal

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import json_option, print_json
from pulse_sessions.loading import Source, as_mapping
from pulse_sessions.text import quote

from pulse_sessions_unroll.reading.conversation import open_conversation
from pulse_sessions_unroll.running.process import Run, Runner, python_option, runner, timeout_option

_MARK = "\n=== STRUCTURED OUTPUT ===\n"
_ROLES = {"system_prompt": "system", "user_message": "user", "llm_call": "assistant", "tool_call": "tool"}
Steps = dict[int, str]
"""What one run did at each step, in a form that can be compared."""


@attrs.frozen
class Divergence:
    step: int
    """As the run numbers it, and as `--from` and `--to` take it."""
    timeline_step: int | None
    """As `pulse incident` takes it."""
    kind: str | None
    variants: int


@attrs.frozen
class Flakiness:
    trace: str
    stability: str
    """How many runs gave the commonest result, of how many."""
    verdict: Literal["stable", "flaky", "replay-failed"]
    diverging_steps: list[int]
    divergences: list[Divergence]
    failures: list[str]


@click.command()
@click.option(
    "--trace", "traces", type=click.Path(path_type=Path), required=True, multiple=True, help="A trace. May be repeated."
)
@click.option("--runs", type=click.IntRange(2), default=5, show_default=True, help="How often to run it.")
@timeout_option
@python_option
@json_option
def flake(traces: tuple[Path, ...], runs: int, timeout: float, python: str | None, as_json: bool) -> None:
    """Run an unroll trace several times, and name the steps that vary.

    This RUNS the trace, a Python program that can do whatever you can, so use only one you trust. The runs are dry:
    never live, and given no API keys. Timings are not compared. Exits 1 unless the trace is stable.
    """
    with runner(python, timeout) as running:
        results = [_measure(running, trace, runs) for trace in traces]
    if as_json:
        print_json([attrs.asdict(result) for result in results])
    else:
        for result in results:
            _show(result)
    click.get_current_context().exit(int(any(result.verdict != "stable" for result in results)))


def _measure(running: Runner, path: Path, runs: int) -> Flakiness:
    recorded = {step.block: step for step in open_conversation(Source(path)).trace.steps}
    outcomes, failures = [], []
    for number in range(1, runs + 1):
        try:
            outcomes.append(_steps_of(running.run(path)))
        except PulseError as error:
            failures.append(f"run {number}: {error}")
    divergences = []
    for number in sorted(set().union(*outcomes)):
        if (variants := len({outcome.get(number) for outcome in outcomes})) > 1:
            step = recorded.get(number)
            divergences.append(Divergence(number, step.index if step else None, step.kind if step else None, variants))
    alike = max(Counter(frozenset(outcome.items()) for outcome in outcomes).values(), default=0)
    return Flakiness(
        trace=str(path),
        stability=f"{alike}/{runs}",
        verdict="replay-failed" if not outcomes else "stable" if alike == runs else "flaky",
        diverging_steps=[each.step for each in divergences],
        divergences=divergences,
        failures=failures,
    )


def _steps_of(run: Run) -> Steps:
    if run.failure:
        raise PulseError(run.failure)
    try:
        report, _ = json.JSONDecoder().raw_decode(
            ("\n" + run.stdout.replace("\r\n", "\n")).rpartition(_MARK)[2].strip()
        )
    except (ValueError, RecursionError):
        report = None
    steps, messages = (as_mapping(report).get(key) for key in ("steps", "messages"))
    if not isinstance(steps, list):
        raise PulseError("it printed no steps to compare")
    # A tool's result shows only among the messages, which are written in the order of their steps.
    pending = list(reversed(messages)) if isinstance(messages, list) else []
    found: dict[int, list[Any]] = {}
    for place, step in enumerate(map(as_mapping, steps)):
        parts = found.setdefault(step["step"] if type(step.get("step")) is int else place, [])
        parts.append({key: value for key, value in step.items() if not key.endswith(("_ms", "timestamp"))})
        role = _ROLES.get(str(step.get("kind")))
        while role and role != "system" and pending and as_mapping(pending[-1]).get("role") == "system":
            parts.append(pending.pop())
        if role and pending and as_mapping(pending[-1]).get("role") == role:
            parts.append(pending.pop())
    if found:
        found[max(found)] += pending
    return {number: json.dumps(parts, sort_keys=True) for number, parts in found.items()}


def _show(result: Flakiness) -> None:
    click.echo(f"{quote(result.trace, 500)}: {result.verdict}, {result.stability} runs alike")
    for each in result.divergences:
        elsewhere = f" ({each.timeline_step} in TIMELINE)" * (each.timeline_step not in (None, each.step))
        click.echo(f"  step {each.step}{elsewhere}, {quote(each.kind or 'unknown')}: {each.variants} different results")
    for failure in result.failures:
        click.echo(f"  {failure}")
