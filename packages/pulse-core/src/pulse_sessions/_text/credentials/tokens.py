"""Finds long random tokens that nothing around them names, and tells them from hashes and ids."""

import functools
import re
from collections.abc import Iterator

from pulse_sessions._text.credentials.clues import Clues, Span, compiled
from pulse_sessions._text.credentials.names import word_set
from pulse_sessions._text.credentials.values import is_random

_ALPHANUMERIC = bytes(ord("x") if chr(code).isalnum() or chr(code) in "_-+/" else 32 for code in range(128)).ljust(256)
_SHORTEST_TOKEN = b"x" * 22
_LONGEST_TOKEN = 400  # Anything longer is an image or other encoded data.
_TOKEN = r"[A-Za-z0-9_+/~-]++(?:\.[A-Za-z0-9_+/~-]++)*+={0,2}"
_UNBROKEN_RUN = r"[A-Za-z0-9]{12}"  # Most paths and names have none, and need no closer look.
_PREFIX = r"(?:[A-Za-z][A-Za-z0-9]{0,11}[_.-])(?:[a-z0-9]{1,10}[_.-]){0,3}"
_DOTTED_PREFIX = r"(?<![\w.])[a-z][a-z0-9]{0,4}\.\Z"  # As in Vault's `hvs.`

# Prefixes of the ids that model providers, payment services and harnesses give to things.
_ID_PREFIXES = word_set(
    """msg toolu srvtoolu tooluse tool call fc rs ws req request resp response chatcmpl cmpl gen run step thread asst
    file batch ftjob vs ses session sess prt part conv cus pi ch sub evt price prod acct in txn pm cs seti user usr org
    proj team dpl prj id uid trace span job task order ord pk sha1 sha256 sha384 sha512 md5 h1 index chunk main vendor
    tmp temp test build agent item event node pr"""
)
# Words in a prefix that mark a key even when the rest is hexadecimal, as a hash would be.
_KEY_PREFIX = (
    r"(?i)(?:^|[_.-])(?:key|[a-z]*pat|tok|token|secret|[a-z]*api|apikey|[a-z]?sk|[a-z]+key|live|auth|shp[a-z]{2}|do[opr]"
    r"|rubygems|sntry[su]|pul|sgp|sbp|sq[apu]|pmak|nrak|glsa|lsv2|shippo|pscale|xkeysib)[_.-]"
)
_HEX_KEYS = (
    r"(?:dapi|dose|SK|EZAK|EZTK)[0-9a-f]{32,}|[0-9a-f]{32}-us\d{1,2}"
    r"|AGE-SECRET-KEY-1\w+|(?:pat|key)\w{14}\.[0-9a-f]{64}"
)
# What stands before a digest, a public key, an id or encoded data.
_HARMLESS_BEFORE = (
    r"(?i)(?:sha\d*|md5|h1|hash|digest|checksum|integrity|etag|nonce|fingerprint|cursor|commit|address"
    r"|pub(?:lic)?.?key|(?:page|next|continuation).?token|signature|base64|ssh-[\w-]+|nistp\d+"
    r"|(?<![a-z])ids?|(?-i:Id|ID))\W{0,6}(?:is )?$"
)


def random_tokens(clues: Clues) -> Iterator[Span]:
    """The place of each token with a vendor's kind of prefix, and of long random text of both cases."""
    text, shapes = clues.text, clues.lowered.encode().translate(_ALPHANUMERIC)
    at = shapes.find(_SHORTEST_TOKEN)
    while at >= 0:
        match = compiled(_TOKEN).match(text, at)
        end = max(match.end() if match else 0, at + len(_SHORTEST_TOKEN))
        if compiled(_UNBROKEN_RUN).search(text, at, end):
            prefix = text[at - 1] == "." and compiled(_DOTTED_PREFIX).search(text[max(0, at - 7) : at])
            start = at - len(prefix[0]) if prefix else at
            if end - start <= _LONGEST_TOKEN or re.match(_PREFIX, text[start : start + 20]):
                keys = _keys_in(text[start:end], text[max(0, start - 24) : start])
                yield from ((start + first, start + last) for first, last in keys)
        at = shapes.find(_SHORTEST_TOKEN, end)


def _keys_in(token: str, before: str) -> list[Span]:
    if "/" in token and not ("." not in token and _is_mixed_and_random(token, 40) and _is_unbroken(token, before)):
        # A path or an address. Random names are usual there, so only a prefix that marks a key counts.
        return [
            part.span()
            for part in compiled(r"[^/]{22,}").finditer(token)
            if _is_key(part[0]) and re.match(_PREFIX, part[0]) and re.search(_KEY_PREFIX, part[0][:30])
        ]
    return [(0, len(token))] if _is_key(token) and not re.search(_HARMLESS_BEFORE, before) else []


def _is_unbroken(token: str, before: str) -> bool:
    """Whether its slashes are those of Base64, and not those of a path."""
    has_words = any(len(part) > 3 and part.islower() and not is_random(part) for part in token.split("/"))
    return token.count("/") < 5 and not has_words and not before.endswith(".")


@functools.lru_cache(maxsize=4096)
def _is_key(token: str) -> bool:
    if re.fullmatch(_HEX_KEYS, token):
        return True
    if re.search(r"\.[a-z]{2,5}$", token) or token.startswith(("Qm", "AAAA", "iVBOR", "/9j/", "0x")):
        return False  # A file or host name, a content address, a public key, an image or a wallet.
    prefix = re.match(_PREFIX, token)
    if prefix and re.split(r"[_.-]", token, maxsplit=1)[0].lower() in _ID_PREFIXES:
        return False
    if not prefix:
        return _is_mixed_and_random(token, 30)
    body = token[prefix.end() :]
    if re.search(_KEY_PREFIX, prefix[0]):
        return len(body) >= 16 and bool(re.search(r"\d", body)) and is_random(body)
    # A long run of one case is a key too, unless it is hexadecimal or has the 26 characters of a ULID.
    is_one_case = re.fullmatch(r"(?![0-9a-fA-F]+$)(?=.*\d)(?:[a-z0-9]{27,}|[A-Z0-9]{27,})", body)
    return bool(is_one_case and is_random(body)) or _is_mixed_and_random(body, 20) or _is_mixed_and_random(token, 30)


def _is_mixed_and_random(token: str, shortest: int) -> bool:
    """Whether capitals and small letters alternate as they do in Base64, and not as in names joined by punctuation."""
    sample = token[:200]
    if len(token) < shortest or len(compiled(r"[a-z][A-Z0-9]|[0-9][A-Z]").findall(sample)) * 9 < len(sample):
        return False
    has_both = sum(map(str.isupper, sample)) * 7 >= len(sample) <= sum(map(str.islower, sample)) * 7
    return has_both and is_random(sample)
