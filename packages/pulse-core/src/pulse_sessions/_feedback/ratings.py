"""Remembers analyses and takes ratings of them."""

import contextlib
import json
import os
import sqlite3
import time
from pathlib import Path
from typing import Literal

import attrs

from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._model.codec import analysis_to_json
from pulse_sessions._plugins.descriptors import resolve
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._store.database import transaction
from pulse_sessions._store.schema import open_store
from pulse_sessions._text.encoding import mend_surrogates
from pulse_sessions._text.quoting import quote

VERDICTS = {"useful": "useful", "+": "useful", "not-useful": "not-useful", "-": "not-useful", "yes": "yes", "no": "no"}
"""Each word that a user may type, and the verdict that it stands for."""

_STORED = {"useful": ("useful", 1), "not-useful": ("useful", 0), "yes": ("solved", 1), "no": ("solved", 0)}
_VERDICT_OF = {stored: verdict for verdict, stored in _STORED.items()}
_IN_WORDS = {"useful": "useful", "not-useful": "not useful", "yes": "solved", "no": "not solved"}


@attrs.frozen
class Rating:
    """The result of `rate`."""

    status: Literal["recorded", "already_rated", "refused"]
    harness: str
    session_id: str
    verdict: str
    """The verdict that stands, which is the earlier one after a refusal."""
    signal: str | None = None
    votes: tuple[str, ...] = ()
    """The signals that got a vote."""

    @property
    def message(self) -> str:
        """The outcome in a sentence or two, for the user."""
        session = f"session {quote(self.session_id, 60)}"
        what = f"{self.signal} in {session}" if self.signal else session
        if self.verdict in ("useful", "not-useful") and not self.signal:
            what = f"the analysis of {session}"
        words = _IN_WORDS[self.verdict]
        if self.status == "recorded":
            counted = f" Counted for: {', '.join(self.votes)}." if self.votes and not self.signal else ""
            return f"Rated {what} as {words}.{counted}"
        ending = "A rating cannot be changed." if self.status == "refused" else "It counts once."
        return f"You already rated {what} as {words}. {ending}"


def remember(analysis: Analysis, *, background: bool = False) -> None:
    """Stores an analysis, made without learned weights, so that it can be rated. Earlier ratings are kept.

    It becomes the default session for `rate`, unless it was made in the `background` without the user asking.
    """
    # A plain chat file's id is often just its name, which files in other folders share.
    origin = os.path.realpath(analysis.path) if analysis.harness == "chat" and analysis.path else ""
    key = map(mend_surrogates, (analysis.harness, analysis.session_id, origin))
    turn = "min(coalesce(min(turn), 0), 0) - 1" if background else "max(coalesce(max(turn), 0), 0) + 1"
    with open_store() as store, transaction(store):
        store.execute(
            f"""INSERT INTO opened (harness, session_id, origin, turn, analysed_at, analysis)
            VALUES (?, ?, ?, (SELECT {turn} FROM opened), ?, ?)
            ON CONFLICT (session_id, harness, origin) DO UPDATE
            SET turn = {"turn" if background else "excluded.turn"},
                analysed_at = excluded.analysed_at, analysis = excluded.analysis""",
            (*key, time.time(), json.dumps(analysis_to_json(analysis))),
        )


def rate(
    verdict: str, *, session_id: str | None = None, harness: str | None = None, signal: str | None = None
) -> Rating:
    """Rates a remembered session, by default the one just analysed, or one of its signals. On disk when it returns.

    `session_id` may be the start of an id. Raises `PulseError` when there is nothing to rate.
    """
    if verdict not in VERDICTS:
        raise PulseError(f"no rating is named '{quote(verdict, 40)}'; choose from useful, not-useful, yes, no")
    column, value = _STORED[VERDICTS[verdict]]
    if signal and column != "useful":
        raise PulseError("a signal is rated useful or not-useful; yes and no are for the whole session")
    with open_store() as store:
        store.execute("PRAGMA synchronous = FULL")
        store.execute("PRAGMA fullfsync = ON")
        with transaction(store):
            row = _remembered(store, session_id, harness)
            earlier, votes = _vote(store, row, signal, value) if signal else _rate_whole(store, row, column, value)
    return Rating(
        "recorded" if earlier is None else "already_rated" if earlier == value else "refused",
        row["harness"],
        row["session_id"],
        _VERDICT_OF[column, value if earlier is None else earlier],
        signal,
        votes,
    )


def _remembered(store: sqlite3.Connection, prefix: str | None, harness: str | None) -> sqlite3.Row:
    keys = store.execute(
        """SELECT id, harness, session_id FROM opened
        WHERE substr(session_id, 1, length(:prefix)) = :prefix AND :harness IN ('', harness)
            AND (turn > 0 OR :prefix != '') ORDER BY turn DESC""",
        {"prefix": mend_surrogates(prefix or ""), "harness": mend_surrogates(harness or "")},
    ).fetchall()
    if not keys and prefix:
        raise PulseError(f"no analysed session's id starts with '{quote(prefix, 60)}'; analyse it first")
    if not keys:
        raise PulseError(f"no {f'{quote(harness, 40)} ' if harness else ''}session has been analysed yet; run `pulse`")
    if prefix:
        keys = [key for key in keys if key["session_id"] == prefix] or keys
        if len(names := sorted({f"{key['session_id']} ({key['harness']})" for key in keys})) > 1:
            raise PulseError(quote(f"'{prefix}' fits {len(names)} sessions: {', '.join(names[:5])}", 400))
    row: sqlite3.Row = store.execute("SELECT * FROM opened WHERE id = ?", (keys[0]["id"],)).fetchone()
    return row


def _rate_whole(
    store: sqlite3.Connection, row: sqlite3.Row, column: str, value: int
) -> tuple[int | None, tuple[str, ...]]:
    if row[column] is not None:
        return row[column], ()
    update = f"UPDATE opened SET {column} = ? WHERE id = ?"
    if (earlier := _ratings_in_transcript(row).get(column)) is not None:
        store.execute(update, (earlier, row["id"]))
        return earlier, ()
    signals = _penalised(row) if column == "useful" else []
    store.execute(update, (value, row["id"]))
    vote = "INSERT OR IGNORE INTO votes VALUES (NULL, ?, ?, ?, 0)"
    return None, tuple(name for name in signals if store.execute(vote, (row["id"], name, value)).rowcount)


def _ratings_in_transcript(row: sqlite3.Row) -> dict[str, int]:
    """Ratings that only the session's own file has. hermes-pulse's votes are in its weights already."""
    with contextlib.suppress(PulseError, OSError):  # A file that cannot be read must not block the new rating.
        loader = Registry.discover().loaders.get(row["harness"])
        if loader and loader.ratings and (path := json.loads(row["analysis"])["path"]):
            return dict(_STORED[verdict] for verdict in resolve(loader.ratings)(Path(path), row["session_id"]))
    return {}


def _vote(store: sqlite3.Connection, row: sqlite3.Row, signal: str, value: int) -> tuple[int | None, tuple[str, ...]]:
    if signal not in (signals := _penalised(row)):
        choice = f"choose from {', '.join(signals)}" if signals else "no signal did"
        raise PulseError(f"'{quote(signal, 60)}' cost session {quote(row['session_id'], 60)} no points; {choice}")
    key = (row["id"], signal)
    if earlier := store.execute("SELECT useful FROM votes WHERE opened = ? AND signal = ? AND direct", key).fetchone():
        return earlier["useful"], ()
    # It takes the place of the vote that a rating of the whole analysis implied, so a session still counts once.
    (next_id,) = store.execute("SELECT coalesce(max(id), 0) + 1 FROM votes").fetchone()
    store.execute("REPLACE INTO votes VALUES (?, ?, ?, ?, 1)", (next_id, *key, value))
    return None, (signal,)


def _penalised(row: sqlite3.Row) -> list[str]:
    analysis = json.loads(row["analysis"])
    if analysis["score"] is None:
        raise PulseError(f"session {quote(row['session_id'], 60)} was too short to score: it has no analysis to rate")
    return list(dict.fromkeys(signal["name"] for signal in analysis["signals"] if signal["penalty"] > 0))
