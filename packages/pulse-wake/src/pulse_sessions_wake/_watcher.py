"""Runs modules: each has a thread, so a slow agent or a fault holds up no other."""

import contextlib
import hashlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import attrs
from filelock import FileLock, Timeout
from pulse_sessions import PulseError, Registry
from pulse_sessions.cli import notice
from pulse_sessions.storage import data_folder
from watchdog.observers import Observer

from pulse_sessions_wake._limbic.filter import Filter, create_scorer
from pulse_sessions_wake._model.events import ScopedQuestion, SignalEvent, tick
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._retina.endpoints import poll
from pulse_sessions_wake._retina.files import MAX_PENDING, Folders
from pulse_sessions_wake._store import Store, open_store
from pulse_sessions_wake._waking.agent import run_agent
from pulse_sessions_wake._waking.arguments import fill_template

Callback = Callable[[ScopedQuestion], bool | None]
_NOTIFICATION_LAG_S = 0.25


class Watcher:
    """`callback` gets the questions of modules without a command, and returns whether it acted, or None."""

    def __init__(self, modules: Iterable[Fingerprint], callback: Callback, *, registry: Registry | None = None) -> None:
        self._stop = threading.Event()
        plugins = registry or Registry.discover()
        self._modules = [_Module(module, callback, plugins, self._stop) for module in modules]

    def run(self) -> None:
        """Blocks until `stop`. Raises `PulseError` if every module has failed."""
        try:
            for module in self._modules:
                module.start()
            while not self._stop.wait(1):
                if not any(module.is_alive() for module in self._modules):
                    raise PulseError("no module is left running")
        finally:
            self.stop()
            for module in self._modules:
                module.join(5)

    def stop(self) -> None:
        self._stop.set()

    def remember(self, namespace: str, key: str, value: str) -> None:
        """Reports a write to the agent's memory. Only the value's length is kept."""
        features = {"namespace": namespace, "key": key, "value_length": len(value)}
        event = SignalEvent("memory", f"{namespace.rstrip('/')}/{key}", "modified", features=features)
        for module in self._modules:
            if event.location.startswith(tuple(f"{name.rstrip('/')}/" for name in module.spec.watch_namespaces)):
                module.queue.append(event)


class _Module(threading.Thread):
    def __init__(self, spec: Fingerprint, callback: Callback, registry: Registry, stop: threading.Event) -> None:
        super().__init__(daemon=True)
        self.spec, self._callback, self._registry, self._stopping = spec, callback, registry, stop
        self.queue: deque[SignalEvent] = deque(maxlen=MAX_PENDING)
        self._folders = Folders(spec)
        self._watches: dict[Path, tuple[int | None, Any]] = {}
        self._runs: deque[tuple[float, float]] = deque(maxlen=200)

    def run(self) -> None:
        name = hashlib.sha256(self.spec.module_id.encode()).hexdigest()[:16]
        observer = Observer()
        observer.start()
        try:
            with open_store() as store, FileLock(data_folder() / "wake" / f"{name}.lock", timeout=0, mode=0o600):
                store.db.execute("PRAGMA synchronous = NORMAL")
                self._watch(store, observer)
        except Timeout:
            self._say("a module of this name is already running")
        except Exception as error:
            self._say(f"stopped, other modules carry on: {error}")
        finally:
            observer.stop()

    def _say(self, text: str) -> None:
        notice(f"{self.spec.module_id}: {text}")

    def _watch(self, store: Store, observer: Any) -> None:
        filter = Filter(self.spec, create_scorer(self.spec, self._registry))
        revision, next_tick = store.revision(), 0.0
        store.teach(filter)
        store.restore_limits(filter)
        for url in self.spec.watch_endpoints:
            arguments = url, self.spec.poll_seconds, self._stopping, self.queue.append, self._say
            threading.Thread(target=poll, args=arguments, daemon=True).start()
        self._check_folders(observer)
        self._say("watching")
        while not self._stopping.wait(min(0.5, self.spec.settle_seconds)):
            self._check_folders(observer)
            if revision != (revision := store.revision()):  # Perhaps `pulse wake feedback`.
                filter.scorer, filter.labels = create_scorer(self.spec, self._registry), 0
                store.teach(filter)
            events = self._folders.settled() + [self.queue.popleft() for _ in range(len(self.queue))]
            if time.monotonic() >= next_tick:
                events.append(tick(time.time(), filter.limits.last_wake))
                next_tick = time.monotonic() + 60
                if dropped := self._folders.dropped:
                    self._folders.dropped = 0
                    self._say(f"the queue was full, so {dropped} notifications were dropped")
            for event in sorted(events, key=lambda each: each.timestamp):
                if not self._stopping.is_set():
                    self._handle(event, filter, store)

    def _check_folders(self, observer: Any) -> None:
        for root in self._folders.roots:
            try:
                inode = root.stat().st_ino
            except OSError:
                inode = None
            known, watch = self._watches.get(root, (-1, None))
            has_died = watch and not any(each.watch == watch and each.is_alive() for each in observer.emitters)
            if inode == known and not has_died:
                continue
            with contextlib.suppress(KeyError):
                observer.unschedule(watch)
            self._watches[root] = inode, None
            if inode is None:
                self._say(f"the folder {root} is missing; it will be watched once it exists")
                continue
            try:
                self._watches[root] = inode, observer.schedule(self._folders, str(root), recursive=True)
            except OSError as error:
                self._say(f"cannot watch {root}: {error}")

    def _is_own(self, event: SignalEvent) -> bool:
        places = self.spec.agent.writes
        if event.source not in ("filesystem", "memory"):
            return False
        if places is not None and not any(Path(event.location).is_relative_to(place) for place in places):
            return False
        return any(start <= event.timestamp <= end + _NOTIFICATION_LAG_S for start, end in self._runs)

    def _handle(self, event: SignalEvent, filter: Filter, store: Store) -> None:
        if (decision := filter.see(event, may_wake=not self._is_own(event))) is None:
            return
        number = store.record(filter, decision)
        if not decision.woke:
            return
        text = fill_template(self.spec.question_template, {**event.features, **attrs.asdict(event)})
        question = ScopedQuestion(text, self.spec.module_id, decision.window, decision.score, event.timestamp, number)
        started = time.time()
        try:
            outcome, useful = self._ask(question)
        except Exception as error:
            outcome, useful = f"failed: {error}", None
        self._runs.append((started, time.time()))
        store.finish(number, outcome, useful)
        if useful is not None:
            filter.learn(decision.window, useful)
        verdict = {True: "acted", False: "idle", None: "no label"}[useful]
        self._say(f"event {number}, {event.location}: the agent {outcome} ({verdict})")

    def _ask(self, question: ScopedQuestion) -> tuple[str, bool | None]:
        if self.spec.agent.command:
            return run_agent(self.spec.agent, question, self._stopping)
        results: list[tuple[str, bool | None]] = []

        def call() -> None:
            try:
                acted = self._callback(question)
                results.append(("was asked", None if acted is None else bool(acted)))
            except Exception as error:
                results.append((f"failed: {error}", None))

        thread = threading.Thread(target=call, daemon=True)
        thread.start()
        thread.join(self.spec.agent.timeout_seconds)
        return results[0] if results else ("timed out", None)
