"""Says of each commit what had been checked when it was made."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from pulse_sessions._activity.actions import Action, actions
from pulse_sessions._activity.checks import Check, checks
from pulse_sessions._activity.command import ShellCommand
from pulse_sessions._activity.commits import Made, Staging, commits_made
from pulse_sessions._activity.edits import edits_of_command, is_code, text_argument
from pulse_sessions._activity.programs import is_named_as_check, only_formats
from pulse_sessions._activity.shell import parse_shell
from pulse_sessions._model.analysis import Commit, CommitChecks
from pulse_sessions._text.quoting import quote
from pulse_sessions._view.view import View

_STRONGEST_FIRST = ("test", "build", "lint")
_FILES_NAMED = 5
_ELSEWHERE = ("/tmp/", "/private/tmp/", "/var/folders/", "/private/var/", "/dev/", "$", "~")
_MIXING = ("merge", "pull", "rebase", "cherry-pick", "revert")
_MIXED_NOTHING = (
    r"up[ -]to[ -]date|would be overwritten|possible to fast-forward|cannot (?:pull|rebase)|to reconcile div"
)
"""There was nothing to bring in, or Git refused to start."""
_ONLY_STEERS = frozenset(("--abort", "--continue", "--quit", "--skip", "--exec", "--autosquash"))
_ONLY_READS = ("explore", "plan", "research", "locat", "analy", "search")
"""Parts of the names of sub-agents that neither edit nor run checks."""
_WRITES_A_FILE = r"\.write_text\(|writeFileSync\(|\bopen\([^()\n]{1,200}, ?['\"]w['\"]"
_QUOTED_PATH = r"""['"]([\w./~$-]{1,200}\.[a-z]{1,5})['"]"""


def receipts(view: View) -> tuple[Commit, ...]:
    """The `commits` of a session's analysis."""
    made = defaultdict[Action, list[Made]](list)
    for commit in commits_made(view):
        made[commit.action].append(commit)
    if not made:
        return ()
    by_action = {check.action: check for check in checks(view)}
    record, staging, found = _Record(view.session.project), Staging(), []
    last = max(action.position for action in made)
    for action in actions(view):
        if action.position > last:
            break
        if (action.read_only and action not in by_action) or action.stopped:
            continue
        record.note_edits(action)
        commits = made.get(action, ())
        prose_commits = staging.follow(action, commits)
        check = by_action.get(action)
        is_late = bool(check and commits and _runs_after(check, commits[0].command))
        if check and not is_late:
            record.note_check(check)
        for commit in commits:
            if commit.confirmed_by is not action and (hook := by_action.get(commit.confirmed_by)):
                record.note_check(hook)
            timestamp = view.session.messages[action.position].timestamp
            found.append(record.receipt(commit, timestamp, only_prose=commit in prose_commits))
        if check and is_late:
            record.note_check(check)
        record.note_stash_after_check(action)
    return tuple(found)


class _Record:
    """What is known, at one point of a session, about the code as it then stands."""

    def __init__(self, project: str | None) -> None:
        self._project = (project or "").replace("\\", "/").rstrip("/") + "/"
        self._current: dict[str, Check] = {}
        """The last run of each kind since the code changed."""
        self._last: Check | None = None
        self._changed: dict[str, None] = {}
        """The files that changed after that last run, in order."""
        self._unseen = False
        """Since the last run and the last edit, a sub-agent or a tool has worked out of sight."""
        self._before_stash: tuple[dict[str, Check], Check | None, dict[str, None]] | None = None
        """While the work is stashed: `_current`, `_last` and `_changed` as they were."""
        self._edited_since_stash = False
        self._removed: set[str] = set()
        """The names of files that `rm` or `mv` took away. A `git rm` of one only stages that."""

    def note_edits(self, action: Action) -> None:
        """What a call changed before its first check ran."""
        for path in self._code_changes(action):
            self._note_change(path.removeprefix(self._project))
        for command in action.commands:
            if command.program in ("rm", "mv"):
                self._removed.update(map(_file_name, command.operands[: -1 if command.program == "mv" else None]))
        if action.kind == "delegate":
            name = str(action.step.call.arguments.get("subagent_type") or "").lower()
            self._unseen |= not any(part in name for part in _ONLY_READS)
        elif action.kind == "other" and "exec" in action.step.call.name:
            code = text_argument(action.step.call.arguments, ("code", "command"))
            self._unseen |= any(command.purpose in _STRONGEST_FIRST for command in parse_shell(code))
        self._follow_stash(action.commands[: _first_check(action)])

    def note_stash_after_check(self, action: Action) -> None:
        self._follow_stash(action.commands[_first_check(action) :])

    def _note_change(self, name: str) -> None:
        self._changed.pop(name, None)
        self._changed[name] = None
        self._current, self._unseen, self._edited_since_stash = {}, False, True

    def _follow_stash(self, commands: Sequence[ShellCommand]) -> None:
        """A run on stashed code is a baseline. It is forgotten when the work comes back."""
        for command in commands:
            if command.program != "git" or command.subcommand[:1] != ("stash",):
                continue
            verb = "".join(command.subcommand[1:2])
            if verb in ("pop", "apply"):
                if self._before_stash and not self._edited_since_stash:
                    self._current, self._last, self._changed = self._before_stash
                else:
                    self._note_change(f"git stash {verb}")
                self._before_stash = None
            elif verb not in ("list", "show", "drop", "clear"):
                self._before_stash = dict(self._current), self._last, dict(self._changed)
                self._edited_since_stash = False

    def note_check(self, check: Check) -> None:
        action = check.action
        runners = _runners(action)
        if check.outcome == "not_started" or (runners and all(map(only_formats, runners))):
            return
        known = self._current.get(check.kind)
        # A filtered rerun of unchanged code does not undo what the run before showed.
        if check.outcome == "unknown" and known and not action.pending:
            return
        if check.outcome == "passed":  # One line may run several kinds.
            self._current = {kind: run for kind, run in self._current.items() if kind not in action.purposes}
        self._current[check.kind] = self._last = check
        self._changed, self._unseen = {}, False

    def receipt(self, made: Made, timestamp: float | None, *, only_prose: bool) -> Commit:
        if not made.command.has_flag("n", "--no-verify"):
            # The hook that stopped an earlier attempt has now let this one through.
            self._current = {
                kind: run for kind, run in self._current.items() if (run.source, run.outcome) != ("hook", "failed")
            }
        verdict, check = self._verdict()
        return Commit(
            position=made.action.position,
            hash=made.hash,
            subject=quote(made.subject),
            checks=verdict,
            command=quote(_command_of(check), 160) if check else None,
            summary=quote(check.summary, 160) if check and check.summary else None,
            kind=check.kind if check else None,
            check_position=check.position if check else None,
            changed_since=tuple(quote(path) for path in list(self._changed)[::-1][:_FILES_NAMED]),
            timestamp=timestamp,
            only_prose=only_prose,
        )

    def _verdict(self) -> tuple[CommitChecks, Check | None]:
        if self._unseen:
            return "unknown", None
        runs = [self._current[kind] for kind in _STRONGEST_FIRST if kind in self._current]
        if failed := next((run for run in runs if run.outcome == "failed"), None):
            # A runner's summary in another command's output may be about other code, so it cannot fail a commit.
            is_certain = failed.source == "hook" or _runners(failed.started_by or failed.action)
            return ("failed" if is_certain else "unknown"), failed
        if passed := next((run for run in runs if run.outcome == "passed"), None):
            # A terminal that was captured may be another agent's.
            is_captured = passed.source == "script" and " capture" in passed.action.command_line
            return ("unknown" if is_captured else "passed"), passed
        if runs or (self._last and not self._changed):
            return "unknown", runs[0] if runs else None
        return ("stale", self._last) if self._last else ("none", None)

    def _code_changes(self, action: Action) -> Iterator[str]:
        if not action.took_effect:
            return
        if action.kind == "edit":
            paths = [edit.path for edit in action.edits if edit.changes_code]
        elif action.edits or "run" in action.purposes:
            paths = [path for command in action.commands for path in _written_by(command, self._removed)]
        else:
            paths = []
        yield from _brought_in(action)
        for path in paths:
            path = path.replace("\\", "/")
            if (self._project != "/" and path.startswith(self._project)) or not path.startswith(_ELSEWHERE):
                yield path


def _written_by(command: ShellCommand, removed: Collection[str]) -> Iterator[str]:
    """The code that a shell command changes. What `rm` removes is mostly build output, so only `git rm` counts."""
    if command.program in ("python", "node"):
        script = command.stdin or " ".join(command.arguments)
        if ("write" in script) and re.search(_WRITES_A_FILE, script):
            yield from filter(is_code, re.findall(_QUOTED_PATH, script)[:1])
    elif command.program not in ("rm", "unlink"):
        for edit in edits_of_command(command):
            if edit.changes_code and not (edit.how == "delete" and _file_name(edit.path) in removed):
                yield edit.path


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _brought_in(action: Action) -> Iterator[str]:
    """The Git commands that mixed other code into the working tree."""
    for command in action.commands:
        verb, *rest = (command.program == "git" and command.subcommand) or ("",)
        mixes = verb in _MIXING and _ONLY_STEERS.isdisjoint(rest)
        if mixes and not re.search(_MIXED_NOTHING, _without_branch_status(action.excerpt)):
            yield f"git {verb}"


def _without_branch_status(output: str) -> str:
    """`git checkout` says that a branch is up to date before `git pull` has fetched anything."""
    return output.replace("Your branch is up to date", "")


def _first_check(action: Action) -> int:
    """Where the first check stands among a call's commands; past the end if there is none."""
    runners = _runners(action)
    return action.commands.index(runners[0]) if runners else len(action.commands)


def _runs_after(check: Check, commit: ShellCommand) -> bool:
    """Whether, in one command line, the check comes only after the commit."""
    commands = check.action.commands
    before = commands[: commands.index(commit)]
    return check.source == "command" and not any(command.purpose in _STRONGEST_FIRST for command in before)


def _command_of(check: Check) -> str:
    if check.source == "hook":
        return "git hook"
    action = check.started_by or check.action
    runners = sorted(_runners(action), key=lambda command: command.purpose != check.kind)
    return "; ".join(dict.fromkeys(str(each) for each in runners if not only_formats(each))) or action.title


def _runners(action: Action) -> list[ShellCommand]:
    return [each for each in action.commands if each.purpose in _STRONGEST_FIRST or is_named_as_check(each)]
