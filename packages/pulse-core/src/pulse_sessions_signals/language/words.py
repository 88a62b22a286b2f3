"""Reduces text to a form in which a phrase is found by substring search, with no pattern to compile."""

import itertools

BREAK = "."
"""The word that stands for any punctuation between clauses."""

_BREAKS, _SPACES = b".,;!?()\n|", b'"#$%&*+/:<=>@[\\]^`{}~\t\r'
_ASCII = bytes.maketrans(_BREAKS + _SPACES, b"." * len(_BREAKS) + b" " * len(_SPACES))
_WIDE = (
    *((mark, ".") for mark in "。，、；！？…—–¿¡（）"),
    *((mark, " ") for mark in "：“”„«»「」\xa0"),
    ("’", ""),
    ("ё", "е"),
)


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
    text = text.lower().replace(" - ", ".")
    if not text.isascii():
        for mark, plain in _WIDE:
            text = text.replace(mark, plain)
    plain_bytes = text.encode("utf-8", "replace").translate(_ASCII, b"'")
    return plain_bytes.decode().replace(".", " . ").split()


def is_unspaced(text: str) -> bool:
    """Whether it holds Chinese or Japanese."""
    return not text.isascii() and any("\u3040" <= character <= "\u9fff" for character in text[:40])


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    """The Jaccard index."""
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0.0
