"""Registers the loader and `pulse pi`."""

from pulse_sessions import Command, Loader, hookimpl

_PACKAGE = "pulse_sessions_pi"


@hookimpl
def pulse_loaders() -> list[Loader]:
    detect = f"{_PACKAGE}.detect"
    return [Loader(name="pi", sniff=f"{detect}:sniff", load=f"{_PACKAGE}.load:load", discover=f"{detect}:discover")]


@hookimpl
def pulse_commands() -> list[Command]:
    return [
        Command(
            name="pi",
            help="Add /pulse and live warnings to Pi.",
            command=f"{_PACKAGE}.commands:pi",
            group="Connect a harness",
        )
    ]
