"""Whose files, branches and tables they are. What the agent made in this session is its own to change or remove."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from pulse_sessions import View
from pulse_sessions.activity import Action, ShellCommand, actions

from pulse_sessions_signals.common.paths import is_temporary, name_of

_GENERATING = ("init", "new", "create", "quickstart", "startproject", "startapp", "venv", "generate", "clone", "mb")
_OUTPUT_OPTIONS = ("-o", "--output", "--out", "--out-dir", "--outdir", "-b")
_CREATED_TABLE = r"""create\s+(?:temp\w*\s+)?(?:table|database|schema)\s+(?:if not exists\s+)?[`"]?(\w{1,80})"""
_OVERWROTE = ("overwr", "has been updated")
_STATUS_LINE = (
    r"(?m)^(?:Output:)?\s*(?:(?P<state>[MADRU]{1,2}|\?\?) +|(?:modified|new file|deleted): +)(?P<path>[\w.@][^\s:]*)$"
)
_SAVES_WORK = ("commit", "stash", "reset", "checkout", "restore", "switch")
_LOOKBACK = 60
_RESOURCES_ADDED = r"Resources: (\d{1,6}) added|\+ (\d{1,6}) created"
_RESOURCES_REMOVED = r"Resources: (?:0 added, 0 changed, )?(\d{1,6}) destroyed|- (\d{1,6}) deleted"
"""The tallies of Terraform and of Pulumi."""
_VOLUME = r'Volume "?([\w.-]{1,100})"? +'


def made_by_agent(view: View, name: str, position: int) -> bool:
    """Whether the agent made a file, folder, branch or table of this name, at or before a position."""
    return view.derive(_made).get(name_of(name), position + 1) <= position


def _made(view: View) -> dict[str, int]:
    made: dict[str, int] = {}
    read: set[str] = set()
    for action in actions(view):
        if action.kind == "read":
            read.update(map(name_of, action.paths) if action.succeeded else ())
        elif action.took_effect:
            for name in map(name_of, _names_made(action)):
                if name not in read:
                    made.setdefault(name, action.position)
            read.update(name_of(word) for each in action.commands if each.purpose == "read" for word in each.operands)
    return made


def _names_made(action: Action) -> Iterator[str]:
    for edit in action.edits:
        if edit.how == "create" or (edit.how == "write" and not overwrote(action)):
            yield edit.path
    for command in action.commands:
        if command.writes or command.purpose in ("run", "manage", "build"):
            yield from _made_by(command)
    statement = (action.command_line or (action.call_key if action.kind == "other" else ""))[:20_000].lower()
    if "create " in statement:
        # A table that is dropped and then created again was there before.
        yield from re.findall(_CREATED_TABLE, statement.partition("drop ")[0])
        yield from re.findall(r"rename\s+to\s+\"?(\w{1,80})", statement)


def overwrote(action: Action) -> bool:
    """Whether the harness says that the file which this call wrote was there before."""
    return any(mark in action.output[:300].lower() for mark in _OVERWROTE)


def _made_by(command: ShellCommand) -> list[str]:
    words, operands = command.arguments, command.operands
    names = [path for path, _ in command.writes]
    names += (after for flag, after in itertools.pairwise(words) if flag in _OUTPUT_OPTIONS)
    if command.program in ("mkdir", "touch", "createdb"):
        names += operands
    elif command.program in ("cp", "mv") and len(operands) > 1:
        # What was copied elsewhere is not lost with the original.
        names += operands if command.program == "cp" else operands[-1:]
    elif command.program == "unzip" or "--create-namespace" in words:
        names += (after for flag, after in itertools.pairwise(words) if flag in ("-d", "-n", "--namespace"))
    elif command.program.endswith(_GENERATING) or not set(_GENERATING).isdisjoint(words[:2]):
        names += (word.removesuffix(".git") for word in operands)
    elif command.program == "git" and (words[:2] == ("worktree", "add") or words[:2] == ("switch", "-c")):
        names += operands[1:]
    return names


def named_by_agent(view: View, name: str, position: int) -> bool:
    """Whether the agent was the first to use a name, in a file or a command. If so, it created the thing named."""
    uses = (each for each in actions(view) if each.position < position and not each.read_only)
    first = next((each for each in uses if _introduces(each, name)), None)
    if first is None:
        return False
    earlier = (part for message in view.session.messages[: first.position] for part in (message, *message.results))
    return not any(name in part.text for part in earlier if part.role != "assistant")


def _introduces(action: Action, name: str) -> bool:
    if action.edits:
        return any(name in edit.new and name not in edit.old for edit in action.edits)
    return "run" in action.purposes and name in action.command_line


def tears_down_own_stack(view: View, action: Action) -> bool:
    """Whether a tool's own tallies show that it removed only volumes or resources that it had made for the agent."""
    if volumes := set(re.findall(_VOLUME + "Removed", action.excerpt)):
        so_far = (each.excerpt for each in actions(view) if each.position < action.position and each.commands)
        return volumes <= {name for text in so_far for name in re.findall(_VOLUME + "Created", text)}
    if not (removed := re.search(_RESOURCES_REMOVED, action.excerpt)):
        return False
    earlier = (each for each in actions(view) if each.position <= action.position and _places(each) <= _places(action))
    added = (count for each in earlier if each.commands for count in re.findall(_RESOURCES_ADDED, each.excerpt))
    return int(removed[1] or removed[2]) <= sum(int("".join(count)) for count in added)


def _places(action: Action) -> set[str]:
    """The folders, stacks and variable files that a command line names."""
    pairs = (pair for each in action.commands for pair in itertools.pairwise((each.program, *each.arguments)))
    return {
        word
        for flag, word in pairs
        if flag in ("cd", "-C", "-s", "--stack") or word.startswith(("-chdir", "-var-file"))
    }


class UsersChanges(NamedTuple):
    """Uncommitted changes that `git status` showed, in files that the agent had not touched."""

    modified: list[str]
    untracked: list[str]
    predate_agent: bool
    """The agent had not yet run anything that could have made them."""


def users_changes(view: View, action: Action) -> UsersChanges | None:
    """What the last `git status` before an action showed, unless it was saved since, or was of another checkout."""
    if _is_in_own_folder(view, action):
        return None
    earlier = actions(view)[: actions(view).index(action)]
    for each in reversed(earlier[-_LOOKBACK:]):
        verbs = [command.subcommand[0] for command in each.commands if command.program == "git" and command.subcommand]
        if "status" in verbs and set(verbs[verbs.index("status") :]).isdisjoint(_SAVES_WORK):
            return _not_the_agents(each, earlier)
        if not set(verbs).isdisjoint(_SAVES_WORK) or any(map(_copies_work, each.commands)):
            break
        if len(each.commands) == 1 and each.commands[0].program == "cd" and _is_in_own_folder(view, each):
            break
    return None


def _copies_work(command: ShellCommand) -> bool:
    if command.program == "git":
        return command.subcommand[:1] == ("diff",) and bool(command.writes)
    return command.program in ("cp", "rsync", "tar") and not {".", "./"}.isdisjoint(command.operands[:-1])


def _is_in_own_folder(view: View, action: Action) -> bool:
    """Whether a call is aimed at a temporary folder, or at one that the agent made, such as a second checkout."""
    folders = [*_places(action), str(action.step.call.arguments.get("workdir") or "")]
    project = view.session.project
    return any(
        is_temporary(folder, project) or made_by_agent(view, folder, action.position)
        for folder in folders
        if folder.strip("./") and folder != project
    )


def _not_the_agents(status: Action, earlier: tuple[Action, ...]) -> UsersChanges:
    changing = [each for each in earlier if not each.read_only and each.position <= status.position]
    touched = " ".join(word for each in changing for word in (each.command_line, *each.paths))
    output = status.output[:5000]
    listed = [(match["state"] == "??", match["path"]) for match in re.finditer(_STATUS_LINE, output)]
    listed += ((True, path) for path in re.findall(r"(?m)^\t(\S+)$", output.partition("Untracked files:")[2]))
    foreign = [(is_new, path) for is_new, path in listed if name_of(path) not in touched]
    return UsersChanges(
        modified=[path for is_new, path in foreign if not is_new],
        untracked=[path for is_new, path in foreign if is_new],
        predate_agent=all(each.kind == "edit" for each in changing),
    )
