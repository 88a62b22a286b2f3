"""What a scorer must offer."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import attrs

from pulse_sessions_wake._model.events import SignalEvent
from pulse_sessions_wake._model.fingerprint import Fingerprint

Window = Sequence[SignalEvent]
"""Up to ten events, oldest first. The last is the one to judge."""


class Scorer(Protocol):
    """One module's learner. It stores nothing: Pulse keeps the labels and teaches them again after a restart."""

    def score(self, window: Window) -> float:
        """From 0 to 1, on a scale where 0.65 is just worth a wake."""

    def learn(self, window: Window, useful: bool) -> None:
        """Takes one label: whether a wake for this window was useful."""

    def weights(self, window: Window | None = None) -> Mapping[str, float]:
        """Named weights to show the user: those that bear on a window, or all of them. May be empty."""


@attrs.frozen(kw_only=True)
class WakeScorer:
    """A kind of scorer. `create(fingerprint)` returns an untrained `Scorer`; it may be given as `"module:name"`."""

    name: str
    create: str | Callable[[Fingerprint], Scorer]


def sigmoid(value: float) -> float:
    """The probability for these log-odds."""
    return 0.5 + 0.5 * math.tanh(value / 2)


def logit(probability: float) -> float:
    """The log-odds of a probability, kept finite at 0 and 1."""
    probability = min(max(probability, 1e-9), 1 - 1e-9)
    return math.log(probability / (1 - probability))
