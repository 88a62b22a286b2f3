"""For authors of commands. Raise `PulseError` for unusable input (exit 1) and `click.UsageError` for bad usage (2)."""

from pathlib import Path

from pulse_sessions._cli.app import App, app
from pulse_sessions._cli.card import card_text, print_card
from pulse_sessions._cli.many import filter_options, scanned
from pulse_sessions._cli.options import Sharing, json_option, session_options, sharing_options, task_type_option
from pulse_sessions._cli.output import console, print_json, print_prompt
from pulse_sessions._model.session import Session
from pulse_sessions._notice import notice
from pulse_sessions._plugins.extras import install_hint

__all__ = [
    "App",
    "Sharing",
    "app",
    "card_text",
    "console",
    "filter_options",
    "install_hint",
    "json_option",
    "notice",
    "pick_session",
    "print_card",
    "print_json",
    "print_prompt",
    "scanned",
    "session_options",
    "sharing_options",
    "task_type_option",
]


def pick_session(file: Path | None = None, prefix: str | None = None, format: str | None = None) -> Session:
    """The session that `session_options` chose, or the latest, with what was skipped said on stderr."""
    from pulse_sessions._cli.single import pick

    return pick(file, prefix, format)[0]
