"""`pulse gate`."""

import math
from pathlib import Path

import attrs
import click
from pulse_sessions.cli import app, filter_options, json_option, print_json
from pulse_sessions.scanning import Filters
from pulse_sessions.storage import check_output, write_atomic

from pulse_sessions_lab.changes import reports
from pulse_sessions_lab.changes.judgement import judge
from pulse_sessions_lab.changes.outcomes import Limits
from pulse_sessions_lab.changes.sides import of_tasks, read_side, with_baseline_task_types
from pulse_sessions_lab.options import PATH, seed_option

_STDOUT = "-"


@click.command()
@click.option("--baseline", type=PATH, required=True, help="Sessions from before the change.")
@click.option("--candidate", type=PATH, required=True, help="Sessions from after it.")
@click.option("--tolerance", default=5.0, show_default=True, help="Points that a task's mean may drop.")
@click.option("--max-cost-rise", type=float, metavar="PERCENT", help="Fail if cost rises by more, or is unknown.")
@click.option("--max-time-rise", type=float, metavar="PERCENT", help="Fail if duration rises by more, or is unknown.")
@click.option("--baseline-results", type=PATH, help="A file with the reward of each of the baseline's runs.")
@click.option("--candidate-results", type=PATH, help="The same for the candidate.")
@click.option("--strict", is_flag=True, help="Also fail on a warning, such as a missing task type or a skipped file.")
@click.option("--markdown", is_flag=False, flag_value=_STDOUT, metavar="[FILE]", help="Write or print Markdown.")
@click.option("--junit", is_flag=False, flag_value=_STDOUT, metavar="[FILE]", help="Write or print JUnit XML.")
@json_option
@seed_option
@filter_options
@click.pass_context
def gate(
    context: click.Context,
    /,
    baseline: Path,
    candidate: Path,
    tolerance: float,
    max_cost_rise: float | None,
    max_time_rise: float | None,
    baseline_results: Path | None,
    candidate_results: Path | None,
    strict: bool,
    markdown: str | None,
    junit: str | None,
    as_json: bool,
    seed: int,
    filters: Filters,
) -> None:
    """Exit 1 when a task type's mean score drops past the tolerance, or the candidate clearly gets less done."""
    if not 0 <= tolerance <= 100:
        raise click.BadParameter("it must be from 0 to 100", param_hint="--tolerance")
    for flag, percent in (("--max-cost-rise", max_cost_rise), ("--max-time-rise", max_time_rise)):
        if percent is not None and not 0 <= percent < math.inf:
            raise click.BadParameter("it must be 0 or more", param_hint=flag)
    if as_json + (markdown == _STDOUT) + (junit == _STDOUT) > 1:
        raise click.UsageError("Only one of --json, --markdown and --junit can print; give the others a file.")
    for destination in (markdown, junit):
        if destination and destination != _STDOUT:
            check_output(Path(destination), app().registry)
    sides = (baseline, baseline_results), (candidate, candidate_results)
    before, after = (read_side(path, attrs.evolve(filters, tasks=()), results) for path, results in sides)
    after = of_tasks(with_baseline_task_types(before, after), filters.tasks)
    limits = Limits(max_cost_rise, max_time_rise)
    result = judge(of_tasks(before, filters.tasks), after, tolerance, seed, limits, strict=strict)
    for destination, render in ((markdown, reports.as_markdown), (junit, reports.as_junit)):
        if destination == _STDOUT:
            click.echo(render(result).encode(), nl=False)
        elif destination:
            write_atomic(Path(destination), render(result))
    if as_json:
        print_json(attrs.asdict(result))
    elif _STDOUT not in (markdown, junit):
        reports.print_result(result)
    context.exit(0 if result.passed else 1)
