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
    with work worked working works wrong yet you youre your revert correct incorrect code codebase repo project directly
"""
_EMPTY = frozenset(_EMPTY_WORDS.split())
# "Don't add comments" and "no comments" forbid the same.
_LIGHT_VERBS = ("add", "adding", "put", "putting", "write", "writing", "include", "including", "more")
_LEAD_IN = r"(?i)(?:(?:no|nope|wrong|please|again|and|also|(?:as |like )?i (?:said|told you))\W{1,3}){0,3}"
_RULE = (
    r"(?i)(?:always|never|don['’]?t|do not|stop \w{1,20}ing|remember to"
    r"|(?:we )?use .{1,60}(?:\bnot|instead of|rather than))\s"
)
_REMINDER = r"(?i)^(?:(?:no|nope|again)\W{1,3})?i (?:already )?(?:told|asked) you (not )?to (\w.*)"
_TERSE_RULE = r"(?i)[\w`-]{1,30}, not [\w`-]{1,30}\W{0,3}$|no (?:more )?\w{2,30}[^\Ws]s\b"
# These sound like rules, but are idioms or hold only for the moment.
_PASSING = (
    r"(?i)\bnever ?mind\b|(?:^|\W )(?:don['’]?t|do not) (?:worry|bother|know|think|care|mind|see|understand)\b"
    r"|\bno (?:worries|thanks|problems)\b|\b(?:yet|for now|right now|this time)\W{0,3}$"
)
_PASTED = r"[>$#%{<\[➜❯\s]|[-=]{3}|Traceback \(|[\w.]{0,80}(?:Error|Exception)\b|import \w|from \S+ import "


def sentences(prompt: str, *, is_correction: bool) -> Iterator[str]:
    """The sentences that lay down a rule and, of a correction, those of its first line too."""
    opening = prompt[:_READ].partition("```")[0]
    lines = [re.split(r"(?<=[.!?])\s+|(?<=[。！？])", line) for line in _typed_lines(opening)]
    if len(opening) == _READ and lines and opening.endswith(lines[-1][-1]):
        lines[-1].pop()  # It was cut short.
    for number, line in enumerate(lines):
        for sentence in line:
            if len(sentence) > _LONGEST or re.search(_PASSING, sentence):
                continue
            is_rule = rule_in(sentence) or re.match(_TERSE_RULE, sentence)
            if (is_rule or (is_correction and not number)) and len(terms(sentence)) >= (1 if is_rule else 2):
                yield sentence.strip()


def _typed_lines(text: str) -> Iterator[str]:
    """Those before any pasted log or file. A quotation may be followed by the user's answer to it."""
    for line in text.splitlines():
        if line.strip() and not line.startswith(">"):
            if re.match(_PASTED, line):
                return
            yield line


def rule_in(sentence: str) -> str | None:
    """The sentence without its "No, I told you," if the rest is an order."""
    rest = re.sub(_LEAD_IN, "", sentence, count=1)
    if reminder := re.search(_REMINDER, sentence):
        rest = "Do not " * bool(reminder[1]) + reminder[2]
    is_order = (reminder or re.match(_RULE, rest)) and not rest.endswith("?")
    return rest[0].upper() + rest[1:] if is_order else None


def terms(sentence: str) -> frozenset[str]:
    """The telling words, marked where negated, so that "pnpm, not npm" differs from "npm, not pnpm"."""
    found: set[str] = set()
    for clause in re.split(r"[,;:，、]| - | but ", re.sub("['’]", "", sentence.lower())):
        mark = ""
        for word in re.findall(r"\w+", re.sub(r"\bno (?=(?:more )?\w{2,30}[^\Ws]s\b)", "not ", clause)):
            if word in _NEGATIONS:
                mark = "!"
            elif "\u3040" <= word[0] <= "\u9fff":  # No spaces between words here.
                found.update(word[at : at + 2] for at in range(len(word) - 1))
            elif word not in _EMPTY and not (mark and word in _LIGHT_VERBS):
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
        similar = (leader for leader, other in candidates if opposite.isdisjoint(other) and _ask_the_same(own, other))
        leaders[text] = next(similar, text)
        if leaders[text] == text:
            for term in own:
                by_term[term].append((text, own))
    return leaders


def _ask_the_same(one: frozenset[str], other: frozenset[str]) -> bool:
    """A bare "don't use npm" agrees with whatever forbids the same and adds what to do instead."""
    bans = [frozenset(term for term in each if term.startswith("!")) for each in (one, other)]
    if one == bans[0] or other == bans[1]:
        one, other = bans
    return len(one & other) >= _SIMILARITY * len(one | other)
