"""Prints a command's result."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import click

from pulse_sessions._text.quoting import printable
from pulse_sessions._text.redaction.analyses import redact_strings

if TYPE_CHECKING:
    from rich.console import Console


def print_json(value: object) -> None:
    """Prints a result as JSON. Its text is redacted, apart from ids and paths."""
    click.echo(json.dumps(redact_strings(value), indent=2))


def print_prompt(messages: Iterable[Mapping[str, str]]) -> None:
    """The chat messages that a dry run would have sent, each under its role and unwrapped."""
    for message in messages:
        click.echo(printable(f"--- {message['role']} ---\n{message['content']}\n"))


def console(*, stderr: bool = False) -> "Console":
    """A rich console that colours only a terminal and reads no markup. Pass untrusted text through `printable`."""
    from rich.console import Console

    on_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        force_terminal=on_terminal,
        color_system="auto" if on_terminal and not os.environ.get("NO_COLOR") else None,
        width=None if on_terminal else shutil.get_terminal_size().columns,
        markup=False,
        emoji=False,
        highlight=False,
    )
