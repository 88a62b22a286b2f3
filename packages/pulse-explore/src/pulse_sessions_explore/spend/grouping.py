"""Adds up charges by day, project, model or cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any, Literal

import attrs
from pulse_sessions import Analysis
from pulse_sessions.scanning import Filters
from pulse_sessions.text import counted, money, quote

from pulse_sessions_explore.spend.ledger import SLOT_SECONDS, Charge

By = Literal["day", "week", "month", "project", "model", "cause"]
PERIODS = ("day", "week", "month")
UNKNOWN = "unknown"
CAUSES = {
    "prefix": "Fixed prefix",
    "large_outputs": "Carrying large tool outputs",
    "cache_rewrite": "Rewriting the cache after a pause",
    "subagents": "Sub-agents",
    "redone": "Work redone after pushback",
    "rest": "The rest",
}
_LIST_PRICES = "These are list prices, or a harness's own figures. A subscriber does not pay them."
_NO_SUBAGENTS = "No sub-agent's transcript is among these. If any ran, its cost is missing here or under the rest."
_METHOD = (
    "Causes are estimates from each call's token counts, not savings on offer. The prefix (system prompt, tools, "
    "instruction files) is the first request less its prompt. A large output has 10,000 characters or more, and is "
    "carried until compaction. A pause is over 5 minutes. Redone work is the rest of a turn that answers pushback."
)


@attrs.frozen
class Row:
    """One group. A row of a cause has no token counts, since one call has several causes."""

    key: str
    label: str
    cost_usd: float | None
    """Of the sessions whose cost is known; None when there is none."""
    sessions: int
    sessions_without_cost: int
    unpriced_tokens: int
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None


@attrs.frozen
class Spending:
    """What `pulse spend` shows."""

    by: By
    rows: tuple[Row, ...]
    total: Row
    unpriced_models: tuple[str, ...]
    notes: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self)


def within(charges: Iterable[Charge], filters: Filters) -> list[Charge]:
    """Without the calls that a session made before `since` or after `until`."""
    since, until = filters.since or 0, filters.until or float("inf")
    return [each for each in charges if not each.slot.start or since - SLOT_SECONDS < each.slot.start < until]


def spending(charges: Sequence[Charge], by: By) -> Spending:
    """Periods come in order of time, causes in a fixed order, and anything else costliest first."""
    unknown = [charge for charge in charges if charge.cost_usd is None]
    models = tuple(sorted({each.slot.model for each in unknown if not each.slot.is_priced and each.slot.tokens}))
    about_causes = [_METHOD] if any(charge.session.parent_id for charge in charges) else [_METHOD, _NO_SUBAGENTS]
    notes = (*_about_unpriced(unknown, models), *(about_causes if by == "cause" else ()), _LIST_PRICES)
    return Spending(by, tuple(_rows(charges, by)), _row("total", charges, "Total"), models, notes)


def sessions_behind(charges: Sequence[Charge], by: By, key: str) -> list[tuple[Analysis, Row]]:
    """Each session's part of the row that has this key, costliest first."""
    by_session = defaultdict[int, list[Charge]](list)
    for charge in charges:
        by_session[id(charge.session)].append(charge)
    parts = [
        (own[0].session, row)
        for own in by_session.values()
        for row in _rows(own, by)
        if row.key == key and row.sessions
    ]
    return sorted(parts, key=lambda part: -(part[1].cost_usd or 0))


def _rows(charges: Sequence[Charge], by: By) -> list[Row]:
    if by == "cause":
        return list(_by_cause(charges))
    groups = defaultdict[str, list[Charge]](list)
    for charge in charges:
        groups[_key(charge, by)].append(charge)
    rows = [_row(key, group) for key, group in sorted(groups.items())]
    return rows if by in PERIODS else sorted(rows, key=lambda row: -(row.cost_usd or 0))


def _key(charge: Charge, by: By) -> str:
    if by == "model":
        return charge.slot.model
    if by == "project":
        return charge.session.repository or quote(charge.session.project or UNKNOWN)
    return _period(charge.slot.start, by) if charge.slot.start else UNKNOWN


def _period(moment: float, by: By) -> str:
    """In the user's time zone. A week is named by its Monday."""
    try:
        day = date.fromtimestamp(moment)
    except (OverflowError, OSError, ValueError):
        return UNKNOWN
    return f"{day:%Y-%m}" if by == "month" else str(day - timedelta(day.weekday() if by == "week" else 0))


def _row(key: str, group: Sequence[Charge], label: str = "") -> Row:
    costs = [charge.cost_usd for charge in group if charge.cost_usd is not None]
    unknown = [charge for charge in group if charge.cost_usd is None]
    return Row(
        key=key,
        label=label or key,
        cost_usd=round(sum(costs), 8) if costs else None,
        sessions=_sessions(group),
        sessions_without_cost=_sessions(unknown),
        unpriced_tokens=sum(charge.slot.tokens for charge in unknown if not charge.slot.is_priced),
        input_tokens=sum(charge.slot.input_tokens for charge in group),
        output_tokens=sum(charge.slot.output_tokens for charge in group),
        cache_read_tokens=sum(charge.slot.cache_read_tokens for charge in group),
        cache_write_tokens=sum(charge.slot.cache_write_tokens for charge in group),
    )


def _sessions(group: Iterable[Charge]) -> int:
    return len({id(charge.session) for charge in group})


def _by_cause(charges: Sequence[Charge]) -> Iterator[Row]:
    known = [charge for charge in charges if charge.cost_usd is not None]
    priced = [charge for charge in known if "from_export" not in charge.session.details]
    for cause, label in CAUSES.items() if priced else ():
        parts = [(charge, share) for charge in priced if (share := _share(charge, cause)) > 1e-9]
        cost = sum((charge.cost_usd or 0) * share for charge, share in parts)
        yield Row(cause, label, round(cost, 8), _sessions(charge for charge, _ in parts), 0, 0)
    if exported := [charge for charge in known if "from_export" in charge.session.details]:
        row = _row("exported", exported)
        yield Row(row.key, "Exported: causes need the transcript", row.cost_usd, row.sessions, 0, 0)
    if unknown := [charge for charge in charges if charge.cost_usd is None]:
        row = _row(UNKNOWN, unknown)
        yield Row(UNKNOWN, "Not priced", None, row.sessions, row.sessions, row.unpriced_tokens)


def _share(charge: Charge, cause: str) -> float:
    slot = charge.slot
    if charge.session.parent_id or cause == "subagents":
        return bool(charge.session.parent_id) and cause == "subagents"
    if not slot.weight:
        return cause == "rest"
    if cause == "rest":
        return 1 - (slot.prefix + slot.large_outputs + slot.cache_rewrite + slot.redone) / slot.weight
    return float(getattr(slot, cause)) / slot.weight


def _about_unpriced(unknown: Sequence[Charge], models: Sequence[str]) -> Iterator[str]:
    if not unknown:
        return
    note = f"The cost of {counted(_sessions(unknown), 'session')} is unknown, and not in the total."
    if models:
        note += f" No price is known for {', '.join(models)}: set one under [prices]."
    if known := sum(charge.slot.weight for charge in unknown if charge.slot.is_priced):
        note += f" Their calls to other models came to {money(known)}."
    yield note
