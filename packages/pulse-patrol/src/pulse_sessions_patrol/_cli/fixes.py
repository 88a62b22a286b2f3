"""The commands that decide on fixes, and their log."""

import textwrap
import time
from pathlib import Path

import click
from pulse_sessions.cli import app, json_option, print_json

from pulse_sessions_patrol._cli import setup
from pulse_sessions_patrol._cli.findings import confirm, current_store, finding_argument, note_option
from pulse_sessions_patrol._cli.report import command_line, fix_line, fix_to_json
from pulse_sessions_patrol._fixing import fixes
from pulse_sessions_patrol._store import lifecycle
from pulse_sessions_patrol._units import local_time


@click.command()
@finding_argument
@setup.smartctl_option
@json_option
def approve(wanted: str, smartctl_json: Path | None, as_json: bool) -> None:
    """Run the fix that waits for this finding, once, if the fault is still there."""
    with setup.open_patrol(app().settings, smartctl_json) as patrol:
        lifecycle.expire_holds(patrol.store, time.time())
        fix = fixes.approve(patrol, patrol.store.find(wanted))
    if as_json:
        print_json(fix_to_json(fix))
    elif fix.state == "cancelled":
        click.echo("The fault has cleared, so nothing was run.")
    else:
        click.echo("\n".join(filter(None, [f"$ {command_line(fix)}", fix.output, fix_line(fix)])))
    click.get_current_context().exit(0 if fix.state in ("verified", "cancelled") else 1)


@click.command()
@finding_argument
@note_option
@json_option
def reject(wanted: str, note: str, as_json: bool) -> None:
    """Refuse the fix that waits for this finding. No other is proposed while the fault lasts."""
    with current_store() as store:
        finding = fixes.reject(store, store.find(wanted), time.time(), note)
    confirm(finding, as_json, "stays open, and its fix is rejected")


@click.command("fixes")
@json_option
def list_fixes(as_json: bool) -> None:
    """List every fix that was proposed, and what became of it."""
    with current_store() as store:
        logged = [(fix, store.get(fix.finding_id)) for fix in store.fixes()]
    if as_json:
        print_json({"version": 1, "fixes": [fix_to_json(fix) for fix, _ in logged]})
        return
    for fix, finding in logged:
        when = local_time(fix.ran_at or fix.proposed_at)
        click.echo(
            f"{when}  {fix.state}  {fix.action} for {finding.id[:8]} ({finding.signal} on {finding.resource_name})"
        )
        ran = f"approved by {fix.approved_by}, exit code {fix.exit_code}" if fix.exit_code is not None else ""
        click.echo(textwrap.indent("\n".join(filter(None, [f"$ {command_line(fix)}", fix.output, ran])), "    "))
    if not logged:
        click.echo("No fix has been proposed.")


COMMANDS = (approve, reject, list_fixes)
