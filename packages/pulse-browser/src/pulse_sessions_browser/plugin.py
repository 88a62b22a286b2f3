"""Registers the commands, the screen-driver hook and the desktop drivers."""

from typing import TYPE_CHECKING

from pulse_sessions import Command, hookimpl

if TYPE_CHECKING:
    import pluggy

    from pulse_sessions_browser.drivers import ScreenDriver

_PACKAGE = "pulse_sessions_browser"


@hookimpl
def pulse_addhooks(manager: "pluggy.PluginManager") -> None:
    from pulse_sessions_browser import hookspecs

    manager.add_hookspecs(hookspecs)


@hookimpl
def pulse_commands() -> list[Command]:
    return [
        Command(
            name="browser",
            help="List, draw and replay screen maps.",
            command=f"{_PACKAGE}.cli.commands:browser",
            group="Tools for agents",
        ),
        Command(
            name="mcp",
            help="Serve the screen map's tools over MCP.",
            command=f"{_PACKAGE}.cli.commands:mcp",
            group="Tools for agents",
        ),
    ]


@hookimpl
def pulse_screen_drivers() -> "list[ScreenDriver]":
    from pulse_sessions_browser.drivers import ScreenDriver

    return [
        ScreenDriver(name="atspi", connect=f"{_PACKAGE}.desktop.atspi:connect"),
        ScreenDriver(name="computer-use-linux", connect=f"{_PACKAGE}.desktop.computer_use:connect"),
    ]
