"""`pulse hermes`."""

import json
import sys
from typing import Any

import click
from pulse_sessions import PulseError
from pulse_sessions.loading import as_mapping, parse_json

PROTOCOL_VERSION = 1


@click.group()
def hermes() -> None:
    """Add /pulse and live warnings to Hermes Agent. HERMES_HOME selects the profile."""


@hermes.command()
@click.option("--nudge", is_flag=True, help="Also tell the agent when it loops, thrashes or claims unproven success.")
@click.option("--no-enable", is_flag=True, help="Do not run `hermes plugins enable pulse`.")
def install(nudge: bool, no_enable: bool) -> None:
    """Install the plugin. Safe to run again."""
    from pulse_sessions_hermes.commands import setup

    setup.install(nudge=nudge, enable=not no_enable)


@hermes.command()
@click.option("--keep-weights", is_flag=True, help="Keep the learned weights, which other harnesses share.")
def uninstall(keep_weights: bool) -> None:
    """Remove the plugin, and reset the learned weights of every harness. Analyses and ratings stay."""
    from pulse_sessions_hermes.commands import setup

    setup.uninstall(keep_weights=keep_weights)


@hermes.command(hidden=True)
def slash() -> None:
    """Answer one /pulse command for the plugin."""
    from pulse_sessions_hermes.commands.slash import answer

    click.echo(json.dumps(answer(_request())))


@hermes.command(hidden=True)
def hook() -> None:
    """Give the plugin the live warning for one moment. Errors go to the log."""
    from pulse_sessions.live import silenced

    from pulse_sessions_hermes.commands.hook import alert

    reply: dict[str, Any] = {}
    with silenced("hermes hook"):
        reply = alert(_request())
    click.echo(json.dumps(reply))


def _request() -> dict[str, Any]:
    try:
        request = dict(as_mapping(parse_json(sys.stdin.buffer.read())))
    except ValueError as error:
        raise PulseError(f"the plugin's request is not valid JSON: {error}") from None
    if request.get("version") != PROTOCOL_VERSION:
        raise PulseError("the Hermes plugin is from another version of Pulse; run `pulse hermes install`")
    return request
