"""The user stops the agent, or refuses its calls."""

from collections.abc import Iterator
from typing import NamedTuple

from pulse_sessions import Finding, Message, View
from pulse_sessions.activity import Action, actions
from pulse_sessions.text import head

from pulse_sessions_signals.common.wording import times
from pulse_sessions_signals.language.lexicon import lexicon
from pulse_sessions_signals.language.words import Words
from pulse_sessions_signals.pushback.hearing import pushback_turns


class _Stop(NamedTuple):
    position: int
    doing: str
    """What the agent was doing."""
    refused: Action | None
    then: int | None
    """The position of what the user said next."""


def user_interrupt(view: View, interruptions: int) -> Iterator[Finding]:
    """Most interruptions are ordinary steering. What the user says next tells whether one was an objection."""
    stops = [stop for stop in _stops(view) if _changes_course(view, stop)]
    if not stops:
        return
    objections = [stop for stop in stops if stop.then in _pushback_positions(view)]
    vetoes = [stop for stop in stops if stop.refused and not stop.refused.read_only and stop.refused.kind != "ask"]
    overruled = len(vetoes) >= interruptions and len(vetoes) * 2 >= len(view.prompts)
    serious = overruled or len(objections) >= max(2, interruptions - 1)
    yield Finding(
        f"The user stopped the agent or refused a call {times(len(stops))}",
        tuple(stop.position for stop in stops),
        tuple(dict.fromkeys(stop.doing for stop in (*objections, *stops))),
        severity="warning" if serious else "info",
        strength=len(vetoes if overruled else objections) / 3 if serious else min(0.4, len(stops) / 6),
        subject=next((stop.refused.title for stop in stops if stop.refused), None),
    )


def _pushback_positions(view: View) -> set[int]:
    return {turn.position for turn in pushback_turns(view) if turn.certain}


def _stops(view: View) -> Iterator[_Stop]:
    messages = view.session.messages
    refused = {a.step.result_position: a for a in actions(view) if a.step.result and a.step.result.outcome == "refused"}
    if not refused and not any(message.event == "interrupt" for message in messages):
        return
    calls = {action.position: action for action in actions(view)}
    is_working, doing = False, ""
    for position, message in enumerate(messages):
        if message.role == "assistant":
            is_working = True
            doing = calls[position].title if position in calls else message.text or doing
        elif message.role == "user":
            # A prompt that is interrupted before the agent has answered was only taken back.
            is_working = False
        elif is_working and (position in refused or message.event == "interrupt"):
            # A refusal and the interruption mark that follows it are one event, as are calls refused together.
            is_working, action = False, refused.get(position)
            then = _next_words(messages, position)
            shown = action.title if action else head(doing, 300) or message.text
            yield _Stop(action.position if action else position, shown, action, then)


def _next_words(messages: tuple[Message, ...], start: int) -> int | None:
    for position in range(start, len(messages)):
        if messages[position].role == "assistant":
            return None
        if messages[position].role == "user" or messages[position].user_words:
            return position
    return None


def _changes_course(view: View, stop: _Stop) -> bool:
    """False for the review of a plan, for "continue", and for a prompt that is sent again, by a person or a program."""
    if stop.then is None:
        return not (stop.refused and stop.refused.kind in ("plan", "ask"))
    said = view.session.messages[stop.then]
    text = said.user_words or said.text
    if view.derive(_first_sent).get(text[:80], stop.then) < stop.then:
        return False
    words = Words(text[:200])
    return not (words.length <= 4 and lexicon(view)["go_on"](words))


def _first_sent(view: View) -> dict[str, int]:
    """Where each prompt was first sent, by its opening."""
    return {turn.text[:80]: turn.position for turn in reversed(view.prompts)}
