"""Decides what is hidden in one text.

This is generous on purpose. `find_secrets`, on which accusations rest, is the strict part of it.
"""

import bisect
import re
from collections.abc import Callable, Iterable, Iterator

from pulse_sessions._text.credentials import commands, formats
from pulse_sessions._text.credentials.assignments import named_values
from pulse_sessions._text.credentials.clues import ClueReader, compiled
from pulse_sessions._text.credentials.tokens import random_tokens
from pulse_sessions._text.credentials.values import MARK_OPENING, is_credential, is_stand_in
from pulse_sessions._text.secrets import OPENINGS, Secret, secrets_at, without_overlaps

REDACTION_VERSION = 4
"""Rises when the rules hide more. Text that was stored under a lower number must be redacted again."""

_MARK = r"\[REDACTED:[a-z_]{1,40}(?:#\d{1,9})?\]"
_SHORTEST_TEXT = 6
# Escapes in JSON text, and colour codes. Both stand between a name and its value, or hide where a word starts.
_COLOUR = r"\[[0-9;]{0,40}[A-Za-z]"
_ESCAPE = rf"""\x1b{_COLOUR}|\\(?:\\?u001b{_COLOUR}|\\{{0,6}}+(["'nrt/]))"""
_UNESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_RULES = (
    ("assigned_secret", named_values),
    ("password", commands.command_passwords),
    ("credential", formats.placed_values),
    ("token", random_tokens),
)
_READER = ClueReader((*OPENINGS, *commands.OPENINGS, *formats.OPENINGS), commands.PROGRAMS)


def redact(text: str, *, personal: bool = False) -> str:
    """The text with each credential replaced by `[REDACTED:kind]`.

    `personal` also replaces e-mail addresses and long hexadecimal strings.
    """
    return replaced(text, find_hidden(text, personal=personal), lambda kind, _: f"[REDACTED:{kind}]")


def find_hidden(text: str, *, personal: bool = False) -> list[Secret]:
    """What `redact` replaces, in order and without overlaps."""
    if len(text) < _SHORTEST_TEXT:
        return []
    found = list(_in_escaped(text, personal) if "\\" in text or "\x1b" in text else _in_plain(text, personal))
    if found and MARK_OPENING in text:  # Redacting twice must change nothing.
        marks = [match.span() for match in re.finditer(_MARK, text)]
        found = [secret for secret in found if not _starts_in(marks, secret)]
    return without_overlaps(found) if found else found


def replaced(text: str, secrets: Iterable[Secret], mark: Callable[[str, str], str]) -> str:
    """The text with each secret replaced by what `mark` makes of its kind and its value."""
    parts, position = [], 0
    for secret in secrets:
        parts += [text[position : secret.start], mark(secret.kind, text[secret.start : secret.end])]
        position = secret.end
    return "".join([*parts, text[position:]]) if parts else text


def _in_plain(text: str, personal: bool) -> Iterator[Secret]:
    clues = _READER.read(text)
    for secret in secrets_at(clues.openings, text, clues.lowered, personal=personal):
        if _is_confirmed(secret.kind, text[secret.start : secret.end]):
            yield secret
    for kind, rule in _RULES:
        for start, end in rule(clues):
            yield Secret(kind, start, end)


def _is_confirmed(kind: str, value: str) -> bool:
    """The strict rules take any value after some names. Types, placeholders and code are let through here."""
    if kind == "assigned_secret":
        return is_credential(value.rstrip(")]}."), "token", literal=False)
    if kind == "possible_secret":
        return is_credential(value, "password", literal=False)
    return kind != "url_password" or not is_stand_in(value)


def _in_escaped(text: str, personal: bool) -> Iterator[Secret]:
    """Reads the text as it would be without its escapes, and gives places in the text as it is."""
    parts = compiled(_ESCAPE).split(text)
    parts[1::2] = [_UNESCAPED.get(letter, letter or "") for letter in parts[1::2]]
    if not (found := list(_in_plain("".join(parts), personal))):
        return
    ends, shifts = [0], [0]
    for match in compiled(_ESCAPE).finditer(text):
        shifts.append(shifts[-1] + len(match[0]) - len(match[1] or ""))
        ends.append(match.end() - shifts[-1])
    for secret in found:
        start, last = (at + shifts[bisect.bisect_right(ends, at) - 1] for at in (secret.start, secret.end - 1))
        yield Secret(secret.kind, start, last + 1)


def _starts_in(marks: list[tuple[int, int]], secret: Secret) -> bool:
    before = bisect.bisect_right(marks, secret.start, key=lambda span: span[0])
    return before > 0 and secret.start < marks[before - 1][1]
