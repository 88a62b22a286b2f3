"""Matches incidents across sessions, and ranks what recurs by its cost."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import attrs
from pulse_sessions import Analysis
from pulse_sessions.text import quote

from pulse_sessions_explore.advise.corrections import alike, rule_in, terms
from pulse_sessions_explore.advise.incidents import Incident, Kind, event_key
from pulse_sessions_explore.advise.lines import HABITS, describe

_QUOTES = 3
_NEEDS = ("module", "variable")
"""One of these missing is one problem, whichever command runs into it."""


@attrs.frozen
class Origin:
    """The session of an incident."""

    session_id: str
    conversation: tuple[str | None, ...]
    """Shared by a session and its sub-agents."""
    project: str | None
    ended_at: float | None
    step_cost: float | None


@attrs.frozen
class Occurrence:
    incident: Incident
    origin: Origin


@attrs.frozen
class Quote:
    session_id: str
    position: int
    text: str


@attrs.frozen
class Problem:
    kind: Kind
    title: str
    projects: tuple[str, ...]
    sessions: int
    count: int
    steps: int
    cost_usd: float | None
    """Of the sessions whose cost is known."""
    last_seen: float | None
    quotes: tuple[Quote, ...]
    line: str | None
    note: str | None


def occurrences(analysis: Analysis, incidents: Iterable[Incident]) -> list[Occurrence]:
    """The incidents, and the warnings that a fixed line can prevent."""
    # Copied history is among the steps, so it must be in the cost too.
    cost = analysis.metrics.cost_usd
    origin = Origin(
        quote(analysis.session_id),
        (analysis.harness, analysis.parent_id or analysis.session_id, None if analysis.started_at else analysis.path),
        analysis.project,
        analysis.ended_at,
        None if cost is None else cost / max(1, analysis.metrics.agent_turns),
    )
    return [Occurrence(incident, origin) for incident in (*incidents, *_habits(analysis))]


def _habits(analysis: Analysis) -> Iterator[Incident]:
    for signal in analysis.signals:
        if signal.name in HABITS and signal.severity != "info" and signal.target == "agent":
            position = signal.messages[0] if signal.messages else 0
            event = event_key(analysis.started_at, analysis.prompt_hash, signal.name, position)
            said = signal.evidence[0] if signal.evidence else signal.label
            steps = max(1, min(len(signal.messages), analysis.metrics.agent_turns))
            yield Incident("habit", "signal", signal.name, said, position, event if analysis.started_at else "", steps)


def recurring(found: Iterable[Occurrence], min_sessions: int) -> list[Problem]:
    """Costliest first. For the order alone, a step of unknown price counts at the median price."""
    distinct = list(_without_copies(found))
    prices = [each.origin.step_cost for each in distinct if each.origin.step_cost]
    usual_price = statistics.median(prices) if prices else 1.0

    def weight(group: list[Occurrence]) -> float:
        return sum(each.incident.steps * (each.origin.step_cost or usual_price) for each in group)

    problems, counted = [], set[tuple[Origin, int]]()
    for (wording, substitute), group in sorted(_groups(distinct, min_sessions), key=lambda item: -weight(item[1])):
        places = {(each.origin, each.incident.position) for each in group}
        # Two sentences that are always typed together are one correction.
        if wording.kind == "correction":
            if places <= counted:
                continue
            counted |= places
        problems.append(_problem(wording, substitute, group))
    return problems


def _without_copies(found: Iterable[Occurrence]) -> Iterator[Occurrence]:
    """Resuming or forking copies a session's history. The original is the one that ended first."""
    seen = set()
    for each in sorted(found, key=lambda each: (each.origin.ended_at or 0, each.origin.session_id)):
        if each.incident.event not in seen:
            yield each
        if each.incident.event:
            seen.add(each.incident.event)


def _groups(found: list[Occurrence], min_sessions: int) -> Iterable[tuple[tuple[Incident, str], list[Occurrence]]]:
    leaders = alike(each.incident.subject for each in found if each.incident.kind == "correction")
    matched = defaultdict[tuple[str, str, str, str | None], list[Occurrence]](list)
    said = set[tuple[Origin, int, str]]()
    for each in found:
        incident = each.incident
        subject = leaders[incident.subject] if incident.kind == "correction" else incident.subject
        if incident.kind == "correction":
            # A prompt that says it twice caused the rework once.
            if (each.origin, incident.position, subject) in said:
                continue
            said.add((each.origin, incident.position, subject))
        if incident.cause in _NEEDS:
            subject = ""
        # Whether a command works depends on the project; habits, corrections and the harness's rules do not.
        is_local = incident.kind == "command" or incident.cause == "permission"
        matched[incident.cause, subject, incident.detail, each.origin.project if is_local else None].append(each)
    merged = defaultdict[tuple[Incident, str], list[Occurrence]](list)
    for (cause, subject, detail, _), group in matched.items():
        if _sessions(group) >= min_sessions:
            subject = subject or Counter(each.incident.subject for each in group).most_common(1)[0][0]
            if cause == "typed":
                subject = _best_wording(subject, group)
            same_command = [each for each in group if each.incident.subject == subject]
            wording = Incident(group[0].incident.kind, cause, subject, "", 0, "", detail=detail)
            merged[wording, _proven_substitute(same_command)] += group
    return merged.items()


def _best_wording(leader: str, group: list[Occurrence]) -> str:
    """An order makes a better line than a complaint. The fullest is taken that says nothing typed only once."""
    wordings = Counter(each.incident.subject for each in group)
    uses = Counter(term for text, count in wordings.items() for term in [*terms(text)] * count)
    rare = {term for term, count in uses.items() if count == 1}
    rules = filter(rule_in, (leader, *(text for text, _ in wordings.most_common())))
    return min(rules, key=lambda text: (len(terms(text) & rare), -len(terms(text))), default=leader)


def _sessions(group: Iterable[Occurrence]) -> int:
    return len({each.origin.conversation for each in group})


def _proven_substitute(group: list[Occurrence]) -> str:
    tried = {(each.origin.conversation, each.incident.substitute) for each in group if each.incident.substitute}
    counts = Counter(sorted(substitute for _, substitute in tried))
    return next((substitute for substitute, count in counts.most_common(1) if count >= 2), "")


def _problem(wording: Incident, substitute: str, group: list[Occurrence]) -> Problem:
    title, line, note = describe(wording, substitute)
    latest_first = sorted(group, key=lambda each: -(each.origin.ended_at or 0))
    quotes: dict[str, Quote] = {}
    for each in latest_first:
        if len(quotes) < _QUOTES and all(other.session_id != each.origin.session_id for other in quotes.values()):
            said = each.incident.quote
            quotes.setdefault(said, Quote(each.origin.session_id, each.incident.position, said))
    costs = [each.incident.steps * each.origin.step_cost for each in group if each.origin.step_cost is not None]
    projects = Counter(each.origin.project for each in group if each.origin.project)
    return Problem(
        kind=wording.kind,
        title=title,
        projects=tuple(quote(project, 1000) for project, _ in projects.most_common()),
        sessions=_sessions(group),
        count=len(group),
        steps=sum(each.incident.steps for each in group),
        cost_usd=round(sum(costs), 6) if costs else None,
        last_seen=latest_first[0].origin.ended_at,
        quotes=tuple(quotes.values()),
        line=line,
        note=note,
    )
