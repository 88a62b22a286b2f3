"""Registers the loaders of Pi and OpenClaw, and `pulse pi`."""

from pulse_sessions import Command, Loader, hookimpl

_PACKAGE = "pulse_sessions_pi"


@hookimpl
def pulse_loaders() -> list[Loader]:
    """OpenClaw writes Pi's entries, so it is asked first."""
    detect, openclaw = f"{_PACKAGE}.detect", f"{_PACKAGE}.openclaw"
    return [
        Loader(
            name="pi",
            sniff=f"{detect}:sniff",
            load=f"{_PACKAGE}.load:load",
            discover=f"{detect}:discover",
            hooks_installed=f"{_PACKAGE}.install:is_installed",
        ),
        Loader(
            name="openclaw",
            sniff=f"{openclaw}.detect:sniff",
            load=f"{openclaw}.load:load",
            discover=f"{openclaw}.detect:discover",
            companions=f"{openclaw}.detect:companions",
            priority=1,
        ),
    ]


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
