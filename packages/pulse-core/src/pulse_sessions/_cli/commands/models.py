"""`pulse models`."""

import attrs
import click

from pulse_sessions._cli.options import json_option
from pulse_sessions._cli.output import print_json
from pulse_sessions._feedback.history import by_model, history, mixed_rules, models_text
from pulse_sessions._notice import notice


@click.command()
@click.option("--harness", metavar="NAME", help="Only this harness.")
@json_option
def models(harness: str | None, as_json: bool) -> None:
    """Compare the models of the sessions that you opened or scanned, scored without learned weights."""
    entries = history(harness)
    if caveat := mixed_rules(entries):
        notice(caveat)
    if as_json:
        print_json({"models": [attrs.asdict(summary) for summary in by_model(entries)]})
    else:
        click.echo(models_text(entries))
