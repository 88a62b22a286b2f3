"""Finds the sentences in which someone reports that the tests or the build pass."""

from collections.abc import Iterator
from typing import NamedTuple

from pulse_sessions_signals.language.lexicon import Lexicon
from pulse_sessions_signals.language.speech import Said
from pulse_sessions_signals.language.words import Words, is_unspaced

_SUBJECTS = {"test": ("tests", "tests_pass"), "build": ("build", "build_passes")}
_REACH = 40
"""Characters that may stand between "tests" and "pass"."""
_WORDS_BETWEEN = 5


class Claim(NamedTuple):
    """A report that one kind of check passes."""

    kind: str
    sentence: str
    scope: tuple[str, ...]
    """The words that narrow it, as in "the *cart* tests". Empty when it is about all of them."""
    is_vague: bool
    """It speaks of "checks", which may as well be a linter's, or of one test, which the agent may only have read."""


def claims(said: Said, phrases: Lexicon) -> Iterator[Claim]:
    """Each kind of check that a message reports as passing. Wishes, plans, questions and history are no reports."""
    success = phrases["passing+tests_pass+build_passes"]
    if not (success(said.words) and phrases["tests+build+tests_pass+build_passes"](said.words)):
        return
    for sentence, words in said.sentences(success):
        if sentence.rstrip("*_ ").endswith(("?", "？")) or "[ ]" in sentence:
            continue
        for kind, (subject, whole) in _SUBJECTS.items():
            spans = [*phrases[whole].spans(words), *_subject_passes(words, subject, phrases)]
            if span := next((span for span in spans if _is_asserted(words, *span, phrases)), None):
                stated = Words(words.text[span[0] : span[1]])
                named = phrases["tests"](stated)
                is_vague = bool(named) and named == phrases["any_check"](stated)
                is_vague = is_vague or (" test " in stated.text and named == [" test "])
                yield Claim(kind, sentence, _scope(words, *span, phrases), is_vague)


def _scope(words: Words, start: int, end: int, phrases: Lexicon) -> tuple[str, ...]:
    """Only English is taken apart. In other languages, the `partial` list says whether a claim is narrowed."""
    if len(phrases.languages) > 1:
        return tuple(needle.strip(" .") for needle in phrases["partial"](words))
    lead = words.text[:start].rpartition(" . ")[2].split()[-3:]
    while any(phrases["conjunction"](Words(word)) for word in lead):
        del lead[0]
    own = [*lead, *words.text[start:end].split()]
    unnarrowing = phrases["whole_scope+tests+build+passing+tests_pass+build_passes"]
    if phrases["tests_pass+build_passes"](Words(words.text[start:end])):
        return ()
    return tuple(word for word in own if word.strip("-_").isalpha() and not unnarrowing(Words(word.strip("-_"))))


def _subject_passes(words: Words, subject: str, phrases: Lexicon) -> Iterator[tuple[int, int]]:
    for verb_start, verb_end in phrases["passing"].spans(words):
        for start, end in phrases[subject].spans(words):
            between = words.text[end:verb_start]
            reach = _REACH // 4 if is_unspaced(between) else _REACH
            if end <= verb_start and len(between) <= reach and " . " not in between:
                if len(between.split()) > _WORDS_BETWEEN:
                    continue
                hands_over = phrases["passing_object"].opens(Words(words.text[verb_end : verb_end + 20]))
                if not hands_over and not phrases["negation"](Words(between)):
                    yield start, verb_end


def _is_asserted(words: Words, start: int, end: int, phrases: Lexicon) -> bool:
    opening = words.text.rfind(" . ", 0, start + 1)
    clause = Words(words.text[opening : words.text.find(" . ", end)])
    # German and Russian set off "check that…" with a comma.
    depends = phrases["subordinate"].opens(Words(clause.text.lstrip(" .")))
    opening = 0 if depends else opening
    lead = words.text[opening:end]
    # In "it does not crash and the tests pass", the negation belongs to the first half.
    own_start = max((stop for _, stop in phrases["conjunction"].spans(Words(words.text[opening:start]))), default=0)
    own_lead = Words(Words(words.text[opening:start]).text[own_start:])
    after = Words(words.text[end : end + 14].partition(" . ")[0])
    if phrases["negation"](own_lead) or phrases["negation_after"](after) or phrases["condition_after"](after):
        return False
    return not (phrases["unasserted"](Words(lead)) or phrases["earlier"](clause))
