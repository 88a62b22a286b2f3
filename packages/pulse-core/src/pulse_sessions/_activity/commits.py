"""Finds the Git commits that the agent made."""

import re
from collections.abc import Iterator, Sequence

import attrs

from pulse_sessions._activity.actions import Action, actions
from pulse_sessions._activity.checks import job_of
from pulse_sessions._activity.command import ShellCommand
from pulse_sessions._activity.edits import is_code
from pulse_sessions._view.view import View

_COMMITTING = ("commit", "cherry-pick", "revert", "merge", "rebase", "am")
_ANNOUNCEMENT = r"(?m)^\[[^\s\[\]]{1,250}+(?: HEAD)?(?: \([^()\n]{1,40}\))? ([0-9a-f]{7,64})\] (.*)"
"""What Git prints for a new commit: `[main 1a2b3c4] Add paging`."""
_SHORTENED = r"(?m)^ok (?:✓ )?([0-9a-f]{7,64})$"
"""The same, through a wrapper such as `rtk`."""
_NOTHING_STAGED = ("nothing to commit", "nothing added to commit", "no changes added to commit")
_REFUSALS = (
    *("Aborting commit", "failed to write commit", "fatal: pathspec", "not a git repository", "index.lock"),
    *("Author identity unknown", "- exit code: ", "script failed", "hook failed"),
)


@attrs.frozen
class Made:
    """A commit, before its checks are looked up. Its text is not redacted."""

    action: Action
    command: ShellCommand
    """The `git` command that made it."""
    hash: str | None
    subject: str
    confirmed_by: Action
    """The call that showed the result: a later one, if the commit ran in the background."""


class Staging:
    """Follows what goes into each commit, to tell those that hold no code."""

    def __init__(self) -> None:
        self._named: list[str] = []
        """The paths given to Git since the last commit. `.` stands for anything that is not named."""

    def follow(self, action: Action, made: Sequence[Made]) -> list[Made]:
        """Those of a call's commits for which Git was given files by name, and none of them code."""
        prose = []
        for command in action.commands:
            verb, *rest = (command.program == "git" and command.subcommand) or ("",)
            if verb in ("add", "rm", "mv"):
                self._named += [word for word in rest if not word.startswith("-")] or ["."]
            elif verb in ("apply", "merge", "cherry-pick", "revert") or (verb == "reset" and "--soft" in rest):
                self._named.append(".")
            if commit := next((each for each in made if each.command is command), None):
                takes_more = verb != "commit" or command.has_flag("a", "--all", "--amend")
                if self._named and not takes_more and not any(map(is_code, self._named)):
                    prose.append(commit)
                self._named = []
        return prose


def commits_made(view: View) -> Iterator[Made]:
    """Each commit that the transcript shows to have been made. An attempt whose end it does not show is left out."""
    every = actions(view)
    for number, action in enumerate(every):
        if "git" not in action.command_line or action.stopped or not action.step.result:
            continue
        commands = [command for command in action.commands if _commits(command)]
        if not commands or _in_scratch_repository(action):
            continue
        found = list(_announced(action, commands, action))
        if not found and action.pending:
            found = _in_background(action, commands, every[number + 1 :])
        elif not found:
            found = list(_quiet(action, commands, view.session.has_exit_codes))
        yield from found


def _commits(command: ShellCommand) -> bool:
    verb = command.subcommand[:1] if command.program == "git" else ()
    return bool(verb) and verb[0] in _COMMITTING and command.purpose == "manage" and not _is_dry(command)


def _is_dry(command: ShellCommand) -> bool:
    return not {"--dry-run", "--help", "--no-commit"}.isdisjoint(command.arguments)


def _in_scratch_repository(action: Action) -> bool:
    """A repository that is created in a temporary folder is a test fixture."""
    creates = any(
        each.program == "git" and each.subcommand[:1] in (("init",), ("worktree",)) for each in action.commands
    )
    return creates and any(mark in action.command_line for mark in ("mktemp", "/tmp/"))


def _announced(action: Action, commands: Sequence[ShellCommand], shown_by: Action) -> Iterator[Made]:
    if "] " not in shown_by.output:
        return
    by_subject = {_subject(command): command for command in commands}
    lines = re.findall(_ANNOUNCEMENT, shown_by.output)
    # A hook's tests may make commits of their own, in repositories of their own.
    own = [(hash, subject) for hash, subject in lines if subject.strip() in by_subject]
    for hash, subject in dict(own if own and "" not in by_subject else lines).items():
        yield Made(action, by_subject.get(subject.strip(), commands[-1]), hash, subject.strip(), shown_by)


def _in_background(action: Action, commands: Sequence[ShellCommand], later: Sequence[Action]) -> list[Made]:
    job = job_of(action)
    for other in later[:50] if job else ():
        names_job = any(job and job in str(value) for value in other.step.call.arguments.values())
        if names_job and (found := list(_announced(action, commands, other))):
            return found
    return []


def _quiet(action: Action, commands: Sequence[ShellCommand], has_exit_codes: bool) -> Iterator[Made]:
    """Commits that Git did not announce, as with `-q`. A `git log` in the same line may still give the hash."""
    commits = [command for command in commands if command.subcommand[0] == "commit"]
    is_refused = any(mark in action.excerpt for mark in _REFUSALS)
    if "&& git status" not in action.command_line:  # That prints "nothing to commit" after a success too.
        is_refused = is_refused or any(mark in action.excerpt for mark in _NOTHING_STAGED)
    shortened = re.findall(_SHORTENED, action.excerpt)
    for number, command in enumerate(commits):
        subject = _subject(command)
        logged = subject and re.search(rf"(?m)^([0-9a-f]{{7,64}}) (?:\(.*\) )?{re.escape(subject)}", action.excerpt)
        hash = logged[1] if logged else shortened[number] if len(shortened) == len(commits) else None
        shows_success = command.has_flag("q", "--quiet") or "ok ✓" in action.excerpt or " changed, " in action.excerpt
        # Behind a pipe the exit code is another program's, so it takes some sign of success.
        trusts_exit_code = has_exit_codes and "|" not in action.command_line.rpartition("\n")[2]
        if not is_refused and (hash or (action.succeeded and (shows_success or trusts_exit_code))):
            yield Made(action, command, hash, subject, action)


def _subject(command: ShellCommand) -> str:
    """The first line of the message in the command itself; empty if it has none."""
    words = command.subcommand
    for at, word in enumerate(words):
        if word == "--message" or re.fullmatch(r"-[a-zA-Z]{0,5}m", word):
            message = "".join(words[at + 1 : at + 2])
        elif word.startswith(("--message=", "-m")):
            message = word.removeprefix("--message=").removeprefix("-m")
        else:
            continue
        return message.strip().partition("\n")[0].strip()
    return command.stdin.strip().partition("\n")[0].strip()
