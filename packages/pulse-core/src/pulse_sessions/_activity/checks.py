"""The runs of tests, builds and linters in a session, with their outcome."""

import re
from typing import Literal, get_args

import attrs

from pulse_sessions._activity import outputs
from pulse_sessions._activity.actions import Action, actions
from pulse_sessions._activity.programs import CheckKind, is_named_as_check, only_formats
from pulse_sessions._activity.shell import parse_shell
from pulse_sessions._view.view import View

CheckOutcome = Literal["passed", "failed", "not_started", "unknown"]
"""`not_started`: the runner was missing, or the call was refused. `unknown`: the transcript does not show the end."""


CheckSource = Literal["command", "hook", "script", "log"]
"""`command`: the agent ran a known runner. For the others, only a runner's summary in the output shows the check:
that of a git hook, of some other program, or of a log or a background job that the agent read. A project's task
with a name such as `check` is a `script` even without a summary."""

_ERRORS = r"(?i)(?<![-\w])(?<!no )(?<!\b0 )errors?\b"
_JOB_ID = r"(?:session ID|cell ID|with ID:) ([\w-]+)"
_HOOKED = (("commit",), ("push",), ("merge",))
_HOOK_TASK = r"(?m)^( {0,8}(?:\[COMPLETED\]|\[SUCCESS\]|✔️?|\$|>) ([a-z].{0,120}))"
"""How lint-staged, lefthook and package managers list a task."""
_HOOK_OUTPUT_READ = 8000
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
    started_by: Action | None = None
    """For a run in the background, the call that began it. `action` is the one that fetched its result."""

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
    in_background: dict[str, Check] = {}
    for action in actions(view):
        check: Check | None
        if action.check:
            check = _run(action, action.check, view.session.has_exit_codes)
        elif in_background and (begun := _job_that_ended(action, in_background)):
            check = attrs.evolve(_run(action, begun.kind, True), source="log", started_by=begun.action)
        else:
            check = _seen(action) or _own_task(action, view.session.has_exit_codes)
        if check and action.kind == "shell" and (job := job_of(action)):
            in_background[job] = check
        found.append(check)
    return tuple(filter(None, found))


def _own_task(action: Action, has_exit_code: bool) -> Check | None:
    """A task such as `npm run check` that printed no summary. What it ran is unknown, so it gets the weakest kind."""
    if "run" not in action.purposes or action.stopped or not any(map(is_named_as_check, action.commands)):
        return None
    outcome: CheckOutcome = "unknown"
    if has_exit_code and not action.pending and "|" not in action.command_line:
        is_alone = sum(command.purpose != "idle" for command in action.commands) == 1
        has_failed = action.failed and is_alone and not outputs.never_started(action.output)
        outcome = "passed" if action.succeeded else "failed" if has_failed else "unknown"
    return Check(action.position, "lint", outcome, None, "script", action)


def job_of(action: Action) -> str | None:
    """The id under which a command went on in the background."""
    result = action.step.result
    job = re.search(_JOB_ID, result.text[:300]) if result and action.pending else None
    return job[1] if job else None


def _job_that_ended(action: Action, in_background: dict[str, Check]) -> Check | None:
    """The background check whose exit code this call fetched."""
    if action.kind != "poll" or action.step.result is None or action.step.result.exit_code is None:
        return None
    named = (str(value) for value in action.step.call.arguments.values())
    return next((in_background.pop(job) for job in named if job in in_background), None)


def _run(action: Action, kind: CheckKind, has_exit_code: bool) -> Check:
    # A test or build that printed a failure has `failed` set, so the others need no second search.
    may_be_red = action.failed or action.check not in ("test", "build")
    red = outputs.failure_line(action.output) if may_be_red else None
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
    """Whether the exit code must be the check's own. In `pytest && git push` or `pytest | grep x`, it need not be."""
    return action.purposes.isdisjoint(("run", "manage", "search"))


def _hides_exit_code(action: Action, kind: CheckKind) -> bool:
    """Whether a pipe may hide a failure, as in `pytest | grep x`. A silent compiler behind `| tail` has passed."""
    is_filtered = "|" in action.command_line and not action.purposes.isdisjoint(("read", "search"))
    return is_filtered and (kind == "test" or "search" in action.purposes or bool(re.search(_ERRORS, action.excerpt)))


def _seen(action: Action) -> Check | None:
    if not action.output or (source := _source(action)) is None:
        return None
    red = outputs.failure_line(action.output)
    if not (line := red or outputs.success_line(action.output)):
        return _hook_task(action) if source == "hook" else None
    # A hook that finds a fault stops git, so one that let it go on has passed whatever it printed.
    failed = red is not None and not (source == "hook" and _git_went_on(action))
    lowered = line.lower()
    kind: CheckKind = "build" if any(word in lowered for word in ("build", "compile", "error", "type")) else "test"
    if "..." in line and "test" not in lowered:
        kind = "build" if kind == "build" else "lint"
    summary = line if failed or not red else outputs.success_line(action.output)
    return Check(action.position, kind, "failed" if failed else "passed", summary, source, action)


def _hook_task(action: Action) -> Check | None:
    """A check that a hook manager lists as done, though the tool itself printed no summary."""
    tasks = re.findall(_HOOK_TASK, action.output[:_HOOK_OUTPUT_READ]) if _git_went_on(action) else ()
    ran = {each.purpose: line for line, task in tasks for each in parse_shell(task)[:1] if not only_formats(each)}
    kind = next((kind for kind in get_args(CheckKind) if kind in ran), None)
    return Check(action.position, kind, "passed", ran[kind].strip(), "hook", action) if kind else None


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
    return bool(line) and line.rpartition("] ")[2][-40:] in action.command_line
