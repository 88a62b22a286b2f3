"""Finds the installed plugins and gathers what they offer."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar

import pluggy

from pulse_sessions._errors import PulseError
from pulse_sessions._plugins import hookspecs
from pulse_sessions._plugins.descriptors import Command, Detector, Judge, Loader, Pricer, Sink

if TYPE_CHECKING:
    import importlib_metadata

Descriptor = TypeVar("Descriptor")


class Registry:
    """A set of plugins. A broken one is recorded in `failures` and the rest keep working."""

    def __init__(self, plugins: Mapping[str, object], failures: Mapping[str, str] | None = None) -> None:
        self.failures: dict[str, str] = dict(failures or {})
        self._manager = pluggy.PluginManager(hookspecs.PROJECT)
        self._manager.add_hookspecs(hookspecs)
        self._collected: dict[str, dict[str, tuple[str, Any]]] = {}
        for name, plugin in plugins.items():
            try:
                self._manager.register(plugin, name)
            except Exception as error:
                self._manager.unregister(name=name)
                self._fail(name, error)
        for implementation in self._manager.hook.pulse_addhooks.get_hookimpls():
            try:
                implementation.function(*[self._manager][: len(implementation.argnames)])
            except Exception as error:
                self._fail(implementation.plugin_name, error)
        self._report_unknown_hooks()

    @classmethod
    def discover(cls, extra: Mapping[str, object] | None = None) -> Self:
        """The installed plugins, less those named in `PULSE_DISABLE_PLUGINS`, plus `extra`."""
        disabled = os.environ.get("PULSE_DISABLE_PLUGINS", "").replace(",", " ").split()
        plugins: dict[str, object] = {}
        origins: dict[str, str] = {}
        failures = {}
        # pluggy's own loader would stop at the first broken plugin.
        for entry in sorted(_entry_points(), key=lambda entry: (entry.name, entry.value)):
            if entry.name in disabled:
                continue
            if origins.setdefault(entry.name, entry.value) != entry.value:
                raise PulseError(f"{origins[entry.name]} and {entry.value} both claim the plugin name '{entry.name}'")
            try:
                plugins[entry.name] = entry.load()
            except (Exception, SystemExit) as error:
                failures[entry.name] = f"{type(error).__name__}: {error}"
        return cls({**plugins, **(extra or {})}, failures)

    @property
    def names(self) -> list[str]:
        """The plugins that loaded."""
        return sorted(name for name, _ in self._manager.list_name_plugin())

    @property
    def detectors(self) -> dict[str, Detector]:
        """Every plugin's detectors, by name."""
        return self.collect("pulse_detectors", Detector)

    @property
    def loaders(self) -> dict[str, Loader]:
        """Every plugin's loaders, by name."""
        return self.collect("pulse_loaders", Loader)

    @property
    def sinks(self) -> dict[str, Sink]:
        """Every plugin's sinks, by name."""
        return self.collect("pulse_sinks", Sink)

    @property
    def judges(self) -> dict[str, Judge]:
        """Every plugin's judges, by name."""
        return self.collect("pulse_judges", Judge)

    @property
    def pricers(self) -> dict[str, Pricer]:
        """Every plugin's pricers, by name."""
        return self.collect("pulse_pricers", Pricer)

    @property
    def commands(self) -> dict[str, Command]:
        """Every plugin's commands, by name."""
        return self.collect("pulse_commands", Command)

    def collect(self, hook: str, kind: type[Descriptor]) -> dict[str, Descriptor]:
        """By name, what every plugin returns from a hook without arguments, a plugin's own hooks included."""
        if hook not in self._collected:
            self._collected[hook] = self._call(hook, kind)
        return {name: descriptor for name, (_, descriptor) in self._collected[hook].items()}

    def owners(self, hook: str, kind: type) -> dict[str, str]:
        """The plugin behind each name that `collect` returns."""
        self.collect(hook, kind)
        return {name: plugin for name, (plugin, _) in self._collected[hook].items()}

    def _call(self, hook: str, kind: type) -> dict[str, tuple[str, Any]]:
        found: dict[str, tuple[str, Any]] = {}
        for implementation in getattr(self._manager.hook, hook).get_hookimpls():
            plugin = implementation.plugin_name
            try:
                descriptors = _checked(implementation.function() or (), kind, hook)
            except Exception as error:
                self._fail(plugin, error)
                continue
            for descriptor in descriptors:
                if descriptor.name in found:
                    raise PulseError(
                        f"plugins '{found[descriptor.name][0]}' and '{plugin}' both claim the {kind.__name__.lower()} "
                        f"'{descriptor.name}'; uninstall one, or name it in PULSE_DISABLE_PLUGINS"
                    )
                found[descriptor.name] = plugin, descriptor
        return found

    def _report_unknown_hooks(self) -> None:
        for name, caller in vars(self._manager.hook).items():
            for implementation in () if caller.has_spec() else caller.get_hookimpls():
                if not implementation.optionalhook:
                    self.failures[implementation.plugin_name] = f"it implements {name}, which is no hook"

    def _fail(self, plugin: str, error: Exception) -> None:
        self.failures[plugin] = f"{type(error).__name__}: {error}"


def _entry_points() -> "Iterator[importlib_metadata.EntryPoint]":
    """As `entry_points(group=...)`, which would parse every installed distribution's on every run."""
    import importlib_metadata

    # The search path usually names an archive that does not exist, and looking inside it would import `zipfile`.
    places = [place for place in sys.path if not place or os.access(place, os.F_OK)]
    for distribution in importlib_metadata.distributions(path=places):
        if hookspecs.PROJECT in (distribution.read_text("entry_points.txt") or ""):
            yield from distribution.entry_points.select(group=hookspecs.PROJECT)


def _checked(returned: Any, kind: type, hook: str) -> list[Any]:
    descriptors = list(returned) if isinstance(returned, Iterable) else [returned]
    for descriptor in descriptors:
        if not isinstance(descriptor, kind):
            raise TypeError(f"{hook} returned a {type(descriptor).__name__}, not a {kind.__name__}")
    return descriptors
