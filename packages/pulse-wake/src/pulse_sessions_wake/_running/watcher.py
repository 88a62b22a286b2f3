"""Runs modules: each has a thread, so a slow agent or a fault holds up no other."""

import threading
from collections.abc import Iterable

from pulse_sessions import PulseError, Registry

from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._running.module import ModuleThread
from pulse_sessions_wake._waking.agent import Callback


class Watcher:
    """Runs modules. `callback` gets the questions of those without a command, and returns whether it acted."""

    def __init__(self, modules: Iterable[Fingerprint], callback: Callback, *, registry: Registry | None = None) -> None:
        self._stop = threading.Event()
        plugins = registry or Registry.discover()
        self._modules = [ModuleThread(module, callback, plugins, self._stop) for module in modules]

    def run(self) -> None:
        """Blocks until `stop`, and can be called once. Raises `PulseError` if every module has failed."""
        try:
            for module in self._modules:
                module.start()
            while not self._stop.wait(0.5):
                if not any(module.is_alive() for module in self._modules) and not self._stop.is_set():
                    raise PulseError("no module is left running")
        finally:
            self.stop()
            for module in self._modules:
                if module.is_alive():
                    module.join(10)

    def wait_until_watching(self, timeout: float | None = None) -> bool:
        """For other threads: blocks until each module has started or failed. False if one took over `timeout` s."""
        return all(module.started.wait(timeout) for module in self._modules)

    def stop(self) -> None:
        """Makes `run` return. A question that is under way is asked again at the next start."""
        self._stop.set()

    def remember(self, namespace: str, key: str, value: str) -> None:
        """Reports a write to the agent's memory, from any thread. Only the value's length is kept."""
        for module in self._modules:
            module.sources.remember(namespace, key, len(value))
