"""Counts history once, though resuming and forking copy it into other files.

A copy always opens its session, so two sessions share history only if the first event of one occurs in the other.
Only such families are compared event by event, which keeps memory in step with sessions rather than messages.
"""

import hashlib
import itertools
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import attrs

from pulse_sessions._model.analysis import Analysis
from pulse_sessions._scan.filters import Summary
from pulse_sessions._view.view import View

KEY_BYTES = 8
COLUMNS = 6


@attrs.frozen
class Counts:
    """Work and spending. `cost_usd` is None when unknown."""

    user_turns: int = 0
    tool_call_count: int = 0
    tool_error_count: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None


class Copy(NamedTuple):
    """One record of a session in the index."""

    row: int
    summary: Summary
    first_key: bytes
    """The key of its first event. Empty when the format, or the export, has no event ids."""
    path: str


def event_ledger(view: View) -> tuple[bytes, bytes]:
    """The packed keys of a session's identifiable events, and what each adds to the fields of `Counts`."""
    session = view.session
    errors = Counter(step.position for step in view.steps if step.result and step.result.outcome != "ok")
    ids: list[str] = []
    counts: list[float] = []
    for position, message in enumerate(session.messages):
        if message.id and (message.calls or message.role == "user" or not ids):
            ids.append(message.id)
            counts += (message.role == "user", len(message.calls), errors.get(position, 0), 0, 0, 0)
    for usage, cost in zip(session.usage, view._call_costs or itertools.repeat(0.0), strict=False):
        if usage.id:
            ids.append(f"usage {usage.id}")
            counts += (0, 0, 0, usage.input_tokens, usage.output_tokens, cost)
    keys = b"".join([hashlib.blake2b(each.encode(errors="replace"), digest_size=KEY_BYTES).digest() for each in ids])
    return keys, array("d", counts).tobytes()


def families(first_keys: Mapping[int, bytes], keys: Iterable[tuple[int, bytes]]) -> list[list[int]]:
    """Groups of sessions that share history. `keys` gives every session's packed keys, one session at a time."""
    openers: dict[int, int] = {}
    for row, key in first_keys.items():
        if key:
            openers.setdefault(array("Q", key)[0], row)
    leaders: dict[int, int] = {}

    def leader(row: int) -> int:
        while (above := leaders.setdefault(row, row)) != row:
            leaders[row] = leaders[above]
            row = above
        return row

    opening_keys = set(openers)
    for row, packed in keys:
        for shared in opening_keys.intersection(array("Q", packed)):
            if openers[shared] != row:
                leaders[leader(row)] = leader(openers[shared])
    groups = defaultdict(list)
    for row in list(leaders):
        groups[leader(row)].append(row)
    return list(groups.values())


def copied_counts(
    family: Iterable[int], ledger: Callable[[int], tuple[bytes, bytes]]
) -> Iterator[tuple[int, list[float]]]:
    """For each session in order, the sums of the events that an earlier one already had."""
    seen: set[int] = set()
    for row in family:
        packed_keys, packed_counts = ledger(row)
        keys, counts = array("Q", packed_keys), array("d", packed_counts)
        copied = [index * COLUMNS for index, key in enumerate(keys) if key in seen]
        yield row, [sum(counts[start + column] for start in copied) for column in range(COLUMNS)]
        seen.update(keys)


def uncopied_signals(family: Iterable[Analysis]) -> Iterator[list[bool]]:
    """For each session in order, which of its signals no earlier one had.

    Positions shift in a copy, so a signal is recognised by what it quotes first. An export without text quotes
    nothing, so from there on only the names are compared.
    """
    seen = Counter[object]()
    has_text = True
    for analysis in family:
        has_text = has_text and "no_text" not in analysis.details
        here = Counter[object]()
        is_new = []
        for signal in analysis.signals:
            quoted = (signal.name, signal.subject, signal.evidence[:1])
            here.update((quoted, signal.name))
            key = quoted if has_text else signal.name
            is_new.append(here[key] > seen[key])
        for each, count in here.items():
            seen[each] = max(seen[each], count)
        yield is_new
