"""The rule by which votes move a signal's penalty."""

from collections.abc import Iterable, Mapping

import attrs

COLD_START_VOTES = 5
MIN_SIGNAL_VOTES = 3
RAISE_ABOVE, RAISE_BY = 0.7, 1.1
LOWER_BELOW, LOWER_BY = 0.4, 0.85
LOWEST, HIGHEST = 0.5, 1.5


@attrs.frozen
class Weight:
    """A signal's votes, and the factor on its penalty."""

    multiplier: float = 1.0
    useful: int = 0
    not_useful: int = 0


@attrs.frozen
class Learned:
    """Each signal's weight, and the number of votes so far."""

    weights: Mapping[str, Weight] = attrs.field(factory=dict)
    votes: int = 0

    @property
    def multipliers(self) -> dict[str, float]:
        return {name: weight.multiplier for name, weight in self.weights.items() if weight.multiplier != 1}


def learn(start: Learned, votes: Iterable[tuple[str, bool]]) -> Learned:
    """Updates the weights with these votes, each a signal's name and whether it was useful."""
    weights, total = dict(start.weights), start.votes
    for name, is_useful in votes:
        total += 1
        before = weights.get(name, Weight())
        useful, not_useful = before.useful + is_useful, before.not_useful + (not is_useful)
        factor = 1.0
        if total > COLD_START_VOTES and useful + not_useful >= MIN_SIGNAL_VOTES:
            share = useful / (useful + not_useful)
            factor = RAISE_BY if share > RAISE_ABOVE else LOWER_BY if share < LOWER_BELOW else 1.0
        weights[name] = Weight(clamped(before.multiplier * factor), useful, not_useful)
    return Learned(weights, total)


def clamped(multiplier: float) -> float:
    # Clamped at every step: a weight that ran on past the limit would ignore later votes until it came back.
    return round(min(max(multiplier, LOWEST), HIGHEST), 4)
