"""The hooks that a plugin may implement.

Each is called at most once per registry, when its kind of descriptor is first needed. A hook that raises is named
on stderr and in analyses, and the other plugins still run. Two plugins that claim one name are an error.
"""

from collections.abc import Iterable

import pluggy

from pulse_sessions._plugins.descriptors import Command, Detector, Judge, Loader, Pricer, Sink

PROJECT = "pulse_sessions"
hookspec = pluggy.HookspecMarker(PROJECT)
"""Marks the declaration of a plugin's own hook; see `pulse_addhooks`."""
hookimpl = pluggy.HookimplMarker(PROJECT)
"""Marks a plugin's function as the implementation of the hook of the same name."""


@hookspec
def pulse_detectors() -> Iterable[Detector]:
    """Detectors to run on each scored session. One that raises is listed in the analysis's `engine.failed`."""
    return ()


@hookspec
def pulse_loaders() -> Iterable[Loader]:
    """Formats to recognise. When a loader raises, its file is reported and a scan goes on with the rest."""
    return ()


@hookspec
def pulse_sinks() -> Iterable[Sink]:
    """Places to write analyses. A sink runs only when chosen with `--sink`; if it raises, the command exits 1."""
    return ()


@hookspec
def pulse_judges() -> Iterable[Judge]:
    """Model-backed judges. They run only under `--deep`, after the detectors; if one raises, the command exits 1."""
    return ()


@hookspec
def pulse_pricers() -> Iterable[Pricer]:
    """Sources of model prices, asked in name order after the user's own prices. The first answer wins."""
    return ()


@hookspec
def pulse_commands() -> Iterable[Command]:
    """Subcommands of `pulse`. Only the one that is run gets imported."""
    return ()


@hookspec
def pulse_addhooks(manager: pluggy.PluginManager) -> None:
    """Declare hooks of your own with `manager.add_hookspecs`. Called once, after every plugin is registered."""
