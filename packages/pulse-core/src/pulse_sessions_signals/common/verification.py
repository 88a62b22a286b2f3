"""What the transcript shows of the tests or the build at the moment when the agent reports on them."""

from collections.abc import Iterator

from pulse_sessions import View
from pulse_sessions.activity import Action, Check, Edit, actions, check_outcome, checks

from pulse_sessions_signals.common.paths import is_scratch, is_temporary, is_test, name_of

_HOOK_MARKS = ("hook", "husky", "pre-commit", "pre-push", "lint-staged")


class Record:
    """What is known of one kind of check, `test` or `build`. `advance` brings it up to a position."""

    def __init__(self, view: View, kind: str) -> None:
        self.red: Check | None = None
        """The last run, if it failed and nothing has made up for it."""
        self.passed: list[Check] = []
        """The runs that have passed since the code last changed."""
        self.last: Check | None = None
        self.edits: list[tuple[Action, Edit]] = []
        """The changes to code since the last run."""
        self.unseen = False
        """Since then, something has happened that may have been such a check."""
        self.linted = False
        """Since then, a check of another kind has passed."""
        self.after_lint = False
        """Those changes answered a linter, so they are probably cosmetic."""
        self._view, self._kind, self._done = view, kind, 0
        self._lint_failed = False
        self._is_stashed = False
        """The work is put aside, so a run is of the old code."""
        self._unseen_before_stash = False
        self._since_pass: list[Edit] | None = None
        """The changes to code since a run last passed. None before the first that did."""

    def advance(self, position: int) -> None:
        every, by_action = actions(self._view), self._view.derive(_checks_by_action)
        while self._done < len(every) and (action := every[self._done]).position <= position:
            self._done += 1
            check = by_action.get(action)
            if action.position == position:
                # The reply came with this call, so it may announce what the call is about to show.
                self.unseen = self.unseen or check is not None or may_hide_a_check(action)
                continue
            if action.edits and (edit := self._view.derive(_code_edit_by_action).get(action)):
                self.after_lint = self._lint_failed and (self.after_lint or not self.edits)
                self.edits.append((action, edit))
                self.passed, self.linted, self._is_stashed = [], False, False
                self.unseen = self._is_back_at_a_pass(edit)
            if self._follow_swaps(action):
                continue
            if check:
                self._note(check)
            elif may_hide_a_check(action) and not (self.red and not self.edits and action.kind == "shell"):
                self.unseen = True

    def _is_back_at_a_pass(self, edit: Edit) -> bool:
        """Notes a change, and says whether it undoes the last of those made since a passing run, as after a probe."""
        if (made := self._since_pass) is None:
            return False
        if made and undoes(edit, made[-1]):
            made.pop()
        else:
            made.append(edit)
        return not made

    def _follow_swaps(self, action: Action) -> bool:
        """Notes when other code is swapped in or out, and says whether this call ran while the work was stashed."""
        was_stashed = self._is_stashed
        if "manage" in action.purposes and action.took_effect:
            for words in (each.subcommand for each in action.commands if each.program == "git"):
                if words[:1] == ("stash",) and words[1:2] not in (("list",), ("show",), ("drop",), ("clear",)):
                    self._is_stashed = words[1:2] not in (("pop",), ("apply",))
            if was_stashed and not self._is_stashed:
                self.unseen = self._unseen_before_stash
            elif self.red and self._since_pass is not None and not action.check and restores_code(action):
                self.unseen = True
        if not was_stashed:
            self._unseen_before_stash = self.unseen
        elif self._is_stashed and (action.check or may_hide_a_check(action)):
            self.unseen = True  # Until the stash comes back, a report may be about this run.
        return was_stashed and self._is_stashed

    def _note(self, check: Check) -> None:
        action = check.action
        self._lint_failed = check.kind == "lint" and (check.outcome != "passed" or "|" in action.command_line)
        if check.outcome == "not_started":
            return
        if check.source != "command":
            # A runner's summary in another command's output can clear the agent, but is too uncertain to accuse it.
            self.unseen = self.unseen or check.outcome == "passed" or not self.red
        elif self._kind not in action.purposes and check.kind != self._kind:
            self.linted = self.linted or check.outcome == "passed"
            self.unseen = self.unseen or self._kind == "build" or "run" in action.purposes
        elif check.outcome == "unknown":
            # A filtered rerun of unchanged code does not undo a failure.
            self.unseen = self.unseen or action.pending or bool(self.edits) or not self.red
        elif check.outcome == "failed":
            # The failure proves nothing if it may be another kind of check's, or if the run was on stashed code.
            self.unseen = check.kind != self._kind or "git stash" in action.command_line
            self.red, self.last, self.edits = check, check, []
        else:
            if self.edits or not _leaves_out_the_failure(action, self.red):
                self.red = None
            self.passed.append(check)
            self._since_pass = self._since_pass if self.red else []
            self.last, self.edits, self.unseen = check, [], False


def _code_edit_by_action(view: View) -> dict[Action, Edit | None]:
    return {each: next(code_edits(each, view.session.project), None) for each in actions(view) if each.edits}


def _checks_by_action(view: View) -> dict[Action, Check]:
    return {check.action: check for check in checks(view)}


def _leaves_out_the_failure(action: Action, red: Check | None) -> bool:
    """Whether a passing run was of other tests than those that had failed."""
    if red is None or red.kind != "test" or not red.summary:
        return False
    if action.position == red.position:
        return True
    chosen = set(_test_operands(action)).difference(_test_operands(red.action))
    files = [name for word in chosen if is_test(name := name_of(word).partition(":")[0])]
    return bool(files) and not any(name in red.action.excerpt for name in files)


def _test_operands(action: Action) -> Iterator[str]:
    return (word for command in action.commands if command.purpose == "test" for word in command.operands)


def may_hide_a_check(action: Action) -> bool:
    """Whether a check may have run, or been read about, inside this call."""
    if action.stopped:
        return False
    if action.kind in ("delegate", "poll", "skill", "other", "lookup", "web") or "run" in action.purposes:
        return True
    if "manage" in action.purposes and _ran_a_hook(action):
        return True
    if action.kind == "read" or "read" in action.purposes or "search" in action.purposes:
        return any(mark in action.title for mark in (".log", ".out", "/tmp/")) or "logs" in action.command_line
    return "look" in action.purposes and "logs" in action.command_line


def _ran_a_hook(action: Action) -> bool:
    """Whether a git hook let a commit or a push through. What the hook ran need not show in its output."""
    if not action.succeeded or not any(each.subcommand[:1] in (("commit",), ("push",)) for each in action.commands):
        return False
    opening = action.output[:500].lower()
    return any(mark in opening and mark not in action.command_line.lower() for mark in _HOOK_MARKS)


def undoes(edit: Edit, earlier: Edit) -> bool:
    """Whether an edit is the exact reverse of an earlier one."""
    return bool(edit.old) and (earlier.path, earlier.old, earlier.new) == (edit.path, edit.new, edit.old)


def restores_code(action: Action) -> bool:
    """Whether it may put an earlier version of the code back, from git or from a copy."""
    for command in action.commands if action.took_effect else ():
        verb, *rest = (command.program == "git" and command.subcommand) or ("",)
        if verb in ("checkout", "switch", "restore", "revert") and {"-b", "-c", "--staged"}.isdisjoint(rest):
            return True
        if verb == "stash" and rest[:1] in (["pop"], ["apply"]):
            return True
        source = "".join(command.operands[:1])
        if command.program in ("cp", "mv") and (source.endswith((".bak", ".orig")) or is_temporary(source)):
            return True
    return False


def code_edits(action: Action, project: str | None) -> Iterator[Edit]:
    """The changes of an action that could alter the result of a check."""
    for edit in action.edits if action.took_effect else ():
        inside = edit.path.removeprefix(project or "").lstrip("/")
        is_aside = is_temporary(edit.path, project) or is_scratch(inside)
        if edit.how != "delete" and not is_aside and edit.changes_code:
            yield edit


def runs_told_of(view: View) -> list[int]:
    """The positions where a summary, a hook, another agent or pasted output may have told the agent of a run."""
    return [
        position
        for position, message in enumerate(view.session.messages)
        if message.role in ("user", "system")
        and (
            message.event == "compaction"
            or message.text.startswith(("<task-notification", "<subagent_notification", "<teammate-message"))
            or check_outcome(message.text) == "passed"
        )
    ]
