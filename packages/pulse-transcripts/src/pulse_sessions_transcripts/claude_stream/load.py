"""Reads the output of `claude -p --output-format stream-json`, which leaves out the prompt."""

from collections import defaultdict
from collections.abc import Iterator

import orjson
from pulse_sessions import Outcome, Session, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text, as_time

from pulse_sessions_transcripts.common.building import Record, as_cost, as_records
from pulse_sessions_transcripts.common.dialogue import Dialogue, blocks, spoken_text

_IGNORED = (
    *("stream_event", "rate_limit_event", "tool_progress", "tool_use_summary", "auth_status", "keep_alive"),
    *("control_request", "control_response", "control_cancel_request", "prompt_suggestion"),
)
_TOTAL_KEYS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_CALL_KEYS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def load(source: Source) -> Iterator[Session]:
    """A session for each run in the file, and one for each of its sub-agents."""
    runs: dict[str, list[Record]] = defaultdict(list)
    session_id = source.stem
    for record in source.records(orjson.loads):
        kind = as_name(record.get("type"))
        if kind in ("system", "assistant", "user", "result"):
            session_id = as_name(record.get("session_id")) or session_id
            runs[session_id].append(record)
        elif kind not in _IGNORED:
            source.skip(f"record of unknown type {kind}")
    for session_id, records in runs.items():
        yield from _sessions(session_id, records)


def _sessions(session_id: str, records: list[Record]) -> Iterator[Session]:
    start = next((record for record in records if record.get("subtype") == "init"), {})
    denials = (denial for record in records for denial in as_records(record.get("permission_denials")))
    denied = {as_name(denial.get("tool_use_id")) for denial in denials}
    agents: dict[str | None, _Agent] = defaultdict(lambda: _Agent(denied))
    main = agents[None].dialogue
    for record in records:
        agents[as_name(record.get("parent_tool_use_id"))].add(record)
    main.usage = _spending(records)
    has_prompts = any(message.role == "user" for message in main.messages)  # With `--replay-user-messages`.
    for call_id, agent in agents.items():
        if agent.dialogue.messages:
            yield agent.dialogue.session(
                f"agent-{call_id}" if call_id else session_id,
                "claude-code",
                model=start.get("model"),
                parent_id=session_id if call_id else None,
                cost_includes_subagents=not call_id,
                project=as_name(start.get("cwd")),
                interactive=False,
                has_prompts=has_prompts,
                harness_version=as_name(start.get("claude_code_version")),
            )


class _Agent:
    """Turns one agent's lines into messages."""

    def __init__(self, denied: set[str | None]) -> None:
        self.dialogue = Dialogue()
        self._denied = denied
        self._response_id: object = None

    def add(self, record: Record) -> None:
        kind, subtype, at = record.get("type"), record.get("subtype"), as_time(record.get("timestamp"))
        if kind == "assistant":
            self._reply(record, at)
        elif kind == "user":
            self._results_or_prompt(record, at)
        elif subtype == "api_retry":
            reason = f"API Error: {as_text(record.get('error_status'))} {as_text(record.get('error'))}"
            self.dialogue.note(reason, at, "provider_error")
        elif subtype == "compact_boundary":
            self.dialogue.note("The conversation was compacted.", at, "compaction")
        elif kind == "result" and as_text(subtype).startswith("error"):
            self.dialogue.note(f"The run stopped: {subtype}", at)

    def _reply(self, record: Record, at: float | None) -> None:
        dialogue, message = self.dialogue, as_mapping(record.get("message"))
        text, calls = spoken_text(message.get("content")), dialogue.block_calls(message.get("content"))
        follows_a_reply = dialogue.messages and dialogue.messages[-1].role == "assistant"
        if record.get("error"):
            dialogue.note(text, at, "provider_error")
        elif follows_a_reply and message.get("id") and message["id"] == self._response_id:
            dialogue.extend_reply(text, calls)  # Each block of a response has a line of its own.
        elif text.strip() or calls:
            dialogue.reply(text, calls, as_name(message.get("id")), at, message.get("model"))
            self._response_id = message.get("id")

    def _results_or_prompt(self, record: Record, at: float | None) -> None:
        content = as_mapping(record.get("message")).get("content")
        for block in blocks(content, "tool_result"):
            call_id, failed = as_name(block.get("tool_use_id")), block.get("is_error") is True
            outcome: Outcome | None = "blocked" if failed and call_id in self._denied else None
            self.dialogue.result(call_id, as_text(block.get("content")), at, failed=failed, outcome=outcome)
        if text := spoken_text(content):
            if record.get("isSynthetic"):
                self.dialogue.note(text, at)
            else:
                self.dialogue.prompt(text, as_name(record.get("uuid")), at)


def _spending(records: list[Record]) -> list[Usage]:
    """The totals of each process, plus the calls after the last total if the run was cut short.

    The totals are preferred because a reply's own `output_tokens` is the count from when it started.
    """
    earlier: list[Usage] = []
    totals: list[Usage] = []
    calls: dict[str | None, Usage] = {}
    for record in records:
        message, at = as_mapping(record.get("message")), as_time(record.get("timestamp"))
        if record.get("type") == "assistant":
            tokens = as_mapping(message.get("usage"))
            calls[as_name(message.get("id"))] = _usage(message.get("model"), tokens, _CALL_KEYS, at)
        elif record.get("type") == "result" and (models := as_mapping(record.get("modelUsage"))):
            at = next((call.timestamp for call in calls.values()), None)
            latest = [_usage(name, as_mapping(each), _TOTAL_KEYS, at) for name, each in models.items()]
            # Totals grow with each turn of one process, and start again in the next.
            if record.get("result_index") == 0 or _size(latest) < _size(totals):
                earlier += totals
            totals, calls = latest, {}
    return [*earlier, *totals, *calls.values()]


def _usage(model: object, tokens: Record, keys: tuple[str, ...], at: float | None) -> Usage:
    given, output, read, written = (as_count(tokens.get(key)) for key in keys)
    return Usage(as_name(model) or "unknown", given, output, read, written, as_cost(tokens.get("costUSD")), None, at)


def _size(usage: list[Usage]) -> int:
    return sum(each.input_tokens + each.output_tokens + each.cache_read_tokens for each in usage)
