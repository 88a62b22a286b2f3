"""Matches incidents across sessions, and ranks what recurs by its cost."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import attrs
from pulse_sessions import Analysis, Engine
from pulse_sessions.scanning import Entry
from pulse_sessions.text import quote

from pulse_sessions_explore.advise.corrections import alike, rule_in, terms
from pulse_sessions_explore.advise.incidents import INCIDENTS, Incident, Kind
from pulse_sessions_explore.advise.lines import describe

_QUOTES = 3
_NEEDS = ("module", "variable")
"""One of these missing is one problem, whichever command runs into it."""
_OF_THE_MACHINE = ("glob", "reserved", "subcommand", "option", "field", "skill", "classic_projects", "managed_python")
_SYSTEM_PROGRAMS = ("python", "pip", "timeout", "rg", "fd", "jq", "tree", "gh", "wget", "docker-compose")
_HABIT_SHARE = 0.05
"""A general rule is worth its place only if this share of sessions breaks it, unless the damage is critical."""
_UNCHECKED_SHARE = 0.25

Conversation = tuple[str | None, ...]


def conversation_of(session: Analysis) -> Conversation:
    """Shared by a session and its sub-agents."""
    return session.harness, session.parent_id or session.session_id, None if session.started_at else session.path


def repository_of(session: Analysis) -> str | None:
    """Shared by a repository's worktrees."""
    return session.repository or session.project


@attrs.frozen(eq=False)
class Occurrence:
    """An incident with its session."""

    incident: Incident
    session: Analysis

    @property
    def step_cost(self) -> float | None:
        # Copied history is among the steps, so it must be in the cost too.
        metrics = self.session.metrics
        return None if metrics.cost_usd is None else metrics.cost_usd / max(1, metrics.agent_turns)


@attrs.frozen
class Quote:
    """Where a problem occurred."""

    session_id: str
    position: int
    text: str


@attrs.frozen
class Problem:
    """Something that recurs, as `--json` prints it."""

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
    repositories: tuple[str, ...] = ()
    worked: str | None = None
    """The call that most often did the job after the failure."""


@attrs.frozen
class Recurring:
    """A problem with all that is behind it."""

    problem: Problem
    wording: Incident
    """What its occurrences have in common."""
    occurrences: tuple[Occurrence, ...]

    def scope(self, sessions: Iterable[Analysis]) -> list[Analysis]:
        """The sessions in which it could have occurred: those of the repositories where it did."""
        repositories = {repository_of(each.session) for each in self.occurrences}
        return [session for session in sessions if repository_of(session) in repositories]


def occurrences(entries: Sequence[Entry], engine: Engine) -> tuple[list[Occurrence], int]:
    """Every incident once, and the number of sessions whose transcript went before it was read."""
    found = [Occurrence(habit, entry.analysis) for entry in entries for habit in _habits(entry, engine)]
    wanted = [entry for entry in entries if _may_have_incidents(entry.analysis)]
    unreadable = 0
    for entry, incidents in INCIDENTS.of(wanted, engine):
        unreadable += incidents is None
        found += [Occurrence(incident, entry.analysis) for incident in incidents or ()]
    return list(_without_copies(found)), unreadable


def _may_have_incidents(session: Analysis) -> bool:
    return bool(session.metrics.tool_error_count or session.metrics.user_turns > 1 or session.commits)


def _habits(entry: Entry, engine: Engine) -> Iterator[Incident]:
    """The warnings that a detector's own line can prevent."""
    for signal in entry.own_signals:
        detector = engine.detectors.get(signal.name)
        if detector and detector.agent_rule and signal.severity != "info" and signal.target == "agent":
            said = signal.evidence[0] if signal.evidence else signal.label
            steps = max(1, min(len(signal.messages), entry.analysis.metrics.agent_turns))
            cause = "damage" if signal.severity == "critical" else "signal"
            yield Incident("habit", cause, signal.name, said, min(signal.messages, default=0), "", steps)


def _without_copies(found: Iterable[Occurrence]) -> Iterator[Occurrence]:
    """Resuming or forking copies a session's history. The original is the one that ended first."""
    seen = set()
    for each in sorted(found, key=lambda each: (each.session.ended_at or 0, each.session.session_id)):
        if each.incident.event not in seen:
            yield each
        if each.incident.event:
            seen.add(each.incident.event)


def recurring(
    found: Sequence[Occurrence], sessions: Sequence[Analysis], engine: Engine, fewest: int
) -> list[Recurring]:
    """Those with a line first, then the costliest. For the order alone, an unpriced step has the median price."""
    prices = [price for each in found if (price := each.step_cost)]
    usual_price = statistics.median(prices) if prices else 1.0

    def weight(group: list[Occurrence]) -> float:
        return sum(each.incident.steps * (each.step_cost or usual_price) for each in group)

    fewest_for_a_habit = _HABIT_SHARE * len(set(map(conversation_of, sessions)))
    result, counted = [], set[tuple[int, int]]()
    for wording, group in sorted(_groups(found, fewest).items(), key=lambda item: -weight(item[1])):
        places = {(id(each.session), each.incident.position) for each in group}
        # Two sentences that are always typed together are one correction.
        if wording.kind == "correction":
            if places <= counted:
                continue
            counted |= places
        is_harmless = wording.cause == "signal" and all(each.incident.cause == "signal" for each in group)
        if not is_harmless or _sessions(group) >= fewest_for_a_habit:
            result.append(Recurring(_problem(wording, group, engine), wording, tuple(group)))
    return sorted(result, key=lambda each: each.problem.line is None)


def _groups(found: Sequence[Occurrence], fewest: int) -> Mapping[Incident, list[Occurrence]]:
    """Under the wording that they share. What recurs alike in several repositories is one group."""
    matched = _matched(found)
    merged = defaultdict[Incident, list[Occurrence]](list)
    for (cause, subject, detail, repository), group in matched.items():
        if cause == "checked" or _sessions(group) < fewest:
            continue
        subject = subject or Counter(each.incident.subject for each in group).most_common(1)[0][0]
        examples = [each for each in group if each.incident.subject == subject]
        if cause == "typed":
            subject = _best_wording(subject, group)
        elif cause == "unchecked":
            examples = matched.get(("checked", subject, detail, repository), [])
            # Without a check that is known to pass here, there may be nothing to run.
            if len(group) < _UNCHECKED_SHARE * (len(group) + len(examples)) or not _proven_substitute(examples):
                continue
        kind, substitute = group[0].incident.kind, _proven_substitute(examples)
        merged[Incident(kind, cause, subject, "", 0, "", detail=detail, substitute=substitute)] += group
    return merged


def _matched(found: Sequence[Occurrence]) -> Mapping[tuple[str, str, str, str | None], list[Occurrence]]:
    leaders = alike(each.incident.subject for each in found if each.incident.kind == "correction")
    matched = defaultdict[tuple[str, str, str, str | None], list[Occurrence]](list)
    said = set[tuple[int, int, str]]()
    for each in found:
        incident = each.incident
        subject = "" if incident.cause in _NEEDS else incident.subject
        if incident.kind == "correction":
            subject = leaders[subject]
            # A prompt that says it twice caused the rework once.
            if (place := (id(each.session), incident.position, subject)) in said:
                continue
            said.add(place)
        cause = "signal" if incident.cause == "damage" else incident.cause
        repository = repository_of(each.session) if _is_local(incident) else None
        matched[cause, subject, incident.detail, repository].append(each)
    return matched


def _is_local(incident: Incident) -> bool:
    """Whether it depends on the repository. The machine's programs, corrections and the harness's rules do not."""
    if incident.cause in _OF_THE_MACHINE or (incident.cause == "program" and incident.subject in _SYSTEM_PROGRAMS):
        return False
    return incident.kind == "command" or incident.cause in ("permission", "checked", "unchecked")


def _best_wording(leader: str, group: list[Occurrence]) -> str:
    """An order makes a better line than a complaint. The fullest is taken that says nothing typed only once."""
    wordings = Counter(each.incident.subject for each in group)
    uses = Counter(term for text, count in wordings.items() for term in [*terms(text)] * count)
    rare = {term for term, count in uses.items() if count == 1}
    rules = filter(rule_in, (leader, *(text for text, _ in wordings.most_common())))
    return min(rules, key=lambda text: (len(terms(text) & rare), -len(terms(text))), default=leader)


def _sessions(group: Iterable[Occurrence]) -> int:
    return len({conversation_of(each.session) for each in group})


def _proven_substitute(group: list[Occurrence]) -> str:
    """One that worked in two sessions."""
    tried = {(conversation_of(each.session), each.incident.substitute) for each in group if each.incident.substitute}
    counts = Counter(sorted(substitute for _, substitute in tried))
    return next((substitute for substitute, count in counts.most_common(1) if count >= 2), "")


def _problem(wording: Incident, group: list[Occurrence], engine: Engine) -> Problem:
    if wording.cause == "signal" and (rule := engine.detectors[wording.subject].agent_rule):
        described: tuple[str, str | None, str | None] = rule[0], f"- {rule[1]}", None
    else:
        described = describe(wording, wording.substitute)
    title, line, note = described
    latest_first = sorted(group, key=lambda each: -(each.session.ended_at or 0))
    quotes: dict[str, Quote] = {}
    worked = _commonest(each.incident.worked for each in latest_first)
    # The failure that the shown call made good comes first.
    for each in sorted(latest_first, key=lambda each: (each.incident.worked,) != worked[:1]):
        session_id = quote(each.session.session_id)
        if len(quotes) < _QUOTES and all(other.session_id != session_id for other in quotes.values()):
            quotes.setdefault(each.incident.quote, Quote(session_id, each.incident.position, each.incident.quote))
    costs = [each.incident.steps * each.step_cost for each in group if each.step_cost is not None]
    return Problem(
        kind=wording.kind,
        title=title,
        projects=_commonest(each.session.project for each in group),
        sessions=_sessions(group),
        count=len(group),
        steps=sum(each.incident.steps for each in group),
        cost_usd=round(sum(costs), 6) if costs and wording.cause != "unchecked" else None,
        last_seen=latest_first[0].session.ended_at,
        quotes=tuple(quotes.values()),
        line=line,
        note=note,
        repositories=_commonest(repository_of(each.session) for each in group),
        worked=worked[0] if worked else None,
    )


def _commonest(texts: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(quote(text, 1000) for text, _ in Counter(filter(None, texts)).most_common())
