"""Loads the sessions of Hermes's `state.db`."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from pulse_sessions import Message, Session, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_time, parse_json

from pulse_sessions_hermes.state.copies import inherited_rows, live_rows
from pulse_sessions_hermes.state.messages import to_messages
from pulse_sessions_hermes.state.rows import Row, State

Descent = Literal["branch", "continuation", "delegation"]

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_UNATTENDED = ("cron", "batch", "webhook", "subagent", "tool")
_SKILL_INVOCATION = '[IMPORTANT: The user has invoked the "'


def load(source: Source) -> Iterator[Session]:
    """The sessions that have messages, the last written to first."""
    with source.database() as connection:
        state = State(connection, source.skip)
        for session_id in state.session_ids(source.session_prefix or ""):
            if (session := read_session(state, session_id, source)).messages:
                yield session


def read_session(state: State, session_id: str, source: Source, *, rows: Sequence[Row] | None = None) -> Session:
    """A session from all its own rows, or from `rows`. An unknown id gives one without messages."""
    record = state.session(session_id)
    config = _config(record)
    parent_id = as_name(record.get("parent_session_id")) or as_name(config.get("_delegate_from"))
    descent = _descent(record, config, state.session(parent_id) if parent_id else {})
    if rows is None:
        rows = state.rows(session_id)
        if parent_id and descent == "branch":
            inherited = inherited_rows(rows, state.rows(parent_id), as_time(record.get("started_at")))
            rows = [row for row in live_rows(rows) if row not in inherited]
        else:
            own = set(rows)
            earlier = state.rows(parent_id) if parent_id and descent == "continuation" else []
            rows = [row for row in live_rows([*earlier, *rows]) if row in own]
    messages = tuple(to_messages(rows, session_id, is_delegated=descent == "delegation", skip=source.skip))
    times = [message.timestamp for message in messages if message.timestamp]
    model = as_name(record.get("model")) or "unknown"
    by_model = state.model_usage(session_id)
    usage, cost = tuple(_usage(session_id, model, record, by_model)), _cost(record)
    return Session(
        id=session_id,
        harness="hermes",
        messages=messages,
        model=model,
        provider=as_name(record.get("billing_provider")) or "unknown",
        usage=usage,
        cost_usd=cost and cost + sum(_cost(part) or 0 for part in by_model if part.get("task")),
        path=str(source.path.absolute()),
        project=as_name(record.get("cwd")),
        started_at=as_time(record.get("started_at")) or min(times, default=None),
        ended_at=max(times, default=None) or as_time(record.get("ended_at") or record.get("last_activity_at")),
        parent_id=parent_id if descent == "delegation" else None,
        interactive=False if descent == "delegation" or record.get("source") in _UNATTENDED else None,
        skills=tuple(dict.fromkeys(_skills(rows, messages))),
        title=as_name(record.get("title")),
        repository=as_name(record.get("git_repo_root")),
        branch=as_name(record.get("git_branch")),
    )


def _config(record: Mapping[str, Any]) -> Mapping[str, Any]:
    with contextlib.suppress(ValueError, TypeError):
        return as_mapping(parse_json(record.get("model_config") or "{}"))
    return {}


def _descent(record: Mapping[str, Any], config: Mapping[str, Any], parent: Mapping[str, Any]) -> Descent | None:
    if config.get("_delegate_from") or record.get("source") == "subagent":
        return "delegation"
    if config.get("_branched_from"):
        return "branch"
    if not parent:
        return None
    # Older versions mark no child. One that began while its parent was still going is a sub-agent.
    if (as_time(record.get("started_at")) or math.inf) < (as_time(parent.get("ended_at")) or math.inf) - 1:
        return "delegation"
    endings: dict[object, Descent] = {"branched": "branch", "compression": "continuation"}
    return endings.get(parent.get("end_reason"))


def _usage(
    session_id: str, model: str, record: Mapping[str, Any], by_model: Sequence[Mapping[str, Any]]
) -> Iterator[Usage]:
    """The conversation's usage, then that of its side jobs, which the session's own row leaves out."""
    own, side_jobs = [part for part in by_model if not part.get("task")], [p for p in by_model if p.get("task")]
    totals = [as_count(record.get(name)) for name in _TOKENS]
    started_at = as_time(record.get("started_at"))
    # Older sessions are missing from the table by model, so it is used only if it adds up to the session's totals.
    is_complete = totals == [sum(as_count(part.get(name)) for part in own) for name in _TOKENS]
    for number, part in enumerate([*(own if is_complete else [record]), *side_jobs]):
        if any(tokens := [as_count(part.get(name)) for name in _TOKENS]):
            sent, received, cache_read, cache_written = tokens
            name = as_name(part.get("model")) or model
            yield Usage(
                name,
                sent,
                received,
                cache_read,
                cache_written,
                _cost(part),
                id=f"hermes {session_id} {number}",
                timestamp=as_time(part.get("first_seen")) or started_at,
            )


def _cost(record: Mapping[str, Any]) -> float | None:
    """Hermes writes 0 for a price that it does not know."""
    estimate = None if record.get("cost_status") == "unknown" else record.get("estimated_cost_usd")
    costs = (record.get("actual_cost_usd"), estimate)
    return next((float(cost) for cost in costs if isinstance(cost, int | float) and 0 < cost < math.inf), None)


def _skills(rows: Sequence[Row], messages: Sequence[Message]) -> Iterator[str]:
    for row in rows:
        if row.role == "user" and row.text.startswith(_SKILL_INVOCATION):
            yield row.text[len(_SKILL_INVOCATION) :][:200].partition('"')[0]
    failed = {message.call_id for message in messages if message.outcome != "ok"}
    for call in (call for message in messages for call in message.calls):
        if call.name == "skill_view" and call.id not in failed and (name := as_name(call.arguments.get("name"))):
            yield name
