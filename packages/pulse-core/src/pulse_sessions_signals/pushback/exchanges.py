"""Each thing that the user typed after the agent began, with what the agent did before and said after."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import attrs
from pulse_sessions import Message, View
from pulse_sessions.activity import actions

from pulse_sessions_signals.language.speech import Said, answered, prompts

_COPIED_LINE = 50
"""A line of this many characters that was seen before was pasted. A shorter one may well be typed twice."""
_LINES_REMEMBERED = 100
_SAME_PROMPT = 0.8
"""The share of a withdrawn prompt's words that the next one must hold, to be that prompt sent again."""


@attrs.define
class Exchange:
    """One turn of the user's, in its context."""

    number: int
    """How many turns of the user's came before."""
    said: Said
    """The user's own words, without pasted text."""
    typed: str
    """The whole message."""
    before: Said | None
    """The agent's last words since the user's previous turn."""
    edited: bool
    """The agent changed a file since the user's previous turn."""
    has_worked: bool
    """The agent changed something, at any time before."""
    interrupted: bool
    """The user stopped the agent, or refused a call, to say this. To send a plan back is only to review it."""
    after: str
    """The agent's first words in reply. Empty while there are none."""
    edits_after: bool
    """The agent changed a file before the user's next turn."""


class _Typed(NamedTuple):
    said: Said
    text: str


def exchanges(view: View) -> list[Exchange]:
    """The user's turns that could be about the agent's work: not the opening request, nor a prompt sent again."""
    return view.derive(_exchanges)


def _exchanges(view: View) -> list[Exchange]:
    messages = view.session.messages
    turns = sorted(_typed(view), key=lambda turn: turn.said.position)
    first_answer = next((at for at, message in enumerate(messages) if message.role == "assistant"), len(messages))
    if not turns or turns[-1].said.position < first_answer:
        return []
    edited = {action.position for action in actions(view) if action.edits and action.took_effect}
    first_work = next(
        (each.position for each in actions(view) if each.took_effect and not each.read_only), len(messages)
    )
    reviews = {step.result_position for step in view.steps if step.call.kind in ("plan", "ask")}
    found: list[Exchange] = []
    seen = deque[str](maxlen=_LINES_REMEMBERED)
    ends = [turn.said.position for turn in turns[1:]] + [len(messages)]
    for number, (turn, end) in enumerate(zip(turns, ends, strict=True)):
        position = turn.said.position
        start = turns[number - 1].said.position if number else 0
        between = messages[start + 1 : position]
        stop = _stop_before(messages, position)
        unanswered = stop is not None or not any(message.role == "assistant" for message in between)
        after = _first_words(messages[position + 1 : end])
        edits_after = not edited.isdisjoint(range(position, end))
        if number and unanswered and _repeats(turn.said, turns[number - 1].said):
            # A prompt that was sent again is one turn. Keep the longer wording and the later reply.
            if found and found[-1].number == number - 1:
                earlier = found[-1]
                earlier.number, earlier.after, earlier.edits_after = number, after or earlier.after, edits_after
                if turn.said.words.count > turns[number - 1].said.words.count:
                    earlier.said, earlier.typed = _without_copies(turn.said, (), earlier.before), turn.text
        elif position > first_answer:
            before = answered(view).get(position)
            found.append(
                Exchange(
                    number,
                    _without_copies(turn.said, seen, before),
                    turn.text,
                    before,
                    edited=not edited.isdisjoint(range(start, position)),
                    has_worked=first_work < position,
                    interrupted=stop is not None and stop not in reviews,
                    after=after,
                    edits_after=edits_after,
                )
            )
        seen.extend(_long_lines(turn.said))
    return found


def _typed(view: View) -> Iterator[_Typed]:
    for said, prompt in zip(prompts(view), view.prompts, strict=True):
        yield _Typed(said, prompt.text)
    taken = {prompt.position for prompt in view.prompts}
    for step in view.steps:
        result, position = step.result, step.result_position
        if result and result.user_words and result.outcome == "refused" and position and position not in taken:
            taken.add(position)
            yield _Typed(Said(position, result.user_words, is_prompt=True), result.user_words)


def _stop_before(messages: tuple[Message, ...], position: int) -> int | None:
    """Where the user first interrupted or refused since the agent's last message, if they did."""
    stop = None
    for at in range(position, -1, -1):
        if messages[at].role == "assistant" or (messages[at].role == "user" and at < position):
            break
        if messages[at].event == "interrupt" or messages[at].outcome == "refused":
            stop = at
    return stop


def _repeats(said: Said, previous: Said) -> bool:
    old, new = previous.words.terms(), said.words.terms()
    return bool(old) and len(old & new) >= _SAME_PROMPT * len(old) and len(new) <= 3 * len(old)


def _first_words(following: tuple[Message, ...]) -> str:
    return next((each.text for each in following if each.role == "assistant" and each.text.strip()), "")


def _long_lines(said: Said) -> list[str]:
    return [bare for line in said.text.split("\n") if len(bare := line.strip(" -*\r")) >= _COPIED_LINE]


def _without_copies(said: Said, seen: Iterable[str], before: Said | None) -> Said:
    """Leaves out what the user pasted from the agent's reply, or from their own earlier prompts."""
    if len(text := said.text) < _COPIED_LINE:
        return said
    copies = [line for line in _long_lines(said) if line in before.text] if before else []
    # A complaint that is typed again word for word, and alone, is a new complaint.
    copies += [line for line in seen if line in text and line != text]
    for line in copies:
        text = text.replace(line, "")
    return Said(said.position, text, is_prompt=True) if copies else said
