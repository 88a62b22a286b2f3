"""What every command shares: the plugins, the settings and the engine."""

import functools
from collections.abc import Mapping

import click

from pulse_sessions._engine.engine import Engine
from pulse_sessions._notice import notice
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._settings import Settings


class App:
    """One run of `pulse`. Each part is built on first use."""

    def __init__(self) -> None:
        self._reported: set[str] = set()

    @functools.cached_property
    def registry(self) -> Registry:
        return Registry.discover()

    @functools.cached_property
    def settings(self) -> Settings:
        settings = Settings.load()
        for text in settings.notices:
            notice(text)
        return settings

    def engine(self, task_type: str | None = None, weights: Mapping[str, float] | None = None) -> Engine:
        """An engine with the configured penalties, and no learned weights unless they are given."""
        for name in sorted(self.settings.table("signals").keys() - self.registry.detectors.keys()):
            self._once(f"[signals.{name}] names no installed signal; `pulse signals` lists them")
        return Engine(self.registry, self.settings, task_type=task_type, weights=weights)

    def report_failures(self, failures: Mapping[str, str]) -> None:
        """Names each failed detector or plugin on stderr, once per run. Takes an analysis's `engine.failed`."""
        for name, reason in failures.items():
            what = name if name.startswith("plugin ") else f"detector {name}"
            self._once(f"{what} failed, the rest still runs: {reason}", what)

    def _once(self, text: str, key: str | None = None) -> None:
        if (key or text) not in self._reported:
            self._reported.add(key or text)
            notice(text)


def app() -> App:
    """The running command's `App`."""
    return click.get_current_context().find_root().ensure_object(App)
