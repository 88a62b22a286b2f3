"""The filters, progress bar and notices of every command that reads many sessions."""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, get_args

import click

from pulse_sessions._cli.app import app
from pulse_sessions._cli.options import stacked
from pulse_sessions._cli.output import console
from pulse_sessions._engine.engine import Engine
from pulse_sessions._model.analysis import TaskType
from pulse_sessions._notice import notice
from pulse_sessions._text.figures import counted
from pulse_sessions._text.quoting import quote
from pulse_sessions._text.suggesting import did_you_mean

if TYPE_CHECKING:
    from pulse_sessions._scan.filters import Filters
    from pulse_sessions._scan.result import Scan

_PROBLEMS_SHOWN = 5


def filter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the shared filter flags to a click callback, which gets them as one `filters` argument."""

    @functools.wraps(command)
    def with_filters(*arguments: Any, **options: Any) -> Any:
        from pulse_sessions._scan.filters import Filters, parse_since, parse_until

        names = ("projects", "harnesses", "models", "tasks", "signals", "interactive")
        chosen = {name: options.pop(f"filter_{name}") for name in names}
        # No error: stored analyses may hold a judge's signals, or those of a plugin since removed.
        for name in sorted(set(chosen["signals"]) - app().registry.detectors.keys()):
            notice(f"--signal {name} names no installed detector; `pulse signals` lists them")
        for name, parse in (("since", parse_since), ("until", parse_until)):
            try:
                chosen[name] = parse(text) if (text := options.pop(f"filter_{name}")) else None
            except ValueError as error:
                raise click.BadParameter(str(error), param_hint=f"--{name}") from None
        return command(*arguments, filters=Filters(**chosen), **options)

    many = functools.partial(click.option, multiple=True, metavar="NAME")
    return stacked(
        click.option("--since", "filter_since", metavar="WHEN", help="Only sessions active since 7d, 12h or a date."),
        click.option("--until", "filter_until", metavar="WHEN", help="Only sessions begun by 7d ago, or by a date."),
        many("--project", "filter_projects", help="Only this project: a folder, or its name."),
        many("--harness", "filter_harnesses", help="Only this harness."),
        many("--model", "filter_models", help="Only models whose name contains this."),
        many(
            "--task", "filter_tasks", type=click.Choice(get_args(TaskType)), metavar=None, help="Only this task type."
        ),
        many("--signal", "filter_signals", help="Only sessions with this signal."),
        click.option(
            "--interactive/--automated",
            "filter_interactive",
            default=None,
            help="Only sessions with a person in them, or only headless runs and sub-agents.",
        ),
    )(with_filters)


@contextlib.contextmanager
def scanned(
    paths: Sequence[str | os.PathLike[str]],
    filters: "Filters | None" = None,
    engine: Engine | None = None,
    *,
    show_problems: bool = True,
    **options: Any,
) -> "Iterator[Scan]":
    """`pulse_sessions.scanning.scan` with the user's settings, a progress bar, and its problems said on stderr."""
    from pulse_sessions._scan.scan import scan

    with contextlib.ExitStack() as stack:
        with _progress_bar() as progress:
            chosen = engine or app().engine()
            result = stack.enter_context(scan(paths, engine=chosen, filters=filters, progress=progress, **options))
        app().report_failures(result.failures)
        problems = sorted(result.problems, key=lambda problem: not problem.fatal) if show_problems else []
        for problem in problems[:_PROBLEMS_SHOWN]:
            notice(f"{problem.path}: {problem.reason}")
        if len(problems) > _PROBLEMS_SHOWN:
            notice(f"{len(problems) - _PROBLEMS_SHOWN} more files had problems; `pulse scan --json` lists them all")
        for name in sorted(set(filters.harnesses if filters else ()) - result.harnesses):
            notice(f"--harness {name} matches no session{_harness_hint(name, result.harnesses)}")
        if result.exported and show_problems:
            _say_what_exports_lack(result)
        yield result


def _say_what_exports_lack(result: "Scan") -> None:
    notice(
        f"{counted(result.exported, 'session')} came from exports; "
        "what needs a transcript, such as messages and commands, is absent there"
    )
    if len(engines := result._engines) > 1:
        commonest = engines.most_common(_PROBLEMS_SHOWN)
        listed = ", ".join(f"{quote(name, 40)} ({counted(count, 'session')})" for name, count in commonest)
        notice(f"the scores come from {len(engines)} different engines, and are not strictly comparable: {listed}")


def _harness_hint(name: str, found: frozenset[str]) -> str:
    """A harness of the scan with a similar name, else a known one that has no sessions here, else all that have."""
    known = [each for each, loader in app().registry.loaders.items() if loader.discover]
    close = "" if name in known else did_you_mean(name, found) or did_you_mean(name, known)
    return close or (f"; these sessions are from {', '.join(sorted(found))}" if found else "")


@contextlib.contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress

    columns = ("Scoring", progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
    # No refresh thread: workers are forked only from a process that has none.
    with progress.Progress(*columns, console=console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total, refresh=True)
