"""`pulse spend`."""

from pathlib import Path
from typing import get_args

import attrs
import click
from pulse_sessions.cli import app, console, filter_options, json_option, notice, print_json, scanned
from pulse_sessions.scanning import Filters
from pulse_sessions.text import counted, money, quote

from pulse_sessions_explore.spend.grouping import PERIODS, By, Row, Spending, spending, within
from pulse_sessions_explore.spend.ledger import charges

_ROWS_SHOWN = 31
_LONGEST_BAR = 30
_EIGHTHS = " ▏▎▍▌▋▊▉"


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option("--by", type=click.Choice(get_args(By)), default="day", show_default=True, help="What to group by.")
@click.option("--all", "show_all", is_flag=True, help=f"List every row, not only {_ROWS_SHOWN}.")
@filter_options
@json_option
def spend(paths: tuple[Path, ...], by: By, show_all: bool, filters: Filters, as_json: bool) -> None:
    """Show what the sessions under PATHS, or your whole history, cost at list prices.

    Each model call counts on its own day, so --since and --until also leave out a session's calls outside them.
    """
    engine = app().engine()
    with scanned(paths, filters, engine) as scan:
        entries = list(scan.entries())
    if any(problem.fatal for problem in scan.problems):
        raise click.exceptions.Exit(1)
    result = spending(within(charges(entries, engine), filters), by)
    if as_json:
        print_json(result.as_json())
    elif not result.rows:
        notice("no session found" if filters == Filters() else "no session passes these filters")
    else:
        _print(result, result.rows if show_all else _folded(result))


def _folded(result: Spending) -> tuple[Row, ...]:
    """The latest or the costliest rows, with one row for all the others."""
    rows, is_period = result.rows, result.by in PERIODS
    if len(rows) <= _ROWS_SHOWN + 1:
        return rows
    others = rows[:-_ROWS_SHOWN] if is_period else rows[_ROWS_SHOWN:]
    costs = [row.cost_usd for row in others if row.cost_usd is not None]
    label = counted(len(others), f"{'earlier' if is_period else 'more'} {result.by}")
    other = attrs.evolve(
        result.total,
        key="",
        label=label,
        cost_usd=sum(costs) if costs else None,
        sessions=0,
        sessions_without_cost=sum(row.sessions_without_cost for row in others),
        unpriced_tokens=sum(row.unpriced_tokens for row in others),
    )
    return (other, *rows[-_ROWS_SHOWN:]) if is_period else (*rows[:_ROWS_SHOWN], other)


def _print(result: Spending, rows: tuple[Row, ...]) -> None:
    output = console()
    total = result.total.cost_usd
    heading = "Week of" if result.by == "week" else result.by.title()
    table = [(heading, "Cost", "Share", "Sessions"), *(_cells(row, total) for row in (*rows, result.total))]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join((first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]))) for first, *rest in table]
    room = min(_LONGEST_BAR, output.width - len(lines[0]) - 2)
    largest = max((row.cost_usd or 0 for row in rows if row.key), default=0)
    output.print(lines[0], style="dim", soft_wrap=True)
    for row, line in zip(rows, lines[1:], strict=False):
        bar = _bar((row.cost_usd or 0) / largest * room) if largest and row.key and room > 0 else ""
        output.print(line, end="  " if bar else "", soft_wrap=True)
        output.print(bar, style="cyan", soft_wrap=True)
    output.print(lines[-1], style="bold", soft_wrap=True)
    for note in result.notes:
        output.print(f"\n{note}", style="dim")


def _cells(row: Row, total: float | None) -> tuple[str, str, str, str]:
    cost = "unknown" if row.cost_usd is None else "≥ " * bool(row.sessions_without_cost) + money(row.cost_usd)
    share = f"{row.cost_usd / total:.0%}" if total and row.cost_usd is not None else ""
    if share == "0%" and row.cost_usd:
        share = "<1%"
    return quote(row.label, 40), cost, share, f"{row.sessions:,}" if row.key else ""


def _bar(cells: float) -> str:
    whole, eighths = divmod(max(round(cells * 8), cells > 0), 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip()
