"""One module's loop: see, decide, wake, learn."""

import contextlib
import threading
import time

import attrs
from filelock import Timeout
from pulse_sessions import Registry
from pulse_sessions.cli import notice
from pulse_sessions.text import redact

from pulse_sessions_wake._learning.filter import Decision, Filter, create_scorer
from pulse_sessions_wake._model.arguments import fill_template, one_line
from pulse_sessions_wake._model.events import ScopedQuestion, SignalEvent
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._running.printing import print_question
from pulse_sessions_wake._store import Store, module_lock, open_store
from pulse_sessions_wake._waking.agent import Callback, run_callback, run_command
from pulse_sessions_wake._waking.authorship import Authorship
from pulse_sessions_wake._watching.change import Change
from pulse_sessions_wake._watching.redaction import redact_endpoints, redact_event
from pulse_sessions_wake._watching.sources import Sources

_LOCK_PATIENCE_S = 1  # `status` takes the lock for a moment.
_EVENTS_BETWEEN_PRUNES = 500
_DROP_REPORT_S = 60


class ModuleThread(threading.Thread):
    def __init__(self, module: Fingerprint, callback: Callback, registry: Registry, stop: threading.Event) -> None:
        super().__init__(daemon=True)
        self.sources = Sources(module)
        self.started = threading.Event()
        """Set once it is watching, or has given up."""
        self._module, self._callback, self._registry, self._stopping = module, callback, registry, stop
        self._authorship = Authorship(module.agent)
        self._problems: dict[str, str] = {}
        self._saved: object = None
        self._recorded = 0
        self._dropped, self._next_drop_report = 0, 0.0

    def run(self) -> None:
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
        rating = store.latest_rating(name)
        store.resume(filter)
        self.sources.open(store.sources(name)[2])
        self._check_sources(store, self.sources.hashes())
        self._say("watching")
        self.started.set()
        while not self._stopping.wait(min(0.5, module.settle_seconds)):
            hashes = self.sources.hashes()  # Taken first, so that none is stored before its event is.
            for change in self.sources.changes(filter.limits.last_wake):
                if self._stopping.is_set():
                    return
                if rating != (rating := store.latest_rating(name)):
                    store.teach(fresh := Filter(module, create_scorer(module, self._registry)))
                    filter.scorer, filter.labels = fresh.scorer, fresh.labels
                self._handle(change, filter, store)
            self._check_sources(store, hashes)

    def _check_sources(self, store: Store, hashes: dict[str, str]) -> None:
        before, self._problems = self._problems, self.sources.check()
        for source in self._problems.keys() - before.keys():
            self._say(self._problems[source])
        for source in before.keys() - self._problems.keys():
            self._say(f"{source} is back")
        problems = list(self._problems.values())
        if dropped := self.sources.files.dropped:
            problems.append(f"the queue was full, so at least {dropped} changes were dropped since the start")
            if dropped > self._dropped and time.monotonic() >= self._next_drop_report:
                self._dropped, self._next_drop_report = dropped, time.monotonic() + _DROP_REPORT_S
                self._say(problems[-1])
        if self._saved != (problems, hashes):
            self._saved = problems, hashes
            store.save_sources(self._module.module_id, problems, hashes)

    def _handle(self, change: Change, filter: Filter, store: Store) -> None:
        is_own = self._authorship.is_own(change, self.sources.files.root_of(change.event.location))
        if (decision := filter.see(redact_event(change.event), may_wake=not is_own)) is None:
            return
        number = store.record(filter, decision)
        if self._recorded % _EVENTS_BETWEEN_PRUNES == 0:
            store.prune(self._module.module_id)
        self._recorded += 1
        if decision.woke:
            self._wake(number, change.event, decision, filter, store)

    def _wake(self, number: int, exact: SignalEvent, decision: Decision, filter: Filter, store: Store) -> None:
        module, agent, event = self._module, self._module.agent, decision.window[-1]
        fields = {**event.features, **attrs.asdict(event), "module_id": module.module_id, "cluster": module.cluster}
        text = redact(fill_template(module.question_template, fields))
        started = time.time()
        if agent.command:
            result = run_command(agent, text, exact.location, self._stopping, self._registry)
        else:
            window = (*decision.window[:-1], exact)
            question = ScopedQuestion(text, module.module_id, window, decision.score, event.timestamp, number)
            result = run_callback(agent, self._callback, question, self._stopping)
        if agent.command or self._callback is not print_question:
            self._authorship.record(started, time.time(), result.touched)
        elif agent.writes:  # Whoever reads the line works on unseen.
            self._authorship.record(started, started + agent.timeout_seconds, None)
        store.finish(number, result.outcome, result.acted)
        if result.acted is not None:
            filter.learn(decision.window, result.acted)
        verdict = {True: "acted", False: "idle", None: "no label"}[result.acted]
        self._say(f"event {number}, {event.location}: the agent {result.outcome} ({verdict})")
