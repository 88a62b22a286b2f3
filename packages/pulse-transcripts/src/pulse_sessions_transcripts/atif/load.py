"""Reads ATIF trajectories, and the sub-agents embedded in them."""

from collections.abc import Iterator

from pulse_sessions import Message, PulseError, Session, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_time

from pulse_sessions_transcripts.atif.steps import step_messages
from pulse_sessions_transcripts.common.building import (
    Record,
    as_cost,
    as_records,
    commonest,
    delegated,
    is_spent,
    skills_used,
)
from pulse_sessions_transcripts.common.documents import documents
from pulse_sessions_transcripts.common.rewards import reward_in


def load(source: Source) -> Iterator[Session]:
    """Each trajectory in the file, and the sub-agents embedded in it."""
    for document in documents(source):
        if not isinstance(document.get("steps"), list):
            raise PulseError("an ATIF trajectory needs a list of steps")
        pending: list[tuple[Record, str, str | None]] = [(document, _own_id(document, source), None)]
        for trajectory, session_id, parent_id in pending:
            if session := _session(trajectory, session_id, parent_id, source):
                yield session
            for number, child in enumerate(as_records(trajectory.get("subagent_trajectories")), 1):
                pending.append((child, as_name(child.get("trajectory_id")) or f"{session_id}-{number}", session_id))


def _own_id(trajectory: Record, source: Source) -> str:
    if key := as_name(trajectory.get("trajectory_id")):
        return key
    shared = as_name(trajectory.get("session_id")) or source.stem
    part = as_count(as_mapping(as_mapping(trajectory.get("agent")).get("extra")).get("continuation_index"))
    return f"{shared}-cont-{part}" if part and not shared.endswith(f"cont-{part}") else shared


def _session(trajectory: Record, session_id: str, parent_id: str | None, source: Source) -> Session | None:
    agent, listed = as_mapping(trajectory.get("agent")), as_records(trajectory.get("steps"))
    steps = [step for step in listed if not step.get("is_copied_context")]
    is_continuation = len(steps) < len(listed)
    messages = [Message("system", "Continues an earlier trajectory.", event="compaction")] if is_continuation else []
    for step in steps:
        messages += step_messages(step, len(messages), source.skip)
    if not messages:
        return None
    default_model = as_name(agent.get("model_name"))
    model = commonest(step.get("model_name") or default_model for step in steps if step.get("source") == "agent")
    spent = (
        _usage(as_mapping(step.get("metrics")), "", as_name(step.get("model_name")) or default_model or model, step)
        for step in steps
    )
    usage = tuple(each for each in spent if is_spent(each) or each.cost_usd)
    # The totals may cover other files and sub-agents too, so they serve only where there can be none.
    stands_alone = not is_continuation and not trajectory.get("subagent_trajectories")
    total = _usage(as_mapping(trajectory.get("final_metrics")), "total_", model, steps[0] if steps else {})
    if stands_alone and not usage and is_spent(total):
        usage = (total,)
    is_whole = stands_alone and total.output_tokens == sum(each.output_tokens for each in usage)
    return Session(
        id=session_id,
        harness="atif",
        messages=delegated(messages) if parent_id else tuple(messages),
        model=model,
        usage=usage,
        cost_usd=total.cost_usd if is_whole and not any(each.cost_usd for each in usage) else None,
        project=as_name(as_mapping(agent.get("extra")).get("cwd")),
        parent_id=parent_id,
        interactive=False if parent_id else None,
        skills=skills_used(messages),
        harness_version=as_name(agent.get("version")),
        branch=as_name(as_mapping(agent.get("extra")).get("git_branch")),
        details=({"agent": name} if (name := as_name(agent.get("name"))) else {})
        | reward_in(trajectory.get("extra"), as_mapping(trajectory.get("final_metrics")).get("extra")),
    )


def _usage(metrics: Record, prefix: str, model: str, step: Record) -> Usage:
    cached = as_count(metrics.get(f"{prefix}cached_tokens"))
    uncached = max(0, as_count(metrics.get(f"{prefix}prompt_tokens")) - cached)
    written = as_count(as_mapping(metrics.get("extra")).get(f"{prefix}cache_creation_input_tokens"))
    return Usage(
        model,
        uncached - written if uncached >= written else uncached,
        as_count(metrics.get(f"{prefix}completion_tokens")),
        cached,
        written,
        as_cost(metrics.get(f"{prefix}cost_usd")),
        timestamp=as_time(step.get("timestamp")),
    )
