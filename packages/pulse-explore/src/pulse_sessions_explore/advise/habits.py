"""Commits of code that went unchecked, and the checks that the project is known to pass."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple

from pulse_sessions import Commit
from pulse_sessions.activity import Action, parse_shell

from pulse_sessions_explore.advise import commands, remedies

# Each language's file endings, and the programs that check only that language.
_LANGUAGES = {
    "Python": (".py .pyi", "pytest unittest tox mypy pyright basedpyright ruff flake8 pylint"),
    "JavaScript or TypeScript": (
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro",
        "npm pnpm yarn bun deno tsc jest vitest mocha eslint biome",
    ),
    "Rust": (".rs", "cargo"),
    "Go": (".go", "go golangci-lint gotestsum"),
    "Swift": (".swift", "swift swiftlint xcodebuild"),
    "Java or Kotlin": (".java .kt", "mvn mvnw gradle gradlew"),
    "C#": (".cs", "dotnet"),
    "C or C++": (".c .h .cc .cpp .hpp", "ctest cmake"),
    "Ruby": (".rb", "rspec rubocop rails"),
    "PHP": (".php", "phpunit pest composer"),
    "Elixir": (".ex .exs", "mix"),
    "Dart": (".dart", "dart flutter"),
}
_BY_ENDING = {ending: name for name, (endings, _) in _LANGUAGES.items() for ending in endings.split()}
_BY_PROGRAM = {program: name for name, (_, programs) in _LANGUAGES.items() for program in programs.split()}


class CodeCommit(NamedTuple):
    """A commit that followed edits to code."""

    commit: Commit
    language: str
    """That of most of the edits; empty if it is none that Pulse knows."""
    check: str
    """The command that passed before it, if it is safe to recommend for that language."""


def code_commits(commits: Sequence[Commit], actions: Sequence[Action]) -> Iterator[CodeCommit]:
    """A repository may hold several languages, and the check of one says nothing of another."""
    start = 0
    for commit in commits:
        since_last = [action for action in actions if start < action.position <= commit.position]
        start = commit.position
        paths = [edit.path for action in since_last for edit in action.edits if edit.changes_code]
        if not paths or commit.only_prose:
            continue
        languages = Counter(filter(None, (_BY_ENDING.get(PureWindowsPath(path).suffix.lower()) for path in paths)))
        language = max(languages, key=languages.__getitem__, default="")
        ran = (action for action in since_last if action.position == commit.check_position)
        fitting = (words for action in ran for words in _typed(action) if _checks(words, language))
        yield CodeCommit(commit, language, " ".join(next(fitting, ())) if commit.checks == "passed" else "")


def is_language(name: str) -> bool:
    """Whether it is one of Pulse's own names for a language, and so no text from a transcript."""
    return name in _LANGUAGES


def _checks(words: commands.Words, language: str) -> bool:
    """A task runner such as `make` may check any language."""
    return remedies.is_plain_check(words) and (
        _BY_PROGRAM.get(parse_shell(" ".join(words))[0].program, language) == language
    )


def _typed(action: Action) -> list[commands.Words]:
    """Nothing for a line that changes folder, since its commands may not work from the root."""
    moves = any(each.program == "cd" for each in action.commands)
    return [] if moves else commands.simple_commands(action.command_line)
