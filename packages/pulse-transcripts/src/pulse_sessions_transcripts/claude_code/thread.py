"""Builds one conversation from Claude Code's records."""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
from pulse_sessions import Event, Message, Session, ToolCall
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
from pulse_sessions_transcripts.claude_code.persisted import PERSISTED_MARK, full_output
from pulse_sessions_transcripts.claude_code.queue import PromptQueue
from pulse_sessions_transcripts.claude_code.usage import usages
from pulse_sessions_transcripts.common.prompts import prompt_messages

Record = Mapping[str, Any]
_SYNTHETIC_MODEL = "<synthetic>"
_HUMAN_ORIGINS = (None, "human", "unclassified")
_TOOL_SEARCH_NOTE = "Tool loaded."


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
    """The main conversation of a transcript, or one sub-agent's. Add its records in file order."""

    def __init__(self, transcript: Path, *, is_subagent: bool) -> None:
        self._transcript = transcript
        self.session_id: str | None = None
        self._is_subagent = is_subagent
        self._entries: list[tuple[str | None, Message | _Reply]] = []
        self._replies: dict[object, _Reply] = {}
        self._calls: dict[str | None, ToolCall] = {}
        self._parents: dict[str, str | None] = {}
        self._prompts: list[str] = []
        self._message_ids: set[str] = set()
        self._queue = PromptQueue()
        self._only_in_queue: dict[str, int] = {}
        self._only_attached: set[str] = set()
        self._superseded: set[int] = set()
        self._last_uuid: str | None = None
        self._project: str | None = None
        self._last_user_record: Record = {}
        self._headless = is_subagent
        self._cost: float | None = None
        self._replies_in_cost = 0

    def add(self, record: Record, kind: str, uuid: str | None) -> None:
        """Adds a record of the conversation. Any other kind only links its neighbours."""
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
        """Keeps Claude Code's own total, from a `cost-state` record."""
        cost = record.get("totalCostUSD")
        if isinstance(cost, int | float) and 0 < cost < math.inf:
            self._cost, self._replies_in_cost = float(cost), len(self._replies)

    def note_queue(self, record: Record) -> None:
        """Some versions record a prompt typed mid-turn only as it passes through the queue."""
        if not (text := self._queue.apply(record).strip()):
            return
        if text in self._only_attached:
            self._only_attached.remove(text)
        else:
            self._only_in_queue[text] = len(self._entries)
            self._entries.append((self._last_uuid, user_message(text, timestamp=as_time(record.get("timestamp")))))

    def session(self, session_id: str, parent_id: str | None = None) -> Session | None:
        """The live branch as a session, or None if it has no messages."""
        dead = abandoned(self._parents, self._prompts, self._message_ids)
        live = (
            entry for at, (uuid, entry) in enumerate(self._entries) if uuid not in dead and at not in self._superseded
        )
        messages = [entry.message() if isinstance(entry, _Reply) else entry for entry in live]
        if not messages:
            return None
        if not self._is_subagent:
            promote_commands(messages)
        models = Counter(reply.model for reply in self._replies.values())
        skills = (as_name(call.arguments.get("skill")) for call in self._calls.values() if call.kind == "skill")
        # The total is written as the program exits, so it is stale once a later reply exists.
        cost = self._cost if self._replies_in_cost == len(self._replies) else None
        return Session(
            id=session_id,
            harness="claude-code",
            messages=tuple(messages),
            model=models.most_common(1)[0][0] if models else "unknown",
            provider="anthropic",
            usage=tuple(
                usage
                for reply in self._replies.values()
                if reply.usage
                for usage in usages(reply.usage, reply.model, reply.id, reply.timestamp)
            ),
            cost_usd=cost,
            cost_includes_subagents=cost is not None,
            project=self._project,
            parent_id=parent_id,
            interactive=not self._headless,
            skills=tuple(dict.fromkeys(filter(None, skills))),
            branch=as_name(self._last_user_record.get("gitBranch")),
            harness_version=as_name(self._last_user_record.get("version")),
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
            self._message_ids.add(uuid)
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
        if "version" in record or "gitBranch" in record:
            self._last_user_record = record
        content = as_mapping(record.get("message")).get("content")
        timestamp = as_time(record.get("timestamp"))
        blocks = content if isinstance(content, list) else ()
        result = None
        for block in blocks:
            if isinstance(block, dict) and block.get("type") == "tool_result":
                self._entries.append((uuid, result := self._result(block, timestamp)))
        if result is None:
            if content:
                self._user_text(record, uuid, as_text(content))
            return
        if uuid:
            self._message_ids.add(uuid)
        if len(blocks) > 1 and (text := as_text(content)):
            self._text_beside(result, record, user_message(text, id=uuid, timestamp=timestamp))

    def _text_beside(self, result: Message, record: Record, message: Message) -> None:
        """Text that shares a record with a result is the harness's, or was typed by the person who allowed the call."""
        is_typed = message.role == "user" and message.text != _TOOL_SEARCH_NOTE and _is_from_person(record)
        if is_typed and not self._is_subagent:
            words = f"{result.user_words}\n{message.text}".strip()
            self._entries[-1] = message.id, attrs.evolve(result, user_words=words)
        else:
            self._entries.append((message.id, attrs.evolve(message, role="system")))

    def _result(self, block: Record, timestamp: float | None) -> Message:
        call, text = self._calls.get(as_name(block.get("tool_use_id"))), as_text(block.get("content"))
        if call and call.kind in ("shell", "poll") and text.startswith(PERSISTED_MARK):
            text = full_output(text, self._transcript)
        return tool_result(call, text, failed=bool(block.get("is_error")), timestamp=timestamp)

    def _user_text(self, record: Record, uuid: str | None, text: str) -> None:
        self.session_id = as_name(record.get("sessionId")) or self.session_id
        self._project = self._project or as_name(record.get("cwd"))
        self._supersede_queued(text)
        if record.get("isMeta") or record.get("isCompactSummary"):
            self._note(record, uuid, text, "compaction" if record.get("isCompactSummary") else None)
            return
        message, *wrapped = prompt_messages(text, uuid, as_time(record.get("timestamp")))
        if self._is_subagent and (message.role == "user" or not self._entries):
            message = attrs.evolve(message, role="system", event="delegation")
        elif not _is_from_person(record):
            message = attrs.evolve(message, role="system")
        elif uuid and (message.role == "user" or text.startswith("<command-message>")):
            self._prompts.append(uuid)
            self._message_ids.add(uuid)
            origin = str(record.get("entrypoint") or record.get("promptSource"))
            self._headless = self._headless or origin.startswith("sdk")
            self._only_in_queue.clear()
        self._entries += [(uuid, each) for each in (message, *wrapped)]

    def _attachment(self, record: Record, uuid: str | None) -> None:
        attachment = as_mapping(record.get("attachment"))
        if attachment.get("type") != "queued_command" or self._is_subagent:
            return
        text = as_text(attachment.get("prompt"))
        if not self._supersede_queued(text):
            self._only_attached.add(text.strip())
        if attachment.get("commandMode") == "prompt" and _is_from_person(attachment):
            self._entries += [(uuid, each) for each in prompt_messages(text, uuid, as_time(record.get("timestamp")))]

    def _supersede_queued(self, text: str) -> bool:
        """Drops the queue's copy of a prompt that also has a record of its own, which says who sent it."""
        if (position := self._only_in_queue.pop(text.strip(), None)) is not None:
            self._superseded.add(position)
        return position is not None

    def _system(self, record: Record, uuid: str | None) -> None:
        subtype = record.get("subtype")
        if subtype == "local_command":
            self._note(record, uuid, as_text(record.get("content")), None)
        elif subtype == "api_error":
            self._note(record, uuid, _api_error(record.get("error")), "provider_error")

    def _note(self, record: Record, uuid: str | None, text: str, event: Event | None) -> None:
        self._entries.append((uuid, Message("system", text, uuid, as_time(record.get("timestamp")), event=event)))


def _api_error(error: object) -> str:
    """The status and the innermost message. The rest of the record holds response headers, cookies among them."""
    status, reason = as_name(as_mapping(error).get("status")), error if isinstance(error, str) else None
    while isinstance(error, dict):
        reason = as_name(error.get("message") or error.get("code") or error.get("type")) or reason
        error = error.get("error") or error.get("cause")
    return f"API Error: {' '.join(filter(None, (status, reason))) or 'the request failed'}"[:500]


def _is_from_person(record: Record) -> bool:
    """False for text from another agent, a chat channel, a hook or a timer, though it has the user's role."""
    return not record.get("isMeta") and as_mapping(record.get("origin")).get("kind") in _HUMAN_ORIGINS
