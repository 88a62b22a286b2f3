"""One side of a gate or a comparison."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import attrs
from pulse_sessions import TaskType
from pulse_sessions.scanning import Filters

from pulse_sessions_lab.changes.outcomes import Work
from pulse_sessions_lab.changes.rewards import rewards_of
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


def read_side(path: Path, filters: Filters, results: Path | None = None) -> Side:
    """A sub-agent is no run of its own: it adds its cost and its work to its parent's, and its score is left out."""
    corpus = read_corpus([path], filters, finished=True)
    families: dict[int, list[Member]] = defaultdict(list)
    for member, root in with_roots(corpus.members):
        families[id(root)].append(member)
    roots = [member for member in corpus.members if id(member) in families]
    whole = [
        _whole_run(root, families[id(root)], reward)
        for root, reward in zip(roots, rewards_of(roots, results), strict=True)
    ]
    scored = tuple(member for member in whole if member.analysis.score is not None)
    return Side(scored, tuple(member for member in whole if member.analysis.score is None), corpus.problems)


def _whole_run(root: Member, family: Sequence[Member], reward: float | None) -> Member:
    analysis, costs = root.analysis, [member.cost_usd for member in family]
    files = [count for member in family if (count := member.analysis.metrics.files_changed) is not None]
    # The parent's own check decides. Without one, that of the sub-agent that ended last does.
    latest_first = sorted(family, key=lambda member: (member is not root, -(member.analysis.ended_at or 0)))
    checks = (member.analysis.metrics.last_check for member in latest_first)
    metrics = attrs.evolve(
        analysis.metrics,
        files_changed=sum(files) if files else None,
        last_check=next((check for check in checks if check != "none"), analysis.metrics.last_check),
    )
    analysis = attrs.evolve(analysis, metrics=metrics, details={**analysis.details, "reward": reward})
    return attrs.evolve(root, analysis=analysis, cost_usd=None if None in costs else total(costs))


def work_of(side: Side) -> list[Work]:
    """What each run did. Runs that are too short to score count too, since giving up at once makes a short run."""
    return [
        Work(
            prompt=member.analysis.prompt_hash,
            files_changed=(metrics := member.analysis.metrics).files_changed,
            check_passed=None if metrics.last_check == "unknown" else metrics.last_check == "passed",
            reward=member.analysis.details.get("reward"),
            cost_usd=member.cost_usd,
            duration_s=metrics.duration_s,
        )
        for member in side.runs
    ]


def with_baseline_task_types(baseline: Side, candidate: Side) -> Side:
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
