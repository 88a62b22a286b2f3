"""`pulse pi`."""

import click
from pulse_sessions.cli import json_option, print_json

from pulse_sessions_pi import bridge
from pulse_sessions_pi import install as installer


@click.group(commands=[bridge.live_check, bridge.history_table])
def pi() -> None:
    """Add /pulse and live warnings to Pi."""


@pi.command()
@click.option("--nudge", is_flag=True, help="Also tell the agent when it loops, thrashes or claims too much.")
@json_option
def install(nudge: bool, as_json: bool) -> None:
    """Install the extension. Safe to run again."""
    folder = installer.install(nudge=nudge)
    if as_json:
        print_json({"path": str(folder), "nudge": nudge})
        return
    agent = "The agent is nudged too." if nudge else "With --nudge, the agent is told too."
    click.echo(f"Installed the extension in {folder}.")
    click.echo(f"You will see one line when a turn ends with a new warning. {agent}")
    click.echo("Start Pi, or type /reload in it, and then try /pulse.")


@pi.command()
@json_option
def uninstall(as_json: bool) -> None:
    """Remove the extension. Analyses and ratings stay."""
    folder, changed = installer.installed_folder(), installer.uninstall()
    if as_json:
        print_json({"path": str(folder), "changed": changed})
    else:
        click.echo(f"Removed {folder}." if changed else f"The extension is not in {folder}.")


@pi.command()
def path() -> None:
    """Print the folder of the extension, for `pi install` or `pi -e`."""
    click.echo(installer.PACKAGED)
