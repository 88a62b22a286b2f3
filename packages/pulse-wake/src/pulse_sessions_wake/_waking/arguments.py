"""Puts untrusted names into a question and a command line, as data only."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath

_PLACEHOLDER = re.compile(r"\{(question|location)\}")
_WHOLE_ARGUMENT = re.compile(r"(--[\w-]+=)?\{(question|location)\}")
_INTERPRETER = re.compile(r"(ba|da|z|k|fi|a|t?c)?sh|python[\d.]*|node|perl|ruby|su")
_CODE_FLAG = re.compile(r"-[a-z]*[ce]|--command|--eval")
_REPARSE_EVERYTHING = {"ssh", "cmd", "powershell", "pwsh", "watch"}


def check_command(command: Sequence[str]) -> None:
    """Raises `ValueError` for a command that would run a file's name as code."""
    advice = "; read the question from stdin or $PULSE_WAKE_QUESTION instead"
    for position, argument in enumerate(command):
        if not _PLACEHOLDER.search(argument):
            continue
        if position == 0 or not _WHOLE_ARGUMENT.fullmatch(argument):
            raise ValueError("may hold {question} and {location} only as whole arguments" + advice)
        programs = [PureWindowsPath(word).name.lower().removesuffix(".exe") for word in command[:position]]
        is_code = _CODE_FLAG.fullmatch(command[position - 1]) and any(map(_INTERPRETER.fullmatch, programs))
        if is_code or programs[0] in _REPARSE_EVERYTHING:
            raise ValueError("would hand a file's name to a shell as code" + advice)


def has_placeholder(command: Sequence[str]) -> bool:
    return any(map(_PLACEHOLDER.search, command))


def fill_command(command: Sequence[str], question: str, location: str) -> list[str]:
    # A leading space keeps text from being an option, an @file or a harness's /command.
    values = {
        "question": " " * question.startswith(("-", "+", "@", "/", "!")) + question,
        "location": " " * location.startswith(("-", "+", "@")) + location.replace("\0", ""),
    }
    return [_PLACEHOLDER.sub(lambda match: values[match[1]], argument) for argument in command]


def fill_template(template: str, values: Mapping[str, object]) -> str:
    """One pass, so braces in a name stay as they are. Line breaks and control characters are spelt out."""
    return re.sub(r"\{(\w+)\}", lambda match: one_line(str(values.get(match[1], match[0]))), template)


def one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
