"""95% intervals for the change in a mean or a rate between two sets of sessions."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

FEWEST_A_SIDE = 5
_Z = 1.959964
_T_SERIES = (2.3723, 2.8225, 2.5558, 1.5895)
"""Student's 97.5% point is `_Z` plus these over rising powers of the degrees of freedom."""

Interval = tuple[float, float]


class Sample(NamedTuple):
    """One session's part of a ratio: a score over 1, or its pushback over its prompts."""

    amount: float
    out_of: float
    day: object = None


def ratio(samples: Sequence[Sample]) -> float | None:
    """The summed amounts over the summed units."""
    units = sum(sample.out_of for sample in samples)
    return sum(sample.amount for sample in samples) / units if units else None


def change_in_ratio(before: Sequence[Sample], after: Sequence[Sample]) -> Interval | None:
    """None with too few sessions. Sessions of one day resemble each other, so days are also tried as the units."""
    if min(len(before), len(after)) < FEWEST_A_SIDE:
        return None
    margin = _margin(before, after)
    days = _by_day(before), _by_day(after)
    if min(map(len, days)) >= FEWEST_A_SIDE:
        margin = max(margin, _margin(*days))
    change = (ratio(after) or 0) - (ratio(before) or 0)
    return change - margin, change + margin


def change_in_share(before: Sequence[Sample], after: Sequence[Sample]) -> Interval | None:
    """For counts of cases: Newcombe's interval, which holds even when one side has no case at all.

    Where a session has several units, its cases come in runs, so the interval is at least that of the ratio.
    """
    if (by_session := change_in_ratio(before, after)) is None:
        return None
    (old, old_low, old_high), (new, new_low, new_high) = _wilson(before), _wilson(after)
    low = new - old - math.hypot(new - new_low, old_high - old)
    high = new - old + math.hypot(new_high - new, old - old_low)
    if all(sample.out_of == 1 for sample in (*before, *after)):
        return low, high
    return min(low, by_session[0]), max(high, by_session[1])


def _margin(before: Sequence[Sample], after: Sequence[Sample]) -> float:
    sizes, spreads = (len(before), len(after)), (_spread(before), _spread(after))
    parts = [spread / size for spread, size in zip(spreads, sizes, strict=True)]
    if not any(parts):
        return 0.0
    # Most sessions go well, so a small side often shows little spread by luck. It gets at least the pooled spread.
    pooled = (spreads[0] * (sizes[0] - 1) + spreads[1] * (sizes[1] - 1)) / (sum(sizes) - 2)
    variance = max(sum(parts), pooled / sizes[0] + pooled / sizes[1])
    freedom = sum(parts) ** 2 / sum(part**2 / (size - 1) for part, size in zip(parts, sizes, strict=True))
    return math.sqrt(variance) * (_Z + sum(term / freedom**power for power, term in enumerate(_T_SERIES, 1)))


def _spread(samples: Sequence[Sample]) -> float:
    """The variance that one sample adds to the ratio."""
    value, usual_units = ratio(samples) or 0, sum(sample.out_of for sample in samples) / len(samples)
    squares = sum(round(sample.amount - value * sample.out_of, 9) ** 2 for sample in samples)
    return squares / (len(samples) - 1) / usual_units**2


def _by_day(samples: Sequence[Sample]) -> list[Sample]:
    days = defaultdict[object, list[Sample]](list)
    for sample in samples:
        days[sample.day].append(sample)
    return [Sample(sum(each.amount for each in day), sum(each.out_of for each in day)) for day in days.values()]


def _wilson(samples: Sequence[Sample]) -> tuple[float, float, float]:
    share, extra = min(1, ratio(samples) or 0), _Z**2 / sum(sample.out_of for sample in samples)
    half = math.sqrt(extra * share * (1 - share) + extra**2 / 4)
    return share, (share + extra / 2 - half) / (1 + extra), (share + extra / 2 + half) / (1 + extra)
