"""Registers the loader, the sink and `pulse hermes`."""

from pulse_sessions import Command, Loader, Sink, hookimpl

_PACKAGE = "pulse_sessions_hermes"


@hookimpl
def pulse_loaders() -> list[Loader]:
    """The loader of `state.db`."""
    detect = f"{_PACKAGE}.state.detect"
    return [
        Loader(
            name="hermes",
            sniff=f"{detect}:sniff",
            load=f"{_PACKAGE}.state.load:load",
            discover=f"{detect}:discover",
            ratings=f"{_PACKAGE}.results:ratings",
            hooks_installed=f"{_PACKAGE}.commands.setup:is_installed",
        )
    ]


@hookimpl
def pulse_sinks() -> list[Sink]:
    """The sink that writes analyses into `state.db`."""
    return [
        Sink(name="hermes", write=f"{_PACKAGE}.results:write", help="The pulse_results table of Hermes's state.db.")
    ]


@hookimpl
def pulse_commands() -> list[Command]:
    """`pulse hermes`."""
    return [
        Command(
            name="hermes",
            help="Add /pulse to Hermes Agent.",
            command=f"{_PACKAGE}.commands.group:hermes",
            group="Connect a harness",
        )
    ]
