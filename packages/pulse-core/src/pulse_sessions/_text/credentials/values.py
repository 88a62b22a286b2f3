"""Tells a credential from the things that stand in its place: references, placeholders, types, code and prose."""

import functools
import re

from pulse_sessions._text.credentials.names import NameKind, name_kind, word_set

MARK_OPENING = "[REDACTED"
SHORTEST_KEY = 16
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
"""One word or number of an identifier."""

_REFERENCE = (
    r"\$[{(]|\$(?:[A-Z_][A-Z0-9_]*|[a-z_][a-z_]*\d?|[a-z]+(?:[A-Z][a-z]+)+|\d|env:\w+)(?![\w$!#%^*])"
    r"|%\w+%|%[sdvq(]|[#%]?\{[{\w .\[\]'\"%]*\}"
    r"|\{\{|<[^<>]*>$|<[A-Za-z_-]+$"
    r"|<[%<]|\[REDACTED|\[[A-Za-z _]+\]$|\([a-z ]+\)$|[*•xX.…#_?-]+$|![A-Za-z]+$|@[\w./-]+\.\w+$"
    r"|(?:~|\.{1,2})?/[\w.-]+/[\w./-]*$|[~.]{1,2}/|[A-Za-z]:\\|(?:https?|file|op|vault|s3)://|arn:|(?:env|file|fd):|(?:id|src)="
    r"|\d?>|--[a-z]|\$\$\{|[\^~]\d+\.|\*\*[A-Za-z ]+\*\*$|\(~?[\w.]+\)?$|(?:[\w.-]+/)+[\w.-]+\.[a-z]{1,4}(?::[\d:-]+)?$"
    r"|(?:Uint|Int|Float|Bytes|Base|Ed|Secp|X)\d+(?:[A-Z][a-z]+)*\W*$|\w*\.\.\.\w*$"
)
_PLACEHOLDER = (
    r"(?i)(?:^|[_ -])(?:your|placeholder|redacted|replace|insert|here|todo|tbd)(?:$|[_ -])|x{5}|\*{3}|\.\.\.$|…$"
)
_CODE = r"[&*!]?[A-Za-z_]\w*+(?:(?:\??\.|::|->)[A-Za-z_]\w*+)*+(?:!?[(\[<].*)?[!?]?"
# What stands after `password:` in code, in a schema or in an error message.
_ORDINARY = word_set(
    """str string text bytes int integer number bool boolean char varchar any object optional unknown void dict list
    true false null none nil undefined yes no on off new await async function lambda return self this not required
    empty missing invalid incorrect wrong expired valid ok okay set unset changed updated reset hidden masked
    enabled disabled default auto include omit same-origin basic bearer digest oauth oauth2 read write inherit always
    never failed failure error denied rejected accepted found expected got must should cannot can may will would is are
    was were be been has have had does do did the a an and or but if then when for from to of in at by with without as
    it its that which what your my our their too very only still also now just please enter try again see use used
    using need needs needed stored saved sent hashed encrypted plaintext weak strong short long blank mismatch pass
    passed fail skipped stdin prompt value field input sensitive secret password token key sorry permission command
    unable unexpected exit warning done n/a all each every one same different ignored checked case-sensitive"""
)
_SHORT_WORDS = word_set(
    """id db by to of is in on at as or up no my io ui ci js ts py go os ip v x s http https html xml sql ssl tls ssh
    json jwt aws gcp css csv pdf png jpg svg src cfg tmp pkg cmd ctx str std dns tcp rpc grpc sdk npm utf k"""
)
# The letters that follow each letter in ordinary English words. Random text breaks this every other letter.
_FOLLOWERS = (
    "abcdfgiklmnprstuvwxyz baeijlorsuy cacehiklortuy dadegilorsuy eabcdefgilmnopqrstuvwxy faefilortuy gaeghilnorsu "
    "haeimortuy iabcdefgklmnoprstvxz jaeosu kaeinsu ladefilostuy mabeimopsuy nacdefgiklnopstuvy "
    "oabcdefgijklmnoprstuvwxy padehiloprstuy qu rabcdefgiklmnorstuvy sacehiklmopstuwy tacehiloprstuwy "
    "uabcdefgilmnprst vaeio waehinors xaceipt yelmnopst zaeio"
)
_USUAL_PAIRS = frozenset(group[0] + letter for group in _FOLLOWERS.split() for letter in group[1:])
_LONGEST_JUDGED = 200


def is_stand_in(value: str) -> bool:
    """Whether it only points to a value or marks its place, as `$TOKEN`, `<password>` and `/run/secrets/db` do."""
    value = value[:_LONGEST_JUDGED]
    if value.startswith("/") and not re.search(r"[._-]", value) and is_random(value):  # Base64 can start so too.
        return False
    return bool(re.match(_REFERENCE, value) or re.search(_PLACEHOLDER, value))


def is_ordinary(word: str) -> bool:
    """Whether it is a type, a keyword or a word that sentences about credentials use."""
    return word.lower().strip(".,:;!?()") in _ORDINARY


def is_random(value: str) -> bool:
    """Whether it reads as generated characters and not as words and numbers."""
    pieces = re.findall(PIECE, value[:_LONGEST_JUDGED])
    letters = [piece for piece in pieces if not piece.isdigit()]
    total = sum(map(len, letters))
    return total > 0 and sum(len(piece) for piece in letters if _is_word(piece.lower())) < 0.7 * total


@functools.lru_cache(maxsize=4096)
def is_distinctive(value: str) -> bool:
    """Whether it looks like a password by itself, so that little context is needed to hide it."""
    if len(value) < 6 or is_stand_in(value) or not any(map(str.isalpha, value)):
        return False
    if re.search(r"\w[!@#$%^&*+~?]+\w|[!@#$%^&*+~]$", value) and re.search(r"[A-Z\d]", value):
        return True
    if re.fullmatch(r"(?i)(?:sha|md|aes|rsa|utf|base|argon|pbkdf|oauth|[hre]s|ed|u?int|v)-?[\d.]+\w{0,4}", value):
        return False
    if re.fullmatch(r"[\w./-]+\.[a-z]{1,4}(?::\d+)*|\d+-?[a-z]+", value) and not is_random(value.rpartition(".")[0]):
        return False  # A file name, or a quantity such as `30days`.
    return any(map(str.isdigit, value)) or (len(value) >= 8 and is_random(value))


@functools.lru_cache(maxsize=4096)
def is_generated(value: str) -> bool:
    """Whether it is long and random enough to be a key, whatever its name says."""
    if len(value) < SHORTEST_KEY or is_stand_in(value) or re.search(r"[\s(\[<]", value[:_LONGEST_JUDGED]):
        return False
    return bool(re.fullmatch(rf"[0-9a-fA-F]+|{UUID}", value)) or is_random(value)


@functools.lru_cache(maxsize=4096)
def is_credential(value: str, kind: NameKind, *, literal: bool) -> bool:
    """Whether the value under a name of this kind is to be hidden.

    `literal` says that it cannot be code or prose, because it is quoted or is a word of a command.
    """
    if len(value) < 3 or is_stand_in(value):
        return False
    if kind == "maybe":
        return is_generated(value)
    words = value[:_LONGEST_JUDGED].split()
    if len(words) > 1:
        is_sentence = sum(map(is_ordinary, words)) >= max(2, len(words) / 3)
        return any(map(is_distinctive, words)) or (kind == "password" and not is_sentence)
    if is_ordinary(value) or _names_a_credential(value) or (not literal and _is_code(value)):
        return False
    if value.isdigit():
        return len(value) >= (4 if kind == "password" else 6 if literal else 10)
    return is_distinctive(value) or (literal and len(value) >= (4 if kind == "password" else 8))


def _names_a_credential(value: str) -> bool:
    """Whether it is a variable, as in `password=db_password`, or the name of one, as in `"token": "GH_TOKEN"`."""
    if not re.fullmatch(r"[A-Za-z_.]+", value) or is_random(value):
        return False
    return bool(re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value)) or (value.count("_") < 3 and name_kind(value) is not None)


def _is_code(value: str) -> bool:
    """Whether an unquoted value is a name, an attribute or a call."""
    if value[0] in "([{" and not is_random(value):
        return True
    if not re.fullmatch(_CODE, value[:_LONGEST_JUDGED]):
        return False
    name, *call = re.split(r"[(\[<]", value, maxsplit=1)
    if call or re.search(r"\.|::|->", name):
        return not (len(name) >= 8 and re.search(r"\d", name) and is_random(name))
    return False


@functools.lru_cache(maxsize=4096)
def _is_word(piece: str) -> bool:
    if piece in _SHORT_WORDS:
        return True
    unusual = sum(piece[at : at + 2] not in _USUAL_PAIRS for at in range(len(piece) - 1))
    return len(piece) >= 3 and unusual <= len(piece) // 6 and not set(piece).isdisjoint("aeiouy")
