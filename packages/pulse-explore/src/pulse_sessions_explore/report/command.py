"""`pulse report`."""

from pathlib import Path

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import Sharing, app, filter_options, json_option, notice, print_json, scanned, sharing_options
from pulse_sessions.scanning import Filters
from pulse_sessions.storage import check_output, harness_folder_of, write_atomic
from pulse_sessions.text import counted, quote

from pulse_sessions_explore.frontend.document import REPORT_MARK, report_document
from pulse_sessions_explore.options import PATH, filters_in_words
from pulse_sessions_explore.report.data import report_data


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@filter_options
@click.option(
    "--out", "-o", type=PATH, default="pulse-report.html", show_default=True, help="The file to write; - for stdout."
)
@click.option(
    "--timelines",
    type=click.IntRange(0),
    default=100,
    show_default=True,
    help="How many of the worst sessions get an excerpt of their messages.",
)
@click.option("--open", "opens", is_flag=True, help="Open the report in your browser.")
@sharing_options
@json_option
def report(
    paths: tuple[Path, ...], filters: Filters, out: Path, timelines: int, opens: bool, sharing: Sharing, as_json: bool
) -> None:
    """Write one HTML file, which works offline, about the sessions under PATHS or your whole history."""
    to_stdout = str(out) == "-"
    if to_stdout and (opens or as_json):
        raise click.UsageError("--open and --json need a file, not --out -")
    if not to_stdout:
        _refuse_other_file(out)
    engine = app().engine()
    with scanned(paths, filters, engine) as result:
        if any(problem.fatal for problem in result.problems):
            raise PulseError("no report was written")
        data = report_data(result.entries(), engine, timelines, len(result.problems), sharing)
    if sharing.no_text and filters.projects:  # A project is named by its folder.
        filters = attrs.evolve(filters, projects=("(name left out)",))
    data["about"]["scope"] = filters_in_words(filters)
    page = report_document(data).html
    if not result.totals.sessions:
        notice("no session found" if filters == Filters() else "no session passes these filters")
    if to_stdout:
        click.echo(page.encode(), nl=False)
        return
    write_atomic(out, page)
    if as_json:
        totals = attrs.asdict(result.totals)
        excerpts = sum("rows" in outline for outline in data["outlines"].values())
        print_json({"path": str(out.absolute()), "timelines": excerpts, "totals": totals})
    else:
        shown = out.relative_to(Path.cwd()) if out.is_relative_to(Path.cwd()) else out
        click.echo(f"Wrote {quote(str(shown), 1000)}: {counted(result.totals.sessions, 'session')}")
    if opens:
        import webbrowser

        if not webbrowser.open(out.resolve().as_uri()):
            notice("no browser was found; open the file yourself")


def _refuse_other_file(out: Path) -> None:
    """A slip such as `pulse report -o *.jsonl` must not cost a transcript."""
    check_output(out, app().registry)
    if place := harness_folder_of(out, app().registry):
        raise PulseError(f"Pulse does not write among a harness's own files ({place}); choose another --out")
    try:
        if not out.is_file():
            return
        with out.open("rb") as file:
            head = file.read(1024)
    except OSError as error:
        raise PulseError(f"cannot write {out}: {error.strerror}") from None
    if head and REPORT_MARK.encode() not in head:
        raise PulseError(f"{out} exists and is no Pulse report; it was left as it is")
