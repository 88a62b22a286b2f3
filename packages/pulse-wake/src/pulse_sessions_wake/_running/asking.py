"""Turns the queue into questions, as fast as the limits allow."""

import sys
import threading
import time
from collections.abc import Callable, Sequence

import attrs
from pulse_sessions import Registry
from pulse_sessions.text import redact

from pulse_sessions_wake._learning.filter import Filter
from pulse_sessions_wake._model.arguments import fill_template, one_line, takes_location, takes_locations
from pulse_sessions_wake._model.changes import location_key
from pulse_sessions_wake._model.events import ScopedQuestion, SignalEvent
from pulse_sessions_wake._running.printing import print_question
from pulse_sessions_wake._store.database import Store
from pulse_sessions_wake._store.waiting import Waiting
from pulse_sessions_wake._waking.agent import Callback, run_callback, run_command
from pulse_sessions_wake._waking.authorship import Authorship, Run
from pulse_sessions_wake._waking.result import Result
from pulse_sessions_wake._waking.writers import Writers, trace_writers
from pulse_sessions_wake._watching.files import Files
from pulse_sessions_wake._watching.scan import subfolders

RETRY_S = 60
LABELS_PER_QUESTION = 5
"""One answer about a thousand files must not outweigh all that was learned before."""
MAX_QUESTION_BYTES = 24_000 if sys.platform == "win32" else 100_000
"""It has to fit in one argument and one environment variable."""
_LINE_EXTRA_BYTES = len("\n-  (modified)")
_BURST_PATIENCE = 5
"""How many times `settle_seconds` a question waits for the rest of a burst."""


@attrs.define(kw_only=True)
class Asker:
    """Asks one module's agent, one question at a time."""

    _store: Store
    _filter: Filter
    _files: Files
    _authorship: Authorship
    _exact: dict[str, str]
    _callback: Callback
    _registry: Registry
    _stop: threading.Event
    _say: Callable[[str], None]

    def ask_next(self) -> bool:
        """Asks one question and waits for the answer. False if nothing may be asked now."""
        if not (items := self._next_items(time.time())):
            return False
        module, now = self._filter.module, time.time()
        queue = self._store.queue(module.module_id)
        follow_up, asked = min(item.follow_up for item in items), frozenset(item.key for item in items)
        run = Run(start=now, end=now + module.agent.timeout_seconds, follow_up=follow_up, asked=asked)
        is_printed = not module.agent.command and self._callback is print_question
        with self._store.atomic():
            queue.begin_asking(items, now)
            if not is_printed:
                self._store.save_run(module.module_id, attrs.evolve(run, was_cut_off=True).to_json())
        with trace_writers(() if is_printed else subfolders(self._files)) as writers:
            result = self._deliver(items, writers)
            if not is_printed:  # Whoever reads a printed question works on unseen, until the time-out.
                run = attrs.evolve(run, end=time.time(), touched=result.touched, mentioned=result.mentioned)
        by_agent, by_others = (frozenset(map(location_key, names)) for names in (writers.by_agent, writers.by_others))
        run = attrs.evolve(run, by_agent=by_agent, by_others=by_others)
        with self._store.atomic():
            if not is_printed or module.agent.writes:
                self._authorship.record(run)
                self._store.save_run(module.module_id, run.to_json())
            self._finish(items, result, now)
        self._report(items, result)
        return True

    def _next_items(self, now: float) -> list[Waiting]:
        """The events of the next question. Notes with each of the others why it waits."""
        module, limits = self._filter.module, self._filter.limits
        queue, refusal, cooling = self._store.queue(module.module_id), limits.refusal(now), limits.cooling(now)
        if refusal:
            with self._store.atomic():
                queue.postpone(queue.not_delayed_by(refusal, now), refusal)
            return []
        ready: list[Waiting] = []
        held: list[Waiting] = []
        newly_cooling = []
        room = MAX_QUESTION_BYTES - len(module.question_template.encode())
        for item in queue:
            if item.location in cooling and item.not_before <= now:
                newly_cooling += [item] * (item.delay != "cooldown")
            elif item.not_before <= now or item.delay == "maybe_own_write":
                room -= 2 * len(item.location.encode()) + _LINE_EXTRA_BYTES  # Twice, in case it was renamed.
                if room < 0 and ready:
                    break
                if item.not_before <= now:
                    ready.append(item)
                elif room >= 0:
                    held.append(item)
        if newly_cooling:
            with self._store.atomic():
                queue.postpone(newly_cooling, "cooldown")
        if not ready:
            return []
        if self._files.is_busy() and abs(now - ready[0].since) < _BURST_PATIENCE * module.settle_seconds:
            return []
        # A program gets its events one by one for as long as the limits allow.
        if self._holds_one_path() or (not module.agent.command and len(ready) <= limits.room(now)):
            return ready[:1]
        return [*held, *ready]

    def _holds_one_path(self) -> bool:
        """Whether the agent expects a single path, in a `{location}` argument or as the whole question."""
        module = self._filter.module
        is_bare = module.question_template.strip() == "{location}" and not takes_locations(module.agent.command)
        return is_bare or takes_location(module.agent.command)

    def _deliver(self, items: Sequence[Waiting], writers: Writers) -> Result:
        module = self._filter.module
        queue = self._store.queue(module.module_id)
        window, score = queue.window(items[-1])
        events = [queue.window(item)[0][-1] for item in items]
        text = redact(self._question_text(events))
        exact = [_unredacted(event, self._exact.get(item.key)) for item, event in zip(items, events, strict=True)]
        if module.agent.command:
            locations = [event.location for event in exact]
            return run_command(module.agent, text, locations, self._stop, self._registry, writers.set_agent)
        window = (*window[:-1], exact[-1])
        question = ScopedQuestion(text, module.module_id, window, score, exact[-1].timestamp, items[-1].id, (*exact,))
        return run_callback(module.agent, self._callback, question, self._stop, writers.set_agent)

    def _question_text(self, events: Sequence[SignalEvent]) -> str:
        """The template, filled in for the latest event, and then a line for each of the others."""
        module, (*others, latest) = self._filter.module, events
        fields = {**latest.features, **attrs.asdict(latest), "module_id": module.module_id, "cluster": module.cluster}
        lines = [fill_template(module.question_template, fields)]
        if "renamed_from" in latest.features and module.question_template.strip() != "{location}":
            lines[0] += f" (It was {_what_happened(latest)}.)"
        if others:
            lines += ["The same goes for:", *(f"- {one_line(e.location)} ({_what_happened(e)})" for e in others)]
        return "\n".join(lines)

    def _finish(self, items: Sequence[Waiting], result: Result, asked_at: float) -> None:
        queue = self._store.queue(self._filter.module.module_id)
        for position, item in enumerate(items):
            label = result.acted if position >= len(items) - LABELS_PER_QUESTION else None
            self._store.finish(item.id, result.outcome, label, result.output if item is items[-1] else "")
            if label is not None:
                self._filter.learn(queue.window(item)[0], label)
        if result.ask_again == "interrupted":
            queue.postpone(items, "interrupted")
        elif result.ask_again:
            queue.postpone(items, result.ask_again, time.time() + RETRY_S)
        else:
            self._filter.limits.record(asked_at, *(item.location for item in items))
            for item in items:
                queue.remove(item, item.reason)
                self._exact.pop(item.key, None)

    def _report(self, items: Sequence[Waiting], result: Result) -> None:
        verdict = {True: "acted", False: "idle", None: "no label"}[result.acted]
        more = f" and {len(items) - 1:,} more" if len(items) > 1 else ""
        ending = "it will be asked again" if result.ask_again else verdict
        self._say(f"event {items[-1].id}, {items[-1].location}{more}: the agent {result.outcome} ({ending})")
        for line in result.output.splitlines():
            self._say(f"  {line}")
        if all(item.follow_up for item in items):
            self._say("  It changed during the run before. If the agent wrote it, list its folder in [agent] writes.")


def _unredacted(event: SignalEvent, location: str | None) -> SignalEvent:
    if location is None:
        return event
    features = {name: location if name in ("path", "endpoint") else value for name, value in event.features.items()}
    return attrs.evolve(event, location=location, features=features)


def _what_happened(event: SignalEvent) -> str:
    source = event.features.get("renamed_from")
    return f"renamed from {one_line(source)}" if source else event.delta_type
