"""One side of a gate or a comparison."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import attrs
from pulse_sessions import TaskType
from pulse_sessions.scanning import Filters

from pulse_sessions_lab.corpus.reader import Member, read_corpus, with_roots
from pulse_sessions_lab.stats.difference import Run
from pulse_sessions_lab.stats.summary import total


@attrs.frozen
class Side:
    scored: tuple[Member, ...]
    unscored: tuple[Member, ...]
    problems: int

    @property
    def runs(self) -> tuple[Member, ...]:
        return (*self.scored, *self.unscored)


@attrs.frozen
class SignalChange:
    """The share of sessions with a signal, before and after."""

    name: str
    before: float
    after: float
    points: float
    """What it costs the mean session now, less what it cost before."""


def read_side(path: Path, filters: Filters) -> Side:
    """A sub-agent is no run of its own: it adds its cost to its parent's, and its score is left out."""
    corpus = read_corpus([path], filters, finished=True)
    costs: dict[int, list[float | None]] = defaultdict(list)
    for member, root in with_roots(corpus.members):
        costs[id(root)].append(member.cost_usd)
    whole = [
        attrs.evolve(member, cost_usd=None if None in costs[id(member)] else total(costs[id(member)]))
        for member in corpus.members
        if id(member) in costs
    ]
    scored = tuple(member for member in whole if member.analysis.score is not None)
    return Side(scored, tuple(member for member in whole if member.analysis.score is None), corpus.problems)


def typed_as_in(baseline: Side, candidate: Side) -> Side:
    """The candidate, with each run under a task type that its first prompt has in the baseline.

    The type is guessed from what the agent did. A run that refuses to code would be chat, and escape the comparison.
    """
    types: dict[str | None, Counter[TaskType]] = defaultdict(Counter)
    for member in baseline.scored:
        if member.analysis.prompt_hash:
            types[member.analysis.prompt_hash][member.analysis.task_type] += 1

    def typed(member: Member) -> Member:
        known = types.get(member.analysis.prompt_hash)
        if not known or member.analysis.task_type in known:
            return member
        return attrs.evolve(member, analysis=attrs.evolve(member.analysis, task_type=known.most_common(1)[0][0]))

    return Side(tuple(map(typed, candidate.scored)), tuple(map(typed, candidate.unscored)), candidate.problems)


def of_tasks(side: Side, tasks: Sequence[str]) -> Side:
    """The whole side when no task type is named."""
    scored, unscored = (
        tuple(member for member in members if not tasks or member.analysis.task_type in tasks)
        for members in (side.scored, side.unscored)
    )
    return Side(scored, unscored, side.problems)


def runs_of(members: Iterable[Member]) -> list[Run]:
    return [Run(each.score, each.prompt_hash) for member in members if (each := member.analysis).score is not None]


def signal_changes(before: Sequence[Member], after: Sequence[Member]) -> list[SignalChange]:
    """The signals that moved, from the one that costs the most more to the one that costs the most less."""
    (old_rates, old_points), (new_rates, new_points) = _signal_means(before), _signal_means(after)
    changes = (
        SignalChange(
            name, old_rates.get(name, 0), new_rates.get(name, 0), round(new_points[name] - old_points[name], 8)
        )
        for name in old_rates.keys() | new_rates.keys()
    )
    moved = (change for change in changes if change.points or change.before != change.after)
    return sorted(moved, key=lambda change: (-change.points, change.name))


def _signal_means(members: Sequence[Member]) -> tuple[Mapping[str, float], Mapping[str, float]]:
    points: dict[str, float] = defaultdict(float)
    for member in members:
        for signal in member.analysis.signals:
            points[signal.name] += signal.penalty / len(members)
    sessions = Counter(name for member in members for name in member.faults)
    return {name: count / len(members) for name, count in sessions.items()}, points
