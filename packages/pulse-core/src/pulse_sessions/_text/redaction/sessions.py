"""Redacts the text of a session, using what the rest of the session gives away."""

import functools
import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from pulse_sessions._model.session import Session
from pulse_sessions._text.credentials.finder import find_hidden, replaced
from pulse_sessions._text.credentials.names import name_kind
from pulse_sessions._text.credentials.values import is_credential, is_random
from pulse_sessions._text.quoting import one_line
from pulse_sessions._text.redaction.calls import lone_credentials
from pulse_sessions._text.redaction.known import KnownValues, telling_words
from pulse_sessions._text.secrets import Secret, find_secrets, without_overlaps

# Anything nested deeper is kept as JSON text, well before Python's stack would run out.
_DEEPEST = 50
# Looking a word up costs one pass over the session. Past this many, reading all of it once is cheaper.
_MOST_LOOKUPS = 200
# How many of a word's places are read. Names and hashes recur often and are seldom secret, so they get fewer.
_MOST_PLACES, _MOST_PLACES_OF_A_NAME = 500, 12
_CONTEXT = 200
_KEPT_FIELDS = frozenset({"role", "kind", "outcome", "event", "harness", "path", "call_id", "timestamp"})
_KEPT_IN_PARTS = _KEPT_FIELDS | {"id"}  # These ids pair calls with results.
_NAME_FIELDS = frozenset({"id", "parent_id", "model", "provider", "project", "name"})
_NAME_KEYS = ("name", "key", "Name", "Key", "field", "label", "selector", "element")
_VALUE_KEYS = ("value", "Value", "text")


def redact_session(session: Session, *, personal: bool = False) -> Session:
    """The session without credentials, including those that only an argument's name or another message gives away.

    `personal` also replaces e-mail addresses and long hexadecimal strings.
    """
    redactor = Redactor(session, personal=personal)
    redactor._read_all()
    clean: Session = redactor._record(session)
    return clean


class Redactor:
    """Redacts excerpts of one session. A value that is recognised anywhere in the session is hidden in all of them.

    It looks up only the words that it is asked to show, so a few lines of a long session cost little. Different values
    of one kind are numbered, so that calls which differed only in them do not turn into repeats.
    """

    def __init__(self, session: Session | None = None, *, personal: bool = False) -> None:
        self._unread = session
        self._personal = personal
        self._whole: str | None = None
        self._looked_up: set[str] = set()
        self._known = KnownValues()
        self._found: dict[str, list[Secret]] = {}
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def find(self, text: str) -> list[Secret]:
        """The places that `text` would replace, in order and without overlaps."""
        found = self._read(text)
        known = self._known_in(text)
        return without_overlaps([*found, *known]) if known else list(found)

    def text(self, text: str) -> str:
        """The text with each credential replaced by `[REDACTED:kind]`."""
        found = self.find(text)
        return replaced(text, found, self._mark) if found else text

    def quote(self, text: str, limit: int = 200) -> str:
        """One printable, redacted line of at most `limit` characters."""
        return one_line(text, limit, self.text)

    def value(self, value: Any) -> Any:
        """A JSON value, redacted by its text and by the keys and flags that its parts stand under."""
        return self._value(value, "", 0)

    def _repeats(self, text: str) -> str:
        """For text that `quote` has already redacted by itself: hides only what the session gives away."""
        return replaced(text, without_overlaps(self._known_in(text)), self._mark)

    def _record(self, record: Any) -> Any:
        """Every field of a session or of one of its parts, so that a new field is redacted without being listed."""
        changes = {}
        for name in _redacted_fields(type(record)):  # type: ignore[arg-type]
            if (old := getattr(record, name)) and type(old) not in (int, float, bool):
                new = self._name(old) if name in _NAME_FIELDS else self._field(old)
                if new != old:
                    changes[name] = new
        return attrs.evolve(record, **changes) if changes else record

    def _field(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, tuple):
            return tuple(map(self._field, value))
        return self._record(value) if attrs.has(type(value)) else self.value(value)

    def _name(self, name: str) -> str:
        """An id is often long and random, and must stay the same, so only the strict rules apply."""
        found = _strictly_found(name)
        return replaced(name, found, self._mark) if found else name

    def _value(self, value: Any, key: str, depth: int) -> Any:
        if depth == _DEEPEST and isinstance(value, Mapping | list):
            value = json.dumps(value, ensure_ascii=False)
        if _is_named_credential(key, value):
            return self._mark("assigned_secret", str(value))
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, Mapping):
            return {self.text(str(k)): self._value(item, name, depth + 1) for k, name, item in _named_items(value)}
        if isinstance(value, list | tuple):
            if _is_command(value):
                return self._arguments(list(value), key)
            return [self._value(item, key, depth + 1) for item in value]
        return value

    def _arguments(self, words: list[str], key: str) -> list[str]:
        """A list of strings may be a command, in which one word gives away the next."""
        line = shlex.join(words)
        hidden = [(line[secret.start : secret.end], secret.kind) for secret in self._read(line)]
        cleaned = []
        for word in words:
            for value, kind in hidden:
                word = word.replace(value, self._mark(kind, value)) if word.endswith(value) else word
            cleaned.append(self._value(word, key, 0))
        return cleaned

    def _read(self, text: str) -> list[Secret]:
        """Applies the rules to a text, once, and remembers the values that they find."""
        if (found := self._found.get(text)) is None:
            found = self._found[text] = find_hidden(text, personal=self._personal)
            for secret in found:
                self._known.add(text[secret.start : secret.end], secret.kind)
        return found

    def _read_all(self) -> None:
        session, self._unread = self._unread, None
        for text in _texts(session) if session else ():
            self._read(text)

    def _known_in(self, text: str) -> list[Secret]:
        for word in telling_words(text) if self._unread else ():
            if self._unread and word not in self._looked_up:
                self._look_up(word, self._unread)
        return self._known.find(text)

    def _look_up(self, word: str, session: Session) -> None:
        """Reads the text around each place where the session has the word."""
        self._looked_up.add(word)
        if len(self._looked_up) > _MOST_LOOKUPS:
            self._read_all()
            return
        if self._whole is None:
            self._whole = "\n\0\n".join(_texts(session))
        whole, read_after = self._whole, set[str]()
        is_name = re.fullmatch(r"[0-9a-f]+|[a-z-]+", word) or (word.isalpha() and not is_random(word))
        at, most = whole.find(word), _MOST_PLACES_OF_A_NAME if is_name else _MOST_PLACES
        while at >= 0 and len(read_after) < most:
            # The same words before it would give the same answer.
            if (before := whole[max(0, at - 24) : at]) not in read_after:
                read_after.add(before)
                # The line itself, and the one before it, which may hold the name.
                left = "\n".join(whole[max(0, at - _CONTEXT) : at].rpartition("\0")[2].split("\n")[-2:])
                window = left + whole[at : at + len(word) + _CONTEXT // 2].partition("\n")[0]
                for secret in self._read(window):
                    if secret.start <= len(left) and len(left) + len(word) <= secret.end:
                        self._known.add_part(word, window[secret.start : secret.end], secret.kind)
            at = whole.find(word, at + len(word))

    def _mark(self, kind: str, value: str) -> str:
        number = self._numbers[kind].setdefault(value, len(self._numbers[kind]) + 1)
        return f"[REDACTED:{kind}]" if number == 1 else f"[REDACTED:{kind}#{number}]"


@functools.cache
def _redacted_fields(record_type: type) -> list[str]:
    kept = _KEPT_FIELDS if issubclass(record_type, Session) else _KEPT_IN_PARTS
    return [field.name for field in attrs.fields(record_type) if field.name not in kept]


@functools.lru_cache(maxsize=1024)
def _strictly_found(name: str) -> list[Secret]:
    return find_secrets(name) if len(name) > 12 else []


def _texts(session: Session) -> Iterator[str]:
    """Everything that was said or passed to a tool, with arguments written so that the rules see their names."""
    yield from (f"password={shlex.quote(value)}" for value in lone_credentials(session))
    for message in session.messages:
        for each in (message, *message.results):
            yield from filter(None, (each.text, each.user_words, each.agreed_to))
        for call in message.calls:
            yield from _argument_texts(call.arguments, "", 0)


def _argument_texts(value: Any, key: str, depth: int) -> Iterator[str]:
    if _is_named_credential(key, value):
        yield f"password={shlex.quote(str(value))}"
    elif isinstance(value, str):
        yield value
    elif isinstance(value, (list, tuple)) and depth < _DEEPEST:
        if _is_command(value):
            yield shlex.join(value)
        for item in value:
            yield from _argument_texts(item, key, depth + 1)
    elif isinstance(value, (dict, Mapping)) and depth < _DEEPEST:
        for _, name, item in _named_items(value):
            yield from _argument_texts(item, name, depth + 1)


def _named_items(mapping: Mapping[Any, Any]) -> Iterator[tuple[Any, str, Any]]:
    """Each key, the name that its value stands under, and the value.

    In `{"name": "DB_PASSWORD", "value": "x"}`, and in a call that types into a form field, that name is another value.
    """
    for key, item in mapping.items():
        name = str(key)
        if name in _VALUE_KEYS:
            labels = (mapping[each] for each in _NAME_KEYS if isinstance(mapping.get(each), str))
            fields = (re.sub(r"(?i)\W(?:input|field|text ?box)\W*$", "", label[-80:]) for label in labels)
            name = next(filter(name_kind, fields), name)
        yield key, name, item


def _is_named_credential(key: str, value: Any) -> bool:
    if type(value) not in (str, int) or not (kind := name_kind(key[-80:])):
        return False
    return is_credential(str(value), kind, literal=True) and (kind == "password" or isinstance(value, str))


def _is_command(items: list[Any] | tuple[Any, ...]) -> bool:
    return 1 < len(items) <= 200 and all(isinstance(item, str) for item in items)
