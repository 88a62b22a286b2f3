"""Reads a Codex rollout."""

import uuid
from collections.abc import Iterator, Mapping
from typing import Any

import orjson
from pulse_sessions import Session
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_time

from pulse_sessions_transcripts.codex.pages import earlier_pages
from pulse_sessions_transcripts.codex.rollout import Rollout

_BOOKKEEPING = frozenset(
    {
        "world_state",
        "inter_agent_communication",
        "inter_agent_communication_metadata",
        "dynamic_tools_updated",
        "security_risk_score",
        "realtime_item",
    }
)
_UNUSED = ("reasoning", "agent_reasoning")
"""Frequent and never read, so they are passed over before any other work."""
_COPY_BURST_S = 1.0


def load(source: Source) -> Iterator[Session]:
    """The file's thread, from its start even if that lies in an earlier file."""
    rollout = Rollout(source.stem, source.skip)
    _read(source, rollout, None)
    if session := rollout.session():
        yield session


def _read(source: Source, rollout: Rollout, end_ordinal: int | None) -> None:
    inherited: _Inheritance | None = None
    for record in source.records(orjson.loads):
        kind, payload = as_name(record.get("type")), as_mapping(record.get("payload"))
        if payload.get("type") in _UNUSED and inherited is None:
            continue
        timestamp = as_time(record.get("timestamp"))
        if kind == "session_meta":
            if not rollout.meta:
                rollout.meta = payload
                for page, end in earlier_pages(source, payload):
                    _read(page, rollout, end)
            elif payload.get("id") != rollout.meta.get("id") and inherited is None:
                inherited = _Inheritance(rollout.meta, timestamp)
        elif inherited and inherited.covers(payload, timestamp):
            rollout.inherit(kind, payload)
        elif end_ordinal and as_count(record.get("ordinal")) >= end_ordinal:
            rollout.add_spending(kind, payload, timestamp)
        elif not rollout.add(kind, payload, timestamp) and kind not in _BOOKKEEPING:
            source.skip(f"record of unknown type {kind}")


class _Inheritance:
    """The copy of its parent that opens a fork or a sub-agent. It ends at the first turn begun after the fork."""

    def __init__(self, meta: Mapping[str, Any], copied_at: float | None) -> None:
        self._forked_at = _time_in_id(meta.get("id"))
        self._copied_at = max(copied_at or 0, as_time(meta.get("timestamp")) or 0)
        self._is_over = False

    def covers(self, payload: Mapping[str, Any], timestamp: float | None) -> bool:
        """Whether the record is still part of the copy."""
        if not self._is_over:
            # Line times may be rewritten by the copy, but a turn's id keeps the time when it was made.
            begun_at = _time_in_id(payload.get("turn_id"))
            if begun_at and self._forked_at:
                self._is_over = begun_at >= self._forked_at
            else:
                self._is_over = timestamp is None or timestamp > self._copied_at + _COPY_BURST_S
        return not self._is_over


def _time_in_id(value: object) -> float | None:
    try:
        parsed = uuid.UUID(as_name(value) or "")
    except ValueError:
        return None
    return (parsed.int >> 80) / 1000 if parsed.version == 7 else None
