"""`pulse wake status`."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from filelock import Timeout
from pulse_sessions import PulseError
from pulse_sessions.cli import app, json_option, print_json
from pulse_sessions.text import redact

from pulse_sessions_wake._cli.modules import NO_MODULE, files_option, load_modules
from pulse_sessions_wake._cli.waiting import waiting_events, waiting_lines
from pulse_sessions_wake._learning.filter import Filter, create_scorer
from pulse_sessions_wake._model.arguments import one_line
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._store.database import Store, module_lock, open_store
from pulse_sessions_wake._watching.redaction import redact_endpoints


@click.command()
@files_option
@json_option
def status(files: tuple[Path, ...], as_json: bool) -> None:
    """Show whether each module runs, what is wrong, what is waiting, and what it has learned."""
    found, problems = load_modules(files)
    modules: dict[str, Fingerprint | None] = {module.module_id: module for module in found}
    with open_store() as store:
        if not files:  # Those that were run from elsewhere, or from Python.
            modules |= {name: None for name in store.modules() if name not in modules}
        reports = [_report(name, module, store) for name, module in modules.items()]
    if not reports:
        raise PulseError("; ".join([*problems, NO_MODULE]))
    if as_json:
        print_json({"modules": reports, "problems": list(map(redact, problems))})
        return
    for report in reports:
        _print(report)
    for problem in problems:
        say(f"Problem: {problem}")


def say(text: str) -> None:
    """Prints one line, redacted and safe for a terminal."""
    click.echo(one_line(redact(text)))


def clock(timestamp: float) -> str:
    """The local date and time, to the minute."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))


def print_weights(weights: Mapping[str, float]) -> None:
    """Prints the first few weights."""
    for name, weight in list(weights.items())[:6]:
        say(f"  {weight:+.2f}  {name}")


def _is_running(name: str) -> bool:
    try:
        with module_lock(name, 0.1):
            return False
    except Timeout:
        return True


def _report(name: str, module: Fingerprint | None, store: Store) -> dict[str, Any]:
    pid, problems, _ = store.sources(name)
    is_running, weights = _is_running(name), {}
    if module and not is_running:
        problems = [each for each in problems if each.startswith("stopped")]
        problems += [f"the folder {each} is missing" for each in module.watch_directories if not Path(each).is_dir()]
    if module:
        module = redact_endpoints(module)
        try:
            filter = Filter(module, create_scorer(module, app().registry))
        except PulseError as error:
            problems.append(str(error))
        else:
            store.teach(filter)
            weights = dict(sorted(filter.scorer.weights().items(), key=lambda pair: -abs(pair[1])))
    return {
        "module_id": name,
        "running": is_running,
        "pid": pid if is_running else None,
        "problems": list(map(redact, problems)),
        "daily_cap": module.daily_cap if module else None,
        **store.counts(name),
        "last_outcome": store.last_outcome(name),
        "waiting": waiting_events(name, module, store, is_running),
        "weights": weights,
    }


def _print(report: dict[str, Any]) -> None:
    say(f"{report['module_id']}: " + (f"running (process {report['pid']})" if report["running"] else "not running"))
    for problem in report["problems"]:
        say(f"  Problem: {problem}")
    cap = f" of {report['daily_cap']} allowed" if report["daily_cap"] else ""
    last = f", the last at {clock(report['last_wake'])}" if report["last_wake"] else ""
    say(f"  Events {report['events']}, wakes {report['wakes']} (today {report['wakes_today']}{cap}){last}")
    if report["last_outcome"]:
        say(f"  Last time, the agent {report['last_outcome']}")
    for line in waiting_lines(report["waiting"]):
        say(f"  {line}")
    say(f"  Labels {report['labels']}, useful {report['useful']}")
    print_weights(report["weights"])
