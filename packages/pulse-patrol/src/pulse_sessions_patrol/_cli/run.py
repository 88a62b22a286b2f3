"""`pulse patrol run`."""

import contextlib
import time
from pathlib import Path

import click
from pulse_sessions import PulseError, Settings
from pulse_sessions.cli import app, json_option, notice, print_json

from pulse_sessions_patrol._cli import setup
from pulse_sessions_patrol._cli.report import print_run, run_to_json
from pulse_sessions_patrol._detection.signals import RANK
from pulse_sessions_patrol._detection.triage import as_line
from pulse_sessions_patrol._run import run
from pulse_sessions_patrol._setting_names import stray_settings

FOUND_EXIT_CODE = 3


@click.command("run")
@setup.smartctl_option
@click.option("--source", "only", multiple=True, metavar="NAME", help="Read this source alone. May be repeated.")
@setup.model_options
@click.option("--rules-only", is_flag=True, help="Use no model, even if one is configured.")
@click.option(
    "--fail-on",
    type=click.Choice(["watch", "warning", "critical", "never"]),
    default="warning",
    show_default=True,
    help="Exit 1 while a finding this grave is open.",
)
@click.option(
    "--detailed-exit-codes", is_flag=True, help="Exit 3 for such a finding, so that 1 means that the run itself failed."
)
@click.option("--every", callback=setup.seconds, metavar="TIME", help="Repeat at this interval, such as 30m or 6h.")
@click.option("-q", "--quiet", is_flag=True, help="Print nothing when the exit code is 0, as cron likes.")
@json_option
def run_command(
    smartctl_json: Path | None,
    only: tuple[str, ...],
    model: str | None,
    base_url: str | None,
    rules_only: bool,
    fail_on: str,
    detailed_exit_codes: bool,
    every: float | None,
    quiet: bool,
    as_json: bool,
) -> None:
    """Read every source, and report what needs attention."""

    def once(settings: Settings) -> int:
        for stray in stray_settings(settings):
            notice(stray)
        with contextlib.ExitStack() as stack:
            patrol = stack.enter_context(setup.open_patrol(settings, smartctl_json, only))
            if rules_only:
                result = run(patrol, None, "--rules-only was given")
            else:
                result = run(patrol, stack.enter_context(setup.model_connection(settings, model, base_url)))
        is_grave = fail_on != "never" and any(RANK[f.severity] >= RANK[fail_on] for f in result.findings)
        code = int(is_grave or bool(result.errors))
        if detailed_exit_codes and is_grave and not result.errors:
            code = FOUND_EXIT_CODE
        for problem in result.model.problems if result.model else ():
            notice(f"the model failed, so the rules filed its findings: {problem}")
        for error in result.errors.values():
            notice(error)
        if quiet and not code:
            return code
        if not as_json:
            print_run(result, patrol.config)
        elif every:
            click.echo(as_line(run_to_json(result, patrol.config)))
        else:
            print_json(run_to_json(result, patrol.config))
        return code

    started = time.monotonic()
    code = once(app().settings)
    while every:
        time.sleep(max(0, started + every - time.monotonic()))
        started = time.monotonic()
        try:
            once(Settings.load())  # Read afresh, so that lowering the autonomy needs no restart.
        except BrokenPipeError:  # Nobody would see the findings, or the fixes that are run.
            raise
        except (PulseError, OSError) as error:  # The first run worked, so this may be temporary.
            notice(f"this run failed, and the next will be tried: {error}")
    click.get_current_context().exit(code)
