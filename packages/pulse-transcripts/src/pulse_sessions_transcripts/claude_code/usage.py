"""Reads the tokens that one Claude response spent."""

from pulse_sessions import Usage
from pulse_sessions.loading import as_count, as_mapping, as_name

from pulse_sessions_transcripts.common.building import Record, as_records


def usages(tokens: Record, model: str, reply_id: str | None, timestamp: float | None) -> list[Usage]:
    """The response's own usage, then that of each advisor model it consulted, which the top-level counts leave out."""
    found = [_usage(tokens, model, reply_id, timestamp)]
    for number, step in enumerate(as_records(tokens["iterations"]) if "iterations" in tokens else ()):
        if step.get("type") == "advisor_message":
            step_id = reply_id and f"{reply_id}/{number}"
            found.append(_usage(step, as_name(step.get("model")) or model, step_id, timestamp))
    return found


def _usage(tokens: Record, model: str, usage_id: str | None, timestamp: float | None) -> Usage:
    written = as_count(tokens.get("cache_creation_input_tokens"))
    for_an_hour = written and as_count(as_mapping(tokens.get("cache_creation")).get("ephemeral_1h_input_tokens"))
    tier = "fast" if tokens.get("speed") == "fast" else as_name(tokens.get("service_tier"))
    return Usage(
        model,
        as_count(tokens.get("input_tokens")),
        as_count(tokens.get("output_tokens")),
        as_count(tokens.get("cache_read_input_tokens")),
        written,
        id=usage_id,
        timestamp=timestamp,
        cache_write_1h_tokens=min(for_an_hour, written),
        tier=None if tier == "standard" else tier,
    )
