"""Finds what a user typed to set the agent right, and tells when two such sentences ask the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

_READ = 400
_LONGEST = 240
_SIMILARITY = 0.6
_CANDIDATES = 50
_NEGATIONS = ("not", "dont", "never", "stop", "avoid", "without", "instead", "nicht", "pas", "nunca", "não", "не")
# Words that leave nothing to make a rule of, as in "no, that still doesn't work".
_EMPTY_WORDS = """
    a about actually again all already always am an and any are as asked at be been before broken but by can cant did
    didnt do does doesnt done error errors fail failed failing fails fix for forgot from get got happening has have
    here how i if im in is isnt issue it its ive just keep like make me meant my no nope now of ok okay on once one
    only or our please problem really remember right said same see should so still sure than that thats the then there
    these they thing this those time to told too try undo us use using wait want wanted was we were what when why will
    with work worked working works wrong yet you youre your revert correct incorrect
"""
_EMPTY = frozenset(_EMPTY_WORDS.split())
_DIRECTIVE = (
    r"(?i)(?:(?:no|please|again|and|also)\W{1,3}){0,2}(?:always|never|don['’]?t|do not|stop \w{1,20}ing|remember to"
    r"|(?:we )?use .{1,60}(?:\bnot|instead of|rather than))\s"
)


def sentences(prompt: str, *, is_correction: bool) -> Iterator[str]:
    """The opening sentences of a correction; of any other prompt, those that lay down a rule."""
    opening = prompt[:_READ].partition("```")[0]
    parts = re.split(r"(?<=[.!?])\s+|\n+|(?<=[。！？])", opening)
    for sentence in parts[:-1] if len(opening) == _READ else parts:
        is_pasted = sentence.startswith((">", "$", " ", "\t"))
        is_wanted = is_correction or re.match(_DIRECTIVE, sentence)
        if is_wanted and not is_pasted and len(sentence) <= _LONGEST and len(terms(sentence)) >= 1 + is_correction:
            yield sentence.strip()


def terms(sentence: str) -> frozenset[str]:
    """The telling words, marked where negated, so that "pnpm, not npm" differs from "npm, not pnpm"."""
    found: set[str] = set()
    for clause in re.split(r"[,;:，、]| - | but ", re.sub("['’]", "", sentence.lower())):
        mark = ""
        for word in re.findall(r"\w+", clause):
            if word in _NEGATIONS:
                mark = "!"
            elif "\u3040" <= word[0] <= "\u9fff":  # No spaces between words here.
                found.update(word[at : at + 2] for at in range(len(word) - 1))
            elif word not in _EMPTY:
                found.add(mark + word.removesuffix("ing").removesuffix("s").removesuffix("e"))
    return frozenset(found)


def alike(texts: Iterable[str]) -> dict[str, str]:
    """Each text, and the most common wording of the same request."""
    leaders: dict[str, str] = {}
    by_term = defaultdict[str, list[tuple[str, frozenset[str]]]](list)
    for text, _ in sorted(Counter(texts).items(), key=lambda item: (-item[1], len(item[0]), item[0])):
        own = terms(text)
        opposite = {term[1:] if term.startswith("!") else f"!{term}" for term in own} - own
        candidates = (each for term in sorted(own) for each in by_term[term][:_CANDIDATES])
        similar = (
            leader
            for leader, other in candidates
            if len(own & other) >= _SIMILARITY * len(own | other) and opposite.isdisjoint(other)
        )
        leaders[text] = next(similar, text)
        if leaders[text] == text:
            for term in own:
                by_term[term].append((text, own))
    return leaders
