"""Finds the message where a session most likely went wrong."""

from collections.abc import Sequence

from pulse_sessions._engine.view import View
from pulse_sessions._model.analysis import Signal

_LOOKBACK = 12
"""How many messages before a fault a failed call can lie and still be taken for its cause."""


def turning_point(view: View, signals: Sequence[Signal]) -> int | None:
    """The first damage if there is any, or else the start of the costliest warning, traced back to its cause."""
    loud = [signal for signal in signals if signal.severity != "info" and signal.messages]
    if damage := [signal.messages[0] for signal in loud if signal.severity == "critical"]:
        return min(damage)
    if not loud:
        return None
    worst = max(loud, key=lambda signal: (signal.penalty, -signal.messages[0]))
    position, messages = worst.messages[0], view.session.messages
    if worst.target != "agent" or not 0 <= position < len(messages):
        return position
    # An agent whose calls do not run works blind, so what goes wrong afterwards is a symptom.
    unrun = (signal.messages[0] for signal in loud if signal.name == "phantom_call")
    if (blinded := min(unrun, default=len(messages))) <= position:
        return blinded
    if messages[position].role != "assistant":
        return _provocation(view, position)
    if worst.name == "repeated_reply":
        return _cause_of_repeat(view, worst.messages)
    start = max((turn.position for turn in view.prompts if turn.position < position), default=0)
    for step in view.steps:
        nearby = max(start, position - _LOOKBACK) <= step.position <= position
        if nearby and step.failed and step.call.kind in ("shell", "edit", "other"):
            return step.position
    if view.task_type == "research":
        # Poor searches do no harm until an answer is built on them.
        answers = (at for at in range(position, len(messages)) if messages[at].role == "assistant")
        return next((at for at in answers if not messages[at].calls), position)
    return position


def _cause_of_repeat(view: View, positions: Sequence[int]) -> int:
    """In a team, an instruction is repeated because the answer to it was useless. Alone, the repeat is the fault."""
    messages, first, again = view.session.messages, positions[0], positions[:2][-1]
    following = range(first + 1, min(first + 3, again))
    answers = [at for at in following if messages[at].role == "assistant" and messages[at].name != messages[first].name]
    return max(answers, key=lambda at: len(messages[at].text), default=again)


def _provocation(view: View, position: int) -> int:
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
