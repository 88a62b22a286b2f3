"""Decides whether a candidate passes the gate."""

from collections.abc import Iterator, Sequence
from typing import Literal

import attrs
from pulse_sessions.text import counted, quote

from pulse_sessions_lab.changes.outcomes import Limits, Outcome, compare_work
from pulse_sessions_lab.changes.sides import Side, SignalChange, runs_of, signal_changes, work_of
from pulse_sessions_lab.corpus.reader import Member, mixed_engines
from pulse_sessions_lab.display import shown_path
from pulse_sessions_lab.stats.difference import difference
from pulse_sessions_lab.stats.resampling import Interval
from pulse_sessions_lab.stats.summary import Summary, summarise


@attrs.frozen
class Example:
    session_id: str
    score: int | None
    path: str
    problem: str | None


@attrs.frozen
class TaskResult:
    task: str
    status: Literal["pass", "fail", "missing", "new"]
    baseline: Summary
    candidate: Summary
    delta: float | None = None
    """Candidate less baseline."""
    interval: Interval | None = None
    paired_prompts: int = 0
    signals_rose: tuple[SignalChange, ...] = ()
    worst: Example | None = None
    retyped: int = 0
    """Runs of the candidate that look like another task type, and count here because their prompt does."""


@attrs.frozen
class GateResult:
    passed: bool
    tolerance: float
    tasks: tuple[TaskResult, ...]
    errors: tuple[str, ...]
    """Why it fails, other than a drop in score."""
    warnings: tuple[str, ...]
    outcomes: tuple[Outcome, ...] = ()


def judge(baseline: Side, candidate: Side, tolerance: float, seed: int, limits: Limits, *, strict: bool) -> GateResult:
    """Compares the scores of each task type, then the work done and its cost over all runs."""
    names = sorted({member.analysis.task_type for member in (*baseline.scored, *candidate.scored)})
    tasks = tuple(_task(name, _of(name, baseline), _of(name, candidate), tolerance, seed) for name in names)
    sides = {"baseline": baseline, "candidate": candidate}
    errors = [f"the {name} has no scored session" for name, side in sides.items() if not side.scored]
    if not errors and all(task.delta is None for task in tasks):
        errors.append("the two sides have no task type in common, so nothing was compared")
    warnings = [
        *(f"the candidate has no {t.task} session" for t in tasks if t.status == "missing" and candidate.scored),
        *(f"reading the {name} met {counted(s.problems, 'problem')}" for name, s in sides.items() if s.problems),
        *_blind_spots(baseline, candidate, tasks, tolerance),
        *filter(None, [mixed_engines((*baseline.scored, *candidate.scored))]),
    ]
    if _scored_share(candidate) < _scored_share(baseline):
        # A mean over the few runs that survived says nothing about the change.
        mostly_died = 2 * _scored_share(candidate) < _scored_share(baseline)
        (errors if mostly_died and 2 * len(candidate.scored) < len(baseline.scored) else warnings).append(
            f"more runs are too short to score: {len(candidate.unscored):,} of {len(candidate.runs):,} in the "
            f"candidate, {len(baseline.unscored):,} of {len(baseline.runs):,} in the baseline"
        )
    outcomes = compare_work(work_of(baseline), work_of(candidate), limits)
    errors += [each.reason for each in outcomes if each.reason and each.status == "fail"]
    warnings += [each.reason for each in outcomes if each.reason and each.status == "warn"]
    if strict:
        errors, warnings = errors + warnings, []
    passed = not errors and all(task.status != "fail" for task in tasks)
    return GateResult(passed, tolerance, tasks, tuple(errors), tuple(warnings), outcomes)


def _of(task: str, side: Side) -> list[Member]:
    return [member for member in side.scored if member.analysis.task_type == task]


def _scored_share(side: Side) -> float:
    return len(side.scored) / len(side.runs) if side.runs else 1


def _blind_spots(baseline: Side, candidate: Side, tasks: Sequence[TaskResult], tolerance: float) -> Iterator[str]:
    """Ways in which the candidate can be worse while no task's mean drops."""
    before, after = ({m.analysis.prompt_hash for m in side.runs} - {None} for side in (baseline, candidate))
    if (absent := before - after) and 2 * len(before & after) > len(after):
        yield f"the candidate has no run of {len(absent):,} of the baseline's {counted(len(before), 'prompt')}"
    lowest = min((task.baseline.mean for task in tasks if task.baseline.mean is not None), default=0)
    for task in tasks:
        if task.status == "new" and (mean := task.candidate.mean) is not None and mean < lowest - tolerance:
            yield f"only the candidate has {task.task} sessions, and their mean of {mean:.1f} is below the baseline's"
    if recent := sum(m.analysis.running and not m.has_transcript for m in (*baseline.runs, *candidate.runs)):
        yield (
            f"{counted(recent, 'run')} had only just ended when exported, so giving up cost no points there; "
            "use the transcripts, or export after ten minutes"
        )
    old, new = ({(m.file.resolve(), m.analysis.session_id) for m in side.runs} for side in (baseline, candidate))
    if both := old & new:
        yield f"the baseline and the candidate share {counted(len(both), 'session')}; are the folders the right ones?"


def _task(name: str, before: Sequence[Member], after: Sequence[Member], tolerance: float, seed: int) -> TaskResult:
    old, new = (summarise(member.analysis.score for member in side) for side in (before, after))
    if not before or not after:
        return TaskResult(name, "missing" if before else "new", old, new)
    change = difference(runs_of(after), runs_of(before), seed)
    worst = after[0].analysis
    return TaskResult(
        task=name,
        status="fail" if change.value < -tolerance else "pass",
        baseline=old,
        candidate=new,
        delta=change.value,
        interval=change.interval,
        paired_prompts=change.paired_prompts,
        signals_rose=tuple(
            s for s in signal_changes(before, after) if s.points > 0 or (s.points == 0 and s.after > s.before)
        ),
        worst=Example(
            quote(worst.session_id),
            worst.score,
            shown_path(after[0].file),
            next((s.label for s in worst.signals), None),
        ),
        retyped=sum(member.analysis.metrics.task_type != name for member in after),
    )
