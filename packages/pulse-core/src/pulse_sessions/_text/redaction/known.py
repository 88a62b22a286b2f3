"""Remembers the credentials of one session, so that they are hidden where nothing else gives them away."""

import functools
import re
from collections import defaultdict

from pulse_sessions._text.credentials.values import MARK_OPENING, is_distinctive, is_random
from pulse_sessions._text.secrets import Secret

_SHORTEST = 6
_LONGEST = 400
_RUN = r"[A-Za-z0-9]++"
_RUN_CHARACTERS = bytes(code if chr(code).isalnum() else 32 for code in range(128)).ljust(256)
# A word with a digit or a capital inside it, one beside a symbol that passwords use, a long one, or joined words.
_TELLING = (
    r"(?<![A-Za-z0-9])(?:(?P<marked>[A-Za-z0-9]{3,}+(?=[!@#$%^&*]\w))"
    r"|(?=[A-Za-z0-9]{6})(?=[A-Za-z]*+\d|[A-Z]*+[a-z]++[A-Z])[A-Za-z0-9]++"
    r"|(?<![/.-])[a-z]{3,}+(?:-[a-z]{3,}+){2,}+(?![/.]\w)"
    r"|[A-Za-z]{3,}+[_-]\d{2,}+|[a-z]{10,}+)"
)
# A generated password may have so many symbols that none of its parts is a word by that rule.
_SYMBOL_RICH = r"(?<![A-Za-z0-9!@#$%^&*])[!@#$%^&*]{0,3}+[A-Za-z0-9]{1,5}+[!@#$%^&*][A-Za-z0-9!@#$%^&*]{3,40}+"
_MOST_SEARCHES = 50
_PERSONAL_KINDS = ("email", "hex_secret")
# Keeps time linear even when many values share their longest word.
_MOST_PER_WORD = 8


def telling_words(text: str) -> list[str]:
    """The words of a text that could be part of a credential. Ordinary words and identifiers are not among them."""
    if MARK_OPENING in text:
        text = re.sub(r"\[REDACTED:[\w#]{1,50}\]", " ", text)
    words = [word[0] for word in re.finditer(_TELLING, text) if word["marked"] or _is_telling(word[0])]
    return words + re.findall(_SYMBOL_RICH, text)


@functools.lru_cache(maxsize=4096)
def _is_telling(word: str) -> bool:
    if word.isdigit():
        return len(word) >= 8
    return not word.isalpha() or is_random(word) or (len(word) >= 16 and word.islower())


class KnownValues:
    """A set of credentials that can be searched for in time that does not grow with their number."""

    def __init__(self) -> None:
        # Under the longest run of letters and digits in each value: the value, where that run starts, and its kind.
        self._by_run: dict[str, dict[str, tuple[int, str]]] = defaultdict(dict)

    def add(self, value: str, kind: str) -> None:
        """Remembers a value, unless it is an ordinary word: hiding `postgres` everywhere would ruin the text."""
        if kind in _PERSONAL_KINDS or not _SHORTEST <= len(value) <= _LONGEST:
            return
        is_phrase = len(value) >= 16 and "/" not in value
        if is_distinctive(value) or is_phrase or (value.isdigit() and len(value) >= 8):
            self._remember(value, kind)

    def add_part(self, part: str, value: str, kind: str) -> None:
        """Remembers a part of a value, such as what is left of it after a cut."""
        if len(part) >= _SHORTEST and is_random(part) and kind not in _PERSONAL_KINDS and part != value:
            self._remember(part, kind)

    def find(self, text: str) -> list[Secret]:
        """Each place where the text has a known value."""
        if len(self._by_run) <= _MOST_SEARCHES and not any(map(text.__contains__, self._by_run)):
            return []
        # A value may be joined to a flag or follow an escape, as in `-pVALUE` and `\nVALUE`.
        runs = set(text.encode("ascii", "replace").translate(_RUN_CHARACTERS).decode().split())
        present = {run for run in runs if run in self._by_run or run[1:] in self._by_run}
        found = []
        for match in re.finditer(_RUN, text) if present else ():
            for skipped in (0, 1) if match[0] in present else ():
                for value, (offset, kind) in self._by_run.get(match[0][skipped:], {}).items():
                    if (start := match.start() + skipped - offset) >= 0 and text.startswith(value, start):
                        found.append(Secret(kind, start, start + len(value)))
        return found

    def _remember(self, value: str, kind: str) -> None:
        run = max(re.finditer(_RUN, value), key=lambda match: len(match[0]), default=None)
        if run and len(self._by_run[run[0]]) < _MOST_PER_WORD:
            self._by_run[run[0]].setdefault(value, (run.start(), kind))
