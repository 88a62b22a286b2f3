"""Finds the message where a session most likely went wrong."""

from collections.abc import Mapping, Sequence

from pulse_sessions._model.analysis import Signal
from pulse_sessions._plugins.descriptors import Detector, resolve
from pulse_sessions._view.view import View

_LOOKBACK = 12
"""How many messages before a fault a failed call can lie and still be taken for its cause."""


def turning_point(view: View, signals: Sequence[Signal], detectors: Mapping[str, Detector]) -> int | None:
    """The first damage if there is any, or else the start of the costliest warning, traced back to its cause."""
    loud = [signal for signal in signals if signal.severity != "info" and signal.messages]
    if damage := [signal.messages[0] for signal in loud if signal.severity == "critical"]:
        return min(damage)
    if not loud:
        return None
    worst = max(loud, key=lambda signal: (signal.penalty, -signal.messages[0]))
    position, messages = worst.messages[0], view.session.messages
    if (pushback := _first_pushback(signals, worst, detectors)) is not None and 0 <= pushback < len(messages):
        return _message_user_reacted_to(view, pushback)
    if worst.target != "agent" or not 0 <= position < len(messages):
        return position
    root_causes = (each.messages[0] for each in loud if each.name in detectors and detectors[each.name].root_cause)
    if (first_cause := min(root_causes, default=len(messages))) <= position:
        return first_cause
    locate = detectors[worst.name].locate_cause if worst.name in detectors else None
    if locate and (cause := resolve(locate)(view, worst)) is not None:
        return int(cause)
    if messages[position].role != "assistant":
        return _message_user_reacted_to(view, position)
    start = max((turn.position for turn in view.prompts if turn.position < position), default=0)
    for step in view.steps:
        nearby = max(start, position - _LOOKBACK) <= step.position <= position
        if nearby and step.failed and step.call.kind in ("shell", "edit", "other"):
            return step.position
    if view.task_type == "research":
        # Poor searches do no harm by themselves, so the turning point is the answer that rests on them.
        answers = (at for at in range(position, len(messages)) if messages[at].role == "assistant")
        return next((at for at in answers if not messages[at].calls), position)
    return position


def _first_pushback(signals: Sequence[Signal], worst: Signal, detectors: Mapping[str, Detector]) -> int | None:
    """The user's first correction, if the worst warning is about corrections or they cost more than it in all."""
    corrections = [each for each in signals if each.name in detectors and detectors[each.name].finds_corrections]
    turns = {position for each in corrections for position in each.messages}
    outweigh = (
        any(each.severity != "info" for each in corrections) and sum(s.penalty for s in corrections) > worst.penalty
    )
    return min(turns) if turns and (outweigh or turns.issuperset(worst.messages)) else None


def _message_user_reacted_to(view: View, position: int) -> int:
    """What the user reacted to: the last change of the turn before, or else the agent's last message."""
    found = position
    for at in range(position - 1, -1, -1):
        message = view.session.messages[at]
        if message.role == "user" and found < position:
            break
        if any(call.kind in ("edit", "other") for call in message.calls):
            return at
        if message.role == "assistant" and found == position:
            found = at
    return found
