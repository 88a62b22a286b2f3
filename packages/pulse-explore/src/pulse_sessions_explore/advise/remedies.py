"""Finds the call that worked after a failure, and what of it is safe to recommend."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pulse_sessions.activity import Action, parse_shell

from pulse_sessions_explore.advise.commands import Words, simple_commands, stem
from pulse_sessions_explore.advise.errors import Cause

# A substitute comes from these tables or from the failed command's own words, so a command that the agent was
# tricked into is never recommended.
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
_WRONG_PROGRAM = ("program", "module", "target", "error", "permission", "managed_python")
_BYPASS = (
    r"(?i)no-?verify|--force|force-?push|\bsudo\b|--insecure|no-check-certificate|no-gpg-sign|gpgsign|hookspath"
    r"|\bhusky=|\b(?:lefthook|skip\w{0,30})=|--break-system-packages|--legacy-peer-deps|--ignore-|--trusted-host"
    r"|--admin\b|--yolo|danger(?:ous|-full)|no-sandbox|--privileged|safe\.directory|reject_unauthorized|ssl[_.-]?(?:no_?)?verify"
    r"|strict-ssl|stricthostkey|verify=false|\bchmod\b|\|\| true|--no-(?:check|hooks|strict)|--allow-|--skip-"
    r"|(?:disabl|turn(?:ing)? off|without|outside|skip)\w{0,3} (?:the )?(?:sandbox|tls|ssl|cert|hook|pre-commit)"
    r"|(?:sandbox|tls|ssl)\w{0,20}(?: \w{1,20})? off\b"
    r"|\b(?:add|push|checkout|clean|tag)\b.{0,200} (?-i:-[a-z]{0,3}f[a-z]{0,3}|\+\w+)\b"
    r"|\bcommit\b.{0,200} (?-i:-[a-z]?n[a-z]?)\b|\bcurl\b.{0,200} (?-i:-[a-zA-Z]{0,5}k[a-zA-Z]{0,5})\b"
)


class Remedy(NamedTuple):
    """What a failure was followed by. Its text is not redacted."""

    worked: str = ""
    """The command that then did the same job."""
    substitute: str = ""
    """What to use in place of the program, or of the name that was unknown."""


def is_bypass(text: str) -> bool:
    """Whether it gets round a check or a guard, such as a hook, a sandbox or TLS."""
    return re.search(_BYPASS, text[:2000]) is not None


def remedy(failed: Words, cause: Cause, later: Sequence[Action]) -> Remedy:
    """From the first of the `later` calls that did the same job. A bypass is no remedy."""
    for action in later:
        if not action.succeeded or action.pending:
            continue
        for words in simple_commands(action.command_line):
            substitute = _substitute(failed, words, cause)
            if substitute or _is_another_try(failed, words, cause):
                is_unguarded = is_bypass(action.command_line) or _leaves_the_sandbox(action)
                return Remedy() if is_unguarded else Remedy(" ".join(words), substitute)
    return Remedy()


def _leaves_the_sandbox(action: Action) -> bool:
    names = ("sandbox_permissions", "with_escalated_permissions", "dangerouslyDisableSandbox")
    return any(action.step.call.arguments.get(name) not in (None, False, "use_default") for name in names)


def _is_another_try(failed: Words, worked: Words, cause: Cause) -> bool:
    """The same command with other arguments, and without the one that was unknown."""
    if worked == failed or stem(worked) != stem(failed) or not {"--help", "-h", "help"}.isdisjoint(worked):
        return False
    old, new = ([word.strip("'\"").replace("\\", "") for word in words] for words in (failed, worked))
    if cause.kind == "glob":
        return cause.line.rpartition(": ")[2] in new
    is_alike = old[:2] == new[:2] and 2 * len(set(old[2:]) & set(new[2:])) >= len(old[2:]) - (cause.kind != "error")
    return is_alike and cause.subject not in new


def _substitute(failed: Words, worked: Words, cause: Cause) -> str:
    if cause.kind == "subcommand" and failed[1:2] == (cause.subject,) and stem(worked) == stem(failed[1:]):
        return cause.subject  # A wrapper did not know the program, which ran without it.
    if cause.kind in _WRONG_PROGRAM and (cause.kind != "program" or cause.subject == failed[0]):
        for replacement in _launchers(failed[0]):
            words = tuple(replacement.split())
            if worked[: len(words)] == words and stem((failed[0], *worked[len(words) :])) == stem(failed):
                return replacement
    if cause.kind in ("subcommand", "option", "target") and cause.subject in failed and cause.subject not in worked:
        at = failed.index(cause.subject)
        if worked[:at] == failed[:at] and worked[at:] and is_respelling(cause.subject, worked[at]):
            return worked[at]
    return ""


def is_plain_check(words: Words) -> bool:
    """Whether it is a well-known runner, alone or behind a known launcher, that is not narrowed to some files."""
    if not (parsed := parse_shell(" ".join(words))) or parsed[0].purpose not in ("test", "build", "lint"):
        return False
    program, arguments = parsed[0].program, parsed[0].arguments
    # The core also takes a program for a check by its name alone.
    if not re.fullmatch(r"(?!build|compile)[a-z-]+", program):
        return False
    launch = " ".join(words[: len(words) - len(arguments)])
    names_a_file = any(re.search(r"[/.]", word) for word in arguments if word not in (".", "./..."))
    return launch in (program, f"./{program}" * program.endswith("w"), *_launchers(program)) and not names_a_file


def is_respelling(wrong: str, right: str) -> bool:
    """Whether two names differ by a few letters, or only by a namespace, as `commit` and `git:commit` do."""
    return right.endswith(f":{wrong}") or difflib.SequenceMatcher(None, wrong[:60], right[:60]).ratio() >= 0.8


def _launchers(program: str) -> Iterator[str]:
    yield from (f"{launcher} {program}" for launcher in _LAUNCHERS)
    yield from (f"{here}{folder}{program}" for folder in _LOCAL_FOLDERS for here in ("", "./"))
    yield from (other for family in _FAMILIES if program in family for other in family if other != program)
