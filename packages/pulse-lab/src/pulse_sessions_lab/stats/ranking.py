"""AUROC within strata, with a bootstrap over groups of sessions that are not independent."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import attrs
import numpy as np

from pulse_sessions_lab.stats.resampling import Floats, Interval, draw_counts, percentile_interval

_FEWEST_GROUPS = 10


@attrs.frozen
class Estimate:
    value: float
    interval: Interval | None
    """95%. None where there are too few groups to resample."""


class Ranking:
    """How well `risks` put the bad sessions above the good ones of the same stratum. Ties count half."""

    def __init__(self, risks: Sequence[float], bad: Sequence[bool], strata: Sequence[Hashable]) -> None:
        members: dict[Hashable, list[int]] = defaultdict(list)
        for index in sorted(range(len(risks)), key=risks.__getitem__):
            members[strata[index]].append(index)
        self._size = len(risks)
        self._bad, self._risks = np.array(bad, dtype=bool), np.array(risks, dtype=np.float64)
        self._strata = [np.array(indices) for indices in members.values()]

    def auroc(self) -> float | None:
        """None when no stratum has both good and bad sessions."""
        value = float(self.under(np.ones((1, self._size)))[0])
        return None if np.isnan(value) else value

    def under(self, weights: Floats) -> Floats:
        """The strata's mean AUROC, weighted by their size, for each row of session weights."""
        total, sizes = np.zeros(len(weights)), np.zeros(len(weights))
        for indices in self._strata:
            ties = np.unique(self._risks[indices], return_index=True)[1]
            bad = np.add.reduceat(weights[:, indices] * self._bad[indices], ties, axis=1)
            good = np.add.reduceat(weights[:, indices] * ~self._bad[indices], ties, axis=1)
            wins = (bad * (good.cumsum(axis=1) - good / 2)).sum(axis=1)
            pairs = bad.sum(axis=1) * good.sum(axis=1)
            total += len(indices) * wins / np.maximum(pairs, 1)
            sizes += len(indices) * (pairs > 0)
        return np.where(sizes > 0, total / np.maximum(sizes, 1), np.nan)


def against_baseline(
    score: Ranking, baseline: Ranking, groups: Sequence[Hashable], seed: int
) -> tuple[Estimate, Estimate, Estimate] | None:
    """Both AUROCs and their difference, over the same resamples of whole groups."""
    ours, theirs = score.auroc(), baseline.auroc()
    if ours is None or theirs is None:
        return None
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    group_of = np.array([numbers[group] for group in groups])
    batches = (counts[:, group_of] for counts in draw_counts(len(numbers), len(groups), np.random.default_rng(seed)))
    resampled = np.hstack([np.stack([score.under(weights), baseline.under(weights)]) for weights in batches])

    def estimate(value: float, resamples: Floats) -> Estimate:
        return Estimate(value, percentile_interval(resamples) if len(numbers) >= _FEWEST_GROUPS else None)

    return (
        estimate(ours, resampled[0]),
        estimate(theirs, resampled[1]),
        estimate(ours - theirs, resampled[0] - resampled[1]),
    )
