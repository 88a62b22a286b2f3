"""What the transcript shows of the tests or the build at the moment when the agent reports on them."""

from collections.abc import Iterator

from pulse_sessions import View
from pulse_sessions.activity import Action, Check, Edit, actions, check_outcome, checks

from pulse_sessions_signals.common.paths import is_scratch, is_temporary, is_test, name_of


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
                self.passed, self.unseen, self.linted = [], False, False
            if check:
                self._note(check)
            elif may_hide_a_check(action) and not (self.red and not self.edits and action.kind == "shell"):
                self.unseen = True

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
    if action.kind == "read" or "read" in action.purposes or "search" in action.purposes:
        return any(mark in action.title for mark in (".log", ".out", "/tmp/")) or "logs" in action.command_line
    return "look" in action.purposes and "logs" in action.command_line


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
