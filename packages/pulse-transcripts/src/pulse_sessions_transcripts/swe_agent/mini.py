"""Turns mini-swe-agent's messages into a conversation.

In version 1 a command is a code block in the reply, and its result is a user message. Version 2 uses tool calls.
"""

import re
from collections.abc import Callable

from pulse_sessions import ToolCall, Usage
from pulse_sessions.loading import as_count, as_mapping, as_name, as_text, as_time

from pulse_sessions_transcripts.common.building import Record, as_cost, as_exit_code, as_records
from pulse_sessions_transcripts.common.dialogue import Dialogue, inside

_FENCE = re.compile(r"```(?:bash|mswea_bash_command)[ \t]*\n")
_RETURN_CODE = re.compile(r"<returncode>(-?\d{1,10})</returncode>\s*")
_SUBMIT_MARKS = ("COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "MINI_SWE_AGENT_FINAL_OUTPUT")
_REFUSAL = "The user rejected your command"
_TYPED_LATER = ("The user added a new task:", "Interrupted by user:")


def mini_dialogue(messages: list[Record], skip: Callable[[str], None]) -> Dialogue:
    """The first user message is the task. Later ones are results, or the harness's complaints about a reply's form."""
    dialogue = Dialogue()
    waiting: dict[str | None, ToolCall] = {}
    for message in messages:
        role, text, extra = message.get("role"), as_text(message.get("content")), as_mapping(message.get("extra"))
        at = as_time(extra.get("timestamp") or message.get("timestamp"))
        # With the Responses API, a reply is the whole response object and a result is a bare item.
        if role == "assistant" or message.get("object") == "response":
            waiting = {call.id: call for call in _add_reply(dialogue, message, extra, at)}
        elif role in ("system", "exit"):
            continue
        elif role not in ("user", "tool") and message.get("type") != "function_call_output":
            skip(f"message of unknown role {as_name(role)}")
        elif text.startswith(_TYPED_LATER):
            dialogue.prompt(text.partition(":")[2].strip(), at=at)
        elif waiting:
            call_id = as_name(message.get("tool_call_id") or message.get("call_id"))
            _add_result(dialogue, waiting.pop(call_id if call_id in waiting else next(iter(waiting))), text, extra, at)
        elif dialogue.messages:
            dialogue.note(text, at)
        else:
            dialogue.prompt(text, at=at)
    return dialogue


def _add_reply(dialogue: Dialogue, message: Record, extra: Record, at: float | None) -> list[ToolCall]:
    text = as_text(
        message.get("content") or [as_text(item.get("content")) for item in as_records(message.get("output"))]
    )
    actions = as_records(extra.get("actions"))
    before, *fenced = _FENCE.split(text)
    if len(fenced) == 1 and not message.get("tool_calls"):  # With no block or several, nothing is run.
        command, _, after = fenced[0].partition("\n```")
        text, actions = (before + after).strip(), actions or [{"command": command}]
    calls = [dialogue.call(each.get("tool_call_id"), "bash", {"command": each.get("command")}) for each in actions]
    response = as_mapping(extra.get("response")) or message
    at = at or as_time(response.get("created"))
    dialogue.reply(text.removeprefix("THOUGHT:").strip(), calls, at=at, model=response.get("model"))
    tokens = as_mapping(response.get("usage"))
    details = as_mapping(tokens.get("prompt_tokens_details") or tokens.get("input_tokens_details"))
    read, written = as_count(details.get("cached_tokens")), as_count(tokens.get("cache_creation_input_tokens"))
    fresh = max(0, as_count(tokens.get("prompt_tokens", tokens.get("input_tokens"))) - read - written)
    output = as_count(tokens.get("completion_tokens", tokens.get("output_tokens")))
    model, cost = as_name(response.get("model")) or "unknown", as_cost(extra.get("cost") or tokens.get("cost"))
    dialogue.usage.append(Usage(model, fresh, output, read, written, cost, timestamp=at))
    return calls


def _add_result(dialogue: Dialogue, call: ToolCall, text: str, extra: Record, at: float | None) -> None:
    code, problem = as_exit_code(extra.get("returncode")), as_text(extra.get("exception_info"))
    if "raw_output" in extra:
        text = as_text([extra["raw_output"], problem])
    elif opening := _RETURN_CODE.match(text):
        output = inside(text, "output")
        code, text = int(opening[1]), text[opening.end() :] if output is None else output
    if code in (None, -1) and any(mark in as_text(call.arguments.get("command")) for mark in _SUBMIT_MARKS):
        dialogue.result(
            call.id, "" if problem else text, at, failed=False
        )  # Submitting ends the run before it reports.
    elif _REFUSAL in text[:100] or problem == "action was not executed":
        dialogue.result(call.id, text, at, outcome="refused")
        dialogue.amend(user_words=text.partition("with the following message:")[2].strip())
    else:
        is_timeout = code is None and "</command> timed out" in text
        dialogue.result(call.id, text, at, failed=is_timeout, exit_code=code)
