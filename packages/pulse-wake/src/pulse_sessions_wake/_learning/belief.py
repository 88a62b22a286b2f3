"""A Gaussian belief about the weights of a logistic regression, updated one label at a time.

A module sees some 200 labels a month, too few for gradient steps. Keeping the covariance (assumed-density filtering)
gets the most from each label.
"""

import math
from collections.abc import Mapping

import numpy as np

from pulse_sessions_wake._learning.scorer import sigmoid

Prior = tuple[float, float]
"""A weight's mean and variance, in log-odds."""

WRONG_LABELS = 0.05
DRIFT = 0.0003
"""The share of its prior variance that each weight regains with each label, so that habits may change."""
MAX_NOVELTY = 10.0
"""A cap on the variance from unknown features. Without it, any long name would score near 0.5."""
_NODES = np.linspace(-5, 5, 81)
_DENSITY = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


class Belief:
    """The means and covariance of up to `capacity` named weights."""

    def __init__(self, capacity: int) -> None:
        self._slots: dict[str, int] = {}  # Least recently taught first.
        self._mean = np.zeros(capacity)
        self._prior_variance = np.zeros(capacity)
        self._covariance = np.zeros((capacity, capacity))

    def chance(self, features: Mapping[str, Prior]) -> float:
        """The probability that a window with these features is useful."""
        known, mean, variance = [], 0.0, 0.0
        for name, prior in features.items():
            if (slot := self._slots.get(name)) is None:
                mean, variance = mean + prior[0], variance + prior[1]
            else:
                known.append(slot)
        slots = np.array(known, dtype=np.intp)
        mean += self._mean[slots].sum()
        variance = min(variance, MAX_NOVELTY) + self._covariance[slots[:, None], slots].sum()
        return sigmoid(mean / math.sqrt(1 + math.pi * variance / 8))

    def learn(self, features: Mapping[str, Prior], useful: bool) -> float:
        """Updates the weights with one label. Returns the probability that they gave that label beforehand."""
        slots = [self._slot(name, prior) for name, prior in features.items()]
        size = len(self._slots)
        covariance, prior_variance = self._covariance[:size, :size], self._prior_variance[:size]
        diagonal = covariance.diagonal()
        np.fill_diagonal(covariance, diagonal + DRIFT * prior_variance * (diagonal < prior_variance))
        direction = covariance[slots].sum(axis=0)
        mean, variance = self._mean[slots].sum(), direction[slots].sum()
        # The posterior of this window's log-odds, on a grid; the weights then follow its mean and variance.
        log_odds = mean + math.sqrt(variance) * _NODES
        agreement = 0.5 + 0.5 * np.tanh(log_odds / (2 if useful else -2))
        posterior = _DENSITY * (WRONG_LABELS + (1 - 2 * WRONG_LABELS) * agreement)
        likelihood = float(posterior.sum())
        posterior /= likelihood
        new_mean = posterior @ log_odds
        new_variance = posterior @ (log_odds - new_mean) ** 2
        self._mean[:size] += direction * (new_mean - mean) / variance
        covariance -= np.outer(direction, direction * (variance - new_variance) / variance**2)
        return likelihood

    def means(self) -> dict[str, float]:
        """The best estimate of each weight."""
        return {name: float(self._mean[slot]) for name, slot in self._slots.items()}

    def _slot(self, name: str, prior: Prior) -> int:
        slot = self._slots.pop(name, None)
        if slot is None:
            slot = len(self._slots) if len(self._slots) < len(self._mean) else self._slots.pop(self._least_useful())
            self._covariance[slot, :] = self._covariance[:, slot] = 0
            self._mean[slot], self._prior_variance[slot] = prior
            self._covariance[slot, slot] = prior[1]
        self._slots[name] = slot
        return slot

    def _least_useful(self) -> str:
        """The weakest weight among the half taught longest ago, so that a rare but telling word is kept."""
        names = list(self._slots)[: len(self._mean) // 2]
        return names[int(np.abs(self._mean[[self._slots[name] for name in names]]).argmin())]
