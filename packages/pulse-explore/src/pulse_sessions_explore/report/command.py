"""`pulse report`."""

import time
from pathlib import Path, PureWindowsPath

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, filter_options, json_option, notice, print_json, scanned
from pulse_sessions.scanning import Filters
from pulse_sessions.storage import write_atomic
from pulse_sessions.text import quote

from pulse_sessions_explore.display import counted, say, shown_path
from pulse_sessions_explore.options import PATH, refuse_harness_folder
from pulse_sessions_explore.report.data import report_data
from pulse_sessions_explore.report.document import MARK, html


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
    help="How many of the worst sessions get a timeline, with excerpts of their messages.",
)
@click.option("--open", "opens", is_flag=True, help="Open the report in your browser.")
@json_option
def report(paths: tuple[Path, ...], filters: Filters, out: Path, timelines: int, opens: bool, as_json: bool) -> None:
    """Write one HTML file, which works offline, about the sessions under PATHS or your whole history."""
    to_stdout = str(out) == "-"
    if to_stdout and (opens or as_json):
        raise click.UsageError("--open and --json need a file, not --out -")
    if not to_stdout:
        refuse_harness_folder(out)
        _refuse_other_file(out)
    engine = app().engine()
    with scanned(paths, filters, engine) as result:
        if any(problem.fatal for problem in result.problems):
            raise PulseError("no report was written")
        data = report_data(result.entries(), engine, timelines)
    if result.problems:
        data["notes"].append(f"{counted(len(result.problems), 'file')} could not be read whole; pulse scan names each.")
    data["scope"] = _scope(filters)
    if not result.totals.sessions:
        notice("no session found" if filters == Filters() else "no session passes these filters")
    if to_stdout:
        click.echo(html(data).encode(), nl=False)
        return
    write_atomic(out, html(data))
    if as_json:
        totals = attrs.asdict(result.totals)
        print_json({"path": str(out.absolute()), "timelines": len(data["timelines"]), "totals": totals})
    else:
        say(f"Wrote {shown_path(out)}: {counted(result.totals.sessions, 'session')}")
    if opens:
        import webbrowser

        if not webbrowser.open(out.resolve().as_uri()):
            notice("no browser was found; open the file yourself")


def _refuse_other_file(out: Path) -> None:
    """A slip such as `pulse report -o *.jsonl` must not cost a transcript."""
    try:
        if not out.is_file():
            return
        with out.open("rb") as file:
            head = file.read(1024)
    except OSError as error:
        raise PulseError(f"cannot write {out}: {error.strerror}") from None
    if head and MARK.encode() not in head:
        raise PulseError(f"{out} exists and is no Pulse report; it was left as it is")


def _scope(filters: Filters) -> str:
    """The filters in words, so that a reader does not take a part for the whole."""
    names = {
        "project": [PureWindowsPath(folder).name or folder for folder in filters.projects],
        "harness": filters.harnesses,
        "model": filters.models,
        "task": filters.tasks,
        "signal": filters.signals,
    }
    parts = [f"{name} {' or '.join(values)}" for name, values in names.items() if values]
    if filters.since is not None:
        parts.append(f"since {time.strftime('%Y-%m-%d', time.localtime(max(0, filters.since)))}")
    if filters.until is not None:
        parts.append(f"until {time.strftime('%Y-%m-%d', time.localtime(max(0, filters.until - 1)))}")
    if filters.interactive is not None:
        parts.append("interactive" if filters.interactive else "automated")
    return quote(", ".join(parts))
