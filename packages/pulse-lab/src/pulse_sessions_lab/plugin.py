"""Registers the commands."""

from pulse_sessions import Command, hookimpl

_PACKAGE = "pulse_sessions_lab"
# Name, module, help.
_COMMANDS = (("validate", "validate.command", "Measure the score and each signal against your own labels."),)


@hookimpl
def pulse_commands() -> list[Command]:
    return [Command(name=name, help=help, command=f"{_PACKAGE}.{module}:{name}") for name, module, help in _COMMANDS]
