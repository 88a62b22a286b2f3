"""Compares what two sides got done, and what it took. A calm session is not always a successful one."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import attrs

from pulse_sessions_lab.display import UNKNOWN, money
from pulse_sessions_lab.stats.shortfall import Group, chance_of_shortfall

Status = Literal["pass", "warn", "fail", "unknown", "info"]
LABELS = {
    "edited": "Runs that changed a file",
    "files_changed": "Files changed per run",
    "check_passed": "Runs whose last check passed",
    "reward": "Mean reward",
    "cost_usd": "Cost per run",
    "duration_s": "Seconds per run",
}
# Three measures are tested, so equal sides fail in under 2% of trials.
_FAILING_CHANCE, _WARNING_CHANCE = 0.005, 0.02
# With thousands of runs any drop is significant. Editing and checking must also fall by this share to fail.
_CLEAR_DROP = 0.2
_FEWEST_RUNS_TO_SHOW_A_STOP = 3


@attrs.frozen
class Work:
    """What one run did, with its sub-agents. None is unknown."""

    prompt: str | None
    files_changed: int | None = None
    check_passed: bool | None = None
    """False also when it ran no check."""
    reward: float | None = None
    cost_usd: float | None = None
    duration_s: float | None = None

    @property
    def edited(self) -> bool | None:
        """Whether it changed any file."""
        return None if self.files_changed is None else self.files_changed > 0


@attrs.frozen
class Limits:
    """The rises, in percent, past which the gate fails. Without one, a doubling is a warning."""

    cost: float | None = None
    time: float | None = None


@attrs.frozen
class Outcome:
    """One measure on both sides. Each prompt weighs the same in the means."""

    measure: str
    baseline: float | None
    candidate: float | None
    paired_prompts: int
    unknown_baseline: int
    """Runs for which the measure is unknown."""
    unknown_candidate: int
    status: Status = "info"
    reason: str | None = None
    chance: float | None = None
    """The probability that two equal sides would differ this much, or more, in the baseline's favour."""

    @property
    def change(self) -> str:
        """The candidate against the baseline, for a table."""
        if self.baseline is None or self.candidate is None:
            return UNKNOWN
        if self.measure in ("edited", "check_passed"):
            return f"{100 * (self.candidate - self.baseline):+z.0f} points"
        if self.measure == "reward":
            return f"{self.candidate - self.baseline:+z.2f}"
        return f"{self.candidate / self.baseline - 1:+z,.0%}" if self.baseline else UNKNOWN

    def formatted(self, value: float | None) -> str:
        """One side's mean in this measure's unit."""
        if value is None:
            return UNKNOWN
        spec = {"edited": ".0%", "check_passed": ".0%", "reward": ".2f"}.get(self.measure, ",.1f")
        return money(value) if self.measure == "cost_usd" else format(value, spec)

    @property
    def movement(self) -> str:
        """Both means, for a sentence."""
        return f"{self.formatted(self.baseline)} to {self.formatted(self.candidate)}"


def compare_work(before: Sequence[Work], after: Sequence[Work], limits: Limits) -> tuple[Outcome, ...]:
    """Every measure with its verdict. Cost and duration are always there; the others only where a run has them."""
    reward = _reward(before, after)
    # Pulse cannot see every way to edit or to test. A reward that holds up shows that the work was still done.
    has_reward_held = reward.status == "pass" and 0 < (reward.baseline or 0) <= (reward.candidate or 0)
    edited, checked = (_shortfall(name, before, after, has_reward_held) for name in ("edited", "check_passed"))
    done = (edited, _measured("files_changed", before, after)[0], checked, reward)
    return (
        *(each for each in done if (each.baseline, each.candidate) != (None, None)),
        _rise("cost_usd", "cost", before, after, limits.cost),
        _rise("duration_s", "duration", before, after, limits.time),
    )


def _measured(measure: str, before: Sequence[Work], after: Sequence[Work]) -> tuple[Outcome, list[Group]]:
    """Over the prompts that both sides ran. If those cover under half of a side's runs, over all runs as one group."""
    old, new = (_by_prompt(measure, side) for side in (before, after))
    values = [[value for group in side.values() for value in group] for side in (old, new)]
    groups: list[Group] = [(old[prompt], new[prompt]) for prompt in old if prompt and prompt in new]
    is_paired = any(groups and 2 * sum(len(group[side]) for group in groups) >= len(values[side]) for side in (0, 1))
    if not is_paired:
        groups = [(values[0], values[1])]
    baseline, candidate = (
        round(statistics.fmean(statistics.fmean(group[side]) for group in groups), 8) if values[side] else None
        for side in (0, 1)
    )
    unknown = len(before) - len(values[0]), len(after) - len(values[1])
    return Outcome(measure, baseline, candidate, len(groups) * is_paired, *unknown), groups


def _by_prompt(measure: str, side: Sequence[Work]) -> dict[str | None, list[float]]:
    values = defaultdict(list)
    for work in side:
        if (value := getattr(work, measure)) is not None:
            values[work.prompt].append(float(value))
    return values


def _shortfall(measure: str, before: Sequence[Work], after: Sequence[Work], has_reward_held: bool = False) -> Outcome:
    outcome, groups = _measured(measure, before, after)
    old, new, label = outcome.baseline, outcome.candidate, LABELS[measure].lower()
    if old is None or new is None:
        only_candidate_is_unknown = bool(old and after)
        return (
            _with_status(outcome, "warn", f"{label}: unknown for the candidate")
            if only_candidate_is_unknown
            else _with_status(outcome, "unknown")
        )
    outcome = attrs.evolve(outcome, chance=chance_of_shortfall(groups))
    chance, reason = outcome.chance or 0, f"{label} fell from {outcome.movement}"
    fewest_runs = min(sum(len(group[side]) for group in groups) for side in (0, 1))
    has_stopped = measure == "edited" and (old, new) == (1, 0) and fewest_runs >= _FEWEST_RUNS_TO_SHOW_A_STOP
    is_large = new < old if measure == "reward" else new < old * (1 - _CLEAR_DROP)
    if has_stopped or (is_large and chance <= _FAILING_CHANCE):
        if has_reward_held:
            return _with_status(outcome, "warn", f"{reason}, though the reward held")
        return _with_status(outcome, "fail", reason)
    if is_large and (chance <= _WARNING_CHANCE or new == 0):
        return _with_status(outcome, "warn", f"{reason}, which may be chance with so few runs")
    return _with_status(outcome, "pass")


def _reward(before: Sequence[Work], after: Sequence[Work]) -> Outcome:
    """A run that crashes or times out often gets no reward at all, so the mean over the others can hide a fall."""
    outcome = _shortfall("reward", before, after)
    if outcome.status == "fail" or outcome.baseline is None or outcome.candidate is None:
        return outcome
    if outcome.unknown_candidate / len(after) <= outcome.unknown_baseline / len(before):
        return outcome
    unsolved = min(0, *(work.reward for work in (*before, *after) if work.reward is not None))
    old, new = (
        [attrs.evolve(work, reward=unsolved) if work.reward is None else work for work in side]
        for side in (before, after)
    )
    with_unsolved = _shortfall("reward", old, new)
    lacking = f"{outcome.unknown_candidate:,} of the candidate's runs have no reward"
    if with_unsolved.status == "fail":
        reason = f"{lacking}, and with those as unsolved the {with_unsolved.reason}"
        return _with_status(attrs.evolve(outcome, chance=with_unsolved.chance), "fail", reason)
    return _with_status(outcome, "warn", outcome.reason or lacking)


def _rise(measure: str, noun: str, before: Sequence[Work], after: Sequence[Work], limit: float | None) -> Outcome:
    outcome, _ = _measured(measure, before, after)
    old, new = outcome.baseline, outcome.candidate
    unknown = (
        f"the {noun} is unknown for {outcome.unknown_candidate:,} of the candidate's runs "
        f"and {outcome.unknown_baseline:,} of the baseline's"
    )
    if old is not None and new is not None and new > old:
        rose = f"the {noun} per run rose from {outcome.movement}"
        if limit is not None and round(new - old * (1 + limit / 100), 8) > 0:
            return _with_status(outcome, "fail", f"{rose}, past the limit of {limit:g}%")
        if limit is None and new >= 2 * old:
            return _with_status(outcome, "warn", rose)
    if old is None or new is None or outcome.unknown_baseline or outcome.unknown_candidate:
        if limit is not None:
            return _with_status(outcome, "fail", f"{unknown}, so the limit cannot be checked")
        only_candidate_is_unknown = old is not None and not outcome.unknown_baseline and outcome.unknown_candidate
        return _with_status(outcome, "warn", unknown) if only_candidate_is_unknown else _with_status(outcome, "unknown")
    return _with_status(outcome, "pass")


def _with_status(outcome: Outcome, status: Status, reason: str | None = None) -> Outcome:
    return attrs.evolve(outcome, status=status, reason=reason)
