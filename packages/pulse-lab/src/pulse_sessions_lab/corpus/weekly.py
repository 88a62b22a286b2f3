"""The week in three figures."""

from collections import Counter
from collections.abc import Sequence

import attrs
from pulse_sessions import Analysis
from pulse_sessions.text import counted, quote

from pulse_sessions_lab.corpus.reader import Member, worst_first
from pulse_sessions_lab.display import figure, money, say, shown_path
from pulse_sessions_lab.stats.summary import mean, total


@attrs.frozen
class Worst:
    session_id: str
    score: int | None
    path: str
    problem: str | None


@attrs.frozen
class Recurring:
    name: str
    sessions: int
    advice: str


@attrs.frozen
class Digest:
    sessions: int
    mean_score: float | None
    total_cost_usd: float | None
    sessions_without_cost: int
    worst: Worst | None
    top_signal: Recurring | None


def identity(analysis: Analysis) -> object:
    """The same for a session and its copy in the gym."""
    return analysis.session_id, analysis.started_at or analysis.metrics.total_turns


def last_active(member: Member) -> float:
    """A transcript without times is as recent as its file."""
    if recorded := member.analysis.ended_at or member.analysis.started_at:
        return recorded
    return member.file.stat().st_mtime if member.file.exists() else 0


def digest(members: Sequence[Member]) -> Digest:
    scored = sorted((member for member in members if member.analysis.score is not None), key=worst_first)
    return Digest(
        sessions=len(members),
        mean_score=mean(member.analysis.score for member in members),
        total_cost_usd=total(member.cost_usd for member in members),
        sessions_without_cost=sum(member.cost_usd is None for member in members),
        worst=_worst(scored[0]) if scored else None,
        top_signal=_top_signal(scored),
    )


def print_digest(title: str, result: Digest) -> None:
    say(f"{title}: {counted(result.sessions, 'session')}, mean score {figure(result.mean_score)}", "bold")
    if worst := result.worst:
        say(f"Worst: {worst.session_id} ({worst.score}){f', {worst.problem}' * bool(worst.problem)}", indent=2)
        say(worst.path, "dim", indent=9)
    if result.sessions:
        unknown = f" ({result.sessions_without_cost:,} with no known cost)" * bool(result.sessions_without_cost)
        say(f"Total cost: {money(result.total_cost_usd)}{unknown}", indent=2)
    if top := result.top_signal:
        say(f"Top signal: {top.name}, in {counted(top.sessions, 'session')}. {top.advice}", indent=2)


def _worst(member: Member) -> Worst:
    analysis = member.analysis
    problem = next((signal.label for signal in analysis.signals), None)
    return Worst(quote(analysis.session_id), analysis.score, shown_path(member.file), problem)


def _top_signal(members: Sequence[Member]) -> Recurring | None:
    """In the most sessions; of equals, the one that cost the most points."""
    sessions = Counter(name for member in members for name in member.faults)
    signals = [signal for member in members for signal in member.analysis.signals]
    if not sessions:
        return None
    name = min(sessions, key=lambda each: (-sessions[each], -sum(s.penalty for s in signals if s.name == each), each))
    return Recurring(name, sessions[name], next((s.advice for s in signals if s.name == name and s.advice), ""))
