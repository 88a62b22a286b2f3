"""Finds values by the name before them, in code, configuration, headers, addresses, flags and sentences."""

import re
from collections.abc import Iterator

from pulse_sessions._text.redaction.names import OPENINGS, NameKind, name_kind
from pulse_sessions._text.redaction.values import (
    is_credential,
    is_distinctive,
    is_generated,
    is_ordinary,
    is_random,
    is_stand_in,
)

Span = tuple[int, int]

_LONGEST_NAME = 80
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_-."
# What can stand between a name and its value. The group that matches says which syntax it is.
_LINK = r"""(?x)
    (?P<paired>(?:["']?[,\s]{1,40}(?:-\ )?["']?(?:[Vv]alue|default|ParameterValue)["']?\ ?[=:]\ {0,9})
        | ["']?\ ?>(?=[^\s<])(?=[^<\n]{1,500}+</) | >\s{0,40}<!\[CDATA\[ | </key>\s{0,40}<string>
        | </name>\s{0,40}<value> | ["']\ \{[^{}]{0,200}?default\ {1,20}=\ )
  | (?P<typed>(?::\ ?|\ )&?(?:str|[Ss]tring|bytes|SecretStr|Optional\[str\])\ =\ )
  | (?P<block>:\ [|>][-+]?[ \t]*+\r?\n[ \t]{1,40})
  | (?P<assigned>["'`*]{0,2}\]?[ \t]{0,40}+(?::=|=>|\?=|<-|->|=(?![=~])|:(?!:)|\uff1a|===?(?=\ ?["']))
        (?:\*\*\ )?[ \t]{0,40}+)
  | (?P<argument>["'`]\]?\)?(?:,\s{0,40}|\.(?:fill|type|send_?[kK]eys)\()(?=["'`]) | \((?=["']))
  | (?P<cell>[`*]{0,2}\ {0,40}\|\ {1,40})
  | (?P<told>[`*"']{0,2}(?:\ (?:for|of|on|to|in)(?:\ [^\s.,]\S{0,40}){1,4}?)?
        (?:\ (?:is|was|are|to|as|be|ist|lautet|est|es|é)(?:\ (?:now|still|just|set\ to|changed\ to))?:?
        |:|'s|\ [-\u2013\u2014])\ | \ ?[是为は]\ ?)
  | (?P<spaced>["']?[ \t]{1,40}+)
"""
# A quote that a letter or digit follows is part of the value.
_QUOTED = r"""(?:[bruNE@]|\*\*)?(?P<mark>["'`])(?P<value>(?:(?!(?P=mark)(?!\w))[^\n]){0,2000}+)(?P=mark)"""
# Punctuation ends a bare value only where the next field or the end of the word follows.
_BARE = r"""["'`]?(?P<value>(?:[^\s"'`,;&<，。]|[,;&](?![\w.-]{1,40}+ ?[=:]|[\s"'&]|$)|<(?!/)|["'](?=\w))++)"""
_SCHEME = r"(?i)(?:bearer|basic|token|digest|negotiate|ntlm|api-?key|key|bot|ssws|splunk|oauth|[a-z]+-token) +"


def named_values(text: str, lowered: str) -> Iterator[Span]:
    """The place of each value that its name gives away."""
    read_until = 0
    for start, end in _names(text, lowered):
        name = text[start:end]
        if end <= read_until or not (kind := name_kind(name)):
            continue
        if not (link := re.compile(_LINK).match(text, end)):
            continue
        before = lowered[max(0, start - 24) : start]
        if kind == "maybe" and re.search(r"(?:api|access|secret|private|licen[cs]e|master|tion|ing) $", before):
            kind = "token"
        elif re.search(r"(?:public|cache|primary|foreign|idempotency|host|unexpected) $", before):
            continue
        span, read_until = _value_after(link, name, kind, before)
        if span:
            yield span


def _names(text: str, lowered: str) -> list[Span]:
    """The identifiers that contain a telling word, in order."""
    found = set()
    for opening in OPENINGS:
        haystack = lowered if opening.isascii() else "" if text.isascii() else text
        at = haystack.find(opening)
        while at >= 0:
            end = at + len(opening)
            left, right = lowered[max(0, at - _LONGEST_NAME) : at], lowered[end : end + _LONGEST_NAME]
            start = at - len(left) + len(left.rstrip(_NAME_CHARACTERS))
            name_end = end + len(right) - len(right.lstrip(_NAME_CHARACTERS))
            found.add((start, end + len(lowered[end:name_end].rstrip(".-"))))
            at = haystack.find(opening, name_end)
    return sorted(found)


def _value_after(link: re.Match[str], name: str, kind: NameKind, before: str) -> tuple[Span | None, int]:
    """The value's place if it is to be hidden, and the position up to which no further name need be looked at."""
    text, at, syntax = link.string, link.end(), link.lastgroup
    if scheme := re.compile(_SCHEME).match(text, at + text.startswith(('"', "'"), at)):
        at, kind = scheme.end(), "token" if kind == "password" else kind
    quoted = re.compile(_QUOTED).match(text, at)
    if not (match := quoted or re.compile(_BARE).match(text, at, at + 4000)):
        return None, 0
    start, value = match.start("value"), match["value"]
    if not quoted:
        value = _without_closing_marks(value, is_prose=syntax in ("told", "spaced"))
    is_flag = name.startswith("-")
    if syntax == "spaced" and is_flag:
        hide = not value.startswith("-") and not _is_help(value) and is_credential(value, kind, literal=True)
    elif syntax in ("told", "spaced", "cell", "argument") and not (is_flag and syntax == "argument"):
        hide = _is_mentioned_credential(value, name, kind, link, quoted=bool(quoted), before=before)
    else:
        # `NAME=value` is a word of a command or a line of a .env file. In lower case it may be a keyword argument.
        is_word = link[0] == "=" and not text.startswith((",", ")"), start + len(value)) and not before.endswith("(")
        is_literal = bool(quoted) or syntax in ("paired", "block") or (is_word and (name.isupper() or value.isalnum()))
        if not quoted and kind == "password" and (setting := _whole_setting(link, name, before)):
            return setting, setting[1]
        is_test_result = f"{name}{link[0]}".upper() == "PASS: " and re.search(r"(?i)test|spec|/|^\d+$", value)
        if is_test_result or (name.lower().endswith("pwd") and value.startswith("/")):
            return None, 0
        hide = is_credential(value, kind, literal=is_literal) and not _is_harmless_hash(value, name, kind)
    return ((start, start + len(value)), start + len(value)) if hide else (None, 0)


def _is_mentioned_credential(
    value: str, name: str, kind: NameKind, link: re.Match[str], *, quoted: bool, before: str
) -> bool:
    """Without an equals sign the next word is usually prose, so the value must look the part."""
    is_plain_word = name.isalpha() and name[1:].islower()
    if link.lastgroup == "argument":
        if not re.search(r"""[(,] ?["'`][#\w\[=]*$|\.$""", before) and link[0] != "(":
            return is_generated(value)
        is_setter = link[0] != "(" or re.search(r"(?i)(?:^|\.)(?:set|with)|\.\w*(?:password|token|secret|key)$", name)
        return is_credential(value, kind, literal=True) and (
            is_distinctive(value) if is_setter else is_generated(value)
        )
    if kind == "maybe" or (is_plain_word and link.lastgroup == "spaced" and "pass" not in name.lower()):
        is_hash = re.fullmatch(r"[0-9a-f-]+", value) and kind == "maybe" and not name.isupper()
        return is_generated(value) and not is_hash
    if not is_credential(value, kind, literal=quoted or value.isdigit()):
        return False
    if value.isdigit():
        return link.lastgroup == "told" and kind == "password"
    return is_distinctive(value) or (quoted and kind == "password" and "`" not in link.string[link.end()])


def _whole_setting(link: re.Match[str], name: str, before: str) -> Span | None:
    """A password of plain words that fills the rest of a line of YAML, INI or a .env file."""
    if link.lastgroup != "assigned" or not re.search(r'(?:^|\n|": ")[ \t]*(?:- |export )?$', before):
        return None
    line = re.compile(r"([^\s,;(){}\[\]<>|=\"'`]{1,80}+(?: [^\s#,;(){}\[\]<>|=]{1,80}+){0,23}+)(?: +#|[ \r]*(?:\n|$))")
    if not (match := line.match(link.string, link.end())):
        return None
    words = match[1].split()
    if any(map(is_ordinary, words[:1])) or is_stand_in(words[0]) or name.lower() in ("pass", "pwd", "pin", "secret"):
        return None
    is_identifier = re.fullmatch(r"[A-Za-z]+(?:[_.][A-Za-z_.]+|[A-Z][a-z]+)|[A-Z][a-z]*(?:[A-Z][a-z]+)+", match[1])
    if is_identifier or (len(words) > 1 and is_distinctive(words[0]) and not words[0].islower()):
        return None
    is_about_password = name_kind(name) == "password" and not name.lower().endswith("secret")
    return match.span(1) if is_about_password and is_credential(match[1], "password", literal=True) else None


def _without_closing_marks(value: str, *, is_prose: bool) -> str:
    """Drops the brackets and the full stop that belong to the text around a value."""
    trimmed = value.rstrip(".:" if is_prose else "\\")
    for opening, closing in ("{}", "()", "[]"):
        if opening not in trimmed:
            trimmed = trimmed.removesuffix("]]>").rstrip(closing)
    return trimmed


def _is_help(value: str) -> bool:
    """Whether it is the word that a usage line puts for the value, as in `--token TOKEN`."""
    return value.isalpha() and value.isupper() and not is_random(value)


def _is_harmless_hash(value: str, name: str, kind: NameKind) -> bool:
    """Under a bare `key` or `session`, a UUID is an id."""
    is_uuid = len(value) == 36 and value.count("-") == 4
    return kind == "maybe" and is_uuid and name.lower() in ("key", "session", "code", "sid", "seed")
