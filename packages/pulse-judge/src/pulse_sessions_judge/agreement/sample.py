"""Chooses the sessions that the judge is measured on, without regard to their scores."""

from collections.abc import Collection
from pathlib import Path

import attrs
from pulse_sessions import Analysis, Engine, Session
from pulse_sessions.cli import scanned
from pulse_sessions.scanning import sessions_of

from pulse_sessions_judge.judging.prompt import content_hash


@attrs.frozen
class Member:
    session: Session
    analysis: Analysis
    stratum: str = "all"


def sample(corpus: Path, engine: Engine, limit: int, preferred: Collection[str]) -> list[Member]:
    """Up to `limit` distinct sessions: the preferred ids first, then in the order of their content hashes.

    That order is as good as random, yet the same on every run, so a larger limit reuses the cached verdicts.
    """
    chosen: dict[str, tuple[bool, str, Member]] = {}
    with scanned([corpus], engine=engine, use_index=False) as scan:
        scored = sorted((a for a in scan.analyses() if a.status == "ok"), key=lambda a: a.metrics.total_turns)
        # Of a session that was saved more than once as it grew, the longest stands for all.
        longest = {(analysis.session_id, analysis.prompt_hash): analysis for analysis in scored}
        for analysis, session in sessions_of(longest.values(), engine.registry):
            if session is None or not session.has_text:
                continue
            digest = content_hash(session)
            if digest not in chosen or session.id in preferred:
                chosen[digest] = session.id not in preferred, digest, Member(session, analysis)
            if len(chosen) > limit:
                del chosen[max(chosen, key=lambda key: chosen[key][:2])]
    return [member for _, _, member in sorted(chosen.values(), key=lambda entry: entry[:2])]
