"""Turns an exchange into what the table has weights for. The trainer and the detectors share this code."""

import math

from pulse_sessions_signals.language.words import BREAK, Words, is_unspaced
from pulse_sessions_signals.pushback.exchanges import Exchange

Terms = dict[str, float]
"""The words and pairs of words in a text, each with how much it counts."""

START, PASTED_ERROR, QUESTION = "^", "<pasted-error>", "<question>"
"""Terms that are no words. `^no` is a text that opens with "no"."""

_WORDS_READ = 80
_CHARACTERS_READ = 600
_TURN_HALF_WEIGHT, _REPLY_HALF_WEIGHT = 15, 20
"""A word this far into a text counts half, since people object first and explain afterwards."""
_SHORT_TEXT_DAMPING = 4
"""Added to a text's squared length before scaling, so that a lone word is not as telling as a sentence."""
_ERROR_MARKS = (
    *("Error:", "error:", "ERROR", "error[", "error TS", "Exception", "Traceback", "panic:", "fatal:", "FAIL"),
    *("ERR!", "Failed to", "failed with", "exit code 1", "exit status 1", "command not found"),
)
_GROUPS = {
    "<not>": "not dont doesnt didnt isnt arent wasnt werent wont cant cannot couldnt havent hasnt never nothing unable",
    "<fails>": "fail fails failed failing failure failures broke broken breaks crash crashes crashed crashing error"
    " errors errored exception hangs stuck freezes wrong incorrect missing empty blank gone disappeared weird bug"
    " regression red dies died",
    "<shows>": "see seeing show shows showing shown appear appears appearing display displayed displays displaying"
    " render renders rendered rendering visible load loads loading work works working worked",
    "<hmm>": "hm hmm hmmm hmmmm um umm uh erm er eh ehh huh ugh argh",
    "<yes>": "ok okay alright yes yeah yep yup sure",
    "<good>": "great nice perfect cool awesome good thanks excellent",
    "<do>": "add create write make update implement commit push run merge review check remove rename move change use"
    " explain lets",
    "<did>": "added removed changed deleted used made put left wrote created missed forgot dropped skipped ignored"
    " renamed moved edited committed pushed did",
    "<said>": "said meant mean asked told wanted thought expected talking asking",
    "<is>": "is are was were its thats theres",
    "<can>": "can could would should shall",
}
"""Words that also count as their group, so that what was learned from "doesn't load" carries to "won't render"."""
_GROUP_OF = {word: group for group, words in _GROUPS.items() for word in words.split()}


def turn_terms(words: Words, typed: str) -> Terms:
    """The terms of a user's turn, from their own words and the whole message."""
    terms = _terms(tokens(words), _TURN_HALF_WEIGHT, _GROUP_OF)
    if pasted_error(typed):
        terms[PASTED_ERROR] = 2
    if "?" in typed[:300]:
        terms[QUESTION] = 1
    return _scaled(terms)


def reply_terms(text: str) -> Terms:
    """The terms of the agent's reply to a turn."""
    return _scaled(_terms(tokens(Words(text[:_CHARACTERS_READ].strip())), _REPLY_HALF_WEIGHT, {}))


def circumstances(exchange: Exchange, *, rules_agree: bool) -> dict[str, bool]:
    """What else is known about a turn. `rules_agree` says that the phrase lists take it for a correction."""
    before = exchange.before
    return {
        "rules_agree": rules_agree,
        "agent_asked": before is not None and any(mark in before.text[-200:] for mark in "?？"),
        "agent_edited": exchange.edited,
        "agent_has_worked": exchange.has_worked,
        "interrupted": exchange.interrupted,
        "agent_edits_after": exchange.edits_after,
    }


def pasted_error(typed: str) -> str:
    """The first line of a message that looks like a program's error, or nothing."""
    text = typed[:3000]
    found = [at for mark in _ERROR_MARKS if (at := text.find(mark)) >= 0]
    if not found:
        return ""
    return typed[text.rfind("\n", 0, min(found)) + 1 :].partition("\n")[0].strip()


def tokens(words: Words) -> list[str]:
    """The first words of a text, with one break between clauses. Chinese and Japanese go by the character."""
    found: list[str] = []
    plain = words.text.isascii()
    for word in words.text[:_CHARACTERS_READ].split():
        if not plain and is_unspaced(word):
            found += word
        elif word != BREAK or (found and found[-1] != BREAK):
            found.append(word)
    return found[:_WORDS_READ]


def terms_at(words: list[str], index: int, groups: dict[str, str] = _GROUP_OF) -> list[str]:
    """The terms that end at one word: the word, its pair with the one before, and the same for their groups."""
    word, previous = words[index], words[index - 1] if index else BREAK
    found = [f"{previous} {word}"] if word == BREAK else [f"{previous} {word}", word]
    if not index:
        found.append(START + word)
    if word in groups:
        found += (groups[word], f"{groups.get(previous, previous)} {groups[word]}")
        if not index:
            found.append(START + groups[word])
    elif previous in groups:
        found.append(f"{groups[previous]} {word}")
    return found


def _terms(words: list[str], half_weight: int, groups: dict[str, str]) -> Terms:
    terms: Terms = {}
    # Backwards, so that a repeated term keeps the weight of its first place.
    for index in reversed(range(len(words))):
        weight = half_weight / (half_weight + index)
        for term in terms_at(words, index, groups):
            terms[term] = weight
    return terms


def _scaled(terms: Terms) -> Terms:
    length = math.sqrt(sum(value * value for value in terms.values()) + _SHORT_TEXT_DAMPING)
    return {term: value / length for term, value in terms.items()}
