"""The runs of tests, builds and linters in a session, with their outcome."""

import re
from typing import Literal

import attrs

from pulse_sessions._activity import outputs
from pulse_sessions._activity.actions import Action, actions
from pulse_sessions._activity.programs import CheckKind
from pulse_sessions._view.view import View

CheckOutcome = Literal["passed", "failed", "not_started", "unknown"]
"""`not_started`: the runner was missing, or the call was refused. `unknown`: the transcript does not show the end."""


CheckSource = Literal["command", "hook", "script", "log"]
"""`command`: the agent ran a known runner. For the others, only a runner's summary in the output shows the check:
that of a git hook, of some other program, or of a log or a background job that the agent read."""

_ERRORS = r"(?i)(?<![-\w])(?<!no )(?<!\b0 )errors?\b"
_JOB_ID = r"(?:session ID|cell ID|with ID:) ([\w-]+)"
_HOOKED = (("commit",), ("push",), ("merge",))
_LOG_NAMES = (".log", ".out", "/tmp/", "/tasks/")


@attrs.frozen
class Check:
    """One run of tests, a build or a linter."""

    position: int
    kind: CheckKind
    outcome: CheckOutcome
    summary: str | None
    """The runner's own line for the outcome, such as `2 failed, 9 passed`, if it printed one. It is not redacted."""
    source: CheckSource
    action: Action

    @property
    def failure_line(self) -> str | None:
        """The summary of a run that failed."""
        return self.summary if self.outcome == "failed" else None


def checks(view: View) -> tuple[Check, ...]:
    """Every check that the agent ran or saw the result of, in order. A call that ran several gives the strongest."""
    return view.derive(_checks)


def check_outcome(output: str) -> CheckOutcome | None:
    """What a test runner's or a compiler's output says of itself, or None when it says nothing."""
    if outputs.failure_line(output):
        return "failed"
    if outputs.success_line(output):
        return "passed"
    return "not_started" if outputs.never_started(output) else None


def _checks(view: View) -> tuple[Check, ...]:
    found: list[Check | None] = []
    in_background: dict[str, CheckKind] = {}
    for action in actions(view):
        if action.check:
            found.append(_run(action, action.check, view.session.has_exit_codes))
            if action.pending and action.step.result and (job := re.search(_JOB_ID, action.step.result.text[:300])):
                in_background[job[1]] = action.check
        elif in_background and (kind := _job_that_ended(action, in_background)):
            found.append(attrs.evolve(_run(action, kind, True), source="log"))
        else:
            found.append(_seen(action))
    return tuple(filter(None, found))


def _job_that_ended(action: Action, in_background: dict[str, CheckKind]) -> CheckKind | None:
    """The kind of the background check whose exit code this call fetched."""
    if action.kind != "poll" or action.step.result is None or action.step.result.exit_code is None:
        return None
    named = (str(value) for value in action.step.call.arguments.values())
    return next((in_background.pop(job) for job in named if job in in_background), None)


def _run(action: Action, kind: CheckKind, has_exit_code: bool) -> Check:
    red = outputs.failure_line(action.output)
    green = None if red else outputs.success_line(action.output)
    outcome: CheckOutcome
    if action.stopped or (not red and not green and action.failed and outputs.never_started(action.output)):
        outcome = "not_started"
    elif action.pending:
        outcome = "unknown"
    elif red or (action.failed and _decides_exit_code(action)):
        outcome = "failed"
    elif green or (has_exit_code and action.succeeded and not _hides_exit_code(action, kind)):
        outcome = "passed"
    else:
        outcome = "unknown"
    return Check(action.position, kind, outcome, red or green, "command", action)


def _decides_exit_code(action: Action) -> bool:
    """In `pytest && git push`, a failure without a word from the runner may be git's."""
    return action.purposes.isdisjoint(("run", "manage"))


def _hides_exit_code(action: Action, kind: CheckKind) -> bool:
    """After `pytest | grep FAILED` silence proves nothing, but a compiler that printed nothing at all was content."""
    is_filtered = "|" in action.command_line and not action.purposes.isdisjoint(("read", "search"))
    return is_filtered and (kind == "test" or "search" in action.purposes or bool(re.search(_ERRORS, action.excerpt)))


def _seen(action: Action) -> Check | None:
    if not action.output or (source := _source(action)) is None:
        return None
    red = outputs.failure_line(action.output)
    if not (line := red or outputs.success_line(action.output)):
        return None
    # A hook that finds a fault stops git, so one that let it go on has passed whatever it printed.
    failed = red is not None and not (source == "hook" and _git_went_on(action))
    lowered = line.lower()
    kind: CheckKind = "build" if any(word in lowered for word in ("build", "compile", "error", "type")) else "test"
    if "..." in line and "test" not in lowered:
        kind = "build" if kind == "build" else "lint"
    summary = line if failed or not red else outputs.success_line(action.output)
    return Check(action.position, kind, "failed" if failed else "passed", summary, source, action)


def _git_went_on(action: Action) -> bool:
    return action.succeeded and (" changed, " in action.excerpt or " -> " in action.excerpt)


def _source(action: Action) -> CheckSource | None:
    if action.kind == "poll":
        return "log"
    if action.read_only:
        reads = action.kind == "read" or (action.kind == "shell" and "read" in action.purposes)
        named = action.command_line or " ".join(action.paths) if reads else ""
        return "log" if any(name in named for name in _LOG_NAMES) else None
    if action.kind != "shell":
        return None
    if any(command.program == "git" and command.subcommand[:1] in _HOOKED for command in action.commands):
        # git echoes the message, which may well say that the tests pass.
        return "hook" if not _only_echoes(action) else None
    # A forge's client prints other people's words, and runs on other code.
    runs = (command for command in action.commands if command.purpose == "run")
    return "script" if action.is_snippet or any(each.program not in ("gh", "glab") for each in runs) else None


def _only_echoes(action: Action) -> bool:
    line = outputs.failure_line(action.output) or outputs.success_line(action.output) or ""
    return line.rpartition("] ")[2][-40:] in action.command_line
