"""Builds one conversation from Codex's two layers: what the model saw, and what the screen showed."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import attrs
from pulse_sessions import Event, Message, Session, ToolCall, Usage
from pulse_sessions.loading import as_count, as_mapping, as_name, as_text, tool_call, tool_result, user_message

Payload = Mapping[str, Any]
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_search_output")
_STILL_RUNNING = "Process running with session ID"


class Rollout:
    def __init__(self, default_id: str) -> None:
        self.meta: Payload = {}
        self._default_id = default_id
        self._messages: list[Message] = []
        self._usage: list[Usage] = []
        self._calls: dict[str | None, ToolCall] = {}
        self._verdicts: dict[str | None, tuple[int | None, bool]] = {}
        self._model = "unknown"
        self._models: Counter[str] = Counter()
        self._total: object = None
        self._is_replying = False
        self._has_typed_layer = False
        self._seen_by_model: list[int] = []
        self._last_prompt: tuple[str, str] | None = None
        self._skills: dict[str, None] = {}

    def add(self, kind: str | None, payload: Payload, timestamp: float | None) -> bool:
        """False for a record of an unknown kind."""
        if kind == "response_item":
            self._item(payload, timestamp)
        elif kind == "event_msg":
            self._event(payload, timestamp)
        elif kind == "turn_context":
            self._model = as_name(payload.get("model")) or self._model
        elif kind == "compacted":
            self._note(as_text(payload.get("message")), timestamp, "compaction")
        else:
            return False
        return True

    def inherit(self, kind: str | None, payload: Payload) -> None:
        """From a parent's copied history, only the model and the token counter carry over."""
        if kind == "turn_context":
            self.add(kind, payload, None)
        elif payload.get("type") == "token_count":
            self._total = as_mapping(payload.get("info")).get("total_token_usage") or self._total

    def session(self) -> Session | None:
        if not self._messages:
            return None
        origin = self.meta.get("source")
        is_subagent = "subagent" in as_mapping(origin)
        spawn = as_mapping(as_mapping(as_mapping(origin).get("subagent")).get("thread_spawn"))
        parent_id = as_name(spawn.get("parent_thread_id") or self.meta.get("forked_from_id")) or "unknown"
        messages = self._with_prompts()
        if is_subagent:
            messages = [attrs.evolve(m, role="system", event="delegation") if m.role == "user" else m for m in messages]
        return Session(
            id=as_name(self.meta.get("id")) or self._default_id,
            harness="codex",
            messages=tuple(messages),
            model=self._models.most_common(1)[0][0] if self._models else self._model,
            provider=as_name(self.meta.get("model_provider")) or "openai",
            usage=tuple(self._usage),
            project=as_name(self.meta.get("cwd")),
            parent_id=parent_id if is_subagent else None,
            interactive=not is_subagent and origin != "exec" and self.meta.get("originator") != "codex_exec",
            skills=tuple(self._skills),
        )

    def _with_prompts(self) -> list[Message]:
        """The model's layer mixes prompts with injected text, so it is used only where the screen's has none."""
        dropped = set(self._seen_by_model) if self._has_typed_layer else set()
        return [message for position, message in enumerate(self._messages) if position not in dropped]

    def _item(self, item: Payload, timestamp: float | None) -> None:
        kind = item.get("type")
        if kind in _CALLS:
            self._call(item, timestamp)
        elif kind in _OUTPUTS:
            self._output(item, timestamp)
        elif kind == "message" and item.get("role") == "assistant":
            self._reply(as_text(item.get("content")), None, timestamp)
        elif kind == "message" and item.get("role") == "user":
            message = user_message(as_text(item.get("content")), timestamp=timestamp)
            if message.role == "user":
                self._seen_by_model.append(len(self._messages))
                self._append(message)
            elif message.text.startswith("<skill>"):
                self._skills[message.text.partition("<name>")[2].partition("</name>")[0][:100]] = None

    def _event(self, event: Payload, timestamp: float | None) -> None:
        kind = event.get("type")
        if kind == "item_completed":
            event = as_mapping(event.get("item"))
            kind = event.get("type")
        if kind in ("user_message", "UserMessage"):
            self._prompt(as_text(event.get("message") or event.get("content")), kind, timestamp)
        elif kind in ("exec_command_end", "CommandExecution", "patch_apply_end", "FileChange", "McpToolCall"):
            code = event.get("exit_code")
            failed = event.get("success") is False or event.get("status") in ("failed", "declined")
            self._verdicts[as_name(event.get("call_id") or event.get("id"))] = (
                code if type(code) is int else None,
                failed,
            )
        elif kind == "token_count":
            self._tokens(as_mapping(event.get("info")), timestamp)
        elif kind == "turn_aborted" and event.get("reason") in ("interrupted", None):
            self._note("The user interrupted the turn.", timestamp, "interrupt")
        elif kind in ("error", "stream_error"):
            self._note(as_text(event.get("message")), timestamp, "provider_error")
        elif kind == "task_complete" and event.get("error"):
            self._note(
                as_text(as_mapping(event["error"]).get("message") or event["error"]), timestamp, "provider_error"
            )
        elif kind == "thread_rolled_back":
            self._roll_back(as_count(event.get("num_turns")))

    def _prompt(self, text: str, layer: str, timestamp: float | None) -> None:
        self._has_typed_layer = True
        previous, self._last_prompt = self._last_prompt, (text, layer)
        if previous and previous[0] == text and previous[1] != layer:  # A release that writes both kinds of event.
            self._last_prompt = None
        else:
            self._append(user_message(text, timestamp=timestamp))

    def _call(self, item: Payload, timestamp: float | None) -> None:
        call_id = as_name(item.get("call_id") or item.get("id")) or f"call-{len(self._calls)}"
        if call_id in self._calls:
            return
        name = as_name(item.get("name")) or item["type"].removesuffix("_call")
        call = self._calls[call_id] = tool_call(
            call_id, name, item.get("arguments") or item.get("input") or item.get("action")
        )
        self._reply("", call, timestamp)
        if item["type"] == "web_search_call":  # Runs at the provider, which sends no output.
            self._append(tool_result(call, "", failed=item.get("status") == "failed", timestamp=timestamp))

    def _output(self, item: Payload, timestamp: float | None) -> None:
        call_id, output = as_name(item.get("call_id")), item.get("output")
        text = as_text(as_mapping(output).get("content") or output)
        exit_code, failed = self._verdicts.pop(call_id, (None, False))
        if _STILL_RUNNING in text[:200]:  # Its exit belongs to the poll that sees it.
            exit_code, failed = None, False
        failed = failed or as_mapping(output).get("success") is False
        result = tool_result(
            self._calls.get(call_id), text, failed=failed or None, exit_code=exit_code, timestamp=timestamp
        )
        self._append(result)

    def _reply(self, text: str, call: ToolCall | None, timestamp: float | None) -> None:
        """Items that follow one another belong to one model response."""
        calls = (call,) if call else ()
        # The bounds keep joining linear.
        if self._is_replying and len((last := self._messages[-1]).text) < 1 << 16 and len(last.calls) < 256:
            joined = "\n".join(filter(None, (last.text, text)))
            self._messages[-1] = attrs.evolve(last, text=joined, calls=last.calls + calls)
        else:
            self._append(Message("assistant", text, timestamp=timestamp, calls=calls))
            self._models[self._model] += 1

    def _tokens(self, info: Payload, timestamp: float | None) -> None:
        total, last = info.get("total_token_usage"), as_mapping(info.get("last_token_usage"))
        if not total or total == self._total:
            return
        if not last:
            now, before = as_mapping(total), as_mapping(self._total)
            last = {key: as_count(now[key]) - as_count(before.get(key)) for key in now}
        self._total = total
        read, written = as_count(last.get("cached_input_tokens")), as_count(last.get("cache_write_input_tokens"))
        uncached = max(0, as_count(last.get("input_tokens")) - read - written)
        output = as_count(last.get("output_tokens"))
        self._usage.append(Usage(self._model, uncached, output, read, written, timestamp=timestamp))

    def _roll_back(self, turns: int) -> None:
        while turns and self._messages:
            message = self._messages.pop()
            is_from_model_layer = self._seen_by_model[-1:] == [len(self._messages)]
            if is_from_model_layer:
                self._seen_by_model.pop()
            turns -= message.role == "user" and not (is_from_model_layer and self._has_typed_layer)
        self._is_replying = False

    def _note(self, text: str, timestamp: float | None, event: Event) -> None:
        note = Message("system", text, timestamp=timestamp, event=event)
        last = self._messages[-1] if self._messages else None
        if last is None or event != "provider_error" or (last.event, last.text) != (event, text):
            self._append(note)

    def _append(self, message: Message) -> None:
        self._messages.append(message)
        self._is_replying = message.role == "assistant"
