"""Registers `pulse patrol`, the sources hook and the standard sources."""

from typing import Any

from pulse_sessions import Command, hookimpl

_PACKAGE = "pulse_sessions_patrol"


@hookimpl
def pulse_commands() -> list[Command]:
    """Adds `pulse patrol`."""
    summary = "Check servers, disks and backups, and list what needs attention."
    return [Command(name="patrol", help=summary, command=f"{_PACKAGE}._cli.group:patrol", group="Tools for agents")]


@hookimpl
def pulse_addhooks(manager: Any) -> None:
    """Declares the hook through which plugins add sources."""
    from pulse_sessions_patrol import _hookspecs

    manager.add_hookspecs(_hookspecs)


@hookimpl
def pulse_patrol_sources() -> list[Any]:
    """The standard sources. Each is imported only when it is read."""
    from pulse_sessions_patrol.sources import PatrolSource

    modules = (
        "host",
        "smartctl",
        "zfs",
        "mdraid",
        "systemd",
        "docker",
        "prometheus",
        "proxmox.cluster",
        "backups.folders",
        "probes",
    )
    return [PatrolSource(name=name.split(".")[0], collect=f"{_PACKAGE}._sources.{name}:collect") for name in modules]
