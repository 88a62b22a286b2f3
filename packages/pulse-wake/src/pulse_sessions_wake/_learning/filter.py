"""One module's decisions: score the window, then apply the threshold, exploration, cooldown and daily cap."""

import hashlib
import math
import time
from collections import Counter, deque

import attrs
from pulse_sessions import PulseError, Registry, resolve

from pulse_sessions_wake._learning.features import kind_of, listing_of
from pulse_sessions_wake._learning.limits import Limits
from pulse_sessions_wake._learning.scorer import Scorer, WakeScorer, Window, logit
from pulse_sessions_wake._model.events import SignalEvent
from pulse_sessions_wake._model.fingerprint import Fingerprint

WINDOW_SIZE = 10
WARM_UP_LABELS = 60
"""Until a module has this many labels, relevant files always wake. Other sources vary less, and get a quarter."""
NEAR_MISS_CHANCE = 0.02
"""The chance of a trial wake just under the threshold. It falls with the odds, to the floors below."""
TRIAL_FLOORS = {"relevant": 0.02, "unlisted": 0.004, "irrelevant": 0.001}
NOVELTY_CHANCE = 0.5
"""The chance of a trial for an unlisted kind of event that keeps coming. It falls with each wake."""
SILENT_INTERVALS = {"relevant": 3, "unlisted": 4, "irrelevant": 7}
"""How many typical intervals, of a day at least, may pass without a wake."""
_MAX_KINDS = 1000


@attrs.frozen
class Decision:
    """What the filter made of the last event in `window`, and why."""

    window: tuple[SignalEvent, ...]
    score: float
    woke: bool
    reason: str


def create_scorer(module: Fingerprint, registry: Registry) -> Scorer:
    """An untrained scorer of the kind that the fingerprint names."""
    scorers = registry.collect("pulse_wake_scorers", WakeScorer)
    if module.scorer not in scorers:
        raise PulseError(f"{module.module_id}: no scorer is named {module.scorer}; choose from {', '.join(scorers)}")
    scorer: Scorer = resolve(scorers[module.scorer].create)(module)
    return scorer


class Filter:
    """Decides which events wake. It reads no clock and draws no random number, so that a replay gives the same."""

    def __init__(self, module: Fingerprint, scorer: Scorer) -> None:
        self.module = module
        self.scorer = scorer
        self.labels = 0
        self.limits = Limits(module)
        self.first_seen: float | None = None
        self._window: deque[SignalEvent] = deque(maxlen=WINDOW_SIZE)
        self._passed_over: Counter[str] = Counter()
        self._tried: Counter[str] = Counter()

    def see(self, event: SignalEvent) -> Decision | None:
        """Judges an event, and counts a wake if the limits allow one at the event's own time. Used for replays."""
        if (decision := self.judge(event)) is None or not decision.woke:
            return decision
        if refusal := self.limits.refusal(event.timestamp, event.location):
            return attrs.evolve(decision, woke=False, reason=refusal)
        self.limits.record(event.timestamp, event.location)
        return decision

    def judge(self, event: SignalEvent, *, may_wake: bool = True) -> Decision | None:
        """Whether an event deserves a question, now or once the limits allow. None for a tick that is only context."""
        if event.source == "time":  # Only the latest is kept, or ten quiet minutes would push out all that happened.
            self._window = deque((each for each in self._window if each.source != "time"), maxlen=WINDOW_SIZE)
        self._window.append(event)
        if self.first_seen is None:
            self.first_seen = event.timestamp
        if event.source == "time" and not self._is_due(event):
            return None
        window = tuple(self._window)
        score = 1.0 if event.source == "time" else float(self.scorer.score(window))
        if not may_wake:
            return Decision(window, score, False, "own_write")
        reason = "schedule" if event.source == "time" else self._reason_to_wake(event, score)
        if reason is None:
            _count(self._passed_over, event)
            return Decision(window, score, False, "below_threshold")
        # A tick comes again in a minute, and a trial is only a sample, so neither is worth waiting for.
        if reason == "schedule" and self.limits.refusal(event.timestamp, event.location):
            return None
        if reason == "trial" and self.limits.refusal(event.timestamp, event.location, is_trial=True):
            return Decision(window, score, False, "below_threshold")
        _count(self._tried, event)
        return Decision(window, score, True, reason)

    def learn(self, window: Window, useful: bool) -> None:
        """Teaches the scorer one label."""
        self.scorer.learn(window, useful)
        self.labels += 1
        event = window[-1]
        if listing_of(event, self.module) != "unlisted":
            return
        if useful and self.scorer.score(window) < self.module.default_threshold:
            del self._tried[kind_of(event)]  # One label did not convince the scorer, so look at this kind afresh.
        else:
            _count(self._tried, event)

    def _is_due(self, tick: SignalEvent) -> bool:
        if not self.module.clock_only or not self.module.is_active(time.localtime(tick.timestamp)):
            return False
        last = self.limits.last_wake
        # Half a tick of slack keeps a daily wake from slipping a minute later each day.
        return last is None or tick.timestamp - last >= self.module.typical_interval_hours * 3600 - 30

    def _reason_to_wake(self, event: SignalEvent, score: float) -> str | None:
        threshold = self.module.default_threshold
        if score >= threshold:
            return "score"
        listing = listing_of(event, self.module)
        warm_up = WARM_UP_LABELS if event.source == "filesystem" else WARM_UP_LABELS // 4
        if listing == "relevant" and event.delta_type != "deleted" and self.labels < warm_up:
            return "warm_up"
        # Only wakes are labelled, so without trials a mistaken low score could never be corrected.
        chance = max(TRIAL_FLOORS[listing], NEAR_MISS_CHANCE * math.exp(logit(score) - logit(threshold)))
        if listing == "unlisted" and self._passed_over[kind := kind_of(event)] >= 2:
            chance = max(chance, NOVELTY_CHANCE / (1 + self._tried[kind]) ** 2)
        if _stable_random(event) < chance:
            return "trial"
        since = next((at for at in (self.limits.last_wake, self.first_seen) if at is not None), event.timestamp)
        interval = max(self.module.typical_interval_hours, 24) * 3600
        return "silence" if event.timestamp - since >= SILENT_INTERVALS[listing] * interval else None


def _count(counts: Counter[str], event: SignalEvent) -> None:
    counts[kind_of(event)] += 1
    if len(counts) > _MAX_KINDS:
        del counts[next(iter(counts))]


def _stable_random(event: SignalEvent) -> float:
    digest = hashlib.blake2b(f"{event.timestamp!r} {event.location!a}".encode(), digest_size=4).digest()
    return int.from_bytes(digest) / 2**32
