"""Takes credentials out of a trace's source, leaving it a valid program."""

import ast
import bisect
import re
import warnings
from collections import Counter
from typing import NamedTuple

import attrs
from pulse_sessions.text import Redactor, Secret, find_secrets, redact

from pulse_sessions_unroll.reading.syntax import STRING_OR_COMMENT, holds_code

_CHECKED = (
    "every string and comment of the trace, against Pulse's patterns for credentials (replaced) and for e-mail "
    "addresses and long hexadecimal strings (counted, not replaced); names and other private text are not recognised"
)
# Letters and digits both, or a password that is a plain word would take that word out of the whole conversation.
_DISTINCTIVE = re.compile(r"(?=.{0,199}\d)(?=.{0,199}[A-Za-z])[^\\\"']{8,200}")
_MOST_REPEATED = 200


@attrs.frozen
class Receipt:
    """Counts are of places in the file, where one message stands several times."""

    checked: str
    characters_checked: int
    marks_from_capture: int
    """`[REDACTED:…]` marks that were there already."""
    replaced: dict[str, int]
    remaining: dict[str, int]
    """What a second search, of the bundled text, still found."""


class _Found(NamedTuple):
    kind: str
    value: str


def redact_source(text: str) -> tuple[str, Receipt]:
    found: list[_Found] = []
    clean = STRING_OR_COMMENT.sub(lambda token: _redact_escaped(token, found), text)
    clean = _redact_as_written(clean, Redactor().find(clean), found)
    clean = _redact_as_written(clean, _repeats(clean, found), found)
    replaced = Counter(each.kind for each in found)
    remaining = Counter(secret.kind for secret in find_secrets(clean, personal=True))
    return clean, Receipt(_CHECKED, len(text), text.count("[REDACTED:"), dict(replaced), dict(remaining))


def _redact_escaped(token: re.Match[str], found: list[_Found]) -> str:
    """By its value, since escapes can hide a secret and a cut through one would break the string."""
    written = token[0]
    has_prefix = token.string[token.start() - 1 : token.start()].isalpha()
    if "\\" not in written or written[0] == "#" or has_prefix:
        return written
    try:
        with warnings.catch_warnings(action="ignore"):
            value: str = ast.literal_eval(written)
    except (SyntaxError, ValueError):
        return written
    if not (secrets := Redactor().find(value)):
        return written
    found += [_Found(secret.kind, value[secret.start : secret.end]) for secret in secrets]
    return repr(redact(value))


def _repeats(text: str, found: list[_Found]) -> list[Secret]:
    """A password that only its name gave away also stands, without that name, in the prompt that supplied it."""
    kinds = {each.value: each.kind for each in found if _DISTINCTIVE.fullmatch(each.value)}
    if not (values := sorted(list(kinds)[:_MOST_REPEATED], key=len, reverse=True)):
        return []
    return [Secret(kinds[match[0]], *match.span()) for match in re.finditer("|".join(map(re.escape, values)), text)]


def _redact_as_written(text: str, secrets: list[Secret], found: list[_Found]) -> str:
    """Over the whole text, since in `"password": "…"` the name and the value are two strings. Code is left alone."""
    if not secrets:
        return text
    tokens = list(STRING_OR_COMMENT.finditer(text))
    parts, position = [], 0
    for secret in secrets:
        if not (after := bisect.bisect_right(tokens, secret.start, key=lambda token: token.start())):
            continue
        token = tokens[after - 1]
        end = min(secret.end, token.end() - (text[token.start()] != "#"))
        if secret.kind == "assigned_secret" and token[0][0] != "#" and secret.start == token.start() + 1:
            end = token.end() - 1  # The whole string is the value, spaces and punctuation too.
        if max(token.start(), position - 1) < secret.start < end and not (holds_code(token) and "{" in token[0]):
            parts += [text[position : secret.start], f"[REDACTED:{secret.kind}]"]
            position = end
            found.append(_Found(secret.kind, text[secret.start : end]))
    return "".join([*parts, text[position:]])
