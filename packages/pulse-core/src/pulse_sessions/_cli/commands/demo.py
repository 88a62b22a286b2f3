"""`pulse demo`."""

from pathlib import Path

import click

from pulse_sessions._api import load
from pulse_sessions._cli.app import app
from pulse_sessions._cli.card import WIDTH, print_card
from pulse_sessions._cli.options import json_option
from pulse_sessions._cli.output import console, print_json
from pulse_sessions._errors import PulseError
from pulse_sessions._model.codec import analysis_to_json
from pulse_sessions._plugins import extras
from pulse_sessions._plugins.descriptors import resolve

SESSIONS = Path(__file__).with_suffix(".jsonl")


@click.command()
@click.option("--ui", "in_app", is_flag=True, help="Open the web app on a whole made-up history instead.")
@click.option("--port", type=click.IntRange(0, 65535), help="With --ui, the port; 0 for any free one.")
@click.option("--no-open", is_flag=True, help="With --ui, only print the address.")
@json_option
@click.pass_context
def demo(context: click.Context, in_app: bool, port: int | None, no_open: bool, as_json: bool) -> None:
    """Score three made-up sessions with the real engine and your settings."""
    if as_json if in_app else port is not None or no_open:
        context.fail("--port and --no-open go with --ui, and --json goes without it.")
    if in_app:
        if not (command := app().registry.commands.get("ui")):
            raise PulseError(extras.install_hint("`pulse demo --ui`", extras.COMMANDS["ui"]))
        context.invoke(resolve(command.command), demo=True, port=port, opens=not no_open)
        return
    engine = app().engine()
    analyses = [engine.analyse(session) for session in load(SESSIONS, registry=engine.registry)]
    for analysis in analyses:
        app().report_failures(analysis.engine.failed)
    if as_json:
        print_json([analysis_to_json(analysis) for analysis in analyses])
        return
    output = console()
    for analysis in analyses:
        print_card(analysis)
        output.print(f"\n{'─' * min(output.width, WIDTH)}\n", style="dim")
    output.print("Those were made up. Run `pulse` for your latest session, `pulse scan` for all.")
    if "ui" in app().registry.commands:
        output.print("`pulse ui` opens them in a web app, and `pulse demo --ui` shows that app on made-up ones.")
