"""Advice and comparisons in the terminal."""

import time
from pathlib import PureWindowsPath

from pulse_sessions.cli import console
from pulse_sessions.text import counted, money
from rich.text import Text

from pulse_sessions_explore.advise.after import Comparison, Measure
from pulse_sessions_explore.advise.problems import Problem
from pulse_sessions_explore.advise.selection import Advice

_PROJECTS_SHOWN = 3
_QUOTES_SHOWN = 2
_VERDICT_STYLES = {"better": "green", "worse": "red", "cannot tell yet": "dim"}


def print_advice(advice: Advice, top: int, fewest: int) -> None:
    """The first `top` problems, or all for 0, then what was left out and the warnings."""
    output, sessions = console(), counted(advice.sessions, "session")
    shown = advice.kept[: top or None]
    if shown:
        output.print(f"{counted(len(advice.kept), 'recurring problem')} in {sessions}")
    elif advice.sessions:
        hint = " --min-sessions 2 shows rarer ones." * (fewest > 2 and advice.sessions > 1)
        problem = f"{'other ' * bool(advice.left_out)}problem"
        if advice.unreadable:
            problem, hint = f"{problem} that shows without a transcript", " `pulse report` ranks their signals."
        output.print(f"No {problem} recurs in {fewest} or more of {sessions}.{hint}")
    for rank, each in enumerate(shown, 1):
        _print_problem(rank, each.problem)
    if any(each.problem.line for each in shown):
        output.print("\nLines that start with - are for AGENTS.md or CLAUDE.md; read each first.", style="dim")
    if more := len(advice.kept) - len(shown):
        output.print(f"{more:,} more: --top 0.", style="dim")
    if advice.left_out and top:
        count = counted(len(advice.left_out), "problem")
        output.print(
            f"Left out: {count} that your instructions cover or that stopped; --top 0 says which.", style="dim"
        )
    for each, reason in () if top else advice.left_out:
        output.print(f"Left out, as {reason}: {each.problem.title}", style="dim")
    for warning in advice.warnings:
        output.print(f"\nWarning: {warning}", style="yellow", soft_wrap=True)


def _print_problem(rank: int, problem: Problem) -> None:
    output = console()
    output.print(f"\n{rank:>2}. {problem.title}", style="bold" if problem.line else "")
    _indented(Text(facts(problem)))
    evidence = [
        f"{mark} {part}"
        for quote in problem.quotes[: _QUOTES_SHOWN if problem.line and not problem.worked else 1]
        for mark, part in zip((">", "  →"), _in_lines(quote.text), strict=False)
    ]
    for text in (*evidence, *[f"Then worked: {problem.worked}"] * bool(problem.worked)):
        output.print(f"    {text}", style="dim", no_wrap=True, overflow="ellipsis")
    if problem.line:
        # Unwrapped, so that it is copied as one line.
        output.print(f"    {problem.line}", style="green", soft_wrap=True)
    if problem.note:
        _indented(Text(problem.note, "yellow" if problem.line else "dim"))


def _in_lines(quote: str) -> list[str]:
    """A call and its result get a line each, unless both fit on one."""
    return quote.split(" → ", 1) if len(quote) > console().width - len("    > ") else [quote]


def _indented(text: Text) -> None:
    output = console()
    for line in text.wrap(output, max(20, output.width - 4)):
        line.rstrip()
        output.print(Text("    ") + line, soft_wrap=True)


def facts(problem: Problem) -> str:
    """How often, at what cost and where."""
    names = [PureWindowsPath(name).name or name for name in problem.repositories]
    more = f" and {len(names) - _PROJECTS_SHOWN} more" * (len(names) > _PROJECTS_SHOWN)
    parts = [
        f"{counted(problem.count, 'time')} in {counted(problem.sessions, 'session')}",
        f"about {money(problem.cost_usd)}" if problem.cost_usd else "",
        ", ".join(names[:_PROJECTS_SHOWN]) + more,
    ]
    return " · ".join(filter(None, parts))


def print_comparison(comparison: Comparison) -> None:
    """One measure after another, then the caveats."""
    output = console()
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(comparison.after))
    sides = f"{counted(comparison.sessions_before, 'session')} before {when}, and {comparison.sessions_after:,} after"
    output.print(sides)
    for measure in (*comparison.measures, *comparison.failures):
        verdict = (measure.verdict, _VERDICT_STYLES[measure.verdict])
        output.print(Text.assemble("\n", (measure.label, "bold"), ": ", verdict))
        _indented(Text(figures(measure)))
    for note in comparison.notes:
        output.print(f"\n{note}", style="dim")


def figures(measure: Measure) -> str:
    """Both sides and the interval of the change, in the measure's own unit."""

    def shown(value: float | None, sign: str = "") -> str:
        if value is None:
            return "unknown"
        if measure.name == "cost":
            return ("-" if value < 0 else sign) + money(abs(value))
        if measure.name == "score":
            return f"{value:{sign}.1f}"
        return f"{value * 100:{sign}.0f}" + "%" * (not sign)

    text = f"{shown(measure.before)} → {shown(measure.after)}"
    if measure.name == "failure":
        text += f" of sessions ({measure.sessions_before:,} before, {measure.sessions_after:,} after)"
    if measure.interval:
        unit = " points" * (measure.name != "cost")
        text += f", a change of {shown(measure.interval[0], '+')} to {shown(measure.interval[1], '+')}{unit}"
    return text
