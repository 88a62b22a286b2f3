"""`pulse weights`."""

import attrs
import click

from pulse_sessions._cli.app import app
from pulse_sessions._cli.options import json_option
from pulse_sessions._cli.output import print_json
from pulse_sessions._feedback.history import table
from pulse_sessions._feedback.learning import COLD_START_VOTES, MIN_SIGNAL_VOTES
from pulse_sessions._feedback.weights import read_learned, reset_weights
from pulse_sessions._notice import notice
from pulse_sessions._text.figures import counted


@click.command()
@click.argument("action", type=click.Choice(["show", "reset"]), default="show")
@json_option
def weights(action: str, as_json: bool) -> None:
    """Show how your ratings have tuned each signal's penalty, or reset that. A reset keeps analyses and ratings."""
    if action == "reset":
        reset_weights()
    learned = read_learned(notice)
    voted = sorted(learned.weights.items())
    if as_json:
        print_json({"votes": learned.votes, "weights": {name: attrs.asdict(weight) for name, weight in voted}})
    elif action == "reset":
        click.echo("Every penalty is back at its default. Analyses and ratings are kept.")
    elif not voted:
        click.echo("Nothing is learned yet. After `pulse`, say `pulse rate useful` or `pulse rate not-useful`.")
    else:
        points = {name: detector.penalty for name, detector in app().engine().detectors.items()}
        rows = [
            (
                name,
                str(weight.useful),
                str(weight.not_useful),
                f"×{weight.multiplier:.2f}",
                f"{points[name]:g} → {round(points[name] * weight.multiplier, 1):g}" if name in points else "",
            )
            for name, weight in voted
        ]
        click.echo(table(("Signal", "Useful", "Not useful", "Weight", "Penalty"), rows, numbers={1, 2, 3, 4}))
        rule = f"A weight moves after {COLD_START_VOTES} votes in all, once its signal has {MIN_SIGNAL_VOTES}."
        click.echo(f"\n{counted(learned.votes, 'vote')}. {rule}")
