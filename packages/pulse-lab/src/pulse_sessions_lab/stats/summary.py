"""The usual figures of one sample."""

import math
import statistics
from collections.abc import Iterable

import attrs


@attrs.frozen
class Summary:
    """All but `n` are None for an empty sample."""

    n: int
    mean: float | None = None
    median: float | None = None
    p25: float | None = None
    p75: float | None = None


def summarise(values: Iterable[float | None]) -> Summary:
    """Of the values that are known. Quartiles interpolate linearly."""
    if not (known := [value for value in values if value is not None]):
        return Summary(0)
    p25, median, p75 = statistics.quantiles(known, method="inclusive") if len(known) > 1 else known * 3
    return Summary(len(known), *(round(value, 8) for value in (statistics.fmean(known), median, p25, p75)))


def mean(values: Iterable[float | None]) -> float | None:
    return summarise(values).mean


def total(values: Iterable[float | None]) -> float | None:
    """None, not 0, when no value is known."""
    known = [value for value in values if value is not None]
    return round(math.fsum(known), 8) if known else None


def minus(left: float | None, right: float | None) -> float | None:
    return None if left is None or right is None else round(left - right, 8)
