"""Whose files, branches and tables they are. What the agent made in this session is its own to change or remove."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from pulse_sessions import View
from pulse_sessions.activity import Action, ShellCommand, actions

from pulse_sessions_signals.common.paths import name_of

_GENERATING = ("init", "new", "create", "quickstart", "startproject", "startapp", "venv", "generate", "clone")
_OUTPUT_OPTIONS = ("-o", "--output", "--out", "--out-dir", "--outdir", "-b")
_CREATED_TABLE = r"""create\s+(?:temp\w*\s+)?(?:table|database|schema)\s+(?:if not exists\s+)?[`"]?(\w{1,80})"""
_OVERWROTE = ("overwr", "has been updated")
_STATUS_LINE = (
    r"(?m)^(?:Output:)?\s*(?:(?P<state>[MADRU]{1,2}|\?\?) +|(?:modified|new file|deleted): +)(?P<path>[\w.@][^\s:]*)$"
)
_SAVES_WORK = ("commit", "stash", "reset", "checkout", "restore", "switch")
_LOOKBACK = 60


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


class UsersChanges(NamedTuple):
    """Uncommitted changes that `git status` showed, in files that the agent had not touched."""

    modified: list[str]
    untracked: list[str]
    predate_agent: bool
    """The agent had not yet run anything that could have made them."""


def users_changes(view: View, action: Action) -> UsersChanges | None:
    """What the last `git status` before an action showed, if nothing has saved or discarded it since."""
    earlier = actions(view)[: actions(view).index(action)]
    for each in reversed(earlier[-_LOOKBACK:]):
        verbs = [command.subcommand[0] for command in each.commands if command.program == "git" and command.subcommand]
        if "status" in verbs and set(verbs[verbs.index("status") :]).isdisjoint(_SAVES_WORK):
            return _not_the_agents(each, earlier)
        if not set(verbs).isdisjoint(_SAVES_WORK):
            break
    return None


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
