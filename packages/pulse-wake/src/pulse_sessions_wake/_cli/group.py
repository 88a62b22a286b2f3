"""`pulse wake`, and its `run`."""

import contextlib
import signal
from pathlib import Path

import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, notice

from pulse_sessions_wake._cli.events import explain, feedback
from pulse_sessions_wake._cli.init import init
from pulse_sessions_wake._cli.modules import NO_MODULE, files_option, load_modules
from pulse_sessions_wake._cli.replay import replay
from pulse_sessions_wake._cli.status import status


@click.group(commands=[init, status, explain, feedback, replay])
def wake() -> None:
    """Wake an agent only when something relevant has happened."""


@wake.command()
@files_option
def run(files: tuple[Path, ...]) -> None:
    """Watch until interrupted. Modules without a command print their questions as JSON lines."""
    from pulse_sessions_wake._running.printing import print_question
    from pulse_sessions_wake._running.watcher import Watcher

    modules, problems = load_modules(files)
    for problem in problems:
        notice(problem)
    if not modules:
        raise PulseError(NO_MODULE)
    for module in modules:
        if module.watch_namespaces and not module.memory_directory:
            notice(f"{module.module_id}: watch_namespaces needs memory_directory, the folder that holds them")
        elif not (module.watch_directories or module.watch_namespaces or module.watch_endpoints or module.clock_only):
            notice(f"{module.module_id}: it declares nothing to watch, so it will never wake")
    watcher = Watcher(modules, print_question, registry=app().registry)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        watcher.run()
