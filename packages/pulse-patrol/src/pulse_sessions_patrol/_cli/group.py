"""`pulse patrol`."""

import click

from pulse_sessions_patrol._cli import findings, fixes, qualify, run


@click.group()
def patrol() -> None:
    """Check servers, disks and backups, and list what needs attention.

    Start with `pulse patrol run`, which needs no set-up.
    """


for command in (run.run_command, qualify.qualify, *findings.COMMANDS, *fixes.COMMANDS):
    patrol.add_command(command)
