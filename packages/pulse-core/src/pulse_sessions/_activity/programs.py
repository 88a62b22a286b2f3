"""What a command is for."""

import re
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pulse_sessions._activity.command import ShellCommand

Purpose = Literal["test", "build", "lint", "read", "search", "look", "wait", "idle", "manage", "run"]
"""`look` inspects without changing, `manage` is a known change that proves nothing, and `run` could be anything."""
CheckKind = Literal["test", "build", "lint"]
"""Type checkers count as `build`, and formatters as `lint`."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PROGRAMS: dict[Purpose, str] = {
    "test": "pytest py.test unittest nose2 nosetests tox nox jest vitest mocha ava karma jasmine tap rspec minitest "
    "phpunit pest ctest gotestsum ginkgo bats prove busted behave cucumber invoke-pester doctest trial cypress",
    "build": "tsc tsgo vue-tsc mypy pyright gcc g++ cc c++ clang clang++ javac kotlinc rustc swiftc ghc msbuild ninja "
    "webpack rollup esbuild py_compile compileall build sphinx-build pdflatex latexmk svelte-check "
    "basedpyright pyrefly ty",
    "lint": "ruff eslint flake8 pylint biome prettier black isort gofmt rustfmt rubocop golangci-lint shellcheck "
    "pre-commit stylelint oxlint ktlint swiftlint staticcheck markdownlint actionlint hadolint yamllint prek",
    "read": "cat head tail less more nl bat sed awk jq yq get-content gc xxd od strings",
    "search": "grep egrep fgrep rg ag ack find fd ls tree dir which whereis type command locate test [ [[ diff cmp "
    "pgrep lsof stat file select-string findstr get-childitem test-path",
    "look": "wc sort uniq cut tr du df ps pwd whoami id uname date printenv free top netstat ss dig nslookup ping "
    "realpath basename dirname hostname journalctl column nc pg_isready",
    "wait": "sleep wait watch start-sleep",
    "idle": "cd pushd popd echo printf export set unset source . true false : exit for read tee",
    "manage": "rm rmdir mv cp mkdir touch chmod chown ln kill pkill killall tar unzip zip pip pip3 apt apt-get brew "
    "patch apply_patch remove-item mktemp curl wget psql mysql sqlite3 aws terraform alembic open scp rsync",
}
_PURPOSES = {name: purpose for purpose, names in _PROGRAMS.items() for name in names.split()}
_TASK_RUNNERS = _names(
    "npm pnpm yarn bun deno make gmake just task rake cargo go dotnet mvn mvnw gradle gradlew sbt mix swift zig bazel "
    "bazelisk composer flutter dart stack cabal lein rails nx turbo ng vite next xcodebuild cmake meson playwright "
    "forge hardhat dune mage docker docker-compose uv poetry hatch react-scripts django django-admin "
    "mise moon pants buck2 vp astro"
)
_INTERPRETERS = _names("python py node ruby php perl bash sh zsh tsx ts-node rscript julia")
_TEST_TASKS = _names("test tests t spec specs e2e nextest verify ci coverage cov vitest jest pytest --test runtests")
_BUILD_TASKS = _names("build compile typecheck type-check tsc assemble package --build vet clippy types all")
_CHORES = _names("up down start stop setup teardown seed migrate reset clean install prepare")
_CHECKING_NAMES = _names("check checks validate precommit preflight")
_MANAGING_TASKS = _names("install i add remove uninstall update upgrade sync init new get mod fetch fmt format clean")
_GIT_LOOKS = _names("status log diff show blame rev-parse ls-files ls-remote describe shortlog reflog remote ls-tree")
_LOOKING_TASKS = _names(
    "ps logs get describe list ls view status show audit outdated info inspect version --version --help"
)
_AUDITORS = _names("pip-audit bundle-audit bundler-audit osv-scanner audit outdated")
_KUBECTL_DIFF = ("kubectl", "diff")
_NO_RUN = _names("--version -V --help --collect-only --co --list --listTests --no-run --dry-run")


def purpose_of(command: "ShellCommand") -> Purpose:
    program = command.program.partition("@")[0] or command.program  # As in `npx pnpm@10 build`.
    if program in ("terraform", "tofu") and (task := command.operands[:1]) in (["test"], ["validate"]):
        return "test" if task == ["test"] else "build"
    if purpose := _PURPOSES.get(program):
        return "look" if purpose in ("test", "build") and _only_describes(command) else purpose
    if program == "git":
        verb = command.subcommand[:1]
        return "search" if verb == ("grep",) else "look" if _GIT_LOOKS.issuperset(verb) else "manage"
    if _only_describes(command):
        return "look"
    if program in ("gh", "glab"):
        return "run" if {"run", "checks", "ci", "api", "view"} & set(command.operands[:2]) else "manage"
    if program in _TASK_RUNNERS:
        return _task(command)
    if program == "node" and "--run" in command.arguments:
        return _task(command)
    if program in _INTERPRETERS and command.arguments[:1] not in (("-c",), ("-e",), ("-",)):
        names = [word.rpartition("/")[2] for word in command.operands[:2]]
        return "test" if "--test" in command.arguments or any(map(_names_tests, names)) else "run"
    if _names_tests(program):
        return "test"
    if program.startswith(("build", "compile")):
        return "build"
    return "look" if program in ("kubectl", "systemctl") and _LOOKING_TASKS.issuperset(command.operands[:1]) else "run"


def _only_describes(command: "ShellCommand") -> bool:
    """Whether it is asked for its help, its version or a dry run. With a value after it, `-h` names a host."""
    return not _NO_RUN.isdisjoint(command.arguments) or command.arguments[-1:] == ("-h",)


def is_named_as_check(command: "ShellCommand") -> bool:
    """Whether it is a project's own task or script that checks something, going by its name: `npm run validate`."""
    if command.purpose != "run":
        return False
    if command.program in _TASK_RUNNERS or "--run" in command.arguments:
        names = [word for word in command.operands if "." not in word][-2:]
    else:
        script = "".join(command.operands[:1]) if command.program in ("bash", "sh") else command.program
        names = [script.rpartition("/")[2]] if script.endswith(".sh") else []
    return any(not _CHECKING_NAMES.isdisjoint(re.split("[:._-]", name)) for name in names)


def only_formats(command: "ShellCommand") -> bool:
    """Whether it rewrites the layout of code, which checks nothing."""
    names = {command.program, *command.operands[:2]}
    formats = not names.isdisjoint(("prettier", "black", "isort", "gofmt", "rustfmt", "format", "fmt"))
    return formats and command.purpose == "lint" and not command.has_flag("", "--check", "-c", "-l", "--diff")


def reports_findings(command: "ShellCommand", exit_code: int | None) -> bool:
    """Whether this exit code is the command's answer: there are differences, advisories or checks still to come."""
    program, verbs = command.program, command.operands[:2]
    if "-detailed-exitcode" in command.arguments or "--detailed-exitcode" in command.arguments:
        return exit_code == 2
    if program == "gh":
        return exit_code == 8 and "checks" in verbs
    if program in ("systemctl", "govulncheck"):
        return exit_code == 3
    if program == "git":
        asks = command.has_flag("", "--exit-code", "--quiet", "--is-ancestor", "--no-index")
        return exit_code == 1 and asks and command.subcommand[:1] in (("diff",), ("merge-base",))
    surveys = program in _AUDITORS or verbs[:1] in (["audit"], ["outdated"]) or (program, *verbs[:1]) == _KUBECTL_DIFF
    return exit_code == 1 and surveys and "fix" not in verbs


def _task(command: "ShellCommand") -> Purpose:
    program, words = command.program, [word.lower() for word in command.arguments[:8]]
    first = next(iter(command.operands), "")
    if program in ("mvn", "mvnw", "gradle", "gradlew") and {"install", "package", "build", "check"} & set(words):
        return "build" if any("skip" in word or word == "-x" for word in words) else "test"
    if program not in ("mvn", "mvnw", "gradle", "gradlew", "make") and first in _MANAGING_TASKS | {"pip"}:
        return "manage"
    if first == "ci" and program in ("npm", "bun"):
        return "manage"
    if first in _LOOKING_TASKS:
        return "look"
    if program.startswith("docker") and (
        first not in ("build", "buildx", "run") or command.has_flag("", "-d", "--detach")
    ):
        return "run"
    if any(":" in word and word.rpartition(":")[2] in _CHORES for word in words):
        return "run"  # `test:db:up` only prepares for tests.
    if program in ("go", "cargo") and first in ("build", "vet", "check", "clippy"):
        return "build"  # `cargo clippy --tests` and `go vet -tags e2e` compile tests without running them.
    tasks = {
        part for word in words if "/" not in word for part in (word, *word.replace("-", ":").strip(":").split(":")[:2])
    }
    if (
        tasks & (_TEST_TASKS - {"t"})
        or first == "t"
        or (program, first) == ("make", "check")
        or any(word.endswith("unittest") for word in words)
    ):
        return "test"
    if tasks & _BUILD_TASKS or (program, first) in (("make", ""), ("xcodebuild", "")):
        return "build"
    # `pnpm biome check` and `yarn mypy` run a program of the project's.
    if (purpose := _PURPOSES.get(first)) in ("test", "build", "lint"):
        return purpose or "run"
    return "lint" if "lint" in tasks else "run"


def _names_tests(name: str) -> bool:
    stem = name.rpartition(".")[0] or name
    return stem in ("test", "tests", "runtests", "run_tests", "run-tests") or (
        stem.startswith("test_") or stem.endswith(("_test", "_tests", ".test", "_spec", ".spec"))
    )
