"""One module's decisions: score the window, then apply the threshold, exploration, cooldown and daily cap."""

import hashlib
import math
import time
from collections import deque

import attrs
from pulse_sessions import PulseError, Registry, resolve

from pulse_sessions_wake._limbic.features import listing_of
from pulse_sessions_wake._limbic.scorer import Scorer, WakeScorer, Window, logit
from pulse_sessions_wake._model.events import SignalEvent
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._waking.limits import Limits

WINDOW_SIZE = 10
WARM_UP_LABELS = 60
NEAR_MISS_CHANCE = 0.06
"""The chance of a trial wake just under the threshold. It falls with the odds, to the floors below."""
TRIAL_FLOORS = {"relevant": 0.05, "unlisted": 0.01, "irrelevant": 0.002}
SILENT_INTERVALS = {"relevant": 2, "unlisted": 3, "irrelevant": 7}


@attrs.frozen
class Decision:
    window: tuple[SignalEvent, ...]
    score: float
    woke: bool
    reason: str


def create_scorer(module: Fingerprint, registry: Registry) -> Scorer:
    scorers = registry.collect("pulse_wake_scorers", WakeScorer)
    if module.scorer not in scorers:
        raise PulseError(f"{module.module_id}: no scorer is named {module.scorer}; choose from {', '.join(scorers)}")
    scorer: Scorer = resolve(scorers[module.scorer].create)(module)
    return scorer


class Filter:
    """It reads no clock and draws no random number, so a replay decides as the live watcher would."""

    def __init__(self, module: Fingerprint, scorer: Scorer) -> None:
        self.module = module
        self.scorer = scorer
        self.labels = 0
        self.limits = Limits(module)
        self.first_seen: float | None = None
        self._window: deque[SignalEvent] = deque(maxlen=WINDOW_SIZE)

    def see(self, event: SignalEvent, *, may_wake: bool = True) -> Decision | None:
        """None for a tick that is only context."""
        if event.source == "time" and self._window and self._window[-1].source == "time":
            self._window.pop()  # Or ten quiet minutes would push out everything that happened.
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
            return Decision(window, score, False, "below_threshold")
        if refusal := self.limits.refusal(event, is_trial=reason == "trial"):
            return None if event.source == "time" else Decision(window, score, False, refusal)
        self.limits.record(event.timestamp, event.location)
        return Decision(window, score, True, reason)

    def learn(self, window: Window, useful: bool) -> None:
        self.scorer.learn(window, useful)
        self.labels += 1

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
        is_new_file = event.source == "filesystem" and event.delta_type != "deleted"
        if listing == "relevant" and is_new_file and self.labels < WARM_UP_LABELS:
            return "warm_up"
        # Only wakes are labelled, so without trials a mistaken low score could never be corrected.
        chance = max(TRIAL_FLOORS[listing], NEAR_MISS_CHANCE * math.exp(logit(score) - logit(threshold)))
        if _lottery(event) < chance:
            return "trial"
        quiet_hours = (event.timestamp - (self.limits.last_wake or self.first_seen or event.timestamp)) / 3600
        return "silence" if quiet_hours >= SILENT_INTERVALS[listing] * self.module.typical_interval_hours else None


def _lottery(event: SignalEvent) -> float:
    digest = hashlib.blake2b(f"{event.timestamp!r} {event.location!a}".encode(), digest_size=4).digest()
    return int.from_bytes(digest) / 2**32
