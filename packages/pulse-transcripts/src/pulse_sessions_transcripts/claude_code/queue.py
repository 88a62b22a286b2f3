"""Follows the queue of prompts that were typed while the agent worked.

A prompt that waits for the end of the turn is dequeued and gets an ordinary user record. One that the agent takes
in mid-turn is removed, and many versions record it nowhere else.
"""

from collections.abc import Mapping
from typing import Any

from pulse_sessions.loading import as_text

_MAX_WAITING = 256


class PromptQueue:
    """The texts that are waiting, oldest first."""

    def __init__(self) -> None:
        self._waiting: list[str] = []

    def apply(self, record: Mapping[str, Any]) -> str:
        """Applies a `queue-operation` record. Returns the prompt that it handed to the agent in mid-turn, if any."""
        operation, content = record.get("operation"), as_text(record.get("content"))
        if operation == "enqueue":
            self._waiting = [*self._waiting[-_MAX_WAITING:], content]
        elif operation == "popAll":  # The person took their prompts back to edit them.
            self._waiting = [text for text in self._waiting if _is_notice(text)]
        elif operation == "dequeue":
            # Prompts go ahead of the harness's own notices.
            self._take(content or next((text for text in self._waiting if not _is_notice(text)), None))
        elif operation == "remove":
            # A slash command always waits for the end of the turn.
            text = self._take(content or next((text for text in self._waiting if not text.startswith("/")), None))
            if record.get("reason") in (None, "absorbed_mid_turn") and not _is_notice(text):
                return text
        return ""

    def _take(self, text: str | None) -> str:
        if text is None:
            return self._waiting.pop(0) if self._waiting else ""
        if text in self._waiting:
            self._waiting.remove(text)
        return text


def _is_notice(text: str) -> bool:
    return text.startswith(("<task-notification>", '{"task_id"'))
