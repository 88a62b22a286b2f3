"""Compares one history before and after a change."""

import contextlib
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Literal

import attrs
from pulse_sessions import Analysis
from pulse_sessions.scanning import Entry
from pulse_sessions.text import counted, quote

from pulse_sessions_explore.advise import intervals
from pulse_sessions_explore.advise.incidents import PUSHBACK
from pulse_sessions_explore.advise.intervals import Interval, Sample
from pulse_sessions_explore.advise.problems import Conversation, Recurring, conversation_of

_DAY_S = 86400
_SPAN_S = {"h": 3600, "d": _DAY_S, "w": 7 * _DAY_S}
_NO_TRIAL = (
    "This is no controlled trial: the tasks, the model or the harness may have changed too. "
    "Intervals are 95%, so about one measure in twenty shows a change by chance."
)

Family = list[Entry]
"""A session with its sub-agents."""


@attrs.frozen
class Measure:
    """One figure on both sides of the change."""

    name: str
    label: str
    before: float | None
    after: float | None
    change: float | None
    interval: Interval | None
    """Of the change. None with too few sessions."""
    verdict: Literal["better", "worse", "cannot tell yet"]
    sessions_before: int
    sessions_after: int


@attrs.frozen
class Comparison:
    """What `pulse advise --after` shows."""

    after: float
    sessions_before: int
    sessions_after: int
    measures: tuple[Measure, ...]
    failures: tuple[Measure, ...]
    """For each problem, the share of sessions that had it."""
    notes: tuple[str, ...]


def parse_time(text: str) -> float | None:
    """An ISO date or time, local unless it has a zone, or a span before now such as `7d`. None for anything else."""
    if span := re.fullmatch(r"(\d{1,3})([hdw])", text):
        return time.time() - int(span[1]) * _SPAN_S[span[2]]
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if "-" in text:  # Eight digits alone may be a commit.
            return datetime.fromisoformat(text).timestamp()
    return None


def compare(entries: Sequence[Entry], problems: Sequence[Recurring], moment: float) -> Comparison:
    """A session that was under way at `moment` belongs to neither side.

    `problems` should come from the whole history. Chosen from before alone, they would seem to improve by chance.
    """
    families = defaultdict[Conversation, Family](list)
    for entry in entries:
        families[conversation_of(entry.analysis)].append(entry)
    before = [each for each in families.values() if 0 < _end(each) < moment]
    after = [each for each in families.values() if _start(each) >= moment]

    def measure(name: str, label: str, sample: Callable[[Family], tuple[float, float] | None]) -> Measure:
        old, new = (
            [Sample(*found, _start(each) // _DAY_S) for each in side if (found := sample(each))]
            for side in (before, after)
        )
        interval = (intervals.change_in_share if name in ("pushback", "failure") else intervals.change_in_ratio)(
            old, new
        )
        return _measure(name, label, old, new, interval)

    sessions = [entry.analysis for entry in entries]
    failures = [measure("failure", each.problem.title, _had(each, sessions)) for each in problems]
    if before and after:  # A repository that was worked in on one side only has nothing to compare.
        failures = [each for each in failures if each.sessions_before and each.sessions_after]
    return Comparison(
        after=moment,
        sessions_before=len(before),
        sessions_after=len(after),
        measures=(
            measure("score", "Score", _score),
            measure("pushback", "Pushback for each prompt", _pushback),
            measure("cost", "Cost of a session", _cost),
        ),
        failures=tuple(failures),
        notes=(*_caveats(before, after, len(families)), _NO_TRIAL),
    )


def _measure(name: str, label: str, old: list[Sample], new: list[Sample], interval: Interval | None) -> Measure:
    before, after = intervals.ratio(old), intervals.ratio(new)
    change = None if before is None or after is None else round(after - before, 6)
    interval = interval and (round(interval[0], 6), round(interval[1], 6))
    if interval is None or interval[0] <= 0 <= interval[1]:
        return Measure(name, label, before, after, change, interval, "cannot tell yet", len(old), len(new))
    is_better = (interval[0] > 0) == (name == "score")
    return Measure(name, label, before, after, change, interval, "better" if is_better else "worse", len(old), len(new))


def _start(family: Family) -> float:
    return min(each.analysis.started_at or each.analysis.ended_at or 0 for each in family)


def _end(family: Family) -> float:
    return max(each.analysis.ended_at or each.analysis.started_at or 0 for each in family)


def _main(family: Family) -> Entry:
    return next((each for each in family if not each.analysis.parent_id), family[0])


def _score(family: Family) -> tuple[float, float] | None:
    """Without the points that were lost in copied history."""
    entry = _main(family)
    if (score := entry.analysis.score) is None:
        return None
    if len(entry.own_signals) < len(entry.analysis.signals):
        score = max(0, round(100 - sum(signal.penalty for signal in entry.own_signals)))
    return score, 1


def _pushback(family: Family) -> tuple[float, float] | None:
    entry = _main(family)
    turns = {position for signal in entry.own_signals if signal.name in PUSHBACK for position in signal.messages}
    return (len(turns), entry.own.user_turns) if entry.analysis.score is not None and entry.own.user_turns else None


def _cost(family: Family) -> tuple[float, float] | None:
    costs = [each.own.cost_usd for each in family]
    return None if None in costs else (sum(filter(None, costs)), 1)


def _had(problem: Recurring, sessions: Sequence[Analysis]) -> Callable[[Family], tuple[float, float] | None]:
    had = {conversation_of(each.session) for each in problem.occurrences}
    could_have = set(map(conversation_of, problem.scope(sessions)))
    return lambda family: (key in had, 1) if (key := conversation_of(family[0].analysis)) in could_have else None


def _caveats(before: list[Family], after: list[Family], total: int) -> Iterator[str]:
    if neither := total - len(before) - len(after):
        yield f"Left out: {counted(neither, 'session')} under way at that time, or without a time."
    if min(len(before), len(after)) < intervals.FEWEST_A_SIDE:
        yield f"An interval takes {intervals.FEWEST_A_SIDE} sessions on each side."
        return
    old, new = (Counter(_main(each).analysis.model for each in side).most_common(1)[0][0] for side in (before, after))
    if old != new:
        yield f"The commonest model changed too, from {quote(old)} to {quote(new)}."
    if len({_main(each).analysis.engine.fingerprint for each in (*before, *after)}) > 1:
        yield "Some transcripts are gone, so their scores come from another version of Pulse and may not compare."
