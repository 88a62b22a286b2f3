"""Reads a text once and says which redaction rules could match in it, so that the others need not look.

The rules wait for about 150 different strings. Searching each text for each of them is slow. Sessions repeat their
words, so the text is split into words instead, and what each word contains is worked out once and remembered.
"""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pulse_sessions._text.credentials.names import NAME_PARTS, name_kind

Span = tuple[int, int]
"""The start and the end of a part of a text."""

LONGEST_NAME = 80
compiled = functools.cache(re.compile)
"""Compiles a pattern on first use, which keeps start-up short. Later calls cost less than `re`'s own cache."""

_WORD_CHARACTERS = bytes(code if chr(code).isalnum() or chr(code) in "_-." else 32 for code in range(128)).ljust(256)
_MOST_REMEMBERED = 1 << 17


class Clues(NamedTuple):
    """A text, and what the rules need to know about it."""

    text: str
    lowered: str
    """In lower case, with a question mark for each character outside ASCII, so that positions stay the same."""
    openings: set[str]
    """Which of the strings that the rules wait for are in `lowered`."""
    programs: set[str]
    """Which of the programs that take a password it names."""
    names: list[Span]
    """The identifiers that may name a credential, in order."""


class _Word(NamedTuple):
    """What one word contributes to the clues."""

    openings: tuple[str, ...]
    """Those that the word may be a part of."""
    programs: tuple[str, ...]
    is_name: bool


class ClueReader:
    """Finds the clues in texts. `openings` and `programs` are in lower case."""

    def __init__(self, openings: Iterable[str], programs: Iterable[str]) -> None:
        self._programs = frozenset(programs)
        # An opening such as `sign in` spans words, so it is filed under its longest word and confirmed in the text.
        self._by_part: dict[str, list[str]] = {part: [] for part in NAME_PARTS if part.isascii()}
        self._by_symbol: dict[str, list[str]] = defaultdict(list)
        for opening in set(openings):
            part = max(opening.encode().translate(_WORD_CHARACTERS).decode().split(), key=len, default="")
            if len(part) > 2 or opening[0].isalpha():
                self._by_part.setdefault(part, []).append(opening)
            else:
                self._by_symbol[opening[0]].append(opening)
        self._ordinary: set[str] = set()
        self._notable: dict[str, _Word] = {}

    def read(self, text: str) -> Clues:
        """The clues in a text."""
        encoded = text.encode("ascii", "replace")
        lowered, spaced = encoded.lower().decode(), f" {encoded.translate(_WORD_CHARACTERS).decode()} "
        words = list(itertools.filterfalse(self._ordinary.__contains__, spaced.split()))
        possible, programs, names = set[str](), set[str](), set[str]()
        for word, meaning in self._meanings(set(words)).items() if words else ():
            possible.update(meaning.openings)
            programs.update(meaning.programs)
            if meaning.is_name:
                names.add(word)
        for symbol, openings in self._by_symbol.items():
            if symbol in lowered:
                possible.update(openings)
        places = list(_places(filter(names.__contains__, words), spaced)) if names else []
        return Clues(text, lowered, set(filter(lowered.__contains__, possible)), programs, places)

    def _meanings(self, words: set[str]) -> dict[str, _Word]:
        meanings = {word: meaning for word in words if (meaning := self._notable.get(word))}
        if new := words.difference(meanings):
            if len(self._ordinary) + len(self._notable) > _MOST_REMEMBERED:
                self._ordinary, self._notable = set(), {}
            learned = self._classify(new)
            meanings.update(learned)
            self._notable.update(item for item in learned.items() if len(item[0]) <= LONGEST_NAME)
            self._ordinary.update(word for word in new if len(word) <= LONGEST_NAME and word not in learned)
        return meanings

    def _classify(self, words: set[str]) -> dict[str, _Word]:
        """The notable ones among new words. They are searched as one string, which is faster than one at a time."""
        joined = f" {' '.join(words)} "
        lowered = joined.lower()
        parts_of: dict[str, list[str]] = defaultdict(list)
        for part in filter(lowered.__contains__, self._by_part):
            at = lowered.find(part)
            while at >= 0:
                end = lowered.find(" ", at)
                parts_of[joined[lowered.rfind(" ", 0, at) + 1 : end]].append(part)
                at = lowered.find(part, end)
        named = self._programs.intersection(lowered.replace(".", " ").split())
        notable = {}
        for word in words if named else parts_of:
            parts = parts_of.get(word, ())
            meaning = _Word(
                tuple(opening for part in parts for opening in self._by_part[part]),
                tuple(named.intersection(word.lower().split("."))) if named else (),
                not NAME_PARTS.isdisjoint(parts) and name_kind(word[-LONGEST_NAME:]) is not None,
            )
            if any(meaning):
                notable[word] = meaning
        return notable


def _places(words: Iterable[str], spaced: str) -> Iterator[Span]:
    """Where each word stands, without closing punctuation. They come in order, so one pass finds them all."""
    at = 0
    for word in words:
        at = spaced.find(f" {word} ", at)
        yield at, at + len(word.rstrip(".-"))
        at += len(word) + 1
