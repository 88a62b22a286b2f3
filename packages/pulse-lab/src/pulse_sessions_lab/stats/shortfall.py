"""How likely it is that a candidate falls this far short of its baseline by chance alone."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from pulse_sessions_lab.stats.resampling import Floats

Group = tuple[Sequence[float], Sequence[float]]
"""The baseline's values and the candidate's for one prompt. Neither is empty."""


def chance_of_shortfall(groups: Sequence[Group]) -> float:
    """A one-sided p-value: the runs of each prompt are dealt to the two sides in every possible way.

    It is exact for values of 0 and 1. For other values it is the normal approximation.
    """
    mixed = [(before, after) for before, after in groups if len({*before, *after}) > 1]
    if not mixed:
        return 1.0
    if not all(value in (0, 1) for before, after in groups for value in (*before, *after)):
        return _approximate(mixed)
    distribution = np.ones(1)
    for before, after in mixed:
        distribution = np.convolve(distribution, _hypergeometric(before, after))
    chance = float(distribution[: int(sum(sum(after) for _, after in mixed)) + 1].sum())
    if not any(any(after) for _, after in groups):
        chance = min(chance, _chance_of_none(groups))
    return chance


def _hypergeometric(before: Sequence[float], after: Sequence[float]) -> Floats:
    """The chance of each number of successes that the candidate could have been dealt."""
    successes, drawn = int(sum(before) + sum(after)), len(after)
    runs = len(before) + drawn
    logs = (
        _log_choose(successes, count) + _log_choose(runs - successes, drawn - count) - _log_choose(runs, drawn)
        for count in range(min(successes, drawn) + 1)
    )
    return np.exp(np.fromiter(logs, np.float64))


def _chance_of_none(groups: Sequence[Group]) -> float:
    """The chance that the candidate never succeeds and the baseline does so often, at the rate that makes it likeliest.

    Dealing runs out needs eight prompts to show anything. This test can tell a complete stop from four.
    """
    baseline_runs, candidate_runs = (sum(len(group[side]) for group in groups) for side in (0, 1))
    counts = np.arange(int(sum(sum(before) for before, _ in groups)), baseline_runs + 1)
    ways = np.array([_log_choose(baseline_runs, int(count)) for count in counts])
    rates = np.geomspace(0.1 / baseline_runs, 0.99, 200)[:, np.newaxis]
    logs = ways + counts * np.log(rates) + (baseline_runs - counts + candidate_runs) * np.log1p(-rates)
    return float(np.exp(logs).sum(axis=1).max())


def _approximate(groups: Sequence[Group]) -> float:
    excess = variance = 0.0
    for before, after in groups:
        pooled = np.array([*before, *after], dtype=np.float64)
        excess += sum(after) - len(after) * float(pooled.mean())
        variance += len(before) * len(after) * float(pooled.var()) / (len(pooled) - 1)
    return statistics.NormalDist().cdf(excess / math.sqrt(variance)) if variance else 1.0


def _log_choose(total: int, chosen: int) -> float:
    if not 0 <= chosen <= total:
        return -math.inf
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
