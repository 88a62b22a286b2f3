"""Redacts a whole session: its text, its tool arguments and whatever its loader added."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from pulse_sessions._model.session import Message, Session
from pulse_sessions._text.secrets import Secret, find_secrets

_MARK = r"\[REDACTED:[a-z_]{1,40}(?:#\d{1,9})?\]"
# A colour code or an escaped line break ends in a letter, which hides the start of a key behind it.
_HIDING_PREFIX = r"(?:\x1b|\\u001b)\[[0-9;]{0,40}[A-Za-z]|\\[nrt]"
_KNOWN_ONLY_BY_CONTEXT = ("assigned_secret", "url_password", "bearer_token", "basic_auth")
_SHORTEST_SECRET, _SHORTEST_ECHO, _MOST_ECHOES = 6, 8, 200
# Anything nested deeper is kept as JSON text, well before Python's stack would run out.
_DEEPEST = 50


def redact_session(session: Session, *, personal: bool = False) -> Session:
    """The session without credentials, also those that only an argument's name or another message gives away.

    `personal` adds e-mail addresses and long hexadecimal strings.
    """
    redactor = _Redactor(personal)
    # A password known by its context may also stand bare, earlier or later. Only a second pass can know that.
    once = redactor.session(session)
    return redactor.session(session) if redactor.learn_echoes() else once


def _secrets(text: str, context: str, *, personal: bool) -> Iterator[Secret]:
    """`context` is what a structured value would follow as text, such as `password="`."""
    whole = context + text
    if "\\" in whole or "\x1b" in whole:
        whole = re.sub(_HIDING_PREFIX, lambda match: " " * len(match[0]), whole)
    for secret in find_secrets(whole, personal=personal):
        start, end = secret.start - len(context), secret.end - len(context)
        if end > 0 and not re.compile(_MARK).match(text, max(start, 0)):
            is_whole_value = context and start == 0 and secret.kind == "assigned_secret"
            yield Secret(secret.kind, max(start, 0), len(text) if is_whole_value else end)
            if is_whole_value:
                return


class _Redactor:
    """Numbers the values of one kind, so that calls which differed only in them do not turn into repeats."""

    def __init__(self, personal: bool) -> None:
        self._personal = personal
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)
        self._echoes: dict[str, str] = {}

    def learn_echoes(self) -> bool:
        """Values that mix letters and digits: replacing an ordinary word everywhere would ruin the text."""
        found = [(value, kind) for kind in _KNOWN_ONLY_BY_CONTEXT for value in self._numbers[kind]]
        distinctive = [
            (value, kind)
            for value, kind in found
            if len(value) >= _SHORTEST_ECHO and re.search(r"\d", value) and re.search("[A-Za-z]", value)
        ]
        self._echoes = dict(sorted(distinctive[:_MOST_ECHOES], key=lambda pair: -len(pair[0])))
        return bool(self._echoes)

    def session(self, session: Session) -> Session:
        return attrs.evolve(
            session,
            id=self._name(session.id),
            parent_id=session.parent_id and self._name(session.parent_id),
            model=self._name(session.model),
            provider=self._name(session.provider),
            project=session.project and self._name(session.project),
            messages=tuple(map(self._message, session.messages)),
            usage=tuple(attrs.evolve(usage, model=self._name(usage.model)) for usage in session.usage),
            skills=tuple(map(self._text, session.skills)),
            tags=tuple(map(self._text, session.tags)),
            details=self._value(session.details),
        )

    def _message(self, message: Message) -> Message:
        calls = (attrs.evolve(c, name=self._name(c.name), arguments=self._value(c.arguments)) for c in message.calls)
        return attrs.evolve(
            message,
            text=self._text(message.text),
            name=message.name and self._name(message.name),
            calls=tuple(calls),
            results=tuple(map(self._message, message.results)),
        )

    def _value(self, value: Any, context: str = "", depth: int = 0) -> Any:
        if depth == _DEEPEST and isinstance(value, Mapping | list):
            value = json.dumps(value, ensure_ascii=False)
        if isinstance(value, str):
            return self._text(value, context)
        if isinstance(value, Mapping):
            items = ((str(key), item) for key, item in value.items())
            return {self._text(key): self._value(item, f'{key[-60:]}="', depth + 1) for key, item in items}
        if isinstance(value, list | tuple):
            flags = (f"{item} " if isinstance(item, str) and item.startswith("--") else context for item in value)
            pairs = zip(value, (context, *flags), strict=False)
            return [self._value(item, before[-64:], depth + 1) for item, before in pairs]
        return value

    def _name(self, name: str) -> str:
        """An id is often a long hexadecimal string, and must stay the same."""
        return self._replaced(name, _secrets(name, "", personal=False))

    def _text(self, text: str, context: str = "") -> str:
        if len(text) < _SHORTEST_SECRET:
            return text
        text = self._replaced(text, _secrets(text, context, personal=self._personal))
        for value, kind in self._echoes.items():
            if value in text:
                text = text.replace(value, self._mark(kind, value))
        return text

    def _replaced(self, text: str, secrets: Iterator[Secret]) -> str:
        parts, position = [], 0
        for secret in secrets:
            parts += [text[position : secret.start], self._mark(secret.kind, text[secret.start : secret.end])]
            position = secret.end
        return "".join([*parts, text[position:]])

    def _mark(self, kind: str, value: str) -> str:
        number = self._numbers[kind].setdefault(value, len(self._numbers[kind]) + 1)
        return f"[REDACTED:{kind}]" if number == 1 else f"[REDACTED:{kind}#{number}]"
