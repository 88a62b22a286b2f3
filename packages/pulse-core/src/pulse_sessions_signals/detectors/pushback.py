"""The user tells the agent that it went wrong."""

from collections.abc import Iterator
from typing import NamedTuple

from pulse_sessions import Finding, View
from pulse_sessions.activity import actions
from pulse_sessions.text import head

from pulse_sessions_signals.common.wording import counted, times
from pulse_sessions_signals.language.lexicon import Lexicon, lexicon
from pulse_sessions_signals.language.speech import Said, answered, prompts
from pulse_sessions_signals.language.words import overlap

_OPENING = 400
"""A correction comes first in a turn. Further down, the same words describe the task."""
_FIRST_WORDS = 60
_LIKELY, _PLAIN = 3, 4


class _Correction(NamedTuple):
    turn: int
    said: Said
    points: int


def user_correction(view: View) -> Iterator[Finding]:
    corrections = view.derive(_corrections)
    repeated = sum(each.points >= _PLAIN for each in corrections) >= 2
    for _, said, points in corrections:
        yield Finding(
            "The user had to correct the agent",
            (said.position,),
            (head(said.text, _OPENING),),
            severity="warning" if repeated and points >= _PLAIN else "info",
            strength=1 if points >= _PLAIN else 0.6,
            subject=head(said.text, _OPENING),
        )


def correction_chain(view: View, corrections: int) -> Iterator[Finding]:
    chains: list[list[_Correction]] = []
    for correction in view.derive(_corrections):
        if chains and correction.turn - chains[-1][-1].turn <= 2:
            chains[-1].append(correction)
        else:
            chains.append([correction])
    for chain in chains:
        # Two mild ones may be unrelated wishes, unless the second says that the first was not met.
        certain = len(chain) > 2 or any(each.points >= _PLAIN for each in chain)
        if len(chain) >= corrections and (certain or (len(chain) == 2 and _insists(chain[1].said, lexicon(view)))):
            yield Finding(
                f"The user corrected the agent {times(len(chain))} in close succession",
                tuple(each.said.position for each in chain),
                tuple(head(each.said.text, _OPENING) for each in chain),
                target="agent",
                strength=min(2, len(chain) / 2),
                subject=head(chain[0].said.text, _OPENING),
            )


def _insists(said: Said, phrases: Lexicon) -> bool:
    return bool(phrases["persistence"](said.words_of(head(said.text, _FIRST_WORDS)))) and not phrases.affirms(
        "praise", said.words
    )


def _corrections(view: View) -> list[_Correction]:
    phrases, messages = lexicon(view), view.session.messages
    first_answer = next((at for at, message in enumerate(messages) if message.role == "assistant"), len(messages))
    edited = {action.position for action in actions(view) if action.edits}
    found: list[_Correction] = []
    previous = 0
    for turn, said in enumerate(prompts(view)):
        if said.position > first_answer:
            after_work = not edited.isdisjoint(range(previous, said.position))
            # The answer to a correction is work to complain about, even if it is only words.
            unmet = bool(found) and found[-1].turn == turn - 1 and _insists(said, phrases)
            points = _points(said, answered(view).get(said.position), after_work or unmet, phrases)
            if points >= _LIKELY:
                found.append(_Correction(turn, said, points))
        previous = said.position
    return found


def _points(said: Said, reply: Said | None, after_work: bool, phrases: Lexicon) -> int:
    text = head(said.text, _OPENING)
    words = said.words if text == said.text else said.words_of(text)
    plain = bool(phrases["correction"](words))
    was_asked = reply is not None and _asks_openly(reply, phrases)
    objects = phrases["correction_opening"].opens(words) and (
        plain or not (was_asked or phrases["praise+declining"](words))
    )
    complaints = sum(not phrases.negates(words, *span) for span in phrases["complaint"].spans(words))
    if not (plain or objects or complaints) or phrases["own_mistake+no_blame"](words):
        return 0
    points = 4 * plain + 2 * objects + min(3, complaints + 1) * bool(complaints)
    points += bool(phrases["persistence"](words)) + bool(phrases["swearing"](words)) + after_work
    points += objects and words.length > 3 and reply is not None
    points -= 2 * (
        phrases["request_opening"].opens(words) and not (plain or phrases["complaint"].opens(words))
    ) + phrases["assent"].opens(words)
    points -= bool(phrases["addition"](words)) and not plain
    asks = text.endswith(("?", "？")) or (objects and not plain and "?" in text.partition(". ")[0])
    points -= asks * (1 + (objects and not plain)) + 2 * bool(phrases["change_of_goal"](words) and not plain)
    if plain or objects:
        return points
    # Without work to complain about, these words mostly describe the user's own situation.
    return min(points, _LIKELY) if after_work or (complaints > 1 and words.length <= 25) else 0


def _asks_openly(reply: Said, phrases: Lexicon) -> bool:
    """ "No" answers an open question, but corrects details that were read back."""
    return any(mark in reply.text[-200:] for mark in "?？") and not phrases["reading_back"](reply.words)


def frustration(view: View, turns: int) -> Iterator[Finding]:
    if len(view.prompts) < turns:
        return
    phrases = lexicon(view)
    corrected = {each.said.position for each in view.derive(_corrections)}
    first_answer = next((at for at, each in enumerate(view.session.messages) if each.role == "assistant"), 0)
    angry = [said for said in prompts(view) if _is_angry(said, said.position in corrected, phrases)]
    if angry and len(angry) >= turns:
        provoked = any(said.position > first_answer for said in angry)
        yield Finding(
            f"The user was frustrated in {counted(len(angry), 'turn')}",
            tuple(said.position for said in angry),
            tuple(said.showing(phrases["frustration"]) for said in angry),
            target="agent" if provoked else "user",
            strength=min(2, len(angry) / 2 + 0.25),
        )


def _is_angry(said: Said, corrects: bool, phrases: Lexicon) -> bool:
    if phrases["frustration"](said.words):
        return corrects or not phrases.affirms("praise", said.words)
    shouts = (said.words.count >= 3 and said.text.isupper()) or any(mark in said.text for mark in ("???", "?!", "!!!"))
    if not (shouts or phrases["swearing"](said.words)) or phrases.affirms("praise", said.words):
        return False
    return corrects or bool(phrases["complaint+persistence+exasperation"](said.words) and said.words.length <= 25)


def user_objection(view: View) -> Iterator[Finding]:
    phrases, objections = lexicon(view), []
    for said in prompts(view):
        if reply := answered(view).get(said.position):
            # A "no" that answers a question, or ends the talk, objects to nothing.
            content = phrases["praise"](said.words) or phrases["declining"](said.words)
            refuses = phrases["correction_opening"].opens(said.words) and not _asks_openly(reply, phrases)
            amends = (refuses or phrases["objection_opening"].opens(said.words)) and not content
            if amends or phrases["insistence"](said.words) or phrases.affirms("disappointment", said.words):
                objections.append(said)
    if objections:
        yield Finding(
            f"The user objected to what the agent said or offered {times(len(objections))}",
            tuple(said.position for said in objections),
            tuple(said.showing(phrases["disappointment+insistence"]) for said in objections[:3]),
            severity="info",
            strength=len(objections),
        )


def repeated_question(view: View, similarity: float) -> Iterator[Finding]:
    recent: list[tuple[Said, frozenset[str]]] = []
    again = []
    worked = {step.position for step in view.steps if step.call.kind in ("edit", "shell")}
    for said in prompts(view):
        terms = said.words.terms()
        if len(terms) >= 3 and said.position in answered(view):
            for earlier, seen in recent:
                # The same request after real work is the next item of a list.
                if overlap(terms, seen) >= similarity and worked.isdisjoint(range(earlier.position, said.position)):
                    again.append((earlier, said))
                    break
        recent = [*recent[-1:], (said, terms)]
    if again:
        yield Finding(
            f"The user asked much the same again {times(len(again))}",
            tuple(later.position for _, later in again),
            (again[0][0].text, again[0][1].text),
            severity="info",
            strength=min(1, len(again) / (len(prompts(view)) + 2) / 0.4),
        )
