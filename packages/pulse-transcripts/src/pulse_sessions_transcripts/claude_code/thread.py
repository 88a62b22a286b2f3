"""Builds one conversation from Claude Code's records."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import attrs
from pulse_sessions import Event, Message, Session, ToolCall, Usage
from pulse_sessions.loading import (
    as_count,
    as_mapping,
    as_name,
    as_text,
    as_time,
    promote_commands,
    tool_call,
    tool_result,
    user_message,
)

from pulse_sessions_transcripts.claude_code.branches import abandoned

Record = Mapping[str, Any]
_SYNTHETIC_MODEL = "<synthetic>"


@attrs.define
class _Reply:
    """One model response, which the file spreads over a line per block."""

    id: str | None
    timestamp: float | None
    model: str
    texts: list[str] = attrs.Factory(list)
    calls: list[ToolCall] = attrs.Factory(list)
    usage: Record | None = None
    output_tokens: int = -1

    def message(self) -> Message:
        return Message("assistant", "\n".join(self.texts), self.id, self.timestamp, tuple(self.calls))


class Thread:
    def __init__(self, *, is_subagent: bool) -> None:
        self.session_id: str | None = None
        self._is_subagent = is_subagent
        self._entries: list[tuple[str | None, Message | _Reply]] = []
        self._replies: dict[object, _Reply] = {}
        self._calls: dict[str | None, ToolCall] = {}
        self._parents: dict[str, str | None] = {}
        self._prompts: list[str] = []
        self._spoken: set[str] = set()
        self._queued: list[str] = []
        self._absorbed: dict[str, int] = {}
        self._last_uuid: str | None = None
        self._project: str | None = None
        self._headless = is_subagent
        self._cost: float | None = None
        self._replies_paid_for = 0

    def add(self, record: Record, kind: str, uuid: str | None) -> None:
        if uuid:
            parent = as_name(record.get("parentUuid"))
            # A compaction boundary has no parent, and its logical one may name no record.
            self._parents[uuid] = self._last_uuid if parent is None and kind == "system" else parent
            self._last_uuid = uuid
        if kind == "assistant":
            self._assistant(record, uuid)
        elif kind == "user":
            self._user(record, uuid)
        elif kind == "attachment":
            self._attachment(record, uuid)
        elif kind == "system":
            self._system(record, uuid)

    def note_cost(self, record: Record) -> None:
        cost = record.get("totalCostUSD")
        if isinstance(cost, int | float) and 0 < cost < math.inf:
            self._cost, self._replies_paid_for = float(cost), len(self._replies)

    def note_queue(self, record: Record) -> None:
        """Some versions record a prompt typed mid-turn only as it passes through the queue."""
        content = as_text(record.get("content"))
        if record.get("operation") == "enqueue":
            self._queued.append(content)
            return
        waiting = self._queued.pop(0) if self._queued else ""
        if record.get("reason") == "absorbed_mid_turn" and (text := content or waiting):
            self._mid_turn_prompt(text, record, None, -1)

    def session(self, session_id: str, parent_id: str | None = None) -> Session | None:
        dead = abandoned(self._parents, self._prompts, self._spoken)
        live = (entry for uuid, entry in self._entries if uuid not in dead)
        messages = [entry.message() if isinstance(entry, _Reply) else entry for entry in live]
        if not messages:
            return None
        if not self._is_subagent:
            promote_commands(messages)
        models = Counter(reply.model for reply in self._replies.values())
        skills = (as_name(call.arguments.get("skill")) for call in self._calls.values() if call.kind == "skill")
        # The total is written as the program exits, so it is stale once a later reply exists.
        cost = self._cost if self._replies_paid_for == len(self._replies) else None
        return Session(
            id=session_id,
            harness="claude-code",
            messages=tuple(messages),
            model=models.most_common(1)[0][0] if models else "unknown",
            provider="anthropic",
            usage=tuple(_usage(reply, reply.usage) for reply in self._replies.values() if reply.usage),
            cost_usd=cost,
            cost_includes_subagents=cost is not None,
            project=self._project,
            parent_id=parent_id,
            interactive=not self._headless,
            skills=tuple(dict.fromkeys(filter(None, skills))),
        )

    def _assistant(self, record: Record, uuid: str | None) -> None:
        body = as_mapping(record.get("message"))
        content, model = body.get("content"), as_name(body.get("model")) or "unknown"
        if record.get("isApiErrorMessage") or model == _SYNTHETIC_MODEL:
            is_error = record.get("isApiErrorMessage") or as_text(content).startswith("API Error")
            self._note(record, uuid, as_text(content), "provider_error" if is_error else None)
            return
        reply_id = as_name(body.get("id")) or uuid
        if (reply := self._replies.get(reply_id)) is None:
            reply = self._replies[reply_id or object()] = _Reply(reply_id, as_time(record.get("timestamp")), model)
            self._entries.append((uuid, reply))
            self.session_id = as_name(record.get("sessionId")) or self.session_id
        if uuid:
            self._spoken.add(uuid)
        usage = as_mapping(body.get("usage"))
        if usage and (output_tokens := as_count(usage.get("output_tokens"))) >= reply.output_tokens:
            reply.usage, reply.output_tokens = usage, output_tokens
        for block in content if isinstance(content, list) else [{"type": "text", "text": content}]:
            self._block(as_mapping(block), reply)

    def _block(self, block: Record, reply: _Reply) -> None:
        kind = block.get("type")
        if kind == "text" and (text := as_text(block.get("text"))):
            reply.texts.append(text)
        elif kind == "tool_use":
            call_id = as_name(block.get("id")) or f"call-{len(self._calls)}"
            if call_id not in self._calls:
                self._calls[call_id] = tool_call(call_id, as_name(block.get("name")) or "unknown", block.get("input"))
                reply.calls.append(self._calls[call_id])

    def _user(self, record: Record, uuid: str | None) -> None:
        content = as_mapping(record.get("message")).get("content")
        timestamp = as_time(record.get("timestamp"))
        has_results = False
        for block in map(as_mapping, content) if isinstance(content, list) else ():
            if block.get("type") == "tool_result":
                has_results = True
                call, text = self._calls.get(as_name(block.get("tool_use_id"))), as_text(block.get("content"))
                result = tool_result(call, text, failed=bool(block.get("is_error")), timestamp=timestamp)
                self._entries.append((uuid, result))
        if has_results and uuid:
            self._spoken.add(uuid)
        text = as_text(content)
        if text or (content and not has_results):
            self._words(record, uuid, text, beside_results=has_results)

    def _words(self, record: Record, uuid: str | None, text: str, *, beside_results: bool) -> None:
        self.session_id = as_name(record.get("sessionId")) or self.session_id
        self._project = self._project or as_name(record.get("cwd"))
        if record.get("isMeta") or record.get("isCompactSummary"):
            self._note(record, uuid, text, "compaction" if record.get("isCompactSummary") else None)
            return
        message = user_message(text, id=uuid, timestamp=as_time(record.get("timestamp")))
        if self._is_subagent and (message.role == "user" or not self._entries):
            message = attrs.evolve(message, role="system", event="delegation")
        elif message.role == "user" and beside_results:
            message = attrs.evolve(message, role="system")
        elif uuid and (message.role == "user" or text.startswith("<command-message>")):
            self._prompts.append(uuid)
            self._spoken.add(uuid)
            origin = str(record.get("entrypoint") or record.get("promptSource"))
            self._headless = self._headless or origin.startswith("sdk")
        self._entries.append((uuid, message))

    def _attachment(self, record: Record, uuid: str | None) -> None:
        attachment = as_mapping(record.get("attachment"))
        is_prompt = attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt"
        if is_prompt and not attachment.get("isMeta") and not self._is_subagent:
            self._mid_turn_prompt(as_text(attachment.get("prompt")), record, uuid, 1)

    def _mid_turn_prompt(self, text: str, record: Record, uuid: str | None, side: int) -> None:
        """`side` is 1 for an attachment and -1 for the queue, so that a prompt seen in both counts once."""
        balance = self._absorbed.get(text, 0)
        self._absorbed[text] = balance + side
        if balance * side >= 0:
            message = user_message(text, id=uuid, timestamp=as_time(record.get("timestamp")))
            self._entries.append((uuid or self._last_uuid, message))

    def _system(self, record: Record, uuid: str | None) -> None:
        subtype = record.get("subtype")
        if subtype == "local_command":
            self._note(record, uuid, as_text(record.get("content")), None)
        elif subtype == "api_error":
            self._note(record, uuid, f"API Error: {as_text(record.get('error'))[:500]}", "provider_error")

    def _note(self, record: Record, uuid: str | None, text: str, event: Event | None) -> None:
        self._entries.append((uuid, Message("system", text, uuid, as_time(record.get("timestamp")), event=event)))


def _usage(reply: _Reply, usage: Record) -> Usage:
    return Usage(
        reply.model,
        as_count(usage.get("input_tokens")),
        reply.output_tokens,
        as_count(usage.get("cache_read_input_tokens")),
        as_count(usage.get("cache_creation_input_tokens")),
        id=reply.id,
        timestamp=reply.timestamp,
    )
