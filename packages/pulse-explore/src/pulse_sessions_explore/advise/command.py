"""`pulse advise`."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath

import attrs
import click
from pulse_sessions.cli import app, console, filter_options, json_option, notice, print_json, scanned
from pulse_sessions.scanning import Filters

from pulse_sessions_explore.advise.problems import Problem, occurrences, recurring
from pulse_sessions_explore.advise.reading import Found, read_incidents
from pulse_sessions_explore.display import counted, money

_PROJECTS_SHOWN = 3


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path, readable=False))
@filter_options
@click.option(
    "--min-sessions",
    type=click.IntRange(2),
    default=3,
    show_default=True,
    help="Sessions that a problem must recur in.",
)
@click.option("--top", type=click.IntRange(0), default=10, show_default=True, help="Problems to list; 0 for all.")
@json_option
def advise(paths: tuple[Path, ...], filters: Filters, min_sessions: int, top: int, as_json: bool) -> None:
    """List the problems that recur across the sessions under PATHS, or in your whole history, costliest first.

    Each comes with a line for AGENTS.md or CLAUDE.md. Nothing is edited.
    """
    engine = app().engine()
    with scanned(paths, filters, engine) as result:
        analyses = list(result.analyses())
    if any(problem.fatal for problem in result.problems):
        raise click.exceptions.Exit(1)
    found, unreadable = [], 0
    with _progress(read_incidents(analyses, engine), len(analyses)) as sessions:
        for analysis, incidents in sessions:
            unreadable += incidents is None
            found += occurrences(analysis, incidents or ())
    if unreadable:
        notice(f"the transcripts of {counted(unreadable, 'session')} are gone, so only their warnings count")
    problems = recurring(found, min_sessions)
    shown = problems[: top or None]
    if as_json:
        print_json(
            {"sessions": len(analyses), "found": len(problems), "advice": [attrs.asdict(each) for each in shown]}
        )
    elif not analyses:
        notice("no session found" if filters == Filters() else "no session passes these filters")
    elif not problems:
        click.echo(f"No problem recurs in {min_sessions} or more of {counted(len(analyses), 'session')}.")
    else:
        _print(shown, len(problems), len(analyses))


@contextlib.contextmanager
def _progress(sessions: Iterable[Found], total: int) -> Iterator[Iterable[Found]]:
    from rich import progress

    columns = ("Reading", progress.BarColumn(), progress.MofNCompleteColumn())
    if not sys.stderr.isatty():
        yield sessions
        return
    with progress.Progress(*columns, console=console(stderr=True), transient=True) as bar:
        yield bar.track(sessions, total)


def _print(problems: list[Problem], found: int, sessions: int) -> None:
    from rich.text import Text

    output = console()

    def indented(text: Text) -> None:
        for line in text.wrap(output, max(20, output.width - 4)):
            line.rstrip()
            output.print(Text("    ") + line, soft_wrap=True)

    output.print(f"{counted(found, 'recurring problem')} in {counted(sessions, 'session')}, costliest first")
    for rank, problem in enumerate(problems, 1):
        output.print(f"\n{rank:>2}. {problem.title}", style="bold")
        indented(Text(_facts(problem)))
        for quote in problem.quotes:
            indented(Text(f"> {quote.text}", "dim"))
        if problem.line:
            # Unwrapped, so that it is copied as one line.
            output.print(f"    {problem.line}", style="green", soft_wrap=True)
        if problem.note:
            indented(Text(problem.note, "yellow"))
    more = f" {found - len(problems):,} more: --top 0." * (found > len(problems))
    output.print(f"\nLines that start with - are for AGENTS.md or CLAUDE.md; read each first.{more}", style="dim")


def _facts(problem: Problem) -> str:
    names = [PureWindowsPath(project).name or project for project in problem.projects]
    more = f" and {len(names) - _PROJECTS_SHOWN} more" * (len(names) > _PROJECTS_SHOWN)
    cost = f", about {money(problem.cost_usd)}" if problem.cost_usd else ""
    facts = [
        f"{counted(problem.count, 'time')} in {counted(problem.sessions, 'session')}",
        f"{counted(problem.steps, 'step')}{cost}",
        ", ".join(names[:_PROJECTS_SHOWN]) + more,
    ]
    return " · ".join(filter(None, facts))
