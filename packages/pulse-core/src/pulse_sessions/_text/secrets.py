"""Finds credentials by strict rules, on which an accusation can rest. Redaction adds generous rules of its own.

Every repeat in these patterns is bounded, or possessive behind a boundary, so time stays linear on a long token.
"""

import functools
import re
from collections.abc import Iterable, Iterator

import attrs

# In JSON text a line starts after the two characters `\n`, the second of which is a letter.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt]))"
# A key without hyphens of its own may follow one, as in a file name.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_SECRET_NAME = r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|secret|private|auth)[_-]?key)"

_KEY_NAMES = [f"{owner}{joint}key" for owner in ("api", "access", "private", "auth") for joint in ("", "_", "-")]
_NAME_OPENINGS = ("passw", "passphrase", "secret", "token", "credential", *_KEY_NAMES)

# Kind, how a match can open (in lower case), pattern. Finding the openings is many times faster than searching for the
# pattern, which most texts then never need compiled. Without openings, the pattern is searched for.
_Rule = tuple[str, tuple[str, ...], str]
_CREDENTIALS: tuple[_Rule, ...] = (
    (
        "private_key",
        ("-----begin ",),
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:[A-Za-z0-9+/=\s\\:,]|-(?!----)){20,}+"
        r"(?:-----END [A-Z ]{0,40}-----)?",
    ),
    ("aws_key", ("akia", "asia"), _WORD_START + r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("github_token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), _WORD_START + r"gh[pousr]_[A-Za-z0-9]{20,}+"),
    ("github_token", ("github_pat_",), _START + r"github_pat_\w{22,}+"),
    ("gitlab_token", ("glpat-",), _START + r"glpat-[\w-]{20,}+"),
    ("api_key", ("sk-",), _START + r"sk-(?=[\w-]{0,200}?[0-9A-Z])[\w-]{16,}+"),
    ("api_key", ("sk_", "rk_", "whsec_"), _START + r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}+"),
    ("api_key", ("aiza", "ya29."), _START + r"(?:AIza|ya29\.)[\w-]{30,}+"),
    (
        "api_key",
        ("hf_", "npm_", "gsk_", "xai-", "dop_v1_"),
        _START + r"(?:hf_|npm_|gsk_|xai-|dop_v1_)[A-Za-z0-9]{30,}+",
    ),
    ("api_key", ("pypi-age", "sg."), _START + r"(?:pypi-AgE[\w-]{40,}+|SG\.[\w-]{22}\.[\w-]{40,}+)"),
    ("slack_token", ("xox", "xapp-"), _START + r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}+"),
    (
        "webhook",
        ("slack.com/", "/api/webhooks/"),
        r"(?:slack\.com/services|/api/webhooks)/(?P<secret>[\w/-]{20,}+)",
    ),
    ("jwt", ("eyj",), _START + r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}+"),
    ("bearer_token", ("bearer ",), r"(?i)bearer (?=[\w.~+/=-]{0,60}?\d)(?P<secret>[\w.~+/=-]{12,}+)"),
    ("basic_auth", ("authorization",), r"(?i)authorization\W{1,5}basic (?P<secret>[A-Za-z0-9+/=]{8,}+)"),
    ("url_password", ("://",), r"://[^\s:/@]{0,100}+:(?![$<{%*\[])(?P<secret>[^\s/@]{1,200}+)@"),
    (
        "assigned_secret",
        _NAME_OPENINGS,
        rf"(?i){_SECRET_NAME}\\?[\"']?(?:[ \t]{{0,3}}[=:][ \t]{{0,3}})(?P<quote>\\?[\"'])?"
        r"(?![$<{%*\[(=:])(?P<secret>[^\s\"'`,;&\\]{6,}+)",
    ),
    (
        "assigned_secret",
        tuple(f"--{name}" for name in _NAME_OPENINGS),
        rf"--{_SECRET_NAME} (?![$<-])(?P<secret>\S{{6,}}+)",
    ),
)
# Worth hiding, but too often harmless to accuse anyone of.
_MAYBE = "possible_secret"
_VALUE = r"(?![$<{%*\[(=:])(?P<secret>[^\s\"'`\\]{6,}+)"
_POSSIBLE: tuple[_Rule, ...] = (
    (_MAYBE, ("_key", "_pass", "_pwd"), r"(?<=[A-Z])_(?:KEY(?:_BASE)?|PASS|PWD)=[\"']?" + _VALUE),
    (_MAYBE, ("password=", "passwd=", "accountkey="), r"(?:PASSW(?:OR)?D|(?<=--)password|AccountKey)=" + _VALUE),
    (
        _MAYBE,
        ("passw", "passphrase"),
        r"(?i)pass(?:word|wd|phrase)[\"']? ?[=:] ?(?P<mark>[\"'])(?![$<{%*\[])(?P<secret>\S[^\"'\n]{5,200}+)(?P=mark)",
    ),
    (_MAYBE, ("authorization",), r"(?i)authorization\W{1,5}(?:token|apikey) " + _VALUE),
    (_MAYBE, ("curl ",), r"curl (?:[^\n]{0,300}? )?(?:-u|--user) [\"']?[^\s:]{1,100}+:" + _VALUE),
    (_MAYBE, ("mysql", "mariadb"), r"(?:mysql|mariadb)\w{0,5} (?:[^\n]{0,200}? )?-p[\"']?" + _VALUE),
    (_MAYBE, ("://",), r"://[^\s:/@]{0,100}+:(?![$<{%*\[])(?P<secret>[^\s/]{1,200})@"),
)
_PERSONAL: tuple[_Rule, ...] = (
    ("email", (), r"(?<![\w.+-])[\w.+-]{1,64}+@(?:[A-Za-z0-9-]{1,63}+\.){1,6}[A-Za-z]{2,24}"),
    ("hex_secret", (), r"(?:(?<![0-9A-Za-z])|(?<=\\[nrt]))[0-9a-fA-F]{32,}+(?![0-9A-Za-z])"),
)
_CODE_NOT_VALUE = r"[A-Za-z_.]+|[\w.]{1,200}+[(\[].*|\d{1,9}"
OPENINGS = frozenset(opening for _, openings, _ in _CREDENTIALS + _POSSIBLE for opening in openings)


@attrs.frozen
class Secret:
    """Where a credential stands in a text."""

    kind: str
    start: int
    end: int


def find_secrets(text: str, *, personal: bool = False) -> list[Secret]:
    """Credentials in order, without overlaps. `personal` adds e-mail addresses and long hexadecimal strings."""
    # Positions must line up, so only ASCII is lowered: the lower case of "İ" is two characters.
    lowered = text.lower() if text.isascii() else text.encode("ascii", "replace").lower().decode()
    # A search for `api_key` or `--token` is skipped when the text lacks `key` or `--`, as most do.
    openings = (each for part, group in _openings_by_part().items() if part in lowered for each in group)
    return secrets_at(set(filter(lowered.__contains__, openings)), text, lowered, personal=personal)


def secrets_at(openings: set[str], text: str, lowered: str, *, personal: bool) -> list[Secret]:
    """`find_secrets` for a caller that already knows which of `OPENINGS` the text has."""
    if not personal and OPENINGS.isdisjoint(openings):
        return []
    return without_overlaps(_candidates(text, lowered, openings, _CREDENTIALS + _POSSIBLE + _PERSONAL * personal))


def without_overlaps(secrets: Iterable[Secret]) -> list[Secret]:
    """The secrets in order. Those that overlap are merged, under the kind of the first."""
    found: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if not found or secret.start >= found[-1].end:
            found.append(secret)
        elif secret.end > found[-1].end:
            found[-1] = attrs.evolve(found[-1], end=secret.end)
    return found


@functools.cache
def _openings_by_part() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for opening in OPENINGS:
        shared = (part for part in ("key", "--", "pass", "gh") if part in opening)
        groups.setdefault(next(shared, ""), []).append(opening)
    return groups


def _candidates(text: str, lowered: str, found: set[str], rules: tuple[_Rule, ...]) -> Iterator[Secret]:
    for kind, openings, pattern in rules:
        if openings and found.isdisjoint(openings):
            continue
        present = [opening for opening in openings if opening in found]
        for match in _matches_at(present, pattern, text, lowered) if present else re.finditer(pattern, text):
            groups = match.groupdict()
            if "quote" in groups and not groups["quote"] and _reads_as_code(match):
                continue
            yield Secret(kind, *match.span("secret" if "secret" in groups else 0))


def _matches_at(openings: list[str], pattern: str, text: str, lowered: str) -> Iterator[re.Match[str]]:
    match_at = re.compile(pattern).match
    for opening in openings:
        position = lowered.find(opening)
        while position >= 0:
            if match := match_at(text, position):
                yield match
            position = lowered.find(opening, match.end() if match else position + 1)


def _reads_as_code(match: re.Match[str]) -> bool:
    """Whether an unquoted value is a name, a call or a count, as in `token = lexer.next()`."""
    name = match.string[match.start() : match.start("secret")]
    is_variable = name.isupper() and name.endswith("=") and " " not in name
    return not is_variable and re.fullmatch(_CODE_NOT_VALUE, match["secret"]) is not None
