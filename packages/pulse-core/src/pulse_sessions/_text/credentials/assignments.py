"""Finds values by the name before them, in code, configuration, headers, addresses, flags and sentences."""

import re
from collections.abc import Iterator

from pulse_sessions._text.credentials.clues import LONGEST_NAME, Clues, Span, compiled
from pulse_sessions._text.credentials.names import FOREIGN_PASSWORDS, NameKind, name_kind
from pulse_sessions._text.credentials.values import (
    SHORTEST_KEY,
    UUID,
    is_credential,
    is_distinctive,
    is_generated,
    is_ordinary,
    is_random,
    is_stand_in,
)

# What can stand between a name and its value. The group that matches says which syntax it is.
_LINK = r"""(?x)
    (?P<paired>(?:["']?[,\s]{1,40}(?:-\ )?["']?(?:[Vv]alue|default|ParameterValue)["']?\ ?[=:]\ {0,9})
        | ["']?\ ?>(?=[^\s<])(?=[^<\n]{1,500}+</) | >\s{0,40}<!\[CDATA\[ | </key>\s{0,40}<string>
        | </name>\s{0,40}<value> | ["']\ \{[^{}]{0,200}?default\ {1,20}=\ | ":\ ?\{[^{}]{0,200}?"value":\ ?)
  | (?P<typed>(?::\ ?|\ )&?(?:str|[Ss]tring|bytes|SecretStr|Optional\[str\])\ =\ |:\ [A-Z]\w{1,40}+\ =\ )
  | (?P<block>:\ [|>][-+]?[ \t]*+\r?\n[ \t]{1,40})
  | (?P<below>["']?:[ \t]{0,9}+\r?\n\s{0,40}+(?=\S{6,200}+[ \r]*+(?:\n|$)(?<!:)(?<!:\n)))
  | (?P<fallback>["']?[\])]?\ (?:\|\||\?\?|or)\ (?=["']))
  | (?P<assigned>["'`*]{0,2}\]?[ \t]{0,40}+(?::=|=>|\?=|<-|->|=(?![=~])|:(?!:)|\uff1a|===?(?=\ ?["']))
        (?:\*\*\ )?[ \t]{0,40}+)
  | (?P<argument>["'`]\]?\)?(?:,\s{0,40}|\.(?:fill|type|send_?[kK]eys)\()(?=["'`]) | \((?=["']))
  | (?P<cell>[`*]{0,2}\ {0,40}\|\ {1,40})
  | (?P<told>[`*"']{0,2}(?:\ (?:for|of|on|to|in)(?:\ [^\s.,]\S{0,40}){1,4}?)?
        (?:\ (?:is|was|are|to|as|be|ist|lautet|est|es|é)(?:\ (?:now|still|just|set\ to|changed\ to))?:?
        |:|'s|\ [-\u2013\u2014\u2192]|\ ->)\ | \ ?[是为は]\ ?)
  | (?P<spaced>["']?[ \t]{1,40}+)
"""
# A quote that a letter or digit follows is part of the value.
_QUOTED = r"""(?:[bruNE@]|\*\*)?(?P<mark>["'`])(?P<value>(?:(?!(?P=mark)(?!\w))[^\n]){0,2000}+)(?P=mark)"""
# Punctuation ends a bare value only where the next field or the end of the word follows.
_BARE = r"""["'`]?(?P<value>(?:[^\s"'`,;&<，。]|[,;&](?![\w.-]{1,40}+ ?[=:]|[\s"'&]|$)|<(?!/)|["'](?=\w))++)"""
_SCHEME = r"(?i)(?:bearer|basic|token|digest|negotiate|ntlm|api-?key|key|bot|ssws|splunk|oauth|[a-z]+-token) +"
# The word before a name can settle what it is, as in "API key" and "foreign key".
_BEFORE_SECRET_KEY = (
    *("api ", "access ", "secret ", "private ", "license ", "licence ", "master ", "recovery ", "backup "),
    *("tion ", "ing "),  # "encryption key", "signing key"
)
_BEFORE_HARMLESS_KEY = ("public ", "cache ", "primary ", "foreign ", "idempotency ", "host ", "unexpected ")
# After these verbs, "token to X" says where it goes, and not what it is.
_MOVING = r"\b(?:renam|mov|migrat|convert|add|cop[yi]|send|sent|sav|writ)\w* (?:\w+ )?[`'\"]?$"
_WHAT_PASSES = r"\b(?:tests|checks|suites|specs|builds|gates|all|both|they)(?: now| still| also)? $"


def named_values(clues: Clues) -> Iterator[Span]:
    """The place of each value that its name gives away."""
    text, lowered, read_until = clues.text, clues.lowered, 0
    names = clues.names if text.isascii() else sorted([*clues.names, *_foreign_names(text)])
    for start, end in names:
        if end <= read_until or not (link := compiled(_LINK).match(text, end)):
            continue
        name = text[max(start, end - LONGEST_NAME) : end]
        if not (kind := name_kind(name)):
            continue
        before = lowered[max(0, start - 24) : start]
        if (
            kind == "maybe"
            and (name.lower() != "code" or before.endswith(("recovery ", "backup ")))
            and before.endswith(_BEFORE_SECRET_KEY)
        ):
            kind = "token"
        elif before.endswith(_BEFORE_HARMLESS_KEY):
            continue
        span, read_until = _value_after(link, name, kind, before)
        if span:
            yield span


def _foreign_names(text: str) -> Iterator[Span]:
    """The words for "password" that are not written in ASCII."""
    for foreign in FOREIGN_PASSWORDS:
        if not foreign.isascii() and foreign[1:] in text:
            yield from (match.span() for match in re.finditer(f"(?i){foreign}", text))


def _value_after(link: re.Match[str], name: str, kind: NameKind, before: str) -> tuple[Span | None, int]:
    """The value's place if it is to be hidden, and the position up to which no further name need be looked at."""
    text, at, syntax = link.string, link.end(), link.lastgroup
    if scheme := compiled(_SCHEME).match(text, at + text.startswith(('"', "'"), at)):
        at, kind = scheme.end(), "token" if kind == "password" else kind
    quoted = compiled(_QUOTED).match(text, at)
    if not (match := quoted or compiled(_BARE).match(text, at, at + 4000)):
        return None, 0
    start, value = match.start("value"), match["value"]
    if kind == "maybe" and len(value) < SHORTEST_KEY:  # By far the commonest case, so it is settled first.
        return None, 0
    if not quoted:
        value = _without_closing_marks(value, is_prose=syntax in ("told", "spaced"))
    is_flag = name.startswith("-")
    if _is_everyday_use(name, link[0], value, before):
        return None, 0
    if syntax == "spaced" and is_flag:
        hide = not value.startswith("-") and not _is_help(value) and is_credential(value, kind, literal=True)
    elif syntax in ("told", "spaced", "cell", "argument", "below") and not (is_flag and syntax == "argument"):
        hide = _is_mentioned_credential(value, name, kind, link, quoted=bool(quoted), before=before)
    else:
        # `NAME=value` is a word of a command or a line of a .env file. In lower case it may be a keyword argument.
        is_word = link[0] == "=" and not text.startswith((",", ")"), start + len(value)) and not before.endswith("(")
        is_literal = bool(quoted) or syntax in ("paired", "block") or (is_word and (name.isupper() or value.isalnum()))
        if not quoted and kind == "password" and (setting := _whole_setting(link, name, before)):
            return setting, setting[1]
        hide = is_credential(value, kind, literal=is_literal)
    end = start + len(value)
    # Reading a very long word again from each name inside it would be slow.
    return ((start, end), end) if hide else (None, end - 200 if not quoted and len(value) > 1000 else 0)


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
    line = compiled(r"([^\s,;(){}\[\]<>|=\"'`]{1,80}+(?: [^\s#,;(){}\[\]<>|=]{1,80}+){0,23}+)(?: +#|[ \r]*(?:\n|$))")
    if not (match := line.match(link.string, link.end())):
        return None
    words = match[1].split()
    if any(map(is_ordinary, words[:1])) or is_stand_in(words[0]) or name.lower() in ("pass", "pwd", "pin", "secret"):
        return None
    is_identifier = re.fullmatch(
        r"[A-Za-z]+(?:_[A-Za-z_.]+|\.[\w.]+|[A-Z][a-z]+)|[A-Z][a-z]*(?:[A-Z][a-z]+)+", match[1]
    )
    if is_identifier or (len(words) > 1 and is_distinctive(words[0]) and not words[0].islower()):
        return None
    is_about_password = name_kind(name) == "password" and not name.lower().endswith("secret")
    return match.span(1) if is_about_password and is_credential(match[1], "password", literal=True) else None


def _without_closing_marks(value: str, *, is_prose: bool) -> str:
    """Drops the brackets and the full stop that belong to the text around a value."""
    trimmed = value.rstrip(".:" if is_prose else "\\")
    if not trimmed.endswith(("}", ")", "]", ">")):
        return trimmed
    for opening, closing in ("{}", "()", "[]"):
        if opening not in trimmed:
            trimmed = trimmed.removesuffix("]]>").rstrip(closing)
    return trimmed


def _is_help(value: str) -> bool:
    """Whether it is the word that a usage line puts for the value, as in `--token TOKEN`."""
    return value.isalpha() and value.isupper() and not is_random(value)


def _is_everyday_use(name: str, link: str, value: str, before: str) -> bool:
    """Whether a name with several meanings has a harmless one here."""
    lowered = name.lower()
    if before.endswith("$") and link.lstrip("\"'").isspace():  # A variable in a command, and the next argument.
        return True
    if link.endswith(" to ") and compiled(_MOVING).search(before):
        return True
    if lowered in ("key", "session", "code", "sid", "seed") and re.fullmatch(UUID, value):
        return True
    if lowered.endswith(("session", "sid")) and not name.startswith(
        "-"
    ):  # An id, unless it is a cookie or a parameter.
        return link != "="
    if lowered == "pass" and "=" not in link and link[0] not in "\"'":  # The verb, or the result of a test.
        if compiled(_WHAT_PASSES).search(before) and not any(map(is_distinctive, value.split()[:1])):
            return True
        return (name == "PASS" and not (value.isalnum() and is_random(value))) or bool(
            re.search(r"(?i)test|spec|[/=]|^\d+$", value)
        )
    if lowered == "pin":
        return not value.isdigit()
    if lowered.endswith("pwd"):
        return value.startswith("/")
    return before.endswith("/") and link.isspace() and not name.startswith("_")  # The end of a file's name.
