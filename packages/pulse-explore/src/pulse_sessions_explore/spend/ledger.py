"""What each session spent and when, reconciled with the cost that the scan gives it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pulse_sessions import Analysis, Engine, View
from pulse_sessions.scanning import Entry
from pulse_sessions.text import quote

from pulse_sessions_explore.digests import Digest
from pulse_sessions_explore.spend.causes import shares_of

SLOT_SECONDS = 900
"""Every time zone's midnight falls on a quarter of an hour, so slots can be grouped by day in any of them."""


class Slot(NamedTuple):
    """The calls of one session to one model in a quarter of an hour. It is stored as a JSON list."""

    start: float | None
    model: str
    is_priced: bool
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    weight: float
    """The cost in dollars if it is priced, and otherwise the number of tokens."""
    prefix: float = 0.0
    """This and the rest are parts of `weight`."""
    large_outputs: float = 0.0
    cache_rewrite: float = 0.0
    redone: float = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens


class Charge(NamedTuple):
    """A slot with its part of the session's cost."""

    session: Analysis
    slot: Slot
    cost_usd: float | None
    """None in a session whose cost is unknown."""


def charges(entries: Sequence[Entry], engine: Engine) -> Iterator[Charge]:
    """Their costs add up to the scan's total."""
    digest = Digest[Slot](
        file="spend.db",
        table="slots",
        version=1,
        work_out=lambda view, entry: _slots(view, entry, engine),
        to_json=list,
        from_json=Slot._make,
    )
    by_id = {(entry.analysis.harness, entry.analysis.session_id): entry for entry in entries}
    bills = defaultdict[int, list[tuple[Analysis, Slot]]](list)
    for entry, slots in digest.of(entries, engine):
        if slots is None or (not slots and entry.own.cost_usd != 0):
            slots = [_whole_session(entry)]
        bills[id(_payer(entry, by_id))] += [(entry.analysis, slot) for slot in slots]
    for entry in entries:
        yield from _shared_out(entry.own.cost_usd, bills[id(entry)])


def _payer(entry: Entry, by_id: dict[tuple[str, str], Entry]) -> Entry:
    """Where a harness's total includes its sub-agents, the scan gives them no cost of their own."""
    analysis = entry.analysis
    parent = by_id.get((analysis.harness, analysis.parent_id or ""))
    is_included = entry.own.cost_usd == 0 and analysis.metrics.cost_usd != 0
    return parent if parent and is_included else entry


def _shared_out(total: float | None, bill: list[tuple[Analysis, Slot]]) -> Iterator[Charge]:
    """A total that the harness recorded wins over the calls' prices, so each slot gets its share of the total."""
    weights = [slot.weight for _, slot in bill]
    if not all(slot.is_priced for _, slot in bill) or not any(weights):
        weights = [slot.tokens or 1 for _, slot in bill]
    whole = sum(weights)
    for (session, slot), weight in zip(bill, weights, strict=True):
        yield Charge(session, slot, None if total is None else total * weight / whole)


def _whole_session(entry: Entry) -> Slot:
    """For a session that has no calls on record: all of it, at its end."""
    analysis, own = entry.analysis, entry.own
    metrics = analysis.metrics
    # How many of its cached tokens were copied from another session is not known, unless none were.
    is_original = (own.input_tokens, own.output_tokens) == (metrics.input_tokens, metrics.output_tokens)
    cached = (metrics.cache_read_tokens or 0, metrics.cache_write_tokens or 0) if is_original else (0, 0)
    tokens = (own.input_tokens, own.output_tokens, *cached)
    is_priced = own.cost_usd is not None
    return Slot(analysis.ended_at or analysis.started_at, analysis.model, is_priced, *tokens, own.cost_usd or 0)


def _slots(view: View, entry: Entry, engine: Engine) -> list[Slot]:
    session, metrics = view.session, entry.analysis.metrics
    # Copied history opens its session, so the calls that make up the copied tokens are the first ones.
    copied = (
        (metrics.input_tokens or 0) + (metrics.output_tokens or 0) - entry.own.input_tokens - entry.own.output_tokens
    )
    sums: dict[tuple[float | None, str, bool], list[float]] = {}
    for call, shares in zip(session.usage, shares_of(view, engine.price), strict=True):
        if copied > 0:
            copied -= call.input_tokens + call.output_tokens
            continue
        tokens = (call.input_tokens, call.output_tokens, call.cache_read_tokens, call.cache_write_tokens)
        cost = engine.price(call)
        weight = sum(tokens) if cost is None else cost
        moment = call.timestamp or session.ended_at or session.started_at
        key = (moment and moment - moment % SLOT_SECONDS, call.model, cost is not None)
        added = (*tokens, weight, *(share * weight for share in shares))
        sums[key] = [one + other for one, other in zip(sums.get(key, [0] * len(added)), added, strict=True)]
    return [Slot._make((start, quote(model), priced, *each)) for (start, model, priced), each in sums.items()]
