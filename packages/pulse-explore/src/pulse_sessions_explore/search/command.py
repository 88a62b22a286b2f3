"""`pulse search`."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PureWindowsPath

import click
from pulse_sessions import Analysis, PulseError
from pulse_sessions.cli import console, filter_options, json_option, notice, print_json, scanned
from pulse_sessions.scanning import Filters
from pulse_sessions.text import quote, short_id

from pulse_sessions_explore.options import PATH
from pulse_sessions_explore.search import forget
from pulse_sessions_explore.search.hits import Hit, find
from pulse_sessions_explore.search.store import open_index
from pulse_sessions_explore.search.update import Scope, update
from pulse_sessions_explore.search.words import match_expression


@click.command()
@click.argument("query", required=False)
@click.argument("paths", nargs=-1, type=PATH)
@filter_options
@click.option("--limit", "-n", type=click.IntRange(1, 100_000), default=20, show_default=True, help="Hits to list.")
@click.option("--forget", "ids", metavar="ID", multiple=True, help="Erase a session from the index, and keep it out.")
@click.option("--forget-project", "projects", metavar="NAME", multiple=True, help="The same for a project.")
@click.option("--restore", metavar="NAME", help="Let a forgotten session or project be indexed again.")
@json_option
def search(
    query: str | None,
    paths: tuple[Path, ...],
    filters: Filters,
    limit: int,
    ids: tuple[str, ...],
    projects: tuple[str, ...],
    restore: str | None,
    as_json: bool,
) -> None:
    """Find words and "quoted phrases" in the sessions under PATHS, or in your whole history.

    A hit is a prompt, reply, command or output that holds them all. A word that ends in * stands for any ending.
    Put -- before a query that starts with a dash.
    """
    if ids or projects or restore is not None:
        # No query goes with these options, so the first argument is a path too.
        _change_rules([*([Path(query)] if query else []), *paths], ids, projects, restore, as_json)
        return
    if query is None:
        raise click.UsageError("Missing argument 'QUERY'.")
    analyses = _sessions(paths, filters)
    with open_index() as index:
        with _progress_bar() as progress:
            scope = update(index, analyses, progress)
        hits = find(index, query, scope, limit)
    if as_json:
        print_json({"hits": [_as_json(hit) for hit in hits], "sessions": len(scope)})
    elif hits:
        _print(hits)
    if not analyses:
        notice("no session found" if filters == Filters() else "no session passes these filters")
    elif all("from_export" in each.details for each in analyses):
        notice("nothing was searched: a search needs transcripts, and these are exports")
    elif not match_expression(query):
        notice("the query has no word, and punctuation is not indexed")
    elif not hits and not as_json:
        notice(f"no message holds all of those words; sessions searched: {len(scope):,}")


def _sessions(paths: Sequence[str | Path], filters: Filters | None = None) -> list[Analysis]:
    with scanned(paths, filters) as result:
        if any(problem.fatal for problem in result.problems):
            raise PulseError("nothing was searched")
        return list(result.analyses())


def _change_rules(
    paths: list[Path], ids: Sequence[str], projects: Sequence[str], restore: str | None, as_json: bool
) -> None:
    erased = 0
    with open_index() as index:
        if restore is not None:
            forget.restore(index, restore)
        if ids or projects:
            known = _sessions(paths)
            listed = {each.path for each in known}
            if others := [path for path in forget.indexed_files(index) if path not in listed]:
                with scanned(others) as result:
                    known += result.analyses()
            erased = forget.forget(index, known, ids, projects)
    if as_json:
        print_json({"erased": erased})
    elif ids or projects:
        click.echo(f"Sessions erased from the search index: {erased:,}. They stay out until `pulse search --restore`.")
    else:
        click.echo("The next search indexes it again.")


@contextlib.contextmanager
def _progress_bar() -> Iterator[Callable[[Scope, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress

    columns = ("Indexing", progress.BarColumn(), progress.MofNCompleteColumn())
    # No refresh thread: workers are forked only from a process that has none.
    with progress.Progress(*columns, console=console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda scope, total: bar.update(task, completed=len(scope), total=total, refresh=True)


def _as_json(hit: Hit) -> dict[str, object]:
    session = hit.analysis
    found = {"session_id": session.session_id, "position": hit.position, "text": hit.text, "kind": hit.kind}
    names = ("title", "harness", "project", "path", "ended_at", "score")
    return found | {"matches": hit.matches} | {name: getattr(session, name) for name in names}


def _print(hits: list[Hit]) -> None:
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    by_session: dict[int, list[Hit]] = {}
    for hit in hits:
        by_session.setdefault(id(hit.analysis), []).append(hit)
    output = console()
    for group in by_session.values():
        session = group[0].analysis
        output.print(quote(session.title or "Untitled", output.width), style="bold")
        output.print(_facts(session), style="dim")
        table = Table.grid(padding=(0, 2))
        table.add_column(style="cyan", min_width=12, no_wrap=True)
        table.add_column(overflow="fold")
        for hit in group:
            line = Text(hit.text)
            for start, end in hit.matches:
                line.stylize("bold yellow", start, end)
            table.add_row(f"#{hit.position} {hit.kind}", line)
        output.print(Padding(table, (0, 0, 1, 2), expand=False))
    output.print("Read one with `pulse show -s ID POSITION`, or search in `pulse ui`.", style="dim")


def _facts(session: Analysis) -> str:
    facts = [short_id(session.session_id), PureWindowsPath(session.repository or session.project or "").name]
    facts.append(session.harness)
    with contextlib.suppress(OverflowError, OSError, ValueError):
        facts += [time.strftime("%Y-%m-%d", time.localtime(session.ended_at))] if session.ended_at else []
    facts += [] if session.score is None else [f"score {session.score}"]
    return quote(" · ".join(filter(None, facts)), 300)
