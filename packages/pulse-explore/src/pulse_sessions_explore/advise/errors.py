"""The signature of an error: what is the same each time that it happens, in any worktree and under any harness."""

import re
from typing import NamedTuple

from pulse_sessions.text import edges, printable

_READ = 1500
_NAME = r"([\w@./:+-]{1,60}+)"
_FLAG = r"(--?[A-Za-z][\w-]{0,40}+)"
_QUOTE = "[\"'`‘]?"
# These tell of a mistake even in the middle of other output. The first that matches wins.
_TELLING = (
    ("glob", r"^(?:zsh|\(eval\)):(?:\d{1,6}:)? no matches found: "),
    ("reserved", r"^(?:zsh|\(eval\)):(?:\d{1,6}:)? read-only variable: (\w{1,30}+)"),
    ("hook", r"^(?:\[FAILED\]|✖) ([a-z][\w-]{1,30}+)(?: --?[\w-]{1,30}+){0,4}(?: \[FAILED\]|:)$"),
    ("hook", r"^- hook id: ([a-z][\w-]{1,30}+)"),
)
_CAUSES = (
    ("program", r"command not found: " + _NAME),
    ("program", r"(?:^|: )(\w[\w.+-]{0,59}+): (?:command not found|not found$)"),
    ("program", r"^(?:The term )?'([\w.+-]{1,60}+)' is not recognized as"),
    ("module", r"(?:No module named|Cannot find (?:module|package)) '?" + _NAME),
    ("target", r"(?:[Mm]issing script:|No rule to make target|Script not found|no task) " + _QUOTE + _NAME),
    ("variable", r"(?:KeyError: '|variable:? ['\"]?)([A-Z][A-Z0-9]{0,30}+_[A-Z0-9_]{1,40}+)"),
    ("variable", r"\b([A-Z][A-Z0-9]{0,30}+_[A-Z0-9_]{1,40}+)['\"]?:? (?:is not set|must be set|unbound variable)"),
    ("subcommand", r"(?i:(?:unknown|unrecognized|no such) (?:sub)?command):? [\"'`]" + _NAME),
    ("subcommand", r"'" + _NAME + r"' is not a \w{1,20} command"),
    (
        "option",
        r"(?i:(?:unknown|unrecognized|no such) (?:flag|option|arguments?)|unexpected argument):? " + _QUOTE + _FLAG,
    ),
    ("option", r"(?:invalid|illegal) option -- '?([A-Za-z])\b"),
    ("field", r'^Unknown JSON field: "(\w{1,40}+)"'),
    ("classic_projects", r"Projects \(classic\) is being deprecated"),
    ("managed_python", r"externally-managed-environment"),
    ("protected", r"GH0(?:06|13): .{0,60} for refs/heads/([\w/-]{1,60}+)"),
    (
        "permission",
        r"(?i)permission denied|operation not permitted|read-only file system|access (?:is )?denied|\beacces"
        r"|access to the path .{1,300} is denied|^sudo: a (?:password|terminal) is required",
    ),
    ("network", r"(?i)connection refused|econnrefused|could not resolve host|name resolution|cannot connect to"),
)
_IGNORED = r"paths are ignored by one of your \.gitignore files:\n(.{1,200})"
_ERROR = r"(?i)error|fatal|cannot|can't|could not|not found|no such|invalid|unable|unknown|unrecognized"
# Red tests and compiler messages are the work itself, not an obstacle to it.
_WORK = (
    r"(?m)\b\d{1,7} (?:tests? )?(?:failed|failing|passed|passing|failures?|problems?|fail$)|[Ff]ound \d{1,7} errors?"
    r"|^\s{0,8}(?:FAIL|--- FAIL|not ok)|AssertionError|\.\w{1,5}(?::\d{1,6}:|\(\d{1,6},\d)|could not compile"
    r"|BUILD FAIL|Failed to compile"
)
# The command never ran, or was stopped.
_NOT_ITS_FAULT = r"(?i)<tool_use_error>|\bcd:.{0,200}no such file|cancelled by user|KeyboardInterrupt"
_UNCOLLECTED = r"(?m)^E {1,8}(ModuleNotFoundError: .*)"
_BOILERPLATE = (
    r"(?i)exit(?:ed with)? (?:code|status)|^traceback|^g?make\S{0,5} \*\*\*|^(?:npm )?error\W{0,3}(?:code|$)|: alias: "
    r"|^\+ (?:FullyQualifiedErrorId|CategoryInfo)"
)
_VARYING = r"""'[^' ]{0,200}'|"[^" ]{0,200}"|(?<!\S)[^\s/\\]{0,200}+[/\\]\S*+|\b[0-9a-f]{7,}\b|\d+"""


class Cause(NamedTuple):
    """Why a command could not do its work. Its text is not redacted."""

    kind: str
    subject: str
    """What is missing or unknown, or else the error's line without its names, paths and numbers."""
    line: str


def cause_of(output: str) -> Cause | None:
    """None if the command did its work and reported faults."""
    text = printable(re.sub(r"\x1b\[[0-9;]{0,20}m", "", edges(output, _READ)))
    if ignored := re.search(_IGNORED, text):
        return Cause("ignored", ignored[1].strip(), f"ignored by .gitignore: {ignored[1]}")
    if telling := _first(_TELLING, text.split("\n")):
        return telling
    if uncollected := re.search(_UNCOLLECTED, text):
        text = uncollected[1]
    if re.search(_WORK, text) or re.search(_NOT_ITS_FAULT, text):
        return None
    lines = [line.strip() for line in text.split("\n")]
    if "Traceback (most" in text:
        lines = [line for line in reversed(lines) if re.match(r"[\w.]{1,80}+: ", line)][:1]
    if known := _first(_CAUSES, lines):
        return known
    line = next((line for line in lines if re.search(_ERROR, line) and not re.search(_BOILERPLATE, line)), "")
    return Cause("error", line, line) if line else None


def signature(line: str) -> str:
    """An error's line without the names, paths and numbers that differ from one time to the next."""
    return re.sub(_VARYING, "#", line)


def _first(patterns: tuple[tuple[str, str], ...], lines: list[str]) -> Cause | None:
    for kind, pattern in patterns:
        for line in lines:
            if match := re.search(pattern, line):
                subject = match[1] if match.groups() else ""
                return Cause(kind, f"-{subject}" if kind == "option" and subject[0] != "-" else subject, line)
    return None
