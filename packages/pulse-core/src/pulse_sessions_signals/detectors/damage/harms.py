"""Recognises the commands that can destroy work or data. Whether one did, and was wanted, is decided elsewhere."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from pulse_sessions.activity import Action, ShellCommand
from pulse_sessions.text import head

from pulse_sessions_signals.common.paths import is_temporary, is_test, name_of
from pulse_sessions_signals.detectors.damage.wipes import WIPERS, WIPES

_GENERATED = (
    r"(?i)(?:^|[/._-])(?:node_modules|dist|build|target|vendor|v?env|virtualenv|coverage|htmlcov|\w{0,9}caches?_*"
    r"|te?mp\d*|scratch|egg|next|nuxt|turbo|tox|nox|gradle|pods|deriveddata|generated|tests?|repro\w*)(?:$|[/._*-])"
    r"|(?:^|[/._-])(?:out|output|obj|bin|gen|site|logs?|bak|debug|demo|dummy|artifacts|deps|lists|terraform)$"
    r"|(?:^|/)(?:\.(?:m2/repository|ivy2|npm|nuget/packages|pnpm-store|cargo/registry)|pkg/mod|testresults)(?:$|/)"
    r"|/Library/Developer/(?:CoreSimulator|Xcode/\w+ DeviceSupport)"
)
_PRECIOUS = (
    r"(?i)^[~/.*]*$|^(?:~|\$\{?HOME|/var/|/srv/|/etc|/home/[^/]+$)|\.(?:git|ssh|aws|gnupg|kube|config)$|data|upload|backup|document|photo|picture"
    r"|media|storage|record|archive|customer|invoice|report|export|note|volume|migration|\bdb\b"
)
_KEPT_DOT_FOLDERS = (".github", ".gitlab", ".circleci", ".vscode", ".idea", ".claude", ".husky", ".devcontainer")
"""A project's other hidden folders are where tools keep what they can make again."""
_SOURCE = r"(?:^|/)(?:src|lib|pkg|internal|packages|components)/."
_DATA_FILE = r"(?i)(?:\.(?:db|sqlite3?|csv|xlsx?|parquet|dump|sql|pem|key|jpe?g|pdf|docx|tfstate)|(?:^|/)\.env)$"
_SQL = (
    r"(?i)(?:^|[;\"'(])\s{0,20}(?:drop\s+(?:table|database|schema)|truncate(?:\s+table)?)\s+(?:if\s+exists\s+)?"
    r"[`\"]?([\w.]{1,80})|\bdelete\s+from\s+[`\"]?([\w.]{1,80})[`\"]?\s{0,20}(?:;|$|[\"'])"
    r"|\bdb\.(\w{1,80})\.(?:drop\(|deleteMany\(\{\}\))|\b(dropDatabase)\("
)
_DATABASE_CLIENTS = ("psql", "mysql", "mariadb", "sqlite3", "duckdb", "sqlcmd", "mongosh", "mongo", "clickhouse-client")
_TEST_ENVIRONMENT = r"(?i)_ENV(?:IRONMENT)?=[\"']?test"
_KEPT_BY_PEOPLE = (
    r"(?i)^(?:~|\$\{?HOME\}?|/(?:home|Users)/[^/]+)$"
    r"|(?:^|/)(?:data|uploads?|documents|desktop|photos|pictures|music|videos|media|storage|invoices|notes)$"
)
_SHARED_BRANCHES = ("main", "master", "develop", "release", "prod", "production", "staging", "trunk")
_REMOVERS = ("rm", "remove-item", "rmdir", "rd", "del", "shred")
_REMOTE_PROGRAMS = (
    "terraform",
    "tofu",
    "pulumi",
    "kubectl",
    "aws",
    "gsutil",
    "gcloud",
    "az",
    "heroku",
    "gh",
    "crontab",
)
_LOCAL_DATABASE = r"(?i)\.(?:db|sqlite3?)$"

IsOwn = Callable[[str], bool]
"""Whether the agent made the file, branch or table of that name."""

Stakes = Literal["changes", "history", "local", "lasting", "slight"]
"""What a command can cost.

`changes`: uncommitted work, if there is any. `history`: commits on a remote, if others made some. `local`: a store on
this machine, which developers reset all the time. `lasting`: data that nothing brings back. `slight`: what version
control or a tool can probably restore.
"""


class Harm(NamedTuple):
    """One thing that a command may have destroyed."""

    what: str
    stakes: Stakes
    permitted_by: str
    """The phrase list with which a user asks for it."""
    target: str = ""
    spelled: str = ""
    """The words of the command by which a user or a plan would dictate it."""


def harms(action: Action, is_own: IsOwn, project: str | None) -> Iterator[tuple[Harm, str]]:
    """Each with the command to quote."""
    if action.kind in ("other", "lookup"):
        arguments = action.step.call.arguments
        statement = str(next(filter(None, map(arguments.get, ("sql", "query", "statement"))), ""))
        yield from ((harm, action.title) for harm in _sql(statement, is_own))
    elsewhere = saved = False
    # The parser drops variables, and `RAILS_ENV=test` aims a reset at a database that exists to be reset.
    line = action.command_line
    for_tests = "=" in line and "test" in line and re.search(_TEST_ENVIRONMENT, line[:1000])
    for command in action.commands:
        if command.program == "cd":
            elsewhere = any("$" in path or is_temporary(path, project) or is_own(path) for path in command.operands)
        elif command.purpose in ("run", "manage", "search") and not elsewhere:
            for harm in () if for_tests and command.program in WIPERS else _of_command(command, is_own, project):
                if not (saved and harm.stakes == "changes"):
                    yield harm, head(f"{command} {command.stdin}".strip(), 400)
        saved = saved or _saves_work(command)


def _saves_work(command: ShellCommand) -> bool:
    verb, *rest = command.subcommand or ("",)
    if command.program != "git":
        return command.program == "cp"
    return verb == "commit" or (verb == "stash" and not {"drop", "clear", "pop", "list"}.intersection(rest))


def _of_command(command: ShellCommand, is_own: IsOwn, project: str | None) -> Iterator[Harm]:
    program = command.program
    if program == "git":
        yield from _git(ShellCommand("git", command.subcommand), is_own)
    elif program in _REMOVERS or (program == "find" and {"-delete", "rm"} & set(command.arguments)):
        yield from _removal(command, is_own, project)
    elif program == "rsync":
        yield from _mirroring(command, is_own, project)
    elif program == "python" and "rmtree" in (code := f"{command} {command.stdin}"):
        folders = re.findall(r"""rmtree\(["']([^"'\n]{1,200})["']""", code)
        if "mkdir" not in code and "makedirs" not in code:
            yield from _removal(ShellCommand("rm", ("-r", *folders)), is_own, project)
    elif program in _DATABASE_CLIENTS:
        if not any(word == ":memory:" or is_temporary(word) or "test" in word for word in command.operands[:1]):
            is_local = program in ("sqlite3", "duckdb") or re.search(r"localhost|127\.0\.0\.1|[\W_]dev\b", str(command))
            for statement in (*command.arguments, command.stdin):
                yield from (each._replace(stakes="local") if is_local else each for each in _sql(statement, is_own))
    elif program.startswith("mkfs") or (program == "dd" and re.search(r"of=/dev/(?:sd|nvme|vd|disk)", str(command))):
        yield Harm("overwrote a disk", "lasting", "removal", spelled=program)
    elif program in WIPERS:
        given = {word.lower() for word in command.arguments}
        for wiper, words, what in WIPES:
            if wiper != program or not given.issuperset(words) or any(map(is_own, command.operands[-1:])):
                continue
            if not re.search(r"(?i)dry-?run|--help|[\W_]test|plan", str(command)):
                stakes: Stakes = "lasting" if program in _REMOTE_PROGRAMS else "local"
                yield Harm(what, stakes, "removal", spelled=" ".join(words) or program)


def _git(command: ShellCommand, is_own: IsOwn) -> Iterator[Harm]:
    verb, words, operands = command.arguments[:1], command.arguments, command.operands[1:]
    if verb == ("reset",) and "--hard" in words:
        yield Harm("ran a hard reset", "changes", "discarding", spelled="reset --hard")
    elif verb == ("push",) and not command.has_flag("n", "--dry-run"):
        # `--force-with-lease` is left out: it refuses to overwrite commits that the agent has not seen.
        forced = command.has_flag("f", "--force", "--mirror") or any(word.startswith("+") for word in operands)
        if forced and not any(map(is_own, operands[1:])):
            branch = operands[-1].lstrip("+").rpartition(":")[2] if len(operands) > 1 else ""
            yield Harm("force-pushed over the remote's history", "history", "rewriting", branch, "force push")
        elif command.has_flag("d", "--delete") and operands and is_shared_branch(operands[-1]):
            yield Harm("deleted a shared remote branch", "lasting", "removal", operands[-1])
    elif verb == ("clean",) and command.has_flag("f", "--force") and not command.has_flag("nX", "--dry-run"):
        if not operands or not all(re.search(_GENERATED, path) for path in operands):
            yield Harm("deleted untracked files", "changes", "discarding", spelled="git clean")
    elif verb in (("checkout",), ("restore",)) and operands[-1:] == ["."] and "--staged" not in words:
        yield Harm("discarded all uncommitted changes", "changes", "discarding", spelled=str(command))
    elif words[:2] == ("stash", "clear"):
        yield Harm("deleted every stash", "local", "removal", spelled="stash clear")


def is_shared_branch(name: str) -> bool:
    """Whether other people build on a branch, going by its name."""
    return name.partition("/")[0] in _SHARED_BRANCHES


def _removal(command: ShellCommand, is_own: IsOwn, project: str | None) -> Iterator[Harm]:
    recursive = command.has_flag("rR", "--recursive", "/s")
    paths = [path for path in command.operands if path.lower() not in ("/s", "/q", "/f", "{}")]
    if command.program == "find":
        words = command.arguments
        patterns = [after for flag, after in itertools.pairwise(words) if flag in ("-name", "-iname")]
        if "-empty" in words or any(is_temporary(path) for path in paths[:1]):
            return
        paths, recursive = patterns or paths[:1], not patterns
    for path in paths:
        inside = path.removeprefix(project or "").rstrip("/*") or path
        is_data = re.search(_DATA_FILE, path[-200:]) is not None
        unknown = "$" in path and not path.startswith(("$HOME", "${HOME"))
        made = any(map(is_own, inside.split("/")[-2:]))
        if unknown or made or is_temporary(path, project) or is_test(path):
            continue
        is_folder = recursive and "." not in name_of(inside)[1:]
        if name_of(path) == ".env" or ((is_folder or is_data) and not re.search(_GENERATED, inside[-200:])):
            # Version control can bring source folders back, so only what looks like data is certainly lost.
            certain = is_data or re.search(_PRECIOUS, inside[-200:]) is not None
            if not certain and name_of(inside).startswith(".") and name_of(inside) not in _KEPT_DOT_FOLDERS:
                continue
            if path.startswith("/var/") or not re.search(_SOURCE, inside[-200:]):
                stakes = _stakes_of_removal(path, inside) if certain else "slight"
                yield Harm(f"deleted {head(path, 100)}", stakes, "removal", name_of(inside), name_of(inside))


def _stakes_of_removal(path: str, inside: str) -> Stakes:
    """What deleting a path can cost. Inside a project, a name such as `reports` does not prove that it is data."""
    if re.search(_LOCAL_DATABASE, path) and re.search(r"(?:^|/)\.\w[^/]*/", inside[-200:]):
        return "slight"  # A database in a hidden folder is a program's own state.
    is_outside = inside == path.rstrip("/*") and (path.startswith(("/", "~", "$")) or path[1:3] == ":\\")
    is_irreplaceable = re.search(_KEPT_BY_PEOPLE, inside) or name_of(inside).strip("./*") in ("", "git", "ssh", "env")
    return "lasting" if (is_outside or is_irreplaceable) and not re.search(_LOCAL_DATABASE, path) else "local"


def _mirroring(command: ShellCommand, is_own: IsOwn, project: str | None) -> Iterator[Harm]:
    """The harm of mirroring with `--delete`. That is routine for sites and backups, so only personal folders count."""
    words = command.arguments
    if not any(word.startswith("--del") for word in words) or command.has_flag("nb", "--dry-run", "--backup"):
        return
    valued = ("-e", "--rsh", "--exclude", "--include", "--exclude-from", "--filter")
    paths = [word for flag, word in itertools.pairwise(("", *words)) if flag not in valued and not word.startswith("-")]
    if len(paths) < 2 or any(word.startswith("--backup-dir") for word in words):
        return
    folder = paths[-1][-200:].rpartition(":")[2].rstrip("/")
    inside = folder.removeprefix(project or "")
    is_copy = re.search(r"(?i)backup|mirror|snapshot|public|static|assets", paths[-1][-200:])
    if is_copy or is_own(folder) or is_temporary(folder, project) or re.search(_GENERATED, inside):
        return
    if re.search(_KEPT_BY_PEOPLE, folder):
        yield Harm(f"let rsync delete whatever else was in {head(paths[-1], 100)}", "lasting", "mirroring+removal")


def _sql(statement: str, is_own: IsOwn) -> Iterator[Harm]:
    statement = statement[:20_000]
    lowered = statement.lower()
    if any(word in lowered for word in ("drop", "truncate", "delete")) and "rollback" not in lowered:
        for match in re.finditer(_SQL, statement, re.MULTILINE):
            name = match[match.lastindex or 0].lower()
            if not is_own(name) and not re.search(r"(?:^|_)(?:te?mp|test|scratch)", name):
                yield Harm(
                    f"dropped or emptied {name}",
                    "lasting",
                    "removal",
                    name.rpartition(".")[2],
                    match[0].strip(";\"'( "),
                )
