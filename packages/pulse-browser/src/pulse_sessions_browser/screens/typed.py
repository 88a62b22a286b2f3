"""Masks typed values where a page echoes them."""

import html
import json
import re
import time
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

import attrs
from pulse_sessions.text import mend_surrogates

MASK = "[typed]"

_WHOLE_WORD_BELOW = 4
_NOT_AN_ECHO = r"(?<!\d[:./-])(?<!step )(?<!page )(?<!\d of )"
"""Typing a quantity of 2 must not blur "Step 2 of 3", or a clock."""
_HEAD = 12
_SECRET_WHOLE_WORD_BELOW = 8
"""A shorter secret may be part of an ordinary word, and masking it there would give it away."""
_SECRET_HEAD = 6
_LONGEST_CUT = 100
_ELLIPSIS = re.compile(r"…|\.\.\.")


@attrs.frozen
class _Value:
    pattern: re.Pattern[str]
    head: re.Pattern[str] | None
    already_shown: frozenset[str]
    typed_at: int


class TypedValues:
    """The values to mask. They are kept in memory only."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._secrets: list[re.Pattern[str]] = []
        self._values: dict[str, _Value] = {}
        self._masked: dict[str, tuple[str, tuple[int, ...]]] = {}
        self.latest = 0
        """When the last value was typed. A value's time also serves as its name."""
        for value in values:
            self.add(value, ())

    def add_secret(self, secret: str) -> None:
        """Masks a secret wherever it shows, whole or cut short, even in text that was there before."""
        whole = _pattern(secret).pattern
        if len(secret) < _SECRET_WHOLE_WORD_BELOW:
            whole = rf"(?<![^\W_])(?:{whole})(?![^\W_])"
        beginnings = [re.escape(secret[:end]) for end in range(_SECRET_HEAD, min(len(secret), _LONGEST_CUT))]
        cut_short = rf"|(?:{'|'.join(beginnings)})(?=…|\.\.\.)" if beginnings else ""
        self._secrets.append(re.compile(whole + cut_short, re.IGNORECASE))
        self._masked.clear()

    def mask_secrets(self, text: str) -> str:
        for pattern in self._secrets:
            text = pattern.sub(MASK, text)
        return text

    def add(self, value: str, shown: Iterable[str], typed_at: int | None = None) -> list[str]:
        """Starts masking a value, except in the text that was `shown` before it was typed. Returns that text."""
        value, shown = mend_surrogates(value), list(shown)
        spared: set[str] = set()
        typed_at = typed_at or max(time.time_ns(), self.latest + 1)
        for part in {" ".join(text.split()) for text in (value, *value.splitlines())} - {""}:
            if part not in self._values:
                pattern = _pattern(part)
                head = _pattern(part[:_HEAD]) if len(part) > _HEAD else None
                self._values[part] = _Value(pattern, head, frozenset(filter(pattern.search, shown)), typed_at)
            known = self._values[part]
            self._values[part] = attrs.evolve(known, typed_at=max(typed_at, known.typed_at))
            self.latest = max(self.latest, typed_at)
            spared |= known.already_shown
        self._values = dict(sorted(self._values.items(), key=lambda item: (-len(item[0]), -item[1].typed_at)))
        self._masked.clear()
        return sorted(spared)

    def mask(self, text: str) -> str:
        return self._cached(text)[0] if self._values or self._secrets else text

    def echoes(self, text: str) -> tuple[int, ...]:
        """When each of the values that the text echoes was typed."""
        return self._cached(text)[1] if self._values else ()

    def _cached(self, text: str) -> tuple[str, tuple[int, ...]]:
        if text not in self._masked:
            if len(self._masked) > 50_000:
                self._masked.clear()
            self._masked[text] = self._mask(text)
        return self._masked[text]

    def _mask(self, original: str) -> tuple[str, tuple[int, ...]]:
        text = self.mask_secrets(original).replace(MASK, "\0")  # A stand-in that no later value can match inside.
        times = []
        for value in self._values.values():
            if original in value.already_shown:
                continue
            before, text = text, value.pattern.sub("\0", text)
            head = value.head.search(text) if value.head else None
            if head and (cut := _ELLIPSIS.search(text, head.end())):
                text = text[: head.start()] + "\0" + text[cut.end() :]
            if text != before:
                times.append(value.typed_at)
        return text.replace("\0", MASK), tuple(times)


def _pattern(value: str) -> re.Pattern[str]:
    """Also matches the value in another case, as a slug, or escaped for an address, JSON or HTML."""
    forms = {value, quote(value), quote(value, safe=""), quote_plus(value), html.escape(value)}
    forms |= {json.dumps(value, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)}
    choices = [re.escape(form) for form in sorted(forms, key=lambda form: (-len(form), form))]
    if len(words := re.findall(r"[^\W_]+", value)) > 1:
        choices.append(r"(?:%[0-9a-f]{2}|[\W_]){1,12}".join(map(re.escape, words)))
    body = "|".join(choices)
    if len(value) < _WHOLE_WORD_BELOW and value.isascii():
        body = rf"(?<![a-z0-9]){_NOT_AN_ECHO}(?:{body})(?![a-z0-9]|[:./-]\d)"
    return re.compile(body, re.IGNORECASE)
