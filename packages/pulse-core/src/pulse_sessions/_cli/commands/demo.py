"""`pulse demo`."""

from pathlib import Path

import click

from pulse_sessions._api import load
from pulse_sessions._cli.app import app
from pulse_sessions._cli.card import WIDTH, print_card
from pulse_sessions._cli.options import json_option
from pulse_sessions._cli.output import console, print_json
from pulse_sessions._model.codec import analysis_to_json

SESSIONS = Path(__file__).with_suffix(".jsonl")


@click.command()
@json_option
def demo(as_json: bool) -> None:
    """Score three made-up sessions with the real engine and your settings."""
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
