"""Builds one conversation from Codex's response items (what the model saw) and events (what the screen showed)."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import attrs
from pulse_sessions import Event, Message, Session, ToolCall
from pulse_sessions.loading import as_count, as_mapping, as_name, as_text, tool_call, tool_result, user_message

from pulse_sessions_transcripts.codex.code_mode import STILL_RUNNING, CodeMode
from pulse_sessions_transcripts.codex.items import FINISHED_EVENTS, verdict
from pulse_sessions_transcripts.codex.spending import Spending
from pulse_sessions_transcripts.common.building import delegated
from pulse_sessions_transcripts.common.prompts import prompt_messages

Payload = Mapping[str, Any]
_HOSTED_CALLS = ("web_search_call", "image_generation_call")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call", *_HOSTED_CALLS)
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_search_output")
_NOT_CONVERSATION = (
    *("message", "reasoning", "additional_tools", "ghost_snapshot"),
    *("compaction", "compaction_summary", "compaction_trigger", "context_compaction"),
)
_PLAN_APPROVAL = "Implement the plan."


class Rollout:
    """One thread. Add its records in file order."""

    def __init__(self, default_id: str, skip: Callable[[str], None]) -> None:
        self._skip = skip
        self.meta: Payload = {}
        self._default_id = default_id
        self._messages: list[Message] = []
        self._spending = Spending()
        self._code_mode = CodeMode(skip)
        self._calls: dict[str | None, ToolCall] = {}
        self._verdicts: dict[str | None, tuple[int | None, bool]] = {}
        self._models: Counter[str] = Counter()
        self._title: str | None = None
        self._proposed_plan = ""
        self._is_replying = False
        self._has_prompt_events = False
        self._prompts_from_items: list[int] = []
        self._last_prompt: tuple[str, str] | None = None
        self._skills: dict[str, None] = {}

    def add(self, kind: str | None, payload: Payload, timestamp: float | None) -> bool:
        """Adds one record. Returns False if its kind is unknown."""
        if kind == "response_item":
            self._item(payload, timestamp)
        elif kind == "event_msg":
            self._event(payload, timestamp)
        elif kind == "turn_context":
            self._spending.apply_settings(payload, is_complete=False)
        elif kind == "token_usage_record":
            self._spending.add_record(payload, timestamp)
        elif kind == "compacted":
            self._note(as_text(payload.get("message")), timestamp, "compaction")
        else:
            return False
        return True

    def inherit(self, kind: str | None, payload: Payload) -> None:
        """From a parent's copied history, only the settings and the token counter carry over."""
        if kind == "turn_context" or payload.get("type") == "thread_settings_applied":
            self.add(kind, payload, None)
        elif payload.get("type") == "token_count":
            self._spending.add_count(as_mapping(payload.get("info")), None, is_inherited=True)

    def add_spending(self, kind: str | None, payload: Payload, timestamp: float | None) -> None:
        """From turns that the user took back, only what they cost is kept."""
        if kind in ("turn_context", "token_usage_record") or payload.get("type") == "token_count":
            self.add(kind, payload, timestamp)

    def session(self) -> Session | None:
        """The thread as a session, or None if it has no messages."""
        if not self._messages:
            return None
        origin = self.meta.get("source")
        is_subagent = "subagent" in as_mapping(origin)
        spawn = as_mapping(as_mapping(as_mapping(origin).get("subagent")).get("thread_spawn"))
        parent_id = as_name(spawn.get("parent_thread_id") or self.meta.get("forked_from_id")) or "unknown"
        messages = tuple(map(self._code_mode.expand, self._without_repeated_prompts()))
        git = as_mapping(self.meta.get("git"))
        return Session(
            id=as_name(self.meta.get("id")) or self._default_id,
            harness="codex",
            messages=delegated(messages) if is_subagent else messages,
            model=self._models.most_common(1)[0][0] if self._models else self._spending.model,
            provider=as_name(self.meta.get("model_provider")) or "openai",
            usage=tuple(self._spending.usage),
            project=as_name(self.meta.get("cwd")),
            parent_id=parent_id if is_subagent else None,
            interactive=not is_subagent and origin != "exec" and self.meta.get("originator") != "codex_exec",
            skills=tuple(self._skills),
            harness_version=as_name(self.meta.get("cli_version")),
            title=self._title,
            repository=re.sub(r"//[^/]*@", "//", as_text(git.get("repository_url"))) or None,  # Drops any login.
            branch=as_name(git.get("branch")),
        )

    def _without_repeated_prompts(self) -> list[Message]:
        """Drops the prompts taken from response items if events record them too: the items mix in injected text."""
        dropped = set(self._prompts_from_items) if self._has_prompt_events else set()
        return [message for position, message in enumerate(self._messages) if position not in dropped]

    def _item(self, item: Payload, timestamp: float | None) -> None:
        kind = item.get("type")
        if kind in _CALLS:
            self._call(item, timestamp)
        elif kind in _OUTPUTS:
            self._output(item, timestamp)
        elif kind == "message" and item.get("role") == "assistant":
            self._reply(as_text(item.get("content")), None, timestamp)
        elif kind == "agent_message":  # From another agent of the same team.
            text, author = as_text(item.get("content")), as_name(item.get("author"))
            self._append(Message("system", text, timestamp=timestamp, name=author))
        elif kind == "message" and item.get("role") == "user":
            message = user_message(as_text(item.get("content")), timestamp=timestamp)
            if message.role == "user":
                self._prompts_from_items.append(len(self._messages))
                self._append(message)
            elif message.text.startswith("<skill>"):
                self._skills[message.text.partition("<name>")[2].partition("</name>")[0][:100]] = None
        elif kind not in _NOT_CONVERSATION:
            self._skip(f"response item of unknown type {as_name(kind)}")

    def _event(self, event: Payload, timestamp: float | None) -> None:
        if event.get("type") == "item_completed":
            event = as_mapping(event.get("item"))
        kind = as_name(event.get("type"))
        if kind in ("user_message", "UserMessage"):
            self._prompt(as_text(event.get("message") or event.get("content")), kind, timestamp)
        elif kind in FINISHED_EVENTS:
            self._finished(event, timestamp)
        elif kind == "token_count":
            self._spending.add_count(as_mapping(event.get("info")), timestamp)
        elif kind == "thread_settings_applied":
            self._spending.apply_settings(as_mapping(event.get("thread_settings")), is_complete=True)
        elif kind == "thread_name_updated":
            self._title = as_name(event.get("thread_name"))
        elif kind == "Plan":
            self._proposed_plan = as_text(event.get("text")).strip()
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

    def _prompt(self, text: str, event_type: str, timestamp: float | None) -> None:
        self._has_prompt_events = True
        previous, self._last_prompt = self._last_prompt, (text, event_type)
        if previous and previous[0] == text and previous[1] != event_type:  # Some releases write both kinds of event.
            self._last_prompt = None
        else:
            prompt, *wrapped = prompt_messages(text, None, timestamp)
            if prompt.text == _PLAN_APPROVAL:
                prompt = attrs.evolve(prompt, agreed_to=self._proposed_plan)
            self._append(prompt, *wrapped)

    def _finished(self, event: Payload, timestamp: float | None) -> None:
        call_id = as_name(event.get("call_id") or event.get("id"))
        if call_id and call_id.startswith("exec-") and call_id not in self._calls:
            self._append(*self._code_mode.inner_call(call_id, event, timestamp))
        else:
            self._verdicts[call_id] = verdict(event)

    def _call(self, item: Payload, timestamp: float | None) -> None:
        call_id = as_name(item.get("call_id") or item.get("id")) or f"call-{len(self._calls)}"
        if call_id in self._calls:
            return
        name = as_name(item.get("name")) or item["type"].removesuffix("_call")
        call = self._calls[call_id] = tool_call(
            call_id, name, item.get("arguments") or item.get("input") or item.get("action")
        )
        self._reply("", call, timestamp)
        if (item["type"], name) in (("custom_tool_call", "exec"), ("function_call", "wait")):
            self._code_mode.start(call)
        if item["type"] in _HOSTED_CALLS:  # Runs at the provider, which sends no output.
            self._append(tool_result(call, "", failed=item.get("status") == "failed", timestamp=timestamp))

    def _output(self, item: Payload, timestamp: float | None) -> None:
        call_id, output = as_name(item.get("call_id")), item.get("output")
        if self._code_mode.owns(call_id):
            if "name" not in item or as_text(output).startswith("Script "):  # Skips a script's `notify()` calls.
                self._append(*self._code_mode.output(call_id, output, timestamp))
            return
        text = as_text(as_mapping(output).get("content") or output)
        exit_code, failed = self._verdicts.pop(call_id, (None, False))
        if STILL_RUNNING in text[:200]:  # The exit code goes to the later call that polls for it.
            exit_code, failed = None, False
        failed = failed or as_mapping(output).get("success") is False
        result = tool_result(
            self._calls.get(call_id), text, failed=failed or None, exit_code=exit_code, timestamp=timestamp
        )
        self._append(result)

    def _reply(self, text: str, call: ToolCall | None, timestamp: float | None) -> None:
        """Items that follow one another belong to one model response."""
        calls = (call,) if call else ()
        # Without these limits, a long run of items would take quadratic time to join.
        if self._is_replying and len((last := self._messages[-1]).text) < 1 << 16 and len(last.calls) < 256:
            joined = "\n".join(filter(None, (last.text, text)))
            self._messages[-1] = Message("assistant", joined, None, last.timestamp, last.calls + calls)
        else:
            self._append(Message("assistant", text, timestamp=timestamp, calls=calls))
            self._models[self._spending.model] += 1

    def _roll_back(self, turns: int) -> None:
        while turns and self._messages:
            message = self._messages.pop()
            is_from_item = self._prompts_from_items[-1:] == [len(self._messages)]
            if is_from_item:
                self._prompts_from_items.pop()
            turns -= message.role == "user" and not (is_from_item and self._has_prompt_events)
        self._is_replying = False

    def _note(self, text: str, timestamp: float | None, event: Event) -> None:
        note = Message("system", text, timestamp=timestamp, event=event)
        last = self._messages[-1] if self._messages else None
        if last is None or event != "provider_error" or (last.event, last.text) != (event, text):
            self._append(note)

    def _append(self, *messages: Message) -> None:
        self._messages += messages
        self._is_replying = bool(messages) and messages[-1].role == "assistant"
