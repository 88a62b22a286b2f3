"""Turns Pi's entries into messages. `extension/branch.ts` follows the same rules for the running session."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from pulse_sessions import Event, Message, ToolCall
from pulse_sessions.loading import as_count, as_mapping, as_name, as_text, as_time, tool_call, tool_result, user_message

Entry = Mapping[str, Any]
_SKILL_OPENING = '<skill name="'
_SCRIPT_OUTPUT = "\nOutput:\n"
_NOT_CONVERSATION = ("system", "custom", "hookMessage", "bashExecution", "branchSummary", "compactionSummary")


def entry_key(entry: Entry) -> str | None:
    """An id that a fork's copy keeps. Pi's own are too short to be unique across files, so the time goes in too."""
    moment = as_name(entry.get("timestamp"))
    role = as_name(as_mapping(entry.get("message")).get("role"))
    return moment and f"pi {moment} {as_name(entry.get('id')) or role}"


class Conversation:
    """The messages of one branch. Give it the entries in order. `skip` is told of those it cannot read."""

    def __init__(self, skip: Callable[[str], None]) -> None:
        self.messages: list[Message] = []
        self.models: Counter[tuple[str, str]] = Counter()
        self.skills: dict[str, None] = {}
        self._calls: dict[str | None, ToolCall] = {}
        self.skip = skip

    def add(self, entry: Entry) -> None:
        """Adds the messages that an entry holds, if any."""
        kind, body = entry.get("type"), as_mapping(entry.get("message"))
        role = body.get("role")
        if kind == "compaction":
            self.add_note(entry, entry.get("summary"), "compaction")
        elif kind == "custom_message":
            self.add_note(entry, entry.get("content"), None)
        elif kind != "message":
            return
        elif role == "user":
            self.add_prompt(entry, as_text(body.get("content")))
        elif role == "assistant":
            self._reply(entry, body)
        elif role == "toolResult":
            self._result(entry, body)
        elif role not in _NOT_CONVERSATION:
            self.skip(f"message of unknown role {as_name(role)}")

    def add_prompt(self, entry: Entry, text: str) -> None:
        """Adds text in the user's role."""
        if text.startswith(_SKILL_OPENING) and "</skill>" in text:  # Pi pastes the skill before the person's words.
            skill = text.removeprefix(_SKILL_OPENING).partition('"')[0][:100]
            self.skills[skill] = None
            text = text.rpartition("</skill>")[2].strip() or f"/skill:{skill}"
        self.messages.append(user_message(text, id=entry_key(entry), timestamp=as_time(entry.get("timestamp"))))

    def _reply(self, entry: Entry, body: Entry) -> None:
        content, calls = body.get("content"), []
        for block in map(as_mapping, content if isinstance(content, list) else ()):
            if block.get("type") == "toolCall":
                call_id = as_name(block.get("id")) or f"call-{len(self._calls)}"
                calls.append(tool_call(call_id, as_name(block.get("name")) or "unknown", block.get("arguments")))
                self._calls[call_id] = calls[-1]
        if (text := as_text(content)) or calls:
            timestamp = as_time(entry.get("timestamp"))
            self.messages.append(Message("assistant", text, entry_key(entry), timestamp, tuple(calls)))
            self.models[as_name(body.get("provider")) or "unknown", as_name(body.get("model")) or "unknown"] += 1
        if body.get("stopReason") == "aborted":
            self.add_note(entry, "The user interrupted the turn.", "interrupt")
        elif body.get("stopReason") == "error":
            self.add_note(entry, body.get("errorMessage") or "The model call failed.", "provider_error")

    def _result(self, entry: Entry, body: Entry) -> None:
        text, (failed, exit_code) = as_text(body.get("content")), self.outcome(body)
        if isinstance(nested := as_mapping(body.get("nestedCalls")).get("calls"), list) and nested:
            self._nested_calls(entry, [as_mapping(each) for each in nested], text)
        result = tool_result(
            self._calls.get(as_name(body.get("toolCallId"))),
            text,
            failed=failed,
            exit_code=exit_code,
            timestamp=as_time(entry.get("timestamp")),
            duration_ms=as_count(body.get("durationMs")) or None,
            name=as_name(body.get("toolName")),
        )
        self.messages.append(result)

    def _nested_calls(self, entry: Entry, records: list[Entry], script_output: str) -> None:
        """Adds the calls that a tool made itself, as a `codemode` script does, before that tool's own result.

        Pi keeps their errors but not their output. A script with a single call has most likely printed that call's.
        """
        at, calls = as_time(entry.get("timestamp")), []
        for number, record in enumerate(records):
            call_id = as_name(record.get("id")) or f"nested-{len(self.messages)}-{number}"
            # Long arguments are dropped. The id keeps such calls from passing for repeats of one another.
            arguments = record.get("arguments", {"unrecorded": call_id})
            calls.append(tool_call(call_id, as_name(record.get("name")) or "unknown", arguments))
        self.messages.append(Message("assistant", "", entry_key(entry), at, tuple(calls)))
        output = script_output.partition(_SCRIPT_OUTPUT)[2] if len(records) == 1 else ""
        for call, record in zip(calls, records, strict=True):
            if record.get("status") != "unfinished":
                text, failed = as_text(record.get("error")) or output, record.get("status") == "error"
                duration = as_count(record.get("durationMs")) or None
                self.messages.append(tool_result(call, text, failed=failed, timestamp=at, duration_ms=duration))

    def outcome(self, body: Entry) -> tuple[bool, int | None]:
        """Whether a result is marked as failed, and its exit code if that is recorded apart from the text."""
        return bool(body.get("isError")), None

    def add_note(self, entry: Entry, content: object, event: Event | None) -> None:
        """Adds something that neither the person nor the model said."""
        self.messages.append(
            Message("system", as_text(content), timestamp=as_time(entry.get("timestamp")), event=event)
        )
