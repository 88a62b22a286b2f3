"""The tokens of a Copilot CLI session. Its `cost` fields count requests, not dollars, and are left alone."""

from collections.abc import Iterable

from pulse_sessions import Usage
from pulse_sessions.loading import as_count, as_mapping, as_name, as_time

from pulse_sessions_transcripts.common.building import Record


def spending(events: Iterable[Record]) -> list[Usage]:
    """Each model call's record, or, from versions that write none, the totals of each shutdown."""
    calls: list[Usage] = []
    totals: list[Usage] = []
    last_totals: list[Usage] = []
    requests_before = replies_since = 0
    for event in events:
        kind, data, at = event.get("type"), as_mapping(event.get("data")), as_time(event.get("timestamp"))
        if kind == "session.usage_record":
            tokens = as_mapping(data.get("usage"))
            calls.append(_usage(as_name(tokens.get("model")), tokens, as_name(event.get("id")), at))
        elif kind == "assistant.message":
            replies_since += 1
        elif kind == "session.shutdown" and not calls:
            models = {name: as_mapping(each) for name, each in as_mapping(data.get("modelMetrics")).items()}
            requests = sum(as_count(as_mapping(each.get("requests")).get("count")) for each in models.values())
            # After a resume, the totals may carry on or start again. The number of requests shows which.
            if requests < requests_before + replies_since:
                totals += last_totals
            last_totals = [_usage(name, as_mapping(each.get("usage")), None, at) for name, each in models.items()]
            requests_before, replies_since = requests, 0
    return [*totals, *last_totals, *calls]


def _usage(model: str | None, tokens: Record, usage_id: str | None, at: float | None) -> Usage:
    names = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
    given, output, read, written = (as_count(tokens.get(name)) for name in names)
    return Usage(model or "unknown", max(0, given - read - written), output, read, written, None, usage_id, at)
