"""Masks typed values where a page echoes them."""

import re
from collections.abc import Iterable

import attrs

MASK = "[typed]"

_SEPARATOR = r"[\s_+-]"
_WHOLE_WORD_BELOW = 4
_HEAD = 12
_ELLIPSIS = re.compile(r"…|\.\.\.")


@attrs.frozen
class _Value:
    pattern: re.Pattern[str]
    head: re.Pattern[str] | None
    already_shown: frozenset[str]


class TypedValues:
    """Lives in memory only."""

    def __init__(self) -> None:
        self._values: dict[str, _Value] = {}
        self._masked: dict[str, str] = {}

    def add(self, value: str, shown: Iterable[str]) -> list[str]:
        """Text that was `shown` before the value was typed is no echo. Returns the part of it that is spared."""
        shown = list(shown)
        spared: set[str] = set()
        for part in {" ".join(text.split()) for text in (value, *value.splitlines())} - {""}:
            if part not in self._values:
                pattern = _pattern(part)
                head = _pattern(part[:_HEAD]) if len(part) > _HEAD else None
                self._values[part] = _Value(pattern, head, frozenset(filter(pattern.search, shown)))
                self._values = dict(sorted(self._values.items(), key=lambda item: -len(item[0])))
                self._masked.clear()
            spared |= self._values[part].already_shown
        return sorted(spared)

    def mask(self, text: str) -> str:
        if not self._values:
            return text
        if text not in self._masked:
            if len(self._masked) > 50_000:
                self._masked.clear()
            self._masked[text] = self._mask(text)
        return self._masked[text]

    def _mask(self, original: str) -> str:
        text = original.replace(MASK, "\0")  # A stand-in that no later value can match inside.
        for value in self._values.values():
            if original in value.already_shown:
                continue
            text = value.pattern.sub("\0", text)
            head = value.head.search(text) if value.head else None
            if head and (cut := _ELLIPSIS.search(text, head.end())):
                text = text[: head.start()] + "\0" + text[cut.end() :]
        return text.replace("\0", MASK)


def _pattern(value: str) -> re.Pattern[str]:
    """Also matches the value in another case or as a slug."""
    words = [word for word in re.split(_SEPARATOR, value) if word] or [value]
    body = f"{_SEPARATOR}{{1,40}}".join(map(re.escape, words))
    if len(value) < _WHOLE_WORD_BELOW and value.isascii():
        body = rf"(?<![a-z0-9]){body}(?![a-z0-9])"
    elif len(words) > 1:
        body = f"{re.escape(value)}|{body}"
    return re.compile(body, re.IGNORECASE)
