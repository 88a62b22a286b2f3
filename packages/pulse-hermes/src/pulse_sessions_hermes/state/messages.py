"""Turns rows into messages: who really spoke, and how each call went."""

import re
from collections.abc import Callable, Iterable, Iterator

import attrs
from pulse_sessions import Event, Message, Outcome, ToolCall
from pulse_sessions.loading import tool_result, user_message

from pulse_sessions_hermes.state.rows import Row

_HARNESS_PROMPTS = (
    "You've reached the maximum number of tool-calling iterations",
    "You just executed tool calls but returned an empty",
    "Continue from the compressed conversation context above",
)
_NOTES_BEFORE_A_PROMPT = ("[Note: model was", "[System note:")
_HARNESS_REPLIES: dict[str, Event] = {"Operation interrupted": "interrupt", "API call failed after": "provider_error"}
_SHORTEST_RETRY = 16
_UNTRUSTED_OPENING, _UNTRUSTED_CLOSING = "<untrusted_tool_result", "</untrusted_tool_result>"
_STEER_OPENING, _STEER_CLOSING = "[OUT-OF-BAND USER MESSAGE", "[/OUT-OF-BAND USER MESSAGE]"
# Pulse's note in either of its forms (see `native.watch`), and Hermes's own, whose counts make equal results differ.
_NOTE = re.compile(
    r', "pulse": "\[Pulse\] (?:[^"\\]|\\.){0,2000}+"(?=\})|\n\n\[(?:Pulse\] |Tool loop (?:warning|hard stop): )[^\n]*'
)
_CANCELLED = ("[Tool execution cancelled", "[Tool execution skipped")
_STOPPED = re.compile(r'(?:\{"error": ")?(?:BLOCKED|Command denied)')
_DENIED_BY_USER = re.compile(r"User denied|denied by user")


def to_messages(
    rows: Iterable[Row], session_id: str, *, is_delegated: bool, skip: Callable[[str], None]
) -> Iterator[Message]:
    """The messages of a session's rows. In a delegated session, the prompts came from another agent."""
    unanswered: dict[str, ToolCall] = {}
    last_prompt = None
    for row in rows:
        message_id = f"hermes {session_id} {row.id}"
        if row.is_summary:
            yield Message("system", row.text, timestamp=row.timestamp, event="compaction")
        elif row.role == "tool":
            yield from _result(row, _answered_call(row, unanswered))
        elif row.role == "assistant" and (row.calls or not row.is_scaffolding):
            unanswered.update((call.id, call) for call in row.calls)
            yield _reply(row, message_id)
        elif row.role == "user" and not row.is_scaffolding:
            message = _prompt(row, message_id)
            if message.role == "user" and is_delegated:
                message = attrs.evolve(message, role="system", event="delegation")
            elif message.role == "user":
                is_retry, last_prompt = _is_retry(message.text, last_prompt), message.text
                message = attrs.evolve(message, role="system") if is_retry else message
            yield message
        elif row.role in ("user", "assistant", "system", "developer"):
            yield Message("system", row.text, timestamp=row.timestamp)
        elif row.role != "session_meta":
            skip(f"message of unknown role {row.role[:40]}")


def _is_retry(prompt: str, last_prompt: str | None) -> bool:
    """`/retry` leaves no mark but the repeated text. A short prompt, such as "continue", is repeated on purpose."""
    return prompt == last_prompt and len(prompt) >= _SHORTEST_RETRY


def _prompt(row: Row, message_id: str) -> Message:
    text = row.text
    if text.startswith(_NOTES_BEFORE_A_PROMPT):
        text = text.partition("]\n\n")[2].strip()
    if (row.text and not text) or text.startswith(_HARNESS_PROMPTS):
        return Message("system", row.text, message_id, row.timestamp)
    return user_message(text, id=message_id, timestamp=row.timestamp)


def _reply(row: Row, message_id: str) -> Message:
    for opening, event in _HARNESS_REPLIES.items():
        if row.text.startswith(opening) and not row.calls:
            return Message("system", row.text, message_id, row.timestamp, event=event)
    return Message("assistant", row.text, message_id, row.timestamp, row.calls)


def _answered_call(row: Row, unanswered: dict[str, ToolCall]) -> ToolCall | None:
    if row.call_id:
        return unanswered.pop(row.call_id, None)
    oldest = next((call for call in unanswered.values() if row.tool_name in (None, call.name)), None)
    return unanswered.pop(oldest.id) if oldest else None


def _result(row: Row, call: ToolCall | None) -> Iterator[Message]:
    text, steer = row.text, ""
    if text.endswith(_STEER_CLOSING) and _STEER_OPENING in text:
        text, _, steer = text.removesuffix(_STEER_CLOSING).rpartition(_STEER_OPENING)
        text = text.rstrip("\n")
    if text.startswith(_UNTRUSTED_OPENING):
        text = text.partition("\n\n")[2].rpartition(f"\n{_UNTRUSTED_CLOSING}")[0] or text
    if "[Pulse] " in text or "[Tool loop " in text:
        text = _NOTE.sub("", text)
    result = tool_result(call, text, timestamp=row.timestamp, name=row.tool_name)
    if outcome := _why_it_did_not_run(result, text):
        result = attrs.evolve(result, outcome=outcome, exit_code=None)
    yield result
    if typed := steer.partition("]")[2].strip():
        yield user_message(typed, timestamp=row.timestamp)


def _why_it_did_not_run(result: Message, stored: str) -> Outcome | None:
    if result.text.startswith(_CANCELLED):
        return "refused"
    if result.outcome == "ok":
        return None
    if result.exit_code == 130 and result.text.rstrip().endswith("[Command interrupted]"):
        return "refused"
    if result.exit_code in (None, -1) and _STOPPED.match(result.text):
        return "refused" if _DENIED_BY_USER.search(result.text, 0, 200) else "blocked"
    is_held = result.exit_code == -1 and ('"status": "blocked"' in stored or '"status": "pending_approval"' in stored)
    return "blocked" if is_held else None
