"""Finds and ranks passages."""

import itertools
import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping

import attrs
from pulse_sessions import Analysis

from pulse_sessions_explore.search.passages import KINDS, OUTPUT, REPLY
from pulse_sessions_explore.search.store import KIND_BITS, SESSION_SHIFT, row_number, row_parts
from pulse_sessions_explore.search.words import match_expression, without_breaks

_OPEN, _CLOSE = "\x02", "\x03"
_BEFORE, _LENGTH = 70, 260
_MOST_MARKS_WEIGHED = 200
_CANDIDATES_PER_HIT = 8
_COMMON_FROM = 20_000
_REPEAT_DISCOUNT = 0.75
# BM25 is negative, and lower is better. What a person typed counts most, and a tool's output least.
_RANKED = f"""
    SELECT rowid, bm25(passages)
        * CASE rowid % {1 << KIND_BITS} WHEN 0 THEN 2 WHEN 1 THEN 1.5 WHEN 2 THEN 1 ELSE 0.7 END
    FROM passages WHERE passages MATCH ? AND rowid % {1 << KIND_BITS} <= ?
        AND rowid >> {SESSION_SHIFT} IN (SELECT value FROM json_each(?))
    ORDER BY 2, 1 LIMIT ?"""


@attrs.frozen
class Hit:
    """One message that holds every term of a query."""

    analysis: Analysis
    position: int
    kind: str
    """`prompt`, `reply`, `command` or `output`."""
    text: str
    """One redacted line around the match."""
    matches: tuple[tuple[int, int], ...]
    """The start and end of each matched term in `text`."""

    def parts(self) -> list[str]:
        """The text as plain and matched parts in turns, starting with a plain one."""
        cuts = [0, *(cut for match in self.matches for cut in match), len(self.text)]
        return [self.text[start:end] for start, end in itertools.pairwise(cuts)]


def find(index: sqlite3.Connection, query: str, scope: Mapping[int, Analysis], limit: int) -> list[Hit]:
    """The best hits in the sessions of `scope`. Each further hit in one session counts for less, to give a spread."""
    if not (expression := match_expression(query)):
        return []
    seen = Counter[int]()
    ranked: dict[tuple[int, int], tuple[float, int]] = {}
    for row, score in _candidates(index, expression, scope, limit * _CANDIDATES_PER_HIT):
        session, position, _ = row_parts(row)
        if (session, position) not in ranked:
            ranked[session, position] = score * _REPEAT_DISCOUNT ** seen[session], row
            seen[session] += 1
    hits = []
    for _, row in sorted(ranked.values())[:limit]:
        marked = "SELECT highlight(passages, 0, ?, ?) FROM passages WHERE passages MATCH ? AND rowid = ?"
        found = index.execute(marked, (_OPEN, _CLOSE, expression, row)).fetchone()
        session, position, kind = row_parts(row)
        # Another process may have erased the passage, or built the index anew under other numbers.
        stored = index.execute("SELECT path, session_id FROM sessions WHERE id = ?", (session,)).fetchone()
        if found and stored and tuple(stored) == (scope[session].path, scope[session].session_id):
            hits.append(Hit(scope[session], position, KINDS[kind], *_snippet(found[0])))
    return hits


def passages_between(index: sqlite3.Connection, session: int, first: int, last: int) -> list[tuple[int, str, str]]:
    """The position, kind and redacted text of a session's passages from position `first` to `last`."""
    bounds = row_number(session, max(0, first)), row_number(session, last + 1)
    rows = index.execute("SELECT rowid, text FROM passages WHERE rowid >= ? AND rowid < ? ORDER BY rowid", bounds)
    return [(row_parts(row)[1], KINDS[row_parts(row)[2]], without_breaks(text)) for row, text in rows]


def _candidates(index: sqlite3.Connection, expression: str, scope: Iterable[int], count: int) -> list[sqlite3.Row]:
    """The row and score of the best passages.

    Ranking takes time for each match. So for a very common word only prompts and replies, which count most, are ranked,
    provided that there are enough of them.
    """
    sessions = json.dumps(list(scope))
    beyond = "SELECT 1 FROM passages WHERE passages MATCH ? LIMIT 1 OFFSET ?"
    if index.execute(beyond, (expression, _COMMON_FROM)).fetchone():
        spoken = index.execute(_RANKED, (expression, REPLY, sessions, count)).fetchall()
        if len(spoken) == count:
            return spoken
    return index.execute(_RANKED, (expression, OUTPUT, sessions, count)).fetchall()


def _snippet(marked: str) -> tuple[str, tuple[tuple[int, int], ...]]:
    """The stretch that shows the most different terms, and where they stand in it."""
    pieces = re.split(f"[{_OPEN}{_CLOSE}]", " ".join(without_breaks(marked).split()))
    text, spans, offset = "".join(pieces), [], 0
    for number, piece in enumerate(pieces):
        if number % 2:
            spans.append((offset, offset + len(piece)))
        offset += len(piece)
    weighed = spans[:_MOST_MARKS_WEIGHED] or [(0, 0)]

    def terms_from(number: int) -> int:
        reach = weighed[number][0] + _LENGTH - _BEFORE
        return len({text[start:end].lower() for start, end in weighed[number : number + 12] if end <= reach})

    first, first_end = weighed[max(range(len(weighed)), key=terms_from)]
    start = max(0, min(first - _BEFORE, len(text) - _LENGTH))
    if start:
        start = text.find(" ", start, first) + 1 or start
    end = max(start + _LENGTH, min(first_end, start + 4 * _LENGTH))
    opening = "…" * bool(start)
    shift = len(opening) - start
    shown = tuple((a + shift, min(b, end) + shift) for a, b in spans if start <= a < end)
    return opening + text[start:end] + "…" * (end < len(text)), shown
