"""Makes untrusted text safe to show."""

import functools
import re
from collections.abc import Callable

from pulse_sessions._text.credentials.finder import redact
from pulse_sessions._text.encoding import mend_surrogates

_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))"
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_ORDINARY = b"\t\n" + bytes(range(ord(" "), ord("~") + 1))
_REDACTION_MARGIN = 600


def printable(text: str) -> str:
    """The text without escape sequences, control characters or direction overrides. Newlines and tabs stay."""
    # Taking out the ordinary characters first is several times faster than searching all of a long text.
    if text.isprintable() or _unusual_characters(text).isprintable():
        return text
    if "\x1b" in text:
        text = re.sub(_ESCAPE_SEQUENCE, "", text)
    return str(mend_surrogates(re.sub(_CONTROL, "", text)))


def _unusual_characters(text: str) -> str:
    return text.encode(errors="surrogatepass").translate(None, _ORDINARY).decode(errors="surrogatepass")


def quote(text: str, limit: int = 200) -> str:
    """One printable, redacted line of at most `limit` characters."""
    return one_line(text, limit, redact)


@functools.lru_cache(maxsize=1024)
def quote_label(text: str, limit: int = 200) -> str:
    """`quote` for the short texts that a scan meets again and again, such as advice or the name of a branch."""
    return quote(text, limit)


def one_line(text: str, limit: int, clean: Callable[[str], str]) -> str:
    """The text as `clean` leaves it, on one line and cut to `limit` characters."""
    # Redact before cutting, and past the cut, since half a secret no longer matches its rule. Lines are joined only
    # afterwards, since some rules need to know where one ends.
    size = limit + _REDACTION_MARGIN
    window = text[: 20 * size]
    if len(window) > size:
        window = "\n".join(filter(None, (" ".join(line.split()) for line in window.splitlines())))
    shown = window[:size]
    line = " ".join(clean(shown if shown.isprintable() else printable(re.sub(r"[^\S\n ]", " ", shown))).split())
    if len(line) <= limit and len(window) <= size:
        return line
    return line[: limit - 1].rstrip() + "…"
