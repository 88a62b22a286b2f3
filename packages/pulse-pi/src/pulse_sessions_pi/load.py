"""Reads a Pi session file: the conversation on its active branch, and the spending on every branch."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import orjson
from pulse_sessions import Session, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_time

from pulse_sessions_pi.entries import Conversation, Entry, entry_key

_KNOWN = frozenset(
    {
        *("message", "custom_message", "compaction", "branch_summary", "usage", "custom", "context_edit"),
        *("model_change", "thinking_level_change", "label", "session_info"),
    }
)


def load(source: Source) -> Iterator[Session]:
    """One session, unless it has no messages."""
    if session := build_session(source.records(orjson.loads), Conversation(source.skip), source.stem, "pi"):
        yield session


def build_session(
    records: Iterable[Entry], conversation: Conversation, default_id: str, harness: str, active: Sequence[Entry] = ()
) -> Session | None:
    """Fills `conversation` with the active branch: `active` if given, or else the one that ends in the last entry."""
    header: Entry = {}
    title = None
    entries: list[Entry] = []
    parents: list[int] = []
    places: dict[str | None, int] = {}
    for record in records:
        kind, entry_id = as_name(record.get("type")), as_name(record.get("id"))
        if kind in ("title", "session_info"):
            title = as_name(record.get("title") or record.get("name"))
        if kind == "session":
            header = header or record
        if kind in ("session", "title") or entry_id in places:
            continue
        if kind not in _KNOWN:
            conversation.skip(f"record of unknown type {kind}")
        # If the parent is unknown (it was on a damaged line, or the file predates parent ids), use the line before.
        is_root = record.get("parentId", "") is None
        parents.append(-1 if is_root else places.get(as_name(record.get("parentId")), len(entries) - 1))
        if entry_id:
            places[entry_id] = len(entries)
        entries.append(record)
    for entry in active or _active_branch(entries, parents):
        conversation.add(entry)
    if not conversation.messages:
        return None
    provider, model = next(iter(conversation.models.most_common(1)), (("unknown", "unknown"), 0))[0]
    return Session(
        id=as_name(header.get("id")) or default_id,
        harness=harness,
        messages=tuple(conversation.messages),
        model=model,
        provider=provider,
        usage=tuple(_spending(entries, model)),
        project=as_name(header.get("cwd")),
        skills=tuple(conversation.skills),
        title=title,
    )


def _active_branch(entries: list[Entry], parents: list[int]) -> list[Entry]:
    branch, place = [], len(entries) - 1
    while place >= 0:
        branch.append(entries[place])
        place = parents[place]
    return branch[::-1]


def _spending(entries: list[Entry], model: str) -> Iterator[Usage]:
    """Summaries name no model, so their tokens count for the model that replied last."""
    for entry in entries:
        holder = as_mapping(entry.get("message")) or entry
        if holder.get("role") == "assistant":
            model = as_name(holder.get("model")) or model
        usage = as_mapping(holder.get("usage"))
        fresh, output, read, written = (as_count(usage.get(k)) for k in ("input", "output", "cacheRead", "cacheWrite"))
        if fresh or output or read or written:
            name = as_name(holder.get("model")) or model
            spent_at = as_time(entry.get("timestamp"))
            yield Usage(name, fresh, output, read, written, _cost(usage), entry_key(entry), spent_at)


def _cost(usage: Mapping[str, object]) -> float | None:
    """Pi writes 0 for a model whose price it does not know."""
    total = as_mapping(usage.get("cost")).get("total")
    return float(total) if isinstance(total, int | float) and 0 < total < math.inf else None
