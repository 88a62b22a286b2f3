"""The difference between two mean scores, with a bootstrap interval that stays honest on few sessions."""

import math
import statistics
from collections.abc import Sequence
from typing import Literal, NamedTuple

import attrs
import numpy as np

from pulse_sessions_lab.stats.resampling import Floats, Interval, draw_counts, percentile_interval

TIE_POINTS = 1.0
# The smallest samples in which one side winning every time happens by chance in under 5% of trials.
FEWEST_SESSIONS, FEWEST_PROMPTS = 4, 6
# A handful of flawless runs on each side shows no tie: the rare bad run has had no chance to turn up.
FEWEST_FOR_A_TIE = 20
_Z_95, _Z_POWER_80 = (statistics.NormalDist().inv_cdf(share) for share in (0.975, 0.8))


class Run(NamedTuple):
    score: float
    prompt: str | None


@attrs.frozen
class Difference:
    """The mean of A less the mean of B."""

    value: float
    interval: Interval | None
    """95%. None with too few sessions."""
    paired_prompts: int
    """Prompts that both sides ran; 0 when the sessions were resampled independently."""
    winner: Literal["a", "b", "tie"] | None
    sessions_needed: int | None
    """Without a winner: how many on each side would reveal a gap of this size four times in five."""


class _Spread(NamedTuple):
    resamples: Floats
    plain_error: float
    """The standard error that the resamples reflect."""
    error: float
    """The standard error once their narrowness is corrected."""
    freedom: float


def difference(a: Sequence[Run], b: Sequence[Run], seed: int = 0) -> Difference:
    """Neither side may be empty. The order of the runs does not matter."""
    a, b = (sorted(side, key=lambda run: (run.prompt or "", run.score)) for side in (a, b))
    value = round(statistics.fmean(run.score for run in a) - statistics.fmean(run.score for run in b), 8)
    fewer = min(len(a), len(b))
    if fewer < 2:
        return Difference(value, None, 0, None, FEWEST_FOR_A_TIE)
    generator, shared = np.random.default_rng(seed), _shared_prompts(a, b)
    spread = _by_prompt(a, b, generator) if shared else _by_session(a, b, generator)
    interval = _widened(value, spread) if fewer >= FEWEST_SESSIONS else None
    if interval and max(map(abs, interval)) <= TIE_POINTS:
        if fewer >= FEWEST_FOR_A_TIE:
            return Difference(value, interval, shared, "tie", None)
    elif interval and (interval[0] > 0 or interval[1] < 0):
        return Difference(value, interval, shared, "a" if value > 0 else "b", None)
    size = statistics.harmonic_mean((len(a), len(b)))
    needed = size * ((_Z_95 + _Z_POWER_80) * spread.error / max(abs(value), TIE_POINTS)) ** 2
    floor = FEWEST_FOR_A_TIE if abs(value) <= TIE_POINTS else FEWEST_PROMPTS
    return Difference(value, interval, shared, None, _rounded_up(max(needed + 1, floor, fewer + 1)))


def student_t(freedom: float) -> float:
    """The 97.5% point of Student's t, by its Cornish-Fisher series: within 0.2% from 3 degrees of freedom."""
    z = _Z_95
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def _shared_prompts(a: Sequence[Run], b: Sequence[Run]) -> int:
    """How many prompts both sides ran, if that is enough of them to pair on."""
    shared = ({run.prompt for run in a} & {run.prompt for run in b}) - {None}
    covers_most = all(2 * sum(run.prompt in shared for run in side) > len(side) for side in (a, b))
    return len(shared) if covers_most and len(shared) >= FEWEST_PROMPTS else 0


def _by_prompt(a: Sequence[Run], b: Sequence[Run], generator: np.random.Generator) -> _Spread:
    """Draws prompts, each with all its runs on both sides, so that how hard a prompt is cancels out."""
    numbers: dict[object, int] = {}
    groups = [[numbers.setdefault(run.prompt or object(), len(numbers)) for run in side] for side in (a, b)]
    size = len(numbers)
    sums = np.array([np.bincount(g, [run.score for run in side], size) for g, side in zip(groups, (a, b), strict=True)])
    runs = np.array([np.bincount(group, minlength=size) for group in groups])
    with np.errstate(invalid="ignore"):
        means = np.vstack([(drawn @ sums.T) / (drawn @ runs.T) for drawn in draw_counts(size, size, generator)])
    totals = runs.sum(axis=1, keepdims=True)
    influence = (sums - runs * sums.sum(axis=1, keepdims=True) / totals) / totals
    plain = float(np.linalg.norm(influence[0] - influence[1]))
    return _Spread(means[:, 0] - means[:, 1], plain, plain * math.sqrt(size / (size - 1)), size - 1)


def _by_session(a: Sequence[Run], b: Sequence[Run], generator: np.random.Generator) -> _Spread:
    sides = [np.array([run.score for run in side], dtype=np.float64) for side in (a, b)]
    means = [np.hstack([drawn @ s / len(s) for drawn in draw_counts(len(s), len(s), generator)]) for s in sides]
    sizes, variances = np.array([len(a), len(b)]), np.array([side.var(ddof=1) for side in sides])
    parts = variances / sizes
    # Scores pile up at 100, so a small side often shows no spread by luck. It is granted the pooled spread at least.
    pooled = (variances @ (sizes - 1)) / (sizes.sum() - 2) * (1 / sizes).sum()
    freedom = parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum() if parts.any() else sizes.sum() - 2
    plain = math.sqrt((parts * (sizes - 1) / sizes).sum())
    return _Spread(means[0] - means[1], plain, math.sqrt(max(parts.sum(), pooled)), float(freedom))


def _widened(value: float, spread: _Spread) -> Interval | None:
    """A plain percentile interval is too narrow on small samples, by the same factors that Student's t corrects."""
    if (plain := percentile_interval(spread.resamples)) is None:
        return None
    factor = student_t(spread.freedom) / _Z_95 * spread.error / spread.plain_error if spread.plain_error > 1e-9 else 1
    low, high = (value + factor * (limit - value) for limit in plain)
    # Skew and the luck of the draw may lengthen either arm, but never shorten it.
    arm = student_t(spread.freedom) * spread.error
    return round(max(-100.0, min(low, value - arm)), 8), round(min(100.0, max(high, value + arm)), 8)


def _rounded_up(count: float) -> int:
    """To two significant digits, since it is an estimate."""
    step: int = 10 ** max(0, len(str(math.ceil(count))) - 2)
    return math.ceil(count / step) * step
