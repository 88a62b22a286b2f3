"""Reads Python source as data, within limits. Nothing here compiles to bytecode or evaluates."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import Any

from pulse_sessions import PulseError
from pulse_sessions.text import mend_surrogates

MAX_BYTES = 128 << 20
MAX_DEPTH = 100
MAX_LITERAL_VALUES = 200_000
MAX_TOKENS = 4_000_000

STRING_OR_COMMENT = re.compile(
    r"""#[^\n]*+"""
    r'''|"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?|"(?:[^"\\\n]++|\\.)*+"?'''
    r"""|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?|'(?:[^'\\\n]++|\\.)*+'?""",
    re.DOTALL,
)
"""The closing quote is optional, so that an unclosed string is passed once and time stays linear."""

_JSON_NAMES = {"true": True, "false": False, "null": None, "NaN": None, "Infinity": None}
_STATEMENT_OR_STEP = re.compile(r"[A-Za-z_]| +if _from <=")
_TOKEN = re.compile(r'\w++|""|\n\s*+|[^\s)\]}]')
_NEW_STATEMENT = re.compile(r"\n(?<![,(\[{]\n) *+(?=[A-Za-z_])")
_JOINED_STRING = re.compile(r'""\s*+(?="")')
_PIECE_PARTS = 100_000


def parse(text: str) -> tuple[ast.Module, int | None]:
    """The syntax tree, and the line from which a damaged file had to be left out."""
    text = text.replace("\r\n", "\n").rstrip("\x00\x1a")
    _refuse_oversized(text)
    try:
        return _tree(text), None
    except SyntaxError as error:
        lines = text.split("\n")[: error.lineno or 0]
        kept = next((at for at in reversed(range(len(lines))) if _STATEMENT_OR_STEP.match(lines[at])), 0)
        try:
            tree = _tree("\n".join(lines[:kept]))
        except SyntaxError:
            tree = None
        if tree is None or "TIMELINE" not in assignments(tree.body):
            raise PulseError(f"not valid Python: {error.msg} (line {error.lineno or 1})") from None
        return tree, kept + 1


def assignments(statements: list[ast.stmt]) -> dict[str, ast.expr]:
    """What each plain name is last set to."""
    found = {}
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                found[name] = value
    return found


def literal(node: ast.expr | None, depth: int = 0) -> Any:
    """The value of JSON that was pasted as Python. Any part that would need running is None."""
    if depth > MAX_DEPTH:
        raise _too_deep()
    match node:
        case ast.Constant(str() as text):
            return text if text.isascii() else mend_surrogates(text)
        case ast.Constant(int() | float() as number):
            return number if abs(number) < 1e300 else None
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {str(literal(key, depth + 1)): literal(value, depth + 1) for key, value in pairs if key}
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [literal(item, depth + 1) for item in items]
        case ast.Name(name):
            return _JSON_NAMES.get(name)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)) if abs(number) < 1e300:
            return -number
    return None


def _tree(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    except ValueError as error:
        raise PulseError(f"not valid Python: {error}") from None
    except SyntaxError as error:
        if error.msg.startswith("too many"):
            raise _too_deep() from None
        raise


def _refuse_oversized(text: str) -> None:
    """Before parsing, which takes hundreds of bytes for each token. Text in strings costs little, and is left out."""
    tokens = values = 0
    for code in _code_in_pieces(text):
        tokens += _TOKEN.subn("", code, MAX_TOKENS + 1)[1]
        if tokens > MAX_TOKENS:
            raise PulseError(f"its code is over the limit of {MAX_TOKENS:,} tokens")
        for number, statement in enumerate(_NEW_STATEMENT.split(code)):
            # A piece may begin in the middle of a statement.
            values = (0 if number else values) + statement.count(",") + len(_JOINED_STRING.findall(statement))
            if values > MAX_LITERAL_VALUES:
                raise PulseError(f"a literal is over the limit of {MAX_LITERAL_VALUES:,} values")


def _code_in_pieces(text: str) -> Iterator[str]:
    """Without comments, and with empty strings. In pieces, so that a refusal need not wait for the end of the file."""
    parts, end = [], 0
    for token in STRING_OR_COMMENT.finditer(text):
        parts.append(text[end : token.start()])
        if text[token.start()] != "#":
            parts.append(token[0] if holds_code(token) else '""')
        end = token.end()
        if len(parts) > _PIECE_PARTS:
            yield "".join(parts)
            parts = []
    yield "".join([*parts, text[end:]])


def holds_code(token: re.Match[str]) -> bool:
    """Whether a match of `STRING_OR_COMMENT` is an f-string or a t-string."""
    return token.string[max(0, token.start() - 2) : token.start()].lower().endswith(("f", "fr", "t", "tr"))


def _too_deep() -> PulseError:
    return PulseError(f"it is nested past the limit of {MAX_DEPTH} levels")
