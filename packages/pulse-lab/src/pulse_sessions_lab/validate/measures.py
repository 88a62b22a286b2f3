"""How well scores and signals agree with labels."""

import bisect
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import attrs

from pulse_sessions_lab.stats.ranking import Estimate, Ranking, against_baseline
from pulse_sessions_lab.validate.cases import Case

_CORRECTIONS = ("user_correction", "reported_failure")


@attrs.frozen
class Separation:
    """How well the score tells bad sessions from good ones. The AUROCs are None without both kinds."""

    sessions: int
    bad: int
    unscored: int
    median_good: float | None
    median_bad: float | None
    auroc: Estimate | None
    message_count_auroc: Estimate | None
    gain: Estimate | None
    like_length_auroc: float | None


@attrs.frozen
class SignalRecord:
    fired: int
    rate: float
    precision: float | None
    """The share of the sessions where it fired that are bad."""
    chance_precision: float | None
    """The precision of firing at random, as often in each subset."""
    recall: float | None


@attrs.frozen
class TurningPoints:
    labelled: int
    named: int
    exact: int


@attrs.frozen
class Corrections:
    labelled: int
    precision: float | None
    recall: float | None
    f1: float | None


def by_subset(cases: Iterable[Case]) -> dict[str, list[Case]]:
    subsets = defaultdict(list)
    for case in cases:
        subsets[case.label.subset].append(case)
    return dict(sorted(subsets.items()))


def separation(cases: Sequence[Case], seed: int) -> Separation:
    bad = [case.label.bad for case in cases]
    subsets = [case.label.subset for case in cases]
    lengths = [case.analysis.metrics.total_turns for case in cases]
    # Leaving out what is too short to score would hide those misses, so it ranks as "nothing found".
    risks = [0 if case.analysis.score is None else 100 - case.analysis.score for case in cases]
    tasks = [case.label.task or number for number, case in enumerate(cases)]
    estimates = against_baseline(Ranking(risks, bad, subsets), Ranking(lengths, bad, subsets), tasks, seed)
    auroc, baseline, gain = estimates or (None, None, None)
    return Separation(
        sessions=len(cases),
        bad=sum(bad),
        unscored=sum(case.analysis.score is None for case in cases),
        median_good=_median_score(case for case in cases if not case.label.bad),
        median_bad=_median_score(case for case in cases if case.label.bad),
        auroc=auroc,
        message_count_auroc=baseline,
        gain=gain,
        like_length_auroc=Ranking(risks, bad, _length_quartiles(cases)).auroc(),
    )


def signal_records(cases: Sequence[Case], installed: Iterable[str]) -> Mapping[str, SignalRecord]:
    """Every installed detector, the busiest first."""
    bad_share = {name: statistics.fmean(c.label.bad for c in subset) for name, subset in by_subset(cases).items()}
    fired: dict[str, list[Case]] = {name: [] for name in installed}
    for case in cases:
        for name in {signal.name for signal in case.analysis.signals}:
            fired.setdefault(name, []).append(case)
    all_bad = sum(case.label.bad for case in cases)
    records = {}
    for name, hits in sorted(fired.items(), key=lambda item: (-len(item[1]), item[0])):
        right = sum(case.label.bad for case in hits)
        records[name] = SignalRecord(
            fired=len(hits),
            rate=len(hits) / len(cases),
            precision=_share(right, len(hits)),
            chance_precision=_share(sum(bad_share[case.label.subset] for case in hits), len(hits)),
            recall=_share(right, all_bad),
        )
    return records


def turning_points(cases: Iterable[Case]) -> TurningPoints | None:
    pairs = [(c.analysis.turning_point, c.label.error_step) for c in cases if c.label.error_step is not None]
    named = sum(found is not None for found, _ in pairs)
    return TurningPoints(len(pairs), named, sum(found == wanted for found, wanted in pairs)) if pairs else None


def corrections(cases: Iterable[Case]) -> Corrections | None:
    counts: Counter[str] = Counter()
    for case in cases:
        if case.label.correction_turns is None:
            continue
        found = {at for signal in case.analysis.signals if signal.name in _CORRECTIONS for at in signal.messages}
        if case.label.labelled_turns is not None:
            found.intersection_update(case.label.labelled_turns)
        wanted = set(case.label.correction_turns)
        counts.update(found=len(found), wanted=len(wanted), both=len(found & wanted))
    if not counts:
        return None
    found_count, wanted_count, both = counts["found"], counts["wanted"], counts["both"]
    f1 = _share(2 * both, found_count + wanted_count)
    return Corrections(wanted_count, _share(both, found_count), _share(both, wanted_count), f1)


def _length_quartiles(cases: Sequence[Case]) -> list[tuple[str, int]]:
    cuts = {
        name: statistics.quantiles([case.analysis.metrics.total_turns for case in subset]) if len(subset) > 1 else []
        for name, subset in by_subset(cases).items()
    }
    return [(c.label.subset, bisect.bisect_left(cuts[c.label.subset], c.analysis.metrics.total_turns)) for c in cases]


def _median_score(cases: Iterable[Case]) -> float | None:
    scores = [case.analysis.score for case in cases if case.analysis.score is not None]
    return statistics.median(scores) if scores else None


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
