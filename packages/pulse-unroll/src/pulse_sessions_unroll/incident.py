"""`pulse incident`."""

import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import attrs
import click
from pulse_sessions import Analysis, Engine, PulseError, Signal
from pulse_sessions.cli import app, json_option, notice, print_json
from pulse_sessions.loading import Source, as_text
from pulse_sessions.text import printable, quote

from pulse_sessions_unroll.reading.conversation import Conversation, open_conversation
from pulse_sessions_unroll.reading.trace import Step, Trace

_SUBSTITUTE = '{"result": "EDIT ME"}'


@attrs.frozen
class Row:
    step: int
    replay_step: int | None
    kind: str
    offset_ms: float | None
    duration_ms: float | None
    name: str | None
    args: str | None
    text: str | None


@attrs.frozen
class Incident:
    trace: str
    bad_step: int
    from_turning_point: bool
    timeline_window: list[Row]
    window_range: tuple[int, int]
    """Both ends are included."""
    score_before: int | None
    score_after: int | None
    score_full: int | None
    signals: list[Signal]
    """Those that cite a step in the window."""
    counterfactual: str
    """One shell command a line."""


@click.command()
@click.option("--trace", "path", type=click.Path(path_type=Path), required=True, help="The trace.")
@click.option("--bad-step", type=int, help="Its place in TIMELINE, from 0. Default: the turning point.")
@click.option("--window", type=click.IntRange(0), default=3, show_default=True, help="Steps to show on each side.")
@json_option
def incident(path: Path, bad_step: int | None, window: int, as_json: bool) -> None:
    """Lay out what happened around one step of an unroll trace.

    Shows the steps around it, the score before it and from it on, and commands to try another outcome. The trace is
    read, never run.
    """
    source = Source(path)
    talk = open_conversation(source)
    for what in source.skipped:
        notice(f"{path}: skipped: {what}")
    report = _investigate(path, talk, app().engine(), bad_step, window)
    if as_json:
        print_json(attrs.asdict(report))
    else:
        click.echo(printable("\n".join(_lines(report))))


def _investigate(path: Path, talk: Conversation, engine: Engine, chosen: int | None, window: int) -> Incident:
    steps = {step.index: step for step in talk.trace.steps}
    if not steps:
        raise PulseError(f"{path} has no steps")
    whole = engine.analyse(talk.session)
    app().report_failures(whole.engine.failed)
    bad = _turning_step(talk, whole) if chosen is None else chosen
    if bad not in steps:
        raise PulseError(f"--bad-step {bad} is out of range: the steps are {min(steps)} to {max(steps)}")
    near = [step for index, step in steps.items() if abs(index - bad) <= window]
    cited = {at for step in near if step.index in talk.positions for at in _messages_of(talk, step.index)}
    cut, messages = _cut(talk, bad), talk.session.messages
    # Cost and listed skills belong to the whole session, so neither part is charged for them.
    part = attrs.evolve(talk.session, cost_usd=None, usage=(), skills=())
    alike = app().engine(whole.task_type)
    return Incident(
        trace=str(path),
        bad_step=bad,
        from_turning_point=chosen is None,
        timeline_window=[_row(step) for step in near],
        window_range=(near[0].index, near[-1].index),
        score_before=alike.analyse(attrs.evolve(part, messages=messages[:cut], running=True)).score,
        score_after=alike.analyse(attrs.evolve(part, messages=messages[cut:])).score,
        score_full=whole.score,
        signals=[signal for signal in whole.signals if cited.intersection(signal.messages)],
        counterfactual="\n".join(_counterfactuals(path, talk.trace, bad, near)),
    )


def _turning_step(talk: Conversation, analysis: Analysis) -> int:
    position, messages = analysis.turning_point, talk.session.messages
    if position is None:
        raise PulseError("the trace has no turning point, since no warning cites a step; choose one with --bad-step")
    is_slow = any(signal.name == "latency_regression" and position in signal.messages for signal in analysis.signals)
    steps = [index for index, at in talk.positions.items() if at == position]
    if not (is_slow and steps) and (results := range(position + 1, position + 1 + len(messages[position].calls))):
        result = next((at for at in results if messages[at].outcome != "ok"), results[0])
        steps = [index for index, at in talk.positions.items() if at == result]
    # A reply has two steps: the model call that took the time, and the text.
    return (min if is_slow else max)(steps, default=talk.trace.steps[0].index)


def _messages_of(talk: Conversation, index: int) -> range:
    """A step's message, and for a tool call everything from the response that asked for it."""
    first = last = talk.positions[index]
    while talk.session.messages[first].role == "tool":
        first -= 1
    return range(first, last + 1)


def _cut(talk: Conversation, bad: int) -> int:
    """Where the conversation divides. A step with no message, such as `pre_tool_call`, goes with the next."""
    following = min((index for index in talk.positions if index >= bad), default=None)
    return len(talk.session.messages) if following is None else _messages_of(talk, following)[0]


def _row(step: Step) -> Row:
    texts = (quote(text) if text else None for text in (step.name, as_text(step.arguments or None), step.text))
    return Row(step.index, step.block, quote(step.kind), step.offset_ms, step.duration_ms, *texts)


def _counterfactuals(path: Path, trace: Trace, bad: int, near: list[Step]) -> Iterator[str]:
    has_body = trace.has_body
    numbers = {step.index: step.block if has_body else step.index for step in trace.steps}
    runnable = {index: number for index, number in numbers.items() if number is not None}
    span = [runnable[step.index] for step in near if step.index in runnable]
    start = ["python" if sys.platform == "win32" else "python3", f"./{path}" if str(path)[0] == "-" else str(path)]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    yield join([*start, "--from", str(span[0]), "--to", str(span[-1])] if span else start)
    tools = [step for step in trace.steps if step.kind == "tool_call" and step.index in runnable]
    is_announcement = any(step.index == bad and step.kind in ("pre_tool_call", "skill_view") for step in near)
    candidates = [s for s in tools if s.index > bad][:1] if is_announcement else [s for s in tools if s.index <= bad]
    if candidates:
        tool = candidates[-1]
        target = tool.event_id or str(runnable[tool.index])
        if target.isprintable() and not target.startswith("-"):
            allow = ["--allow-destructive"] * (tool.name in trace.destructive_tools)
            substitution = ["--substitute-tool", f"{target} {_SUBSTITUTE}", *allow]
            yield join([*start, "--from", str(runnable[tool.index]), *substitution])


def _lines(report: Incident) -> Iterator[str]:
    yield f"{report.trace}, step {report.bad_step}" + " (the turning point)" * report.from_turning_point
    yield ""
    for row in report.timeline_window:
        when = "" if row.offset_ms is None else f"{row.offset_ms / 1000:.1f} s"
        took = None if row.duration_ms is None else f"({row.duration_ms:,.0f} ms)"
        mark = ">" if row.step == report.bad_step else " "
        yield f"{mark} {row.step:>4} {when:>9}  " + " ".join(filter(None, (row.kind, row.name, took)))
        yield from (" " * 20 + quote(text, 100) for text in (row.args, row.text) if text)
    scores = (report.score_before, report.score_after, report.score_full)
    before, after, full = ("not scored" if score is None else score for score in scores)
    yield f"\nScore before this step: {before}. From it on: {after}. Whole session: {full}."
    yield from (f"  {signal.severity} {signal.name}: {signal.label}" for signal in report.signals)
    yield "\nTo replay these steps, or go on from another tool result (this runs the trace, but no tool):"
    yield from (f"  {command}" for command in report.counterfactual.split("\n"))
