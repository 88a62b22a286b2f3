"""Which skills each session loaded, and whether any work followed."""

import functools
from collections.abc import Iterable, Iterator

import attrs
from pulse_sessions import Analysis, Session, ToolCall
from pulse_sessions.loading import as_name, tool_call
from pulse_sessions.text import quote

from pulse_sessions_lab.corpus import sidecars
from pulse_sessions_lab.corpus.reader import Member, with_sessions

_DEADWEIGHT = "skill_deadweight"
_CORRECTIONS = ("user_correction", "reported_failure", "correction_chain")


@attrs.frozen
class Load:
    """One skill in one session, however often it was loaded there."""

    skill: str
    member: Member
    deadweight: bool
    corrected: bool | None
    """None where the session is too short to have been looked at."""


def skill_loads(members: Iterable[Member]) -> Iterator[Load]:
    for member, session in with_sessions(member for member in members if has_skills(member.analysis)):
        analysis = member.analysis
        idle = _idle_by_transcript(session) if session else dict.fromkeys(analysis.skills, _never_worked(analysis))
        flagged = {signal.subject: signal for signal in analysis.signals if signal.name == _DEADWEIGHT}
        was_corrected = any(signal.name in _CORRECTIONS for signal in analysis.signals)
        for skill, is_idle in idle.items():
            # That detector warns only when the user also had to correct the agent.
            corrected = was_corrected or (skill in flagged and flagged[skill].severity != "info")
            yield Load(skill, member, is_idle or skill in flagged, None if analysis.score is None else corrected)


def has_skills(analysis: Analysis) -> bool:
    return bool(analysis.skills) or any(map(_loads_skills, analysis.metrics.tool_names))


@functools.cache
def _loads_skills(tool_name: str) -> bool:
    return tool_call("", tool_name, {}).kind == "skill"


def _never_worked(analysis: Analysis) -> bool:
    """Whether its only calls loaded skills. It is used without a transcript; hermes-pulse's sidecars list no calls."""
    return analysis.engine.fingerprint != sidecars.HERMES_PULSE and all(map(_loads_skills, analysis.metrics.tool_names))


def _idle_by_transcript(session: Session) -> dict[str, bool]:
    """A skill is idle when no call follows its loading, other than calls that load skills."""
    calls = [call for message in session.messages for call in message.calls]
    last_work = max((number for number, call in enumerate(calls) if call.kind != "skill"), default=-1)
    loaded_at: dict[str, int] = {}
    for number, call in enumerate(calls):
        if call.kind == "skill" and (name := _skill_name(call)):
            loaded_at.setdefault(name, number)
    # A skill that the harness lists without a call for it was there from the start.
    return {quote(name): last_work < loaded_at.get(name, 0) for name in session.skills or loaded_at}


def _skill_name(call: ToolCall) -> str | None:
    return next(filter(None, (as_name(call.arguments.get(key)) for key in ("skill", "name", "command"))), None)
