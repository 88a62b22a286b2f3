"""Finds the rows that Hermes wrote a second time. Nothing marks them, and their timestamps may be new or old.

A compaction appends, in one batch: copies of the first rows of the context, a summary, and copies of its last rows.
A branch starts with copies of its parent's context.
"""

from collections import defaultdict
from collections.abc import Sequence

from pulse_sessions_hermes.state.rows import Row

_LONGEST_HEAD = 200
_SHORT_TEXT = 16
_SAME_BATCH_S = 0.001
_SAME_BRANCHING_S = 0.5


def live_rows(rows: Sequence[Row]) -> list[Row]:
    """The conversation with each message once, and without what was undone."""
    originals: dict[Row, Row] = {}
    context_start = 0
    for position, row in enumerate(rows):
        if not row.is_summary:
            continue
        before = rows[context_start:position]
        head = _head_length(before, row)
        context = [earlier for earlier in before[: len(before) - head] if not earlier.is_undone]
        pairs = [*zip(before[len(before) - head :], context, strict=False), *_tail(rows, position, context)]
        for copy, source in pairs:
            originals[copy] = originals.get(source, source)
        context_start = position - head
    # Undoing past a compaction marks only the copy.
    undone = {original for copy, original in originals.items() if copy.is_undone}
    return [row for row in rows if not (row.is_undone or row in originals or row in undone)]


def _head_length(before: Sequence[Row], summary: Row) -> int:
    """How many of the rows before a summary repeat the opening of the context."""
    opening = [row.key for row in before if not row.is_undone][:_LONGEST_HEAD]
    closing = [row.key for row in before[-_LONGEST_HEAD:]]
    # Something lay between the opening and its copy, or there would be no summary.
    longest = min(len(opening), (len(before) - 1) // 2)
    for length in range(longest, 0, -1):
        if closing[-length:] == opening[:length] and not _is_coincidence(
            before[-length:], before[-length - 1], summary
        ):
            return length
    return 0


def _is_coincidence(repeats: Sequence[Row], previous: Row, summary: Row) -> bool:
    """A "continue" may both open and close a context. A copy has an old time, or that of its batch."""
    has_own_time = (previous.timestamp or 0) < (repeats[0].timestamp or 0) < (summary.timestamp or 0) - _SAME_BATCH_S
    return has_own_time and all(len(row.text) < _SHORT_TEXT and not row.calls for row in repeats)


def _tail(rows: Sequence[Row], summary: int, context: Sequence[Row]) -> list[tuple[Row, Row]]:
    """Each copy after a summary, with the row that it copies."""
    if not context:
        return []
    uncopied: dict[object, list[Row]] = defaultdict(list)
    for row in context:
        uncopied[row.key].append(row)
    latest = max(row.timestamp or 0 for row in (*context, rows[summary]))
    copies: list[Row] = []
    has_reached_end = False
    for position in range(summary + 1, len(rows)):
        row = rows[position]
        is_in_batch = row.timestamp is not None and row.timestamp <= latest + _SAME_BATCH_S
        # Past the batch, a row that reads the same is a new one: people do say "continue" twice.
        if row.is_summary or (not is_in_batch and (has_reached_end or row.key not in uncopied)):
            break
        if row.key in uncopied:
            copies.append(row)
            has_reached_end = has_reached_end or row.key == context[-1].key
        latest = max(latest, row.timestamp or 0)
    pairs = []
    for copy in reversed(copies):
        if uncopied[copy.key]:
            pairs.append((copy, uncopied[copy.key].pop()))
    return pairs


def inherited_rows(rows: Sequence[Row], parent_rows: Sequence[Row], branched_at: float | None) -> set[Row]:
    """The rows at the start of a branch that came from its parent."""
    offered = (row for row in parent_rows if not (branched_at and (row.timestamp or 0) > branched_at))
    inherited = set()
    latest = branched_at or 0
    for row in rows:
        # The parent may have undone a row after the branching; a prompt typed afresh after an undo comes later.
        came_at_once = (row.timestamp or 0) <= latest + _SAME_BRANCHING_S
        key = row.key
        if not any(source.key == key and (came_at_once or not source.is_undone) for source in offered):
            break
        inherited.add(row)
        latest = max(latest, row.timestamp or 0)
    return inherited
