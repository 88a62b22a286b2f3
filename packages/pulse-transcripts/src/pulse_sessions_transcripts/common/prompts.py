"""Splits a prompt from the instructions that an orchestrator, such as Conductor, wraps around it."""

import attrs
from pulse_sessions import Message
from pulse_sessions.loading import user_message

_WRAPPER_TAGS = ("system_instruction", "system-instruction")
_SENT_WITHOUT_WORDS = ("The user has attached", "The user has added")


def prompt_messages(text: str, message_id: str | None, timestamp: float | None) -> list[Message]:
    """The prompt, then any wrapped instructions as a `system` message, since they too tell the agent what to do."""
    prompt = user_message(text, id=message_id, timestamp=timestamp)
    if "<system" not in text or not (wrapped := _wrapped_text(text)):
        return [prompt]
    if prompt.role != "user":
        if not any(phrase in wrapped for phrase in _SENT_WITHOUT_WORDS):
            return [prompt]
        prompt = attrs.evolve(prompt, role="user", text="")
    return [prompt, Message("system", wrapped, timestamp=timestamp)]


def _wrapped_text(text: str) -> str:
    blocks = (part.partition(f"<{tag}>")[2] for tag in _WRAPPER_TAGS for part in text.split(f"</{tag}>")[:-1])
    return "\n\n".join(filter(None, map(str.strip, blocks)))
