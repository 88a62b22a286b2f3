"""Finds the tool calls in a code-mode script, as far as its text shows them. Nothing is evaluated."""

import re
from typing import Any, NamedTuple

from pulse_sessions.loading import parse_json

_TOKEN = re.compile(
    r"""//[^\n]*+|/\*.*?(?:\*/|\Z)"""
    r"""|("(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|`(?:[^`\\]++|\\.)*+`?|[\w$]++|=>|&&|\|\||\S)""",
    re.DOTALL,
)
_ESCAPE = re.compile(r'\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)|"', re.DOTALL)
_CONTROL_FLOW = frozenset(("if", "for", "while", "do", "switch", "catch", "function", "=>", "&&", "||", "?"))
_QUOTES = ('"', "'", "`")
_MAX_CALLS = 64


class Invocation(NamedTuple):
    """One `tools.name(…)` in a script."""

    name: str
    arguments: dict[str, Any]
    """Those whose values are written out. A lone string is kept under `input`."""
    is_certain: bool
    """False after any branch, loop or function, where it may have run never or many times."""


def invocations(script: str) -> list[Invocation]:
    """The script's tool calls, in the order written."""
    tokens = [*filter(None, _TOKEN.findall(script)), "", "", "", ""]
    constants: dict[str, str] = {}
    found: list[Invocation] = []
    is_certain = True
    for at, token in enumerate(tokens):
        if token in _CONTROL_FLOW:
            is_certain = False
        elif token == "const" and tokens[at + 2] == "=" and (tokens[at + 4] == ";" or tokens[at + 4].isidentifier()):
            constants[tokens[at + 1]] = tokens[at + 3]
        elif token == "tools" and tokens[at + 1] == "." and tokens[at + 3] == "(":
            if len(found) == _MAX_CALLS:
                return [*found, Invocation(tokens[at + 2], {}, is_certain=False)]
            found.append(Invocation(tokens[at + 2], _arguments(tokens, at + 4, constants), is_certain))
    return found


def _arguments(tokens: list[str], start: int, constants: dict[str, str]) -> dict[str, Any]:
    if tokens[start] != "{":
        value = _literal(constants.get(tokens[start], tokens[start])) if tokens[start + 1] == ")" else None
        return {} if value is None else {"input": value}
    arguments: dict[str, Any] = {}
    depth, entry_start = 0, start + 1
    for at in range(start, len(tokens)):
        token = tokens[at]
        if depth == 1 and token in (",", "}"):
            arguments.update(_entry(tokens[entry_start:at], constants))
            entry_start = at + 1
        depth += (token in ("{", "[", "(")) - (token in ("}", "]", ")"))
        if not depth:
            break
    return arguments


def _entry(tokens: list[str], constants: dict[str, str]) -> dict[str, Any]:
    """One `key: value`, or the shorthand `key`. A list or an object stays text, which still tells calls apart."""
    if not tokens:
        return {}
    key, value = tokens[0].strip("\"'"), tokens[2:] or tokens[:1]
    if value[0] in ("[", "{") and value[-1] in ("]", "}"):
        return {key: "".join(value)}
    literal = _literal(constants.get(value[0], value[0])) if len(value) == 1 else None
    return {} if literal is None else {key: literal}


def _literal(token: str) -> Any:
    """The value of a string, an integer or a boolean. None for anything that only running the script would tell."""
    if token.startswith(_QUOTES):
        if token[0] == "`" and "${" in token.replace("\\$", ""):
            return None
        token = f'"{_ESCAPE.sub(_as_json_escape, token[1:-1])}"'
    elif not token.isdigit() and token not in ("true", "false"):
        return None
    try:
        return parse_json(token)
    except ValueError:
        return None


def _as_json_escape(match: re.Match[str]) -> str:
    escaped = match[1] or '"'
    if len(escaped) == 3:
        return f"\\u00{escaped[1:]}"
    if len(escaped) == 5 or escaped in '"\\bfnrt':
        return f"\\{escaped}"
    return "" if escaped == "\n" else escaped
