"""Draws a stratified sample of snapshots for calibrating a judge."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import attrs

PAIRED_SIGNALS = ("correction_chain", "premature_stop")
"""The detectors that `pulse agreement` holds against a judge's verdicts."""


@attrs.frozen
class Candidate:
    file: str
    sha256: str
    session_id: str
    task_type: str
    signals: tuple[str, ...]


def draw(pool: Iterable[Candidate], n_core: int, n_enriched: int, floor: int, seed: int) -> dict[str, list[Candidate]]:
    """Draws a core sample without looking at signals, then an enriched one from the rest."""
    # Ordering by a hash gives the same draw under every version of Python.
    shuffled = sorted(pool, key=lambda each: hashlib.sha256(f"{seed} {each.sha256}".encode()).digest())
    core = _in_proportion(shuffled, n_core)
    taken = set(core)
    return {"core": core, "enriched": _enriched([each for each in shuffled if each not in taken], n_enriched, floor)}


def positives(stratum: Sequence[Candidate]) -> dict[str, int]:
    return {name: sum(name in each.signals for each in stratum) for name in PAIRED_SIGNALS}


def _in_proportion(shuffled: Sequence[Candidate], size: int) -> list[Candidate]:
    """Each task type gets its share of the places, by largest remainder."""
    tasks = defaultdict(list)
    for candidate in shuffled:
        tasks[candidate.task_type].append(candidate)
    quotas = {task: divmod(len(group) * min(size, len(shuffled)), len(shuffled)) for task, group in tasks.items()}
    places = Counter({task: whole for task, (whole, _) in quotas.items()})
    places.update(sorted(quotas, key=lambda task: -quotas[task][1])[: min(size, len(shuffled)) - places.total()])
    return [candidate for task in sorted(tasks) for candidate in tasks[task][: places[task]]]


def _enriched(rest: Sequence[Candidate], size: int, floor: int) -> list[Candidate]:
    """Fills each signal's minimum of positives, rarest first, then adds the sessions with the most signals."""
    chosen: dict[Candidate, None] = {}
    waiting = {name: [each for each in reversed(rest) if name in each.signals] for name in PAIRED_SIGNALS}
    counts: Counter[str] = Counter()
    while len(chosen) < size and (short := [name for name in waiting if waiting[name] and counts[name] < floor]):
        if (candidate := waiting[min(short, key=counts.__getitem__)].pop()) not in chosen:
            chosen[candidate] = None
            counts.update(candidate.signals)
    chosen.update(dict.fromkeys(sorted((each for each in rest if each.signals), key=lambda each: -len(each.signals))))
    return list(chosen)[:size]
