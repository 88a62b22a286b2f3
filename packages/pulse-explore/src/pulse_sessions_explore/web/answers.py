"""The data of the Spend, Commits and Advice views: what the commands of those names print, with links to sessions."""

import threading
from collections import Counter
from collections.abc import Collection
from typing import Any, get_args

import attrs
from pulse_sessions import Commit, PulseError
from pulse_sessions.scanning import Entry

from pulse_sessions_explore.advise import printing
from pulse_sessions_explore.advise.after import compare, parse_time
from pulse_sessions_explore.advise.problems import Recurring
from pulse_sessions_explore.advise.selection import FEWEST_SESSIONS, advice_for
from pulse_sessions_explore.commits.joining import receipts_of
from pulse_sessions_explore.commits.wording import explain
from pulse_sessions_explore.conversation.listing import key_of
from pulse_sessions_explore.spend.grouping import By, sessions_behind, spending, within
from pulse_sessions_explore.spend.ledger import charges
from pulse_sessions_explore.web.history import History

Keys = Collection[str] | None
_MOST_BEHIND = 20
_reading = threading.Lock()
"""The first answer reads transcripts. A second question waits for that, instead of reading them too."""


def spend(history: History, keys: Keys, by: str, row: str) -> dict[str, Any]:
    """As `pulse spend --json`. With a row's key in `row`, also the costliest sessions `behind` it."""
    if not (grouping := next((each for each in get_args(By) if each == by), None)):
        raise PulseError(f"spending can be grouped by {', '.join(get_args(By))}")
    with _reading:
        found = within(charges(_entries(history, keys), history.engine), history.filters)
    parts = sessions_behind(found, grouping, row)[:_MOST_BEHIND] if row else []
    behind = [attrs.asdict(part) | {"key": key_of(session)} for session, part in parts]
    return spending(found, grouping).as_json() | {"behind": behind}


def commits(history: History, keys: Keys, checks: str, limit: int) -> dict[str, Any]:
    """The size of each group of receipts, and the latest of the group `checks`, or of any if it is empty."""
    receipts = receipts_of(entry.analysis for entry in _entries(history, keys))
    chosen = [each for each in reversed(receipts) if checks in ("", _group(each.commit))]
    chosen.sort(key=lambda each: -(each.commit.timestamp or each.session.ended_at or 0))
    return {
        "counts": Counter(_group(each.commit) for each in receipts),
        "commits": [
            attrs.asdict(commit) | {"key": key_of(session), "group": _group(commit), "explained": explain(commit)}
            for session, commit in chosen[: max(0, limit)]
        ],
    }


def advice(history: History, keys: Keys, after: str) -> dict[str, Any]:
    """As `pulse advise --json`. With a date in `after`, also the comparison around it."""
    if (moment := parse_time(after)) is None and after:
        raise PulseError("that is not a date such as 2026-03-01")
    entries = _entries(history, keys)
    with _reading:
        found = advice_for(entries, history.engine, FEWEST_SESSIONS)
    answer = found.as_json() | {"advice": [_linked(each) for each in found.kept]}
    if moment is not None:
        comparison = compare(entries, found.to_follow(), moment)
        rows = [(each, printing.figures(each)) for each in (*comparison.measures, *comparison.failures)]
        measures = [{"label": each.label, "verdict": each.verdict, "figures": figures} for each, figures in rows]
        answer["comparison"] = attrs.asdict(comparison) | {"measures": measures, "failures": []}
    return answer


def _group(commit: Commit) -> str:
    """Prose needs no check, so it is kept apart from the verdicts."""
    return "prose" if commit.only_prose else commit.checks


def _linked(found: Recurring) -> dict[str, Any]:
    keys = {each.session.session_id: key_of(each.session) for each in found.occurrences}
    quotes = [attrs.asdict(each) | {"key": keys.get(each.session_id)} for each in found.problem.quotes]
    return attrs.asdict(found.problem) | {"quotes": quotes, "facts": printing.facts(found.problem)}


def _entries(history: History, keys: Keys) -> list[Entry]:
    # Between two full scans, only `cost` leaves out what a changed session copied from another.
    return [
        attrs.evolve(known.entry, own=attrs.evolve(known.entry.own, cost_usd=known.cost))
        for key, known in history.snapshot.sessions.items()
        if keys is None or key in keys
    ]
