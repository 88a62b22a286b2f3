"""Which changes a run of tests or a build can speak for, in a repository with several languages or packages."""

import re

from pulse_sessions.activity import Action, Edit

_TOOLCHAINS = (
    ("go gotestsum ginkgo", "go"),
    ("cargo rustc", "rs"),
    ("pytest py.test unittest tox nox mypy pyright", "py pyi"),
    ("jest vitest mocha tsc vue-tsc", "js jsx mjs cjs ts tsx vue svelte css scss"),
    ("mvn mvnw gradle gradlew sbt", "java kt scala"),
    ("xcodebuild swift", "swift"),
    ("dotnet", "cs fs"),
    ("rspec", "rb"),
    ("phpunit pest", "php"),
    ("mix", "ex exs"),
    ("terraform tofu", "tf"),
)
"""The programs of each, and the suffixes of its source files."""
_OF_PROGRAM = {name: index for index, (names, _) in enumerate(_TOOLCHAINS) for name in names.split()}
_OF_SUFFIX = {name: index for index, (_, names) in enumerate(_TOOLCHAINS) for name in names.split()}


def is_other_language(run: Action, edit: Edit) -> bool:
    """Whether an edit is to source that the run's tools do not read, as a Vue file is to `go test`."""
    tools = {_OF_PROGRAM.get(each.program) for each in run.commands if each.purpose in ("test", "build")}
    language = _OF_SUFFIX.get(edit.path.rpartition(".")[2])
    return bool(tools) and None not in tools and language is not None and language not in tools


def is_other_package(failed: Action, passed: Action, edits: list[Edit]) -> bool:
    """Whether the run that passed was aimed at the edited package, and the run that failed at another."""
    folders = {part for edit in edits for part in edit.path.replace("\\", "/").split("/")[:-1]}
    red, green = _words(failed), _words(passed)
    return bool(red - green) and folders.isdisjoint(red - green) and not folders.isdisjoint(green - red)


def _words(run: Action) -> set[str]:
    commands = (each for each in run.commands if each.purpose in ("test", "build") or each.program == "cd")
    named = (word for each in commands for word in each.operands)
    return {part for word in named for part in re.split(r"[/:@]", word) if part.strip(".")}
