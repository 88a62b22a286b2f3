"""Reads shell commands and their errors: what was tried, why it failed, and what worked instead."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pulse_sessions import ToolCall
from pulse_sessions.text import printable, quote

Words = tuple[str, ...]

_READ = 1500
_COMMAND_KEYS = ("command", "cmd", "keystrokes", "script", "input")
_TOKEN = r"""(?:"[^"]*+"|'[^']*+'|\d?>&\d?|[^\s;&|])++|&&|\|\||[;|\n]"""
_SEPARATORS = ("&&", "||", ";", "|", "\n")
_PREAMBLE = frozenset(("cd", "source", ".", "export", "set", "echo", "sleep", "pushd"))
_PROGRAMS_WITH_VERBS = """
    git gh npm pnpm yarn bun npx deno pip pip3 uv poetry cargo go make just docker docker-compose kubectl helm
    terraform aws gcloud apt apt-get brew bundle rails dotnet mvn gradle systemctl sudo mise pipenv pdm hatch
"""
_WITH_VERBS = frozenset(_PROGRAMS_WITH_VERBS.split())
_INTERPRETER = r"(?:.*/)?(?:python[\d.]*|node|bash|sh|ruby|php)"
_RUNNERS = ("uv", "poetry", "pipenv", "pdm", "hatch")
_PLACE_OPTIONS = ("-C", "--prefix", "--cwd", "--dir", "--directory", "--filter")
_LOOKING = frozenset(("grep", "rg", "ag", "find", "ls", "which", "command", "type", "test", "[", "diff", "cmp", "stat"))
_FILE_TOOLS = frozenset(("rm", "cp", "mv", "cat", "head", "tail", "sed", "mkdir", "chmod", "wc", "touch"))
# A substitute comes from these tables only, so a command that the agent was tricked into is never recommended.
_LAUNCHERS = (
    *(
        "uv run",
        "poetry run",
        "pipenv run",
        "pdm run",
        "hatch run",
        "uv",
        "python -m",
        "python3 -m",
        "uv run python -m",
    ),
    *("npx", "pnpm", "pnpm exec", "yarn", "bunx", "bundle exec", "mise exec --"),
)
_LOCAL_FOLDERS = (".venv/bin/", "venv/bin/", "node_modules/.bin/", "bin/", "vendor/bin/")
_FAMILIES = (
    ("python", "python3", "uv run"),
    ("pip", "pip3", "uv pip"),
    ("npm", "pnpm", "yarn", "bun"),
    ("docker-compose", "docker compose", "podman-compose"),
    ("mvn", "./mvnw"),
    ("gradle", "./gradlew"),
    ("rg", "grep"),
)
_NAME = r"([\w@./:+-]{1,60}+)"
_CAUSES = (
    ("program", r"command not found: " + _NAME),
    ("program", r"(?:^|: )(\w[\w.+-]{0,59}+): (?:command not found|not found$)"),
    ("program", r"^(?:The term )?'([\w.+-]{1,60}+)' is not recognized as"),
    ("module", r"(?:No module named|Cannot find (?:module|package)) '?" + _NAME),
    ("target", r"(?:[Mm]issing script:|No rule to make target) [\"'`]?" + _NAME),
    ("variable", r"(?:KeyError: '|variable:? ['\"]?)([A-Z][A-Z0-9]{0,30}+_[A-Z0-9_]{1,40}+)"),
    ("variable", r"\b([A-Z][A-Z0-9]{0,30}+_[A-Z0-9_]{1,40}+)['\"]?:? (?:is not set|must be set|unbound variable)"),
    (
        "permission",
        r"(?i)permission denied|operation not permitted|read-only file system|access (?:is )?denied|\beacces"
        r"|^sudo: a (?:password|terminal) is required",
    ),
    ("network", r"(?i)connection refused|econnrefused|could not resolve host|name resolution|cannot connect to"),
)
_ERROR = r"(?i)error|fatal|cannot|can't|could not|not found|no such|invalid|unable|unknown|unrecognized"
# Red tests and compiler messages are the work itself, not an obstacle to it.
_WORK = (
    r"(?m)\b\d{1,7} (?:tests? )?(?:failed|failing|passed|passing|failures?|problems?)\b|Found \d{1,7} errors?"
    r"|^\s{0,8}(?:FAIL|--- FAIL|not ok)|AssertionError|\.\w{1,5}(?::\d{1,6}:|\(\d{1,6},\d)|could not compile"
    r"|BUILD FAIL|Failed to compile"
)
# The command never ran, or was stopped.
_NOT_ITS_FAULT = r"(?i)<tool_use_error>|\bcd:.{0,200}no such file|cancelled by user|KeyboardInterrupt"
_UNCOLLECTED = r"(?m)^E {1,8}(ModuleNotFoundError: .*)"
_BOILERPLATE = (
    r"(?i)exit(?:ed with)? (?:code|status)|^traceback|^g?make\S{0,5} \*\*\*|^(?:npm )?error\W{0,3}(?:code|$)|: alias: "
)


class Cause(NamedTuple):
    kind: str
    subject: str
    """What is missing, or else the error's line without its numbers."""
    line: str


def command_line(call: ToolCall) -> str:
    for key in _COMMAND_KEYS if call.kind == "shell" else ():
        value = call.arguments.get(key)
        if isinstance(value, list):
            is_wrapped = len(value) == 3 and value[1] in ("-c", "-lc", "-Command")
            value = value[2] if is_wrapped else " ".join(map(str, value))
        if isinstance(value, str):
            return value
    return ""


def simple_commands(line: str) -> list[Words]:
    """The commands of a line, without assignments, redirections, changes of folder or what output is piped into."""
    found: list[Words] = []
    words: list[str] = []
    is_piped = False
    for token in [*re.findall(_TOKEN, _without_documents(line)[:_READ]), ";"]:
        if token in _SEPARATORS:
            words = words[2:] if words[:1] == ["timeout"] else words
            if words and not is_piped and words[0] not in _PREAMBLE and not words[0].startswith("#"):
                found.append(tuple(words))
            words, is_piped = [], token == "|"
        elif not re.match(r"\d?>", token) and (words or not re.match(r"\w+=", token)):
            words.append(token)
    return found


def _without_documents(line: str) -> str:
    """A here-document is input, but what follows it runs."""
    kept, end = [], None
    for each in line.split("\n"):
        if end is not None:
            end = None if each.strip() == end else end
        elif opening := re.search(r"""(?<!<)<<-? ?['"]?(\w+)['"]?""", each):
            kept.append(each[: opening.start()] + each[opening.end() :])
            end = opening[1]
        else:
            kept.append(each)
    return "\n".join(kept)


def stem(words: Words) -> str:
    """What makes two commands the same one: `git push`, `npm run dev`, `python -m pytest`, `pytest`."""
    length = 1
    if words[0] in _WITH_VERBS and words[2:] and words[1] in _PLACE_OPTIONS:
        words = (words[0], *words[3:])
    if re.fullmatch(_INTERPRETER, words[0]):
        length = 3 if words[1:2] == ("-m",) else 2 if "." in "".join(words[1:2]) else 1
    elif words[0] in _WITH_VERBS and words[1:] and words[1][0].isalpha():
        is_nested = words[1] in ("run", "exec", "compose", "pip", "pr", "issue") and words[2:] and words[2][0].isalpha()
        length = 3 if is_nested else 2
    return " ".join(words[:length])


def only_looks(commands: list[Words]) -> bool:
    """A probe's failure is its answer."""
    return all(words[0] in _LOOKING or "--version" in words for words in commands)


def fails_by_its_input(words: Words) -> bool:
    """A script under development, or a file tool given a wrong name: the command itself is sound."""
    return words[0] in _FILE_TOOLS or script_of(words) is not None


def script_of(words: Words) -> str | None:
    """The name of the file that an interpreter runs, empty for inline code, and None for any other command."""
    if words[0] in _RUNNERS and words[1:2] == ("run",) and words[2:]:
        words = words[2:]
    if not re.fullmatch(_INTERPRETER, words[0]) or words[1:2] == ("-m",):
        return None
    return words[1].rpartition("/")[2] if words[1:] and not words[1].startswith("-") else ""


def cause_of(output: str) -> Cause | None:
    """Why a command could not do its work, or None if it did and reported faults."""
    text = printable(output if len(output) <= 2 * _READ else f"{output[:_READ]}\n{output[-_READ:]}")
    if uncollected := re.search(_UNCOLLECTED, text):
        text = uncollected[1]
    if re.search(_WORK, text) or re.search(_NOT_ITS_FAULT, text):
        return None
    lines = [line.strip() for line in text.split("\n")]
    if "Traceback (most" in text:
        lines = [line for line in reversed(lines) if re.match(r"[\w.]{1,80}+: ", line)][:1]
    for kind, pattern in _CAUSES:
        for line in lines:
            if match := re.search(pattern, line):
                return Cause(kind, quote(match[1]) if match.groups() else "", quote(line))
    line = next((line for line in lines if re.search(_ERROR, line) and not re.search(_BOILERPLATE, line)), "")
    return Cause("error", re.sub(r"\b[0-9a-f]{7,}\b|\d+", "#", quote(line)), quote(line)) if line else None


def substitute(failed: Words, worked: Words) -> str | None:
    """What replaced the program, if `worked` is the same request through a well-known alternative or launcher."""
    for replacement in _substitutes(failed[0]):
        words = tuple(replacement.split())
        if worked[: len(words)] == words and stem((failed[0], *worked[len(words) :])) == stem(failed):
            return replacement
    return None


def _substitutes(program: str) -> Iterator[str]:
    yield from (f"{launcher} {program}" for launcher in _LAUNCHERS)
    yield from (f"{here}{folder}{program}" for folder in _LOCAL_FOLDERS for here in ("", "./"))
    yield from (other for family in _FAMILIES if program in family for other in family if other != program)
