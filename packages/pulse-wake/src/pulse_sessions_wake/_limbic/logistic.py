"""Bayesian logistic regression, learned one label at a time.

A module sees some 200 labels a month, too few for gradient steps. Keeping a Gaussian over the weights (assumed-density
filtering) gets the most from each label, and makes the scorer curious about what it has seldom seen.
"""

import math

import numpy as np

from pulse_sessions_wake._limbic.features import Prior, describe
from pulse_sessions_wake._limbic.scorer import Window, logit, sigmoid
from pulse_sessions_wake._model.fingerprint import USUAL_THRESHOLD, Fingerprint

CAPACITY = 512
WRONG_LABELS = 0.05
WORTH_A_WAKE = 0.4
"""The chance of being useful that scores 0.65: a miss is taken to cost half as much again as an idle wake."""
DRIFT = 0.0003
"""The share of its prior variance that each weight regains with each label, so that habits may change."""
_NODES = np.linspace(-5, 5, 81)
_DENSITY = np.exp(-(_NODES**2) / 2)


class Logistic:
    def __init__(self, module: Fingerprint) -> None:
        self._module = module
        self._slots: dict[str, int] = {}  # Least recently taught first.
        self._mean = np.zeros(CAPACITY)
        self._prior_variance = np.zeros(CAPACITY)
        self._covariance = np.zeros((CAPACITY, CAPACITY))

    def score(self, window: Window) -> float:
        known, mean, variance = [], 0.0, 0.0
        for name, prior in describe(window, self._module).items():
            if (slot := self._slots.get(name)) is None:
                mean, variance = mean + prior[0], variance + prior[1]
            else:
                known.append(slot)
        slots = np.array(known, dtype=np.intp)
        mean += self._mean[slots].sum()
        variance += self._covariance[slots[:, None], slots].sum()
        log_odds = mean / math.sqrt(1 + math.pi * variance / 8)
        return sigmoid(log_odds - logit(WORTH_A_WAKE) + logit(USUAL_THRESHOLD))

    def learn(self, window: Window, useful: bool) -> None:
        slots = [self._slot(name, prior) for name, prior in describe(window, self._module).items()]
        size = len(self._slots)
        covariance = self._covariance[:size, :size]
        diagonal = covariance.diagonal()
        np.fill_diagonal(covariance, diagonal + DRIFT * self._prior_variance[:size] * self._may_drift(size))
        direction = covariance[slots].sum(axis=0)
        mean, variance = self._mean[slots].sum(), direction[slots].sum()
        # The posterior of this window's log-odds, on a grid; the weights then follow its mean and variance.
        log_odds = mean + math.sqrt(variance) * _NODES
        agreement = 0.5 + 0.5 * np.tanh(log_odds / (2 if useful else -2))
        posterior = _DENSITY * (WRONG_LABELS + (1 - 2 * WRONG_LABELS) * agreement)
        posterior /= posterior.sum()
        new_mean = posterior @ log_odds
        new_variance = posterior @ (log_odds - new_mean) ** 2
        self._mean[:size] += direction * (new_mean - mean) / variance
        covariance -= np.outer(direction, direction * (variance - new_variance) / variance**2)

    def weights(self, window: Window | None = None) -> dict[str, float]:
        learned = {name: float(self._mean[slot]) for name, slot in self._slots.items()}
        if window is None:
            return learned
        return {name: learned.get(name, prior[0]) for name, prior in describe(window, self._module).items()}

    def _may_drift(self, size: int) -> np.ndarray:
        return self._covariance.diagonal()[:size] < self._prior_variance[:size]

    def _slot(self, name: str, prior: Prior) -> int:
        slot = self._slots.pop(name, None)
        if slot is None:
            slot = len(self._slots) if len(self._slots) < CAPACITY else self._slots.pop(self._least_missed())
            self._covariance[slot, :] = self._covariance[:, slot] = 0
            self._mean[slot], self._prior_variance[slot] = prior
            self._covariance[slot, slot] = prior[1]
        self._slots[name] = slot
        return slot

    def _least_missed(self) -> str:
        """The weakest weight among the half taught longest ago, so that a rare but telling word is kept."""
        names = list(self._slots)[: CAPACITY // 2]
        return names[int(np.abs(self._mean[[self._slots[name] for name in names]]).argmin())]
