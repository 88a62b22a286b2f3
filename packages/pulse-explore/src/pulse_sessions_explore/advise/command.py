"""`pulse advise`."""

from pathlib import Path

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, filter_options, json_option, notice, print_json, scanned
from pulse_sessions.scanning import Entry, Filters
from pulse_sessions.text import counted, quote

from pulse_sessions_explore.advise.after import compare, parse_time
from pulse_sessions_explore.advise.printing import print_advice, print_comparison
from pulse_sessions_explore.advise.selection import FEWEST_SESSIONS, advice_for
from pulse_sessions_explore.commits import git


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option("--after", metavar="DATE|COMMIT", help="Compare the sessions before and after this change.")
@filter_options
@click.option(
    "--min-sessions",
    type=click.IntRange(2),
    default=FEWEST_SESSIONS,
    show_default=True,
    help="Sessions that a problem must recur in.",
)
@click.option("--top", type=click.IntRange(0), default=5, show_default=True, help="Problems to list; 0 for all.")
@json_option
def advise(
    paths: tuple[Path, ...], after: str | None, filters: Filters, min_sessions: int, top: int, as_json: bool
) -> None:
    """List the problems that recur across the sessions under PATHS, or in your whole history.

    Those with a known remedy come first, each with a line for AGENTS.md or CLAUDE.md. Nothing is edited.
    With --after, see whether a change, such as a new line or a new model, has helped.
    """
    moment = None if after is None else parse_time(after) or _time_of_commit(after)
    engine = app().engine()
    with scanned(paths, filters, engine) as result:
        entries = list(result.entries())
    if any(problem.fatal for problem in result.problems):
        raise click.exceptions.Exit(1)
    if not entries:
        notice("no session found" if filters == Filters() else "no session passes these filters")
    if after and parse_time(after) is None and not filters.projects:
        entries = _in_this_repository(entries)
    advice = advice_for(entries, engine, min_sessions, [str(Path.cwd())])
    if advice.unreadable:
        notice(
            f"the transcripts of {counted(advice.unreadable, 'session')} are gone or absent, so only their warnings "
            "count: failing commands and repeated corrections are not seen"
        )
    comparison = None if moment is None else compare(entries, advice.to_follow(top), moment)
    if as_json:
        print_json(attrs.asdict(comparison) if comparison else advice.as_json(top))
    elif comparison:
        print_comparison(comparison)
    else:
        print_advice(advice, top, min_sessions)


def _time_of_commit(revision: str) -> float:
    try:
        return git.time_of(revision)
    except PulseError as error:
        reason = f"'{quote(revision, 60)}' is neither a date such as 2026-03-01 nor a commit here ({error})"
        raise click.BadParameter(reason, param_hint="--after") from None


def _in_this_repository(entries: list[Entry]) -> list[Entry]:
    """A commit changes only its own repository. If no session worked there, all are compared."""
    here = Filters(projects=tuple(map(str, git.checkouts())))
    own = [entry for entry in entries if here.matches(entry.analysis)]
    if len(own) < len(entries):
        notice("comparing only this repository's sessions" if own else "no session worked here, so all are compared")
    return own or entries
