"""`pulse rate`."""

import attrs
import click

from pulse_sessions._cli.options import json_option
from pulse_sessions._cli.output import print_json
from pulse_sessions._feedback import ratings
from pulse_sessions._feedback.scanned import remember_scanned
from pulse_sessions._notice import notice


@click.command()
@click.argument("verdict", type=click.Choice(list(ratings.VERDICTS), case_sensitive=False), metavar="VERDICT")
@click.option("--signal", metavar="NAME", help="Vote on this signal alone.")
@click.option("--session", "-s", "session_id", metavar="ID", help="The analysed or scanned session whose id starts so.")
@click.option("--harness", metavar="NAME", help="Only a session of this harness.")
@json_option
@click.pass_context
def rate(
    context: click.Context, verdict: str, signal: str | None, session_id: str | None, harness: str | None, as_json: bool
) -> None:
    """Rate the session just analysed, or any that was scanned. A rating counts once and cannot be changed.

    \b
    useful, not-useful (or +, -)  Was the analysis right? This tunes the penalties.
    yes, no                       Did the session solve your problem?
    """
    if signal and verdict in ("yes", "no"):
        context.fail("--signal goes with useful or not-useful.")
    if session_id == "":
        context.fail("--session needs an id.")
    if session_id:
        remember_scanned(session_id, harness)
    rating = ratings.rate(verdict, session_id=session_id, harness=harness, signal=signal)
    is_refused = rating.status == "refused"
    if as_json:
        print_json(attrs.asdict(rating) | {"message": rating.message})
    else:
        (notice if is_refused else click.echo)(rating.message)
    context.exit(int(is_refused))
