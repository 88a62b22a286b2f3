"""Cohen's kappa for two yes-or-no raters, and the gate on it."""

import random
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import attrs

MIN_KAPPA = 0.6
MIN_SESSIONS = 50
MAX_ABSTENTION = 0.3
_RESAMPLES = 1000

Outcome = Literal["PASS", "FAIL", "not evaluated"]
Pair = tuple[bool, bool]
"""What the judge said, and what the reference said."""


@attrs.frozen(kw_only=True)
class Cell:
    """One verdict against one reference, over one stratum."""

    signal: str
    against: str
    stratum: str
    n: int
    """Sessions on which the judge said yes or no."""
    abstained: int
    judge_yes: int
    reference_yes: int
    agreement: float | None = None
    kappa: float | None = None
    interval: tuple[float, float] | None = None
    borderline: bool = False
    """The interval spans the threshold."""
    outcome: Outcome = "not evaluated"
    reason: str | None = None


def kappa(pairs: Sequence[Pair]) -> float | None:
    """None where it is undefined: both raters gave one and the same answer throughout."""
    counts = Counter(pairs)
    both, neither = counts[True, True], counts[False, False]
    only_judge, only_reference = counts[True, False], counts[False, True]
    # Whole numbers up to the one division, so that a kappa of exactly 0.6 is not rounded under the gate.
    chance = (both + only_judge) * (only_judge + neither) + (both + only_reference) * (only_reference + neither)
    return 2 * (both * neither - only_judge * only_reference) / chance if chance else None


def interval(pairs: Sequence[Pair]) -> tuple[float, float]:
    """The 95% percentile bootstrap interval, seeded so that a rerun gives the same. Kappa must be defined."""
    generator, ordered = random.Random(0), sorted(pairs)
    resampled = (kappa(generator.choices(ordered, k=len(ordered))) for _ in range(_RESAMPLES))
    cuts = statistics.quantiles([value for value in resampled if value is not None], n=40, method="inclusive")
    return round(cuts[0], 4), round(cuts[-1], 4)


def evaluate(signal: str, against: str, stratum: str, answers: Sequence[tuple[bool | None, bool]]) -> Cell:
    """The judge's answer is None where it abstained or gave no usable verdict. That never counts as a "no"."""
    pairs = [(said, reference) for said, reference in answers if said is not None]
    cell = Cell(
        signal=signal,
        against=against,
        stratum=stratum,
        n=len(pairs),
        abstained=len(answers) - len(pairs),
        judge_yes=sum(said for said, _ in pairs),
        reference_yes=sum(reference for _, reference in pairs),
        agreement=sum(said == reference for said, reference in pairs) / len(pairs) if pairs else None,
    )
    if not answers:
        return attrs.evolve(cell, reason=f"no session has a result from {against}")
    if cell.abstained / len(answers) > MAX_ABSTENTION:
        return attrs.evolve(cell, reason=f"the judge gave no answer on {cell.abstained} of {len(answers)} sessions")
    if cell.reference_yes in (0, cell.n) or (value := kappa(pairs)) is None:
        return attrs.evolve(cell, reason=f"one class: {'yes' if cell.reference_yes else 'no'} on every session")
    low, high = interval(pairs)
    cell = attrs.evolve(cell, kappa=value, interval=(low, high), borderline=low < MIN_KAPPA <= high)
    if cell.n < MIN_SESSIONS:
        return attrs.evolve(cell, reason=f"needs {MIN_SESSIONS} sessions, has {cell.n}")
    return attrs.evolve(cell, outcome="PASS" if value >= MIN_KAPPA else "FAIL")


def worst(outcomes: Sequence[Outcome]) -> Outcome:
    if "FAIL" in outcomes:
        return "FAIL"
    return "PASS" if set(outcomes) == {"PASS"} else "not evaluated"
