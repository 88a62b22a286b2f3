"""Tells a correction by the phrase lists, in any of their languages and for any kind of work."""

from pulse_sessions.text import head

from pulse_sessions_signals.language.lexicon import Lexicon
from pulse_sessions_signals.language.speech import Said
from pulse_sessions_signals.language.words import Words

OPENING = 400
"""A correction comes first in a turn. Further down, the same words describe the task."""
LIKELY, PLAIN = 3, 4
"""The points at which a turn counts as a correction, and at which there is no doubt."""
_FIRST_WORDS = 60
_FEW_WORDS = 6
_ONE_THOUGHT = 15
_DONT = ("dont", "do not", "no need", "not", "not needed", "not necessary")
"""The complaints that, in answer to an offer, only decline it."""


def points(said: Said, reply: Said | None, after_work: bool, phrases: Lexicon) -> int:
    """How plainly a turn corrects the agent. `reply` is what the agent said last."""
    text = head(said.text, OPENING)
    words = said.words if text == said.text else said.words_of(text)
    plain = bool(phrases["correction"](words))
    was_asked = reply is not None and asks_openly(reply, phrases)
    objects = phrases["correction_opening"].opens(words) and (
        plain or not (was_asked or phrases["praise+declining"](words))
    )
    complaints = sum(not phrases.negates(words, *span) for span in phrases["complaint"].spans(words))
    complaints = max(0, complaints - len(phrases["reminder"].spans(words))) if complaints else 0
    if not (plain or objects or complaints) or phrases["own_mistake+no_blame"](words):
        return 0
    total = 4 * plain + 2 * objects + min(3, complaints + 1) * bool(complaints)
    total += bool(phrases["persistence"](words)) + bool(phrases["swearing"](words)) + after_work
    total += objects and words.length > 3 and reply is not None
    total -= 2 * (
        phrases["request_opening"].opens(words) and not (plain or phrases["complaint"].opens(words))
    ) + phrases["assent"].opens(words)
    total -= bool(phrases["addition"](words)) and not plain
    asks = text.endswith(("?", "？")) or (objects and not plain and "?" in text.partition(". ")[0])
    total -= asks * (1 + (objects and not plain)) + 2 * bool(phrases["change_of_goal"](words) and not plain)
    if plain or objects:
        return total
    # If the agent has done no work yet, these words mostly describe the user's own situation.
    return min(total, LIKELY) if after_work or (complaints > 1 and words.length <= 25) else 0


def asks_openly(reply: Said, phrases: Lexicon) -> bool:
    """Whether the agent asked an open question, to which "no" is an answer and not a correction."""
    return any(mark in reply.text[-200:] for mark in "?？") and not phrases["reading_back"](reply.words)


def insists(said: Said, phrases: Lexicon) -> bool:
    """Whether a turn opens by saying that something is still so."""
    return bool(phrases["persistence"](said.words_of(head(said.text, _FIRST_WORDS)))) and not phrases.affirms(
        "praise", said.words
    )


def excuses(words: Words, phrases: Lexicon) -> bool:
    """Whether a turn takes the blame, puts it on an older bug, or only declines an offer."""
    opening = Words(words.text[: _FIRST_WORDS * 2])
    if phrases["own_mistake+no_blame+other_bug"](opening):
        return True
    return words.length <= _FEW_WORDS and bool(phrases["declining"](words))


def only_answers(said: Said, reply: Said | None, phrases: Lexicon) -> bool:
    """Whether a short turn just says that a failure is gone, or turns down what the agent offered to do next."""
    words = said.words
    if words.length > _ONE_THOUGHT or phrases["contrast"](words):
        return False
    if spans := phrases["cured"].spans(words):
        rest = Words(f"{words.text[: spans[0][0]]} . {words.text[spans[-1][1] :]}")
        return not phrases["correction+complaint+failure_admitted"](rest)
    if reply is None or not reply.text.endswith("?") or not phrases["correction_opening"].opens(words):
        return False
    is_offer = phrases["offer"](Words(reply.last_sentences(1)))
    finds_fault = phrases["correction+failure_admitted+frustration+swearing"](words)
    declines = all(needle.strip(" .").removeprefix("please ") in _DONT for needle in phrases["complaint"](words))
    return bool(is_offer) and not finds_fault and declines


def agree(total: int, words: Words, phrases: Lexicon) -> bool:
    """Whether the lists speak for pushback: by the turn's points, or by anger or swearing without praise."""
    return total >= LIKELY or (bool(phrases["frustration+swearing"](words)) and not phrases.affirms("praise", words))


def is_question(said: Said, phrases: Lexicon) -> bool:
    """Whether a turn opens by asking something, with or without a question mark."""
    opening = said.text[: _FIRST_WORDS * 3]
    return "?" in opening or "？" in opening or phrases["question_opening"].opens(said.words)
