"""`pulse scan`."""

import itertools
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any

import attrs
import click

from pulse_sessions._cli import options
from pulse_sessions._cli.app import app
from pulse_sessions._cli.many import filter_options, scanned
from pulse_sessions._cli.output import console, print_prompt
from pulse_sessions._engine.engine import Engine
from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._model.codec import analysis_to_json
from pulse_sessions._notice import notice
from pulse_sessions._reading.places import default_places
from pulse_sessions._scan.files import Problem
from pulse_sessions._scan.filters import Filters
from pulse_sessions._scan.result import Scan, Totals
from pulse_sessions._scan.scan import sessions_of
from pulse_sessions._store.schema import store_path
from pulse_sessions._text.figures import counted, money, short_id
from pulse_sessions._text.quoting import quote

_EMPTY_FOLDER = "no session found in this folder"
_UNNAMED_PROBLEM = Problem("", "a file was skipped, whole or in part")


@click.command(cls=options.JudgedCommand)
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path, readable=False))
@filter_options
@click.option("--top", type=click.IntRange(0), default=20, show_default=True, help="Rows to list; 0 for all.")
@options.format_option
@options.task_type_option
@options.json_option
@options.strict_options
@options.sink_option
@options.sharing_options
@click.option("--jobs", "-j", type=click.IntRange(1), help="Worker processes.  [default: all cores]")
@click.option("--scheduler", metavar="ADDRESS", help="Score on this Dask cluster, whose workers see the same paths.")
@click.option("--no-index", is_flag=True, help="Read everything afresh and store nothing.")
@click.pass_context
def scan(
    context: click.Context,
    /,
    paths: tuple[Path, ...],
    filters: Filters,
    top: int,
    format: str | None,
    task_type: str | None,
    as_json: bool,
    strict: bool,
    sinks: list[options.ChosenSink],
    sharing: options.Sharing,
    jobs: int | None,
    scheduler: str | None,
    no_index: bool,
    deep: bool,
    **judge_options: Any,
) -> None:
    """Score every session under PATHS, or in every harness's own folders, and list the worst first."""
    is_for_others = any(sharing)
    engine = app().engine(task_type, None if paths or is_for_others else _own_weights())
    with scanned(
        paths, filters, engine, format=format, use_index=not no_index, jobs=jobs, scheduler=scheduler
    ) as result:
        found: Callable[[], Iterable[Analysis]] = result.analyses
        ledgers: Callable[[], Iterable[dict[str, Any]]] = result._ledgers
        texts: Iterable[str] = result.json_texts()
        totals = result.totals
        for folder in result.empty_folders:
            notice(f"{folder}: {_EMPTY_FOLDER}")
            result.problems += (Problem(str(folder), _EMPTY_FOLDER, fatal=True),)
        prompts = []
        if deep:
            judged = sorted(_judged(result, engine, format, judge_options), key=lambda a: (a.score is None, a.score))
            by_place = dict(zip(map(_place, found()), ledgers(), strict=True))
            found, ledgers = judged.copy, [by_place[_place(analysis)] for analysis in judged].copy
            prompts = [prompt for analysis in judged if (prompt := analysis.details.get("deep", {}).get("prompt"))]
            if scores := [analysis.score for analysis in judged if analysis.score is not None]:
                totals = attrs.evolve(totals, mean_score=round(sum(scores) / len(scores), 1))

        def analyses() -> Iterator[Analysis]:
            return map(sharing.apply, found())

        def with_ledgers() -> Iterator[Analysis]:
            return map(_with_ledger, analyses(), ledgers())

        if deep or is_for_others:
            texts = (json.dumps(analysis_to_json(analysis)) for analysis in with_ledgers())
        options.write_sinks(sinks, analyses, with_ledgers)
        if not options.takes_stdout(sinks):
            if as_json:
                _print_json(texts, totals, [_UNNAMED_PROBLEM if sharing.no_text else each for each in result.problems])
            elif prompts:
                print_prompt(itertools.chain.from_iterable(prompts))
            elif totals.sessions:
                _print_list(list(itertools.islice(analyses(), top or None)), totals)
    is_unusable = any(problem.fatal for problem in result.problems)
    if not totals.sessions and not is_unusable:
        notice(_nothing_found(paths, filters))
    has_skipped = any(problem.path != str(store_path()) for problem in result.problems)
    context.exit(int(is_unusable or (strict and (has_skipped or bool(result.failures)))))


def _own_weights() -> dict[str, float]:
    """Imported here, since only a scan of the user's own history applies what their ratings taught."""
    from pulse_sessions._feedback.personal import usable_weights

    return usable_weights()


def _place(analysis: Analysis) -> tuple[str | None, str]:
    return analysis.path, analysis.session_id


def _with_ledger(analysis: Analysis, ledger: dict[str, Any]) -> Analysis:
    return attrs.evolve(analysis, details={**analysis.details, "ledger": ledger}) if ledger else analysis


def _judged(result: Scan, engine: Engine, format: str | None, judge_options: Mapping[str, Any]) -> Iterator[Analysis]:
    """A failure or a spent budget ends the judging and fails the scan, but what was paid for is still shown."""
    has_stopped, done = False, 0
    for analysis, session in sessions_of(result.analyses(), engine.registry, format):
        if session is None:
            if "from_export" not in analysis.details:  # The scan has said how many of those there are.
                notice(f"{analysis.session_id} is not judged: its transcript can no longer be read")
        elif not has_stopped:
            try:
                analysis = engine.judge(session, analysis, judge_options)
            except PulseError as error:
                if not done:
                    raise
                has_stopped = True
                reason = (
                    f"judging stopped after {counted(done, 'session')}, and the rest are scored without it: {error}"
                )
                notice(reason)
                result.problems += (Problem(analysis.path or "", reason, fatal=True),)
            done += "deep" in analysis.details
        yield analysis


def _nothing_found(paths: tuple[Path, ...], filters: Filters) -> str:
    if filters != Filters():
        return "no session passes these filters"
    looked = "".join(f"\n  {place}" for place in paths or default_places(app().registry))
    return f"no session found. Looked in:{looked}\nTry `pulse demo`."


def _print_json(texts: Iterable[str], totals: Totals, skipped: Iterable[Problem]) -> None:
    """Streams, so that memory does not grow with the history."""
    write = sys.stdout.write
    write('{"sessions": [')
    for number, text in enumerate(texts):
        write(f"{',' * bool(number)}\n{text}")
    problems = [{"path": problem.path, "reason": problem.reason} for problem in skipped]
    write(f'\n],\n"totals": {json.dumps(attrs.asdict(totals))},\n"problems": {json.dumps(problems)}}}\n')


def _print_list(analyses: list[Analysis], totals: Totals) -> None:
    from rich.table import Table
    from rich.text import Text

    rows = [_cells(analysis) for analysis in analyses]
    table = Table(box=None, pad_edge=False, header_style="dim", expand=True)
    table.add_column("Score", justify="right", no_wrap=True, min_width=5)
    shown = [heading for heading in ("Session", "Date", "Project") if any(row[heading] for row in rows)]
    for heading in shown:
        table.add_column(heading, no_wrap=True, max_width=12 if heading == "Project" else 26)
    table.add_column("Main problems", no_wrap=True, ratio=1)
    for analysis, row in zip(analyses, rows, strict=True):
        score = Text("-", "dim") if analysis.score is None else Text(str(analysis.score), f"bold {analysis.colour}")
        table.add_row(score, *(Text(row[heading]) for heading in (*shown, "Main problems")))
    output = console()
    output.print(table)
    mean = f", mean score {totals.mean_score:.0f}" if totals.mean_score is not None else ""
    short = f", {totals.sessions - totals.scored:,} too short to score" * (totals.scored < totals.sessions)
    output.print(f"\n{counted(totals.sessions, 'session')}{mean}{short}", style="bold")
    work = f"{counted(totals.user_turns, 'prompt')}, {counted(totals.tool_call_count, 'tool call')}"
    unknown = f" ({totals.sessions_without_cost:,} with no known cost)" * bool(totals.sessions_without_cost)
    cost = f", {money(totals.cost_usd)}{unknown}" if totals.cost_usd is not None else ""
    output.print(f"{work} ({totals.tool_error_count:,} failed){cost}")
    if len(analyses) < totals.sessions:
        output.print(f"The worst {len(analyses)} are listed; --top 0 lists all.", style="dim")
    if any(analysis.path and "from_export" not in analysis.details for analysis in analyses):
        output.print("To open one: pulse --session ID", style="dim")


def _cells(analysis: Analysis) -> dict[str, str]:
    names = dict.fromkeys(signal.name for signal in analysis.signals if signal.penalty)
    return {
        "Session": short_id(analysis.session_id),
        "Date": f"{datetime.fromtimestamp(analysis.ended_at):%Y-%m-%d}" if analysis.ended_at else "",
        "Project": analysis.repository or quote(PureWindowsPath(analysis.project or "").name),
        "Main problems": ", ".join(names) if analysis.score is not None else "too short to score",
    }
