"""`pulse trends`."""

import attrs
import click

from pulse_sessions._cli.options import json_option
from pulse_sessions._cli.output import print_json
from pulse_sessions._feedback.history import TRENDS_SHOWN, history, mixed_rules, newest_first, trends_text
from pulse_sessions._notice import notice


@click.command()
@click.option("--limit", "-n", type=click.IntRange(1), default=TRENDS_SHOWN, show_default=True, help="Rows to list.")
@click.option("--harness", metavar="NAME", help="Only this harness.")
@json_option
def trends(limit: int, harness: str | None, as_json: bool) -> None:
    """Show the latest sessions that you opened or scanned, scored without learned weights."""
    entries = newest_first(history(harness)[:limit])
    if caveat := mixed_rules(entries):
        notice(caveat)
    if as_json:
        print_json({"sessions": [attrs.asdict(entry) for entry in entries]})
    else:
        click.echo(trends_text(entries))
