"""Rebuilds a chat from the log of changes that VS Code writes in place of the whole document."""

from collections.abc import Callable, Iterable
from typing import Any

from pulse_sessions.loading import as_mapping

from pulse_sessions_transcripts.common.building import Record

_START, _SET, _APPEND, _DELETE = range(4)


def replay(records: Iterable[Record], skip: Callable[[str], None]) -> Record:
    """The chat after every change. A record that is itself a chat is taken as it is."""
    chat: Any = {"requests": []}
    for record in records:
        kind = record.get("kind")
        if kind == _START or "requests" in record:
            chat = as_mapping(record.get("v", record))
        elif kind not in (_SET, _APPEND, _DELETE):
            skip(f"record of unknown type {kind}")
        else:
            try:
                _apply(chat, record)
            except (LookupError, TypeError, ValueError, AttributeError):
                skip("change to a part of the chat that does not exist")
    return as_mapping(chat)


def _apply(chat: Any, change: Record) -> None:
    *steps, last = change["k"]
    holder = chat
    for step in steps:
        holder = holder[step]
    if change["kind"] == _APPEND:
        items = holder.setdefault(last, []) if isinstance(holder, dict) else holder[last]
        # `i` is where the new items start: whatever was there and after it is replaced.
        items[change.get("i", len(items)) :] = change.get("v") or []
    else:
        holder[last] = change.get("v")
