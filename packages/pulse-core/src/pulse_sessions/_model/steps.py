"""The parts of a session that detectors work with: calls paired with their results, prompts and replies."""

import attrs

from pulse_sessions._model.session import Message, ToolCall


@attrs.frozen
class Step:
    """A tool call and its result."""

    position: int
    call: ToolCall
    result: Message | None
    result_position: int | None

    @property
    def failed(self) -> bool:
        """It ran and failed. A refused, blocked or unanswered call did not."""
        return self.result is not None and self.result.outcome == "failed"


@attrs.frozen
class Turn:
    """A prompt or a reply."""

    position: int
    text: str
    lowered: str
