"""One module's loop: see, decide, wake, learn."""

import contextlib
import threading
import time

import attrs
from filelock import Timeout
from pulse_sessions import Registry
from pulse_sessions.cli import notice

from pulse_sessions_wake._learning.filter import Filter, create_scorer
from pulse_sessions_wake._model.arguments import one_line
from pulse_sessions_wake._model.changes import location_key
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._running.asking import Asker
from pulse_sessions_wake._running.intake import Intake
from pulse_sessions_wake._store.database import Store, module_lock, open_store
from pulse_sessions_wake._waking.agent import Callback
from pulse_sessions_wake._waking.authorship import Authorship, Run
from pulse_sessions_wake._watching.redaction import redact_endpoints
from pulse_sessions_wake._watching.sources import Sources

_LOCK_PATIENCE_S = 1  # `status` takes the lock for a moment.
_EVENTS_BETWEEN_PRUNES = 500


class ModuleThread(threading.Thread):
    """Runs one module until `stop` is set."""

    def __init__(self, module: Fingerprint, callback: Callback, registry: Registry, stop: threading.Event) -> None:
        super().__init__(daemon=True)
        self.sources = Sources(module)
        self.started = threading.Event()
        """Set once it is watching, or has given up."""
        self._module, self._callback, self._registry, self._stopping = module, callback, registry, stop
        self._authorship = Authorship(module.agent)
        self._problems: dict[str, str] = {}
        self._saved: object = None
        self._rating: int | None = None
        self._until_prune = 0

    def run(self) -> None:
        """Watches. A fault ends this module alone, and is left in the store for `status`."""
        name = self._module.module_id
        try:
            with open_store() as store, module_lock(name, _LOCK_PATIENCE_S), contextlib.closing(self.sources):
                try:
                    self._watch(store)
                except Exception as error:
                    store.save_sources(name, [f"stopped: {error}"], store.sources(name)[2])
                    raise
        except Timeout:
            self._say("a module of this name is already running")
        except Exception as error:
            self._say(f"stopped, other modules carry on: {error}")
        finally:
            self.started.set()

    def _say(self, text: str) -> None:
        with contextlib.suppress(OSError):  # A closed terminal must not end the watch.
            notice(one_line(f"{self._module.module_id}: {text}"))

    def _watch(self, store: Store) -> None:
        name, module = self._module.module_id, redact_endpoints(self._module)
        store.db.execute("PRAGMA synchronous = NORMAL")
        filter = Filter(module, create_scorer(module, self._registry))
        self._rating = store.latest_rating(name)
        store.resume(filter)
        intake = Intake(store, filter, self.sources.files, self._authorship)
        asker = Asker(
            store=store,
            filter=filter,
            files=self.sources.files,
            authorship=self._authorship,
            exact=intake.exact,
            callback=self._callback,
            registry=self._registry,
            stop=self._stopping,
            say=self._say,
        )
        self._start(store, intake)
        self._say("watching")
        self.started.set()
        has_asked = False
        while not self._stopping.wait(0 if has_asked else min(0.5, module.settle_seconds)):
            self._take_changes(store, filter, intake)
            has_asked = not self._stopping.is_set() and asker.ask_next()
        self._take_changes(store, filter, intake)  # No scan would find a memory write that was reported from Python.

    def _start(self, store: Store, intake: Intake) -> None:
        """Starts the sources, and picks up where the last watcher left off."""
        name, now = self._module.module_id, time.time()
        if stored := store.last_run(name):
            run = Run(**stored)
            self._authorship.record(attrs.evolve(run, end=min(run.end, now)) if run.was_cut_off else run)
        for root in self.sources.files.roots:
            store.known_files(name).begin_watching(root, now)
        self.sources.open(store.sources(name)[2])
        self._check_sources(store, store.sources(name)[2])
        self.sources.catch_up(store.known_files(name))
        if redacted := {item.key for item in store.queue(name) if item.key != location_key(item.location)}:
            intake.exact.update(self.sources.exact_locations(redacted))

    def _take_changes(self, store: Store, filter: Filter, intake: Intake) -> None:
        name = self._module.module_id
        if self._rating != (rating := store.latest_rating(name)):
            store.teach(fresh := Filter(filter.module, create_scorer(filter.module, self._registry)))
            filter.scorer, filter.labels, self._rating = fresh.scorer, fresh.labels, rating
        hashes = self.sources.hashes()  # Taken first, so that none is stored before its event is.
        changes = self.sources.changes(filter.limits.last_wake)
        if changes:
            with store.atomic():
                for change in changes:
                    intake.take(change)
                self._until_prune -= len(changes)
                if self._until_prune < 0:
                    self._until_prune = _EVENTS_BETWEEN_PRUNES
                    store.prune(name)
        self._check_sources(store, hashes)
        self.sources.catch_up(store.known_files(name))

    def _check_sources(self, store: Store, hashes: dict[str, str]) -> None:
        before, self._problems = self._problems, self.sources.check()
        for source in self._problems.keys() - before.keys():
            self._say(self._problems[source])
        for source in before.keys() - self._problems.keys():
            self._say(f"{source} is back")
        problems = list(self._problems.values())
        if self._saved != (problems, hashes):
            self._saved = problems, hashes
            store.save_sources(self._module.module_id, problems, hashes)
