"""What every bootstrap here shares."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Interval = tuple[float, float]

RESAMPLES = 2000
_CELLS_AT_ONCE = 2_000_000


def draw_counts(groups: int, width: int, generator: np.random.Generator) -> Iterator[Floats]:
    """How often each group is drawn, one row a resample, in batches that keep `width` columns in little memory."""
    batch = max(1, _CELLS_AT_ONCE // max(groups, width))
    for done in range(0, RESAMPLES, batch):
        rows = min(batch, RESAMPLES - done)
        drawn = generator.integers(groups, size=(rows, groups)) + groups * np.arange(rows)[:, None]
        yield np.bincount(drawn.ravel(), minlength=rows * groups).reshape(rows, groups).astype(np.float64)


def percentile_interval(estimates: Floats) -> Interval | None:
    """The middle 95% of the resamples in which the statistic is defined."""
    defined = estimates[~np.isnan(estimates)]
    if len(defined) < len(estimates) / 2:
        return None
    low, high = np.quantile(defined, (0.025, 0.975))
    return float(low), float(high)
