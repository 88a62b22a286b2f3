"""Finds the examples and preference pairs in a corpus."""

from collections.abc import Iterable, Iterator, Sequence

import attrs
from pulse_sessions import Analysis, Engine, Message, Session
from pulse_sessions.text import redact_session

from pulse_sessions_lab.corpus.reader import Member, with_sessions
from pulse_sessions_lab.training import conversation


@attrs.frozen
class Mined:
    """The training example and preference pairs from one session. Their text is redacted."""

    analysis: Analysis
    example: Sequence[Message] = ()
    dropped_as: str | None = None
    """Why there is no example."""
    pairs: Sequence[conversation.Pair] = ()


def mine(members: Iterable[Member], engine: Engine, min_score: float) -> Iterator[Mined]:
    """Yields each member's example and pairs, reading only the transcripts that can give one."""
    wanted = []
    for member in members:
        if (reason := _unfit(member.analysis, min_score)) and not _may_be_corrected(member.analysis, engine):
            yield Mined(member.analysis, dropped_as=reason)
        else:
            wanted.append(member)
    for member, session in with_sessions(wanted):
        analysis = member.analysis
        if session is None or not session.has_text:
            yield Mined(analysis, dropped_as="no_text")
            continue
        messages = redact_session(session, personal=True).messages
        example = conversation.up_to_last_reply(conversation.trainable(messages))
        is_whole = any(message.role == "user" for message in example) and conversation.last_words(example)
        reason = _unfit(analysis, min_score) or (None if is_whole else "no_text")
        pairs = list(conversation.pairs(messages, _corrections(session, engine)))
        yield Mined(analysis, () if reason else example, reason, pairs)


def _unfit(analysis: Analysis, min_score: float) -> str | None:
    return "unscored" if analysis.score is None else "low_score" if analysis.score < min_score else None


def _may_be_corrected(analysis: Analysis, engine: Engine) -> bool:
    if analysis.score is None:
        return analysis.metrics.user_turns > 1
    detectors = (engine.detectors.get(signal.name) for signal in analysis.signals)
    return any(detector and detector.finds_corrections for detector in detectors)


def _corrections(session: Session, engine: Engine) -> set[int]:
    """Asks the view, since a prompt, a reply, a correction and a reply make a good pair but are too short to score."""
    return {at for finding in engine.view(session).corrections for at in finding.messages}
