"""Connects the sessions that a scan found to their ratings."""

import json
import os

from pulse_sessions._errors import PulseError
from pulse_sessions._feedback.ratings import remember
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._model.codec import analysis_from_json
from pulse_sessions._store.schema import open_store, store_exists
from pulse_sessions._text.encoding import mend_surrogates
from pulse_sessions._text.quoting import quote

_STARTS_WITH = "substr(session_id, 1, length(:prefix)) = :prefix"


def remember_scanned(prefix: str, harness: str | None) -> None:
    """Makes the scanned session whose id starts with `prefix` ready to be rated.

    A session that the user opened comes first, unless only a scanned one has exactly this id.
    """
    if not store_exists():
        return
    names = {"prefix": mend_surrogates(prefix), "harness": mend_surrogates(harness or "")}
    with open_store() as store:
        query = f"SELECT session_id FROM opened WHERE {_STARTS_WITH} AND :harness IN ('', harness)"
        opened = [row["session_id"] for row in store.execute(query, names)]
        rows = store.execute(f"SELECT analysis FROM sessions WHERE {_STARTS_WITH}", names).fetchall()
    found = [analysis_from_json(json.loads(row["analysis"])) for row in rows]
    found = [each for each in found if harness in (None, each.harness)]
    exact = [each for each in found if each.session_id == prefix]
    if not found or prefix in opened or (opened and not exact):
        return
    found = exact or [each for each in found if not each.parent_id] or found
    if len(sessions := sorted({_key(each) for each in found})) > 1:
        listed = ", ".join(f"{session_id} ({origin or name})" for name, session_id, origin in sessions[:5])
        raise PulseError(quote(f"'{prefix}' fits {len(sessions)} sessions: {listed}", 600))
    # Of two copies of one session, a scan reports the longer.
    remember(max(found, key=lambda each: each.metrics.total_turns), background=True)


def ratings_of(analysis: Analysis) -> dict[str, str]:
    """The verdicts that the user has given on a session.

    The key `useful` holds the one on the analysis, `solved` the one on the outcome, and `signal:NAME` a vote on
    that signal alone. What was not rated has no key.
    """
    if not store_exists():
        return {}
    with open_store() as store:
        query = "SELECT id, useful, solved FROM opened WHERE harness = ? AND session_id = ? AND origin = ?"
        if not (row := store.execute(query, _key(analysis)).fetchone()):
            return {}
        votes = store.execute("SELECT signal, useful FROM votes WHERE opened = ? AND direct", (row["id"],)).fetchall()
    usefulness = {"useful": row["useful"], **{f"signal:{vote['signal']}": vote["useful"] for vote in votes}}
    verdicts = {key: "useful" if value else "not-useful" for key, value in usefulness.items() if value is not None}
    return verdicts if row["solved"] is None else verdicts | {"solved": "yes" if row["solved"] else "no"}


def _key(analysis: Analysis) -> tuple[str, ...]:
    """The harness, id and origin under which `remember` stores a session."""
    origin = os.path.realpath(analysis.path) if analysis.harness == "chat" and analysis.path else ""
    return tuple(map(mend_surrogates, (analysis.harness, analysis.session_id, origin)))
