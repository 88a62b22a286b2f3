"""Counts each of a rollout's model calls once, though newer versions record it in two ways."""

from pulse_sessions import Usage
from pulse_sessions.loading import as_count, as_mapping, as_name

from pulse_sessions_transcripts.common.building import Record, is_spent

_STANDARD_TIERS = ("default", "auto")


class Spending:
    """The usage so far, and the model and tier that the next call will have."""

    def __init__(self) -> None:
        self.model = "unknown"
        self.usage: list[Usage] = []
        self._tier: str | None = None
        self._total: object = None
        self._has_usage_records = False

    def apply_settings(self, settings: Record, *, is_complete: bool) -> None:
        """Takes a turn's context or the thread's settings. Only complete settings switch a tier off by omitting it."""
        self.model = as_name(settings.get("model")) or self.model
        if is_complete or "service_tier" in settings:
            self._tier = as_name(settings.get("service_tier"))

    def add_record(self, record: Record, timestamp: float | None) -> None:
        """Takes a `token_usage_record`. Unlike the running total, these cover the calls that compact the history."""
        self._has_usage_records = True
        response, turn = as_name(record.get("response_id")), as_name(record.get("turn_id"))
        # A local server may number its responses from 1 in every session.
        usage_id = f"{turn}/{response}" if turn and response else None
        self._add(as_mapping(record.get("usage")), as_name(record.get("model")) or self.model, usage_id, timestamp)

    def add_count(self, info: Record, timestamp: float | None, *, is_inherited: bool = False) -> None:
        """Takes a `token_count` event, which Codex repeats with an unchanged total."""
        total, last = info.get("total_token_usage"), as_mapping(info.get("last_token_usage"))
        if not total or total == self._total:
            return
        now, before, self._total = as_mapping(total), as_mapping(self._total), total
        if not self._has_usage_records and not is_inherited:
            tokens = last or {key: as_count(now[key]) - as_count(before.get(key)) for key in now}
            self._add(tokens, self.model, None, timestamp)

    def _add(self, tokens: Record, model: str, usage_id: str | None, timestamp: float | None) -> None:
        read, written = as_count(tokens.get("cached_input_tokens")), as_count(tokens.get("cache_write_input_tokens"))
        uncached = max(0, as_count(tokens.get("input_tokens")) - read - written)
        output, tier = as_count(tokens.get("output_tokens")), None if self._tier in _STANDARD_TIERS else self._tier
        usage = Usage(model, uncached, output, read, written, id=usage_id, timestamp=timestamp, tier=tier)
        if is_spent(usage):
            self.usage.append(usage)
