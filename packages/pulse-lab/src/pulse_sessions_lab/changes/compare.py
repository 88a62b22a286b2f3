"""`pulse compare`."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import console, filter_options, json_option, notice, print_json
from pulse_sessions.scanning import Filters
from pulse_sessions.text import counted, quote
from rich.text import Text

from pulse_sessions_lab.changes.outcomes import LABELS, Limits, compare_work
from pulse_sessions_lab.changes.sides import Side, SignalChange, read_side, runs_of, signal_changes, work_of
from pulse_sessions_lab.corpus.reader import mixed_engines
from pulse_sessions_lab.display import UNKNOWN, Cell, figure, money, print_table, say, span
from pulse_sessions_lab.options import PATH, seed_option
from pulse_sessions_lab.stats.difference import TIE_POINTS, Difference, difference
from pulse_sessions_lab.stats.resampling import Interval
from pulse_sessions_lab.stats.summary import Summary, minus, summarise

_BIN_POINTS, _BAR_WIDTH, _SIGNALS_SHOWN = 10, 24, 5


@attrs.frozen
class Comparison:
    """Every delta is A less B. Costs are in US dollars and timings in seconds."""

    a_name: str
    b_name: str
    a: Summary
    b: Summary
    cost_a: Summary
    cost_b: Summary
    timing_a: Summary
    timing_b: Summary
    score_delta: float
    cost_delta: float | None
    timing_delta: float | None
    verdict: str
    winner: str | None
    interval: Interval | None
    paired_prompts: int
    sessions_needed: int | None
    unscored_a: int
    unscored_b: int
    signals: tuple[SignalChange, ...]
    """From B, `before`, to A, `after`."""


@click.command()
@click.option("--a", "path_a", type=PATH, required=True, help="The sessions of one variant.")
@click.option("--b", "path_b", type=PATH, required=True, help="The sessions of the other.")
@click.option("--a-results", type=PATH, help="A file with the reward of each run of A.")
@click.option("--b-results", type=PATH, help="The same for B.")
@json_option
@seed_option
@filter_options
def compare(
    path_a: Path,
    path_b: Path,
    a_results: Path | None,
    b_results: Path | None,
    as_json: bool,
    seed: int,
    filters: Filters,
) -> None:
    """Say which of two variants gives better sessions, or how many more it would take to tell."""
    a, b = read_side(path_a, filters, a_results), read_side(path_b, filters, b_results)
    for path, side in ((path_a, a), (path_b, b)):
        if not side.scored:
            raise PulseError(f"{path} has no scored session ({len(side.unscored):,} too short to score)")
    if warning := mixed_engines((*a.scored, *b.scored)):
        notice(warning)
    result = _compared(quote(str(path_a)), quote(str(path_b)), a, b, seed)
    outcomes = compare_work(work_of(b), work_of(a), Limits())
    if as_json:
        measures = [
            {"measure": each.measure, "a": each.candidate, "b": each.baseline, "paired_prompts": each.paired_prompts}
            for each in outcomes
        ]
        print_json(attrs.asdict(result) | {"outcomes": measures})
        return
    _print_figures(result)
    say()
    print_table(
        ("Outcome", ">A", ">B", ">A against B"),
        ((LABELS[o.measure], o.formatted(o.candidate), o.formatted(o.baseline), o.change) for o in outcomes),
    )
    say()
    _print_plot(*([run.score for run in runs_of(side.scored)] for side in (a, b)))
    if result.signals:
        say()
        moved = sorted(result.signals, key=lambda signal: -abs(signal.points))[:_SIGNALS_SHOWN]
        rows = ((s.name, f"{s.after:.0%}", f"{s.before:.0%}", f"{-s.points:+z.1f}") for s in moved)
        print_table(("Signal", ">In A", ">In B", ">Points, A-B"), rows)
    say()
    if a.unscored or b.unscored:
        say(f"Too short to score: {len(a.unscored):,} in A, {len(b.unscored):,} in B.", "yellow")
    say(result.verdict, "bold")
    for name, found in (("A", outcomes), ("B", compare_work(work_of(a), work_of(b), Limits()))):
        if worse := [LABELS[each.measure].lower() for each in found if each.status == "fail"]:
            caution = "But a calm run is not a successful one. " * (result.winner == name.lower())
            say(f"{caution}{name} clearly gets less done: {', '.join(worse)}.", "bold red")


def _compared(a_name: str, b_name: str, a: Side, b: Side, seed: int) -> Comparison:
    change = difference(runs_of(a.scored), runs_of(b.scored), seed)
    score_a, score_b = (summarise(member.analysis.score for member in side.scored) for side in (a, b))
    cost_a, cost_b = (summarise(member.cost_usd for member in side.scored) for side in (a, b))
    timing_a, timing_b = (summarise(member.analysis.metrics.duration_s for member in side.scored) for side in (a, b))
    return Comparison(
        *(a_name, b_name, score_a, score_b, cost_a, cost_b, timing_a, timing_b),
        score_delta=change.value,
        cost_delta=minus(cost_a.mean, cost_b.mean),
        timing_delta=minus(timing_a.mean, timing_b.mean),
        verdict=_verdict(change),
        winner=change.winner,
        interval=change.interval,
        paired_prompts=change.paired_prompts,
        sessions_needed=change.sessions_needed,
        unscored_a=len(a.unscored),
        unscored_b=len(b.unscored),
        signals=tuple(signal_changes(b.scored, a.scored)),
    )


def _verdict(change: Difference) -> str:
    limits = f"95% interval {span(change.interval)}" if change.interval else "too few sessions for an interval"
    pairing = f", paired on {counted(change.paired_prompts, 'prompt')}" * bool(change.paired_prompts)
    figures = f"A-B is {change.value:+.1f} points ({limits}{pairing})"
    if change.winner == "tie":
        return f"A tie, within {TIE_POINTS:g} point: {figures}."
    if change.winner:
        return f"{change.winner.upper()} wins on quality: {figures}."
    more = ", by adding prompts rather than reruns" * bool(change.paired_prompts)
    gap = "a gap of this size" if abs(change.value) > TIE_POINTS else f"a gap of {TIE_POINTS:g} point"
    return (
        f"We cannot tell yet: {figures}. "
        f"Showing {gap} would take about {change.sessions_needed:,} sessions a side{more}."
    )


def _print_figures(result: Comparison) -> None:
    say(f"A: {result.a_name}")
    say(f"B: {result.b_name}")
    say()
    cost_delta = f"{'-' if (result.cost_delta or 0) < 0 else '+'}{money(abs(result.cost_delta or 0))}"
    measures: tuple[tuple[str, Summary, Summary, Callable[[float | None], str], str], ...] = (
        ("Score", result.a, result.b, figure, f"{result.score_delta:+.1f}"),
        ("Cost", result.cost_a, result.cost_b, money, UNKNOWN if result.cost_delta is None else cost_delta),
        ("Seconds", result.timing_a, result.timing_b, figure, figure(result.timing_delta, "+.1f")),
    )
    rows = []
    for name, a, b, spell, delta in measures:
        for heading, side, summary, last in ((name, "A", a, delta), ("", "B", b, "")) if a.n or b.n else ():
            values = (summary.mean, summary.p25, summary.median, summary.p75)
            rows.append((heading, side, f"{summary.n:,}", *map(spell, values), last))
    print_table(("", "", ">n", ">Mean", ">p25", ">Median", ">p75", ">A-B"), rows)


def _print_plot(a: Sequence[float], b: Sequence[float]) -> None:
    """Two histograms on one scale: the share of each side's sessions in each band of scores."""
    top = 100 // _BIN_POINTS - 1
    counts = [Counter(min(int(score // _BIN_POINTS), top) for score in side) for side in (a, b)]
    tallest = max(max(count.values()) / count.total() for count in counts)
    block = "#" if console().options.ascii_only else "█"
    rows: list[list[Cell]] = []
    for band in range(top, min(min(count) for count in counts) - 1, -1):
        bars = (
            Text(f"{block * math.ceil(_BAR_WIDTH * count[band] / count.total() / tallest)} {count[band] or ''}", style)
            for count, style in zip(counts, ("cyan", "magenta"), strict=True)
        )
        rows.append([f"{band * _BIN_POINTS}-{100 if band == top else (band + 1) * _BIN_POINTS - 1}", *bars])
    print_table((">Score", "A", "B"), rows)
