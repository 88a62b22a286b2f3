"""Reduces text to a form in which a phrase is found by substring search, with no pattern to compile."""

import itertools

BREAK = "."
"""The word that stands for any punctuation between clauses."""

_BREAKS, _SPACES = b".,;!?()\n|", b'"#$%&*+/:<=>@[\\]^`{}~\t\r'
_ASCII = bytes.maketrans(_BREAKS + _SPACES, b"." * len(_BREAKS) + b" " * len(_SPACES)).lower()
_ALL_ASCII = bytes(range(128))
_WIDE = {
    **dict.fromkeys("。，、；！？…—–¿¡（）", "."),
    **dict.fromkeys("：“”„«»「」\xa0", " "),
    "’": "",
    "ё": "е",
}


class Words:
    """Lower-case words between single spaces, without apostrophes: ` . no . thats wrong . `."""

    __slots__ = ("all", "count", "text")

    def __init__(self, text: str) -> None:
        words = split(text)
        self.text = f" . {' '.join(words)} . "
        self.all = frozenset(words)
        self.count = len(words) - (self.text.count(BREAK) - 2)  # The two outer breaks are not in `words`.

    def terms(self) -> frozenset[str]:
        """What to compare with another text: words, or pairs of characters in a script without spaces."""
        if self.text.isascii() or not (unspaced := self._unspaced()):
            return self.all - {BREAK}
        pairs = (word[at : at + 2] for word in unspaced for at in range(len(word) - 1))
        return self.all.difference([BREAK], unspaced).union(pairs)

    @property
    def length(self) -> int:
        """In words, counting two characters as one where a script has no spaces."""
        if self.text.isascii():
            return self.count
        return self.count + sum(len(word) // 2 for word in self._unspaced())

    def _unspaced(self) -> list[str]:
        return [word for word in itertools.filterfalse(str.isascii, self.all) if is_unspaced(word)]


def split(text: str) -> list[str]:
    """The words of a text in lower case, with `BREAK` for punctuation. It works on bytes, which is faster."""
    data = text.encode("utf-8", "replace")
    # Most text that is not all ASCII has only a few dashes and symbols, so only those are examined.
    wide = "" if text.isascii() else data.translate(None, _ALL_ASCII).decode()
    if wide != wide.lower():
        data, wide = text.lower().encode("utf-8", "replace"), wide.lower()
    data = data.replace(b" - ", b".")
    for mark in _WIDE.keys() & wide if wide else ():
        data = data.replace(mark.encode(), _WIDE[mark].encode())
    return data.translate(_ASCII, b"'").replace(b".", b" . ").decode().split()


def is_unspaced(text: str) -> bool:
    """Whether it holds Chinese or Japanese."""
    return not text.isascii() and any("\u3040" <= character <= "\u9fff" for character in text[:40])


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    """The Jaccard index."""
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0.0
