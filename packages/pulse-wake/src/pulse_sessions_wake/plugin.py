"""Registers `pulse wake`, the scorers hook and the standard scorers."""

from typing import Any

from pulse_sessions import Command, hookimpl

_PACKAGE = "pulse_sessions_wake"


@hookimpl
def pulse_commands() -> list[Command]:
    """Adds `pulse wake`."""
    summary = "Wake an agent only when something relevant has happened."
    return [Command(name="wake", help=summary, command=f"{_PACKAGE}._cli.group:wake", group="Tools for agents")]


@hookimpl
def pulse_addhooks(manager: Any) -> None:
    """Declares the hook through which plugins add scorers."""
    from pulse_sessions_wake import _hookspecs

    manager.add_hookspecs(_hookspecs)


@hookimpl
def pulse_wake_scorers() -> list[Any]:
    """The standard scorers. Each is imported only when it is used."""
    from pulse_sessions_wake._learning.scorer import WakeScorer

    return [
        WakeScorer(name="logistic", create=f"{_PACKAGE}._learning.logistic:Logistic"),
        WakeScorer(name="lstm", create=f"{_PACKAGE}._learning.lstm:Lstm"),
    ]
