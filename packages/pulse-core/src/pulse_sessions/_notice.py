"""Messages for the user that are not part of a command's result."""

import click

from pulse_sessions._text.credentials.finder import redact
from pulse_sessions._text.quoting import printable


def notice(text: str) -> None:
    """One message on stderr, redacted and safe for a terminal."""
    click.echo(f"pulse: {redact(printable(text))}", err=True)
