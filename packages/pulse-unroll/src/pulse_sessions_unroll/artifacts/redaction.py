"""Takes credentials out of a trace's source, leaving it a valid program."""

import ast
import bisect
import re
import warnings
from collections import Counter

import attrs
from pulse_sessions.text import find_secrets, redact

from pulse_sessions_unroll.reading.syntax import STRING_OR_COMMENT, holds_code

_CHECKED = (
    "every string and comment of the trace, against Pulse's patterns for credentials (replaced) and for e-mail "
    "addresses and long hexadecimal strings (counted, not replaced); names and other private text are not recognised"
)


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


def redact_source(text: str) -> tuple[str, Receipt]:
    replaced = Counter[str]()
    unescaped_clean = STRING_OR_COMMENT.sub(lambda token: _redact_escaped(token, replaced), text)
    clean = _redact_as_written(unescaped_clean, replaced)
    remaining = Counter(secret.kind for secret in find_secrets(clean, personal=True))
    return clean, Receipt(_CHECKED, len(text), text.count("[REDACTED:"), dict(replaced), dict(remaining))


def _redact_escaped(token: re.Match[str], replaced: Counter[str]) -> str:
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
    if not (secrets := find_secrets(value)):
        return written
    replaced.update(secret.kind for secret in secrets)
    return repr(redact(value))


def _redact_as_written(text: str, replaced: Counter[str]) -> str:
    """Over the whole text, since in `"password": "…"` the name and the value are two strings. Code is left alone."""
    if not (secrets := find_secrets(text)):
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
            replaced[secret.kind] += 1
    return "".join([*parts, text[position:]])
