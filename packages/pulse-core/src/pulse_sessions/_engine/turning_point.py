"""Finds the message where a session most likely went wrong."""

from collections.abc import Sequence

from pulse_sessions._engine.view import View
from pulse_sessions._model.analysis import Signal


def turning_point(view: View, signals: Sequence[Signal]) -> int | None:
    return min(
        (signal.messages[0] for signal in signals if signal.severity != "info" and signal.messages), default=None
    )
