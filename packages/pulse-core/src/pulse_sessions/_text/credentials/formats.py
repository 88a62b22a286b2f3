"""Finds credentials that are known by their place in an address, a header, a statement or a file format."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pulse_sessions._text.credentials.clues import Clues, Span, compiled
from pulse_sessions._text.credentials.names import name_kind
from pulse_sessions._text.credentials.values import is_distinctive, is_generated, is_ordinary, is_stand_in


def _is_literal(value: str) -> bool:
    return not is_stand_in(value) and not is_ordinary(value)


class _Format(NamedTuple):
    openings: tuple[str, ...]
    """The pattern is compiled and searched for only if the text, in lower case, has one of these."""
    pattern: str
    """Its group `secret` is the credential. Every repeat is bounded or possessive, to keep time linear."""
    accepts: Callable[[str], bool] = _is_literal
    in_one_line: bool = True


_STRING = r"""(?P<mark>["'])(?P<secret>(?:(?!(?P=mark))[^\n]){3,500}+)(?P=mark)"""
_FORMATS = (
    # Addresses. Digits and a slash after the colon are a port and a path.
    _Format(("://",), r"""://[^\s:/@"']{0,100}+:(?!\d{1,5}[/,"'?])(?P<secret>[^\s"'`]{1,200})@(?=[\w\[$<{])"""),
    _Format(("://",), r"://(?P<secret>[\w.~-]{16,200}+)(?::[\w-]{0,20})?@", is_generated),
    _Format(("@tcp(", "@unix("), r":(?P<secret>[^\s:]{1,200})@(?:tcp|unix)\("),
    _Format(("@",), r"(?<![\w./:-])[\w.-]{1,60}+:(?P<secret>[^\s:/@\"']{6,100}+)@(?!sha\d)[\w.-]", is_distinctive),
    _Format(
        ("sqlplus", "oracle:", "expdp", "impdp", "rman ", "sqlldr"),
        r"(?:(?:sqlplus|expdp|impdp|sqlldr|rman target) (?:-\w{1,9} ){0,3}(?:userid=)?[\"']?|oracle:\w{1,9}:)"
        r"\w{1,60}+/(?P<secret>[^\s@]{3,100}+)",
    ),
    _Format(
        ("hook",),
        r"(?:://hooks?\.[\w.-]{1,60}+|/(?:web)?hooks?\w{0,3})/(?P<secret>[\w/@-]{16,400}+)",
        lambda path: any(map(is_generated, path.split("/"))),
    ),
    _Format((":aa",), r"(?<!\d)(?P<secret>\d{6,12}+:AA[\w-]{30,}+)"),  # A Telegram bot.
    # Headers.
    _Format(
        ("authorization",),
        r"(?i)authorization[\"']?[:=,] ?[\"']?[a-z][\w-]{1,30}+ (?P<secret>[\w.~+/=:-]{8,}+)",
        is_distinctive,
    ),
    # Statements and calls.
    _Format(("identified",), rf"(?i)identified (?:with \w{{1,40}} )?(?:by|as) (?:password )?{_STRING}"),
    _Format(("identified by",), r"(?i)identified by (?P<secret>[^\s;\"']{6,100}+)", is_distinctive),
    _Format(("password for",), rf"(?i)set password for \S{{1,100}}+ ?= ?(?:password\()?{_STRING}"),
    _Format(
        ("auth", "login", "credential", "btoa"),
        r"(?:[Aa]uth(?:entica\w{2,4})?|[Ll]ogin|[Cc]redentials?)(?: ?[=:] ?)?[(\[] ?"
        rf"""(?:"[^"\n]{{0,100}}+"|'[^'\n]{{0,100}}+'|\w{{1,40}}+), ?{_STRING}""",
        is_distinctive,
    ),
    _Format(("connect",), rf"connect(?:ion)?\((?:[\"'][^\"'\n]{{0,200}}+[\"'], ?){{2}}{_STRING}", is_distinctive),
    _Format(("getconnection",), rf"getConnection\([^,\n]{{1,200}}+,[^,\n]{{1,60}}+, ?{_STRING}"),
    _Format(  # The password follows a host or an address, and a user.
        ("pdo(", "mysqli(", "create_user(", "create_superuser("),
        rf"(?:PDO|mysqli|create_(?:super)?user)\((?:(?:[\"'][^\"'\n]{{0,200}}+[\"']|\$?\w{{1,40}}+), ?){{2}}{_STRING}",
        is_distinctive,
    ),
    _Format(("crypt.",), rf"crypt\.(?:hash|compare|checkpw)\w{{0,4}}\(b?{_STRING}"),
    _Format(
        ("jwt.",), rf"jwt\.(?:sign|verify|encode|decode)\((?:\{{[^{{}}\n]{{0,200}}+\}}|[\w.]{{1,60}}+), ?{_STRING}"
    ),
    _Format(("auth ",), r"\bAUTH (?:[a-z]{1,40} |PLAIN )?(?P<secret>[^\s\"']{6,200}+)", is_distinctive),
    _Format(("acl setuser",), r"(?i)acl setuser [^\n>]{1,100}+>(?P<secret>[^\s\"']{3,200}+)"),
    _Format(
        ("send ",),
        r"(?i)assword:?[^\n]{0,9}?[\s;{]{1,20}send (?:-- )?[\"'](?P<secret>[^\s\"'\\]{3,200}+)",
        in_one_line=False,
    ),
    _Format(("base64",), r"echo (?:-n )?[\"']?[\w.@-]{1,60}+:(?P<secret>[^\s\"']{3,200}+)[\"']? ?\| ?base64"),
    # Sentences that give a user and a password together. `feature/new-page` is a branch, and no such pair.
    _Format(
        ("login", "log in", "sign in", "cred", "account", "/pass"),
        r"(?i)\b(?:log ?in|sign in|creds|credentials?|account|user(?:name)?/pass(?:word)?)(?: [a-z]{1,12}){0,4}:? "
        r"`?[\w.@+-]{2,60}+`?(?: / |:|(?<=`) and (?=`)|/(?![a-z]{1,20}+-[a-z]))`?(?P<secret>[^\s/`\"',]{6,100}+)(?!/)",
        is_distinctive,
    ),
    _Format(
        ("as the pass", "as my pass", "as pass", "for the pass", "is the pass", "is my pass"),
        r"(?<!\S)[`\"']?(?P<secret>[^\s`\"']{6,100}+)[`\"']? (?:as|for|is) (?:the |my )?pass(?:word|phrase)",
        is_distinctive,
    ),
    # An installer's notice of the password that it has made.
    _Format(
        ("generated", "temporary pass", "initial "),
        r"(?i)(?:(?:temporary|initial|generated)(?: \w{1,20}+){0,2} password|password(?: \w{1,20}+){0,2} generated)"
        r"(?: \S{1,60}?){0,8}: (?P<secret>\S{6,100}+)(?![^\r\n\"])",
        is_distinctive,
    ),
    # Files.
    _Format(
        ("machine ",), r"\b(?:machine|login) \S{1,100}+\s{1,20}password (?P<secret>\S{3,200}+)", in_one_line=False
    ),  # .netrc
    _Format(
        (":543", ":643", ":*:"),  # .pgpass
        r"(?<![\w.*-])[\w.*-]{1,200}+:(?:\d{4,5}|\*):[\w*-]{1,63}+:[\w.*-]{1,63}+:(?P<secret>[^\s\"']{3,200}+)",
    ),
    _Format(("]:587", "]:465"), r"\]:\d{3}\s{1,20}[^\s:]{1,100}+:(?P<secret>[^\s\"']{3,200}+)"),  # Postfix
    _Format(  # A password hash, from which a weak password can be recovered.
        ("$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2"),
        r"\$(?:[156y]|2[aby]|apr1|argon2\w{1,2})\$(?P<secret>[\w./$=,+]{20,}+)",
    ),
    _Format(("secret ", "password "), r"(?:secret|password) [05789] (?P<secret>\S{6,200}+)", is_distinctive),  # Cisco
    _Format(("snmp-server",), r"snmp-server community (?P<secret>\S{3,200}+)"),
    _Format((": psk ",), rf": PSK {_STRING}"),
    _Format(
        ("private-lines",), r"Private-Lines: \d{1,3}\s(?P<secret>(?:\s?[A-Za-z0-9+/=]{16,}+)++)", in_one_line=False
    ),  # PuTTY
    _Format(('"kty"',), r'"(?:d|p|q|dp|dq|qi|k)": ?"(?P<secret>[\w-]{16,}+)', in_one_line=False),  # A JSON Web Key.
    _Format(("ls0tls1crudjti",), r"(?P<secret>LS0tLS1CRUdJTi[A-Za-z0-9+/=]{40,}+)"),  # PEM, encoded once more.
)
_COLUMN_NAMES = ("password", "secret", "token")
_LIST_NAMES = ("passwords", "secrets", "tokens", "api_keys", "apikeys")
_LIST = r"""["']? ?[=:] ?(\[[^\[\]{}]{1,2000}+\]|(?:\r?\n *+- \S++(?![^\r\n]))++)"""
_SQL_VALUE = r"""'(?:[^']|''){0,2000}+'|[^,()']{1,200}+(?:\([^()]{0,200}+\))?"""
_BEFORE_OPENING, _AFTER_OPENING = 260, 300
OPENINGS = (
    *(each for format in _FORMATS for each in format.openings),
    "cookie",
    " -b ",
    "kind: secret",
    "insert into",
    *_COLUMN_NAMES,
    *_LIST_NAMES,
)


def placed_values(clues: Clues) -> Iterator[Span]:
    """The place of each credential that one of the known formats holds."""
    text, lowered, openings = clues.text, clues.lowered, clues.openings
    for opening in openings:
        for format in _formats_with(opening):
            yield from _matches_near(opening, format, text, lowered)
    if "cookie" in openings or " -b " in openings:
        yield from _cookies(text, lowered)
    if "kind: secret" in openings:
        yield from _kubernetes_secrets(text)
    for name in openings.intersection(_LIST_NAMES):
        yield from _list_items(name, text, lowered)
    columns = openings.intersection(_COLUMN_NAMES)
    if columns and "insert into" in openings:
        yield from _inserted_values(text, lowered)
    if columns and "\n" in text and any(compiled(word + r'"? *[,|\r\n]').search(lowered) for word in columns):
        yield from _table_columns(text)


@functools.cache
def _formats_with(opening: str) -> list[_Format]:
    return [format for format in _FORMATS if opening in format.openings]


def _matches_near(opening: str, format: _Format, text: str, lowered: str) -> Iterator[Span]:
    """Searches from shortly before each opening to the end of a line after it, and reads no stretch more than twice."""
    pattern, searched_to = compiled(format.pattern), 0
    at = lowered.find(opening)
    while at >= 0:
        start = max(at - _BEFORE_OPENING, 0)
        start = max(start, text.rfind("\n", start, at) if format.in_one_line else 0)
        searched_to = text.find("\n", at if format.in_one_line else at + _AFTER_OPENING * 20)
        searched_to = len(text) if searched_to < 0 else searched_to
        for match in pattern.finditer(text, start, searched_to):
            if format.accepts(match["secret"]):
                yield match.span("secret")
        at = lowered.find(
            opening, searched_to - (0 if format.in_one_line or searched_to == len(text) else _AFTER_OPENING)
        )


def _cookies(text: str, lowered: str) -> Iterator[Span]:
    for header in re.finditer(r"(?:cookies?[\"']?[:= ]| -b) ?[\"']?([^\n\"']{1,4000}+)", lowered):
        for pair in re.finditer(r"(?:^|; ?)([\w.-]{1,80}+)=([^\s;]++)", text[header.start(1) : header.end(1)]):
            if pair[1].lower() not in ("domain", "path", "expires") and len(pair[2]) >= 8 and is_distinctive(pair[2]):
                yield header.start(1) + pair.start(2), header.start(1) + pair.end(2)


def _kubernetes_secrets(text: str) -> Iterator[Span]:
    """Every value under `data` of a Secret, whatever its key."""
    for block in re.finditer(r"(?m)^(?:data|stringData):\r?\n((?:  [^\n]*+\n?)++)", text):
        for entry in re.finditer(r"(?m)^ ++[\w.-]++: [\"']?([^\s\"']{4,}+)", block[1]):
            if _is_literal(entry[1]):
                yield block.start(1) + entry.start(1), block.start(1) + entry.end(1)


def _list_items(name: str, text: str, lowered: str) -> Iterator[Span]:
    """The items of a list with a name such as `api_keys`. Those of one case are usually names, and stay."""
    for found in compiled(name + _LIST).finditer(lowered):
        for item in compiled(r"""(?:["']|- )([^\s"',]{8,}+)""").finditer(text, *found.span(1)):
            if (is_distinctive(item[1]) and not item[1].islower() and not item[1].isupper()) or is_generated(item[1]):
                yield item.span(1)


def _inserted_values(text: str, lowered: str) -> Iterator[Span]:
    """The strings that an SQL `INSERT` puts in a column such as `password`."""
    for insert in compiled(r"insert into [^\s(]{1,100}+ ?\(([^()]{1,1000}+)\)\s{0,40}values").finditer(lowered):
        kinds, position = [name_kind(name.strip()[-80:]) for name in insert[1].split(",")], insert.end()
        while row := compiled(r"\)?[\s,]{0,40}+\(").match(text, position):
            position = row.end()
            for kind in kinds:
                if not (cell := compiled(rf",?\s{{0,40}}+({_SQL_VALUE})").match(text, position)):
                    break
                position = cell.end()
                if kind in ("password", "token") and cell[1].startswith("'") and is_distinctive(cell[1][1:-1]):
                    yield cell.start(1) + 1, position - 1


def _table_columns(text: str) -> Iterator[Span]:
    """The cells under a heading such as `password`, in CSV or in a table that a database client prints."""
    column, width, separator, position = None, 0, "", 0
    for line in text.split("\n"):
        if column is not None and line.count(separator) == width:
            cells = line.split(separator)
            if is_distinctive(value := cells[column].strip(' "`\r')) and " " not in value:
                start = position + sum(len(cell) + 1 for cell in cells[:column]) + cells[column].find(value)
                yield start, start + len(value)
        elif line.strip("+-=| \r"):
            column = None
            if (
                len(line) < 300
                and ("," in line or "|" in line)
                and ("pass" in (lowered := line.lower()) or "secret" in lowered or "token" in lowered)
            ):
                separator = "|" if "|" in line else ","
                names = [cell.rstrip(' "\r').rpartition('"')[2].strip() for cell in line.split(separator)]
                if all(name.replace(" ", "").isidentifier() for name in names if name) and sum(map(bool, names)) > 1:
                    kinds = (
                        at
                        for at, name in enumerate(names)
                        if name_kind(name) in ("password", "token") and name != "PASS"
                    )
                    column, width = next(kinds, None), len(names) - 1
        position += len(line) + 1
