"""Puts untrusted names into a question and a command line, as data only."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath

_PLACEHOLDER = re.compile(r"\{(question|locations?)\}")
_WHOLE_ARGUMENT = re.compile(r"(--[\w-]+=)?\{(question|locations?)\}")
_SHELL = re.compile(r"(ba|da|z|k|fi|a|t?c)?sh|su")
_INTERPRETER = re.compile(_SHELL.pattern + r"|python[\d.]*|node|perl|ruby")
_CODE_FLAG = re.compile(r"-[a-z]*c|--command")
_REPARSES_EVERYTHING = re.compile(r"ssh|cmd|powershell|pwsh|watch|.*\.(bat|cmd)")
_WRAPPERS = {"env", "sudo", "doas", "nice", "nohup", "timeout"}


def check_command(command: Sequence[str]) -> None:
    """Raises `ValueError` for a command that would run a file's name as code."""
    advice = "; read the question from stdin or $PULSE_WAKE_QUESTION instead"
    programs = [PureWindowsPath(word).name.lower().removesuffix(".exe") for word in command]
    if command and _INTERPRETER.fullmatch(programs[0]) and all(word.startswith("-") for word in command[1:]):
        raise ValueError("would run the question on its stdin as code; name a script")
    for position, argument in enumerate(command):
        if not _PLACEHOLDER.search(argument):
            continue
        if position == 0 or not _WHOLE_ARGUMENT.fullmatch(argument):
            raise ValueError("may hold {question}, {location} and {locations} only as whole arguments" + advice)
        if _is_code(command[:position], programs[:position]):
            raise ValueError("would hand a file's name to a shell as code" + advice)


def _is_code(before: Sequence[str], programs: Sequence[str]) -> bool:
    """Whether the argument after these words is run, rather than passed on."""
    if any(map(_REPARSES_EVERYTHING.fullmatch, programs if programs[0] in _WRAPPERS else programs[:1])):
        return True
    if _CODE_FLAG.fullmatch(before[-1]) and any(map(_SHELL.fullmatch, programs)):
        return True
    operands = [program for word, program in zip(before, programs, strict=True) if not word.startswith("-")]
    return bool(operands and _INTERPRETER.fullmatch(operands[-1]))


def takes_question(command: Sequence[str]) -> bool:
    """Whether the question goes in an argument, and so not on stdin."""
    return any("{question}" in argument for argument in command)


def takes_location(command: Sequence[str]) -> bool:
    """Whether the command is given a path, and so can be asked about only one at a time."""
    return any("{location}" in argument for argument in command)


def takes_locations(command: Sequence[str]) -> bool:
    """Whether the command is given the path of each event in a question."""
    return any("{locations}" in argument for argument in command)


def fill_command(command: Sequence[str], question: str, *locations: str) -> list[str]:
    """The command with its placeholders replaced. An argument with `{locations}` is repeated for each path."""
    # A leading space keeps text from being an option, an @file or a harness's /command.
    paths = [" " * each.startswith(("-", "+", "@")) + each.replace("\0", "") for each in locations]
    text = " " * question.startswith(("-", "+", "@", "/", "!")) + question
    values = {"question": [text], "location": paths[-1:], "locations": paths}
    filled = []
    for argument in command:
        match = _PLACEHOLDER.search(argument)
        filled += [argument.replace(match[0], value) for value in values[match[1]]] if match else [argument]
    return filled


def fill_template(template: str, values: Mapping[str, object]) -> str:
    """One pass, so braces in a name stay as they are. Line breaks and control characters are spelt out."""
    return re.sub(r"\{(\w+)\}", lambda match: one_line(str(values.get(match[1], match[0]))), template)


def one_line(text: str) -> str:
    """The text with line breaks and control characters written as escapes."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
