"""The runs of tests, builds and linters in a session, with their outcome."""

from typing import Literal

import attrs

from pulse_sessions._activity import outputs
from pulse_sessions._activity.actions import Action, actions
from pulse_sessions._activity.programs import CheckKind
from pulse_sessions._engine.view import View

CheckOutcome = Literal["passed", "failed", "not_started", "unknown"]
"""`not_started`: the runner was missing, or the call was refused. `unknown`: the transcript does not show the end."""


@attrs.frozen
class Check:
    """One run of tests, a build or a linter."""

    position: int
    kind: CheckKind
    outcome: CheckOutcome
    failure_line: str | None
    """The line in which the runner reports the failure, if it printed one."""
    action: Action


def checks(view: View) -> tuple[Check, ...]:
    """Every check that the agent ran, in order."""
    return view.derive(_checks)


def check_outcome(output: str) -> CheckOutcome | None:
    """What a test runner's or a compiler's output says of itself, or None when it says nothing."""
    if outputs.failure_line(output):
        return "failed"
    if outputs.reports_success(output):
        return "passed"
    return "not_started" if outputs.never_started(output) else None


def _checks(view: View) -> tuple[Check, ...]:
    return tuple(
        Check(each.position, each.check, _outcome(each), outputs.failure_line(each.output), each)
        for each in actions(view)
        if each.check
    )


def _outcome(action: Action) -> CheckOutcome:
    if action.pending:
        return "unknown"
    if action.succeeded:
        return "passed"
    result = action.step.result
    if (result and result.outcome in ("refused", "blocked")) or check_outcome(action.output) == "not_started":
        return "not_started"
    return "failed" if action.failed else check_outcome(action.output) or "unknown"
