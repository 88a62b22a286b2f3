"""Decides on each change, and queues those that deserve a question."""

import os
import time

import attrs

from pulse_sessions_wake._learning.filter import Filter
from pulse_sessions_wake._model.arguments import one_line
from pulse_sessions_wake._model.changes import Change, location_key
from pulse_sessions_wake._store.database import Store
from pulse_sessions_wake._store.waiting import Waiting
from pulse_sessions_wake._waking.authorship import Author, Authorship, Run
from pulse_sessions_wake._watching.files import Files
from pulse_sessions_wake._watching.redaction import redact_event

HOLD_S = 3600
"""How long a change waits for another question to join, when asking about it might keep a loop going."""
HELD = 1000
"""The `follow_up` that marks such a change. It is above any real count."""
_FOLLOW_UPS = {"unknown": 3, "other_process": 10}


class Intake:
    """Takes one module's changes into its store."""

    def __init__(self, store: Store, filter: Filter, files: Files, authorship: Authorship) -> None:
        self._store, self._filter, self._files, self._authorship = store, filter, files, authorship
        self._queue, self._known = store.queue(filter.module.module_id), store.known_files(filter.module.module_id)
        self.exact: dict[str, str] = {}
        """By key, the waiting locations that the store holds only in redacted form."""

    def take(self, change: Change) -> None:
        """Call it inside a transaction: a file must count as handled only together with its place in the queue."""
        root = self._files.root_of(change.event.location)
        if root and (change.state or change.event.delta_type == "deleted") and not self._is_news(change, root):
            return
        author, run = self._authorship.author(change, root)
        if author in _FOLLOW_UPS and run and run.follow_up == HELD:  # An hour later, and again just as the agent ran.
            author = "agent"
        key = location_key(change.event.location)
        earlier = [self._queue.at(each) for each in {key, location_key(change.renamed_from or change.event.location)}]
        waiting = sorted(filter(None, earlier), key=lambda item: item.since)
        event, is_gone = change.event, change.event.delta_type == "deleted"
        was_new = any(self._queue.window(item)[0][-1].delta_type == "created" for item in waiting)
        if was_new and not is_gone:  # The agent has not heard of the file yet, so it is still a new one.
            event = attrs.evolve(event, delta_type="created")
        if (decision := self._filter.judge(redact_event(event), may_wake=author != "agent")) is None:
            return
        for item in waiting:
            self._queue.remove(item, "gone" if is_gone else "merged")
        if is_gone and was_new:
            decision = attrs.evolve(decision, woke=False, reason="gone")
        number = self._store.record(self._filter, decision)
        location = decision.window[-1].location
        item = Waiting(id=number, key=key, location=one_line(location), since=time.time(), reason=decision.reason)
        offers = [attrs.evolve(each, id=number, key=key, location=item.location) for each in waiting if not is_gone]
        if decision.woke:
            offers.append(_as_follow_up(item, author, run))
        if offers:
            soonest = min(offers, key=lambda offer: offer.follow_up)
            self._queue.add(attrs.evolve(soonest, since=offers[0].since))
            if location != event.location:
                self.exact[key] = event.location

    def _is_news(self, change: Change, root: str) -> bool:
        """Marks the file as handled. False if it already was, as when a scan and a notification both report it."""
        path = change.event.location
        before = self._known.state(path)
        if change.renamed_from and not os.path.lexists(change.renamed_from):
            self._known.forget(location_key(change.renamed_from))
        if change.state:
            self._known.save(root, path, change.state)
        else:
            self._known.forget(location_key(path))
        return change.state != before or bool(change.renamed_from)


def _as_follow_up(item: Waiting, author: Author, run: Run | None) -> Waiting:
    """A change that may be the agent's own is asked about, but not in run after run."""
    if run is None or author not in _FOLLOW_UPS:
        return item
    is_repeat = author == "unknown" and run.follow_up > 0 and item.key in run.asked
    if is_repeat or run.follow_up >= _FOLLOW_UPS[author]:
        return attrs.evolve(item, follow_up=HELD, not_before=item.since + HOLD_S, delay="maybe_own_write")
    return attrs.evolve(item, follow_up=run.follow_up + 1)
