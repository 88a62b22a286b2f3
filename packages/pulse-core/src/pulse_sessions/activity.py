"""What an agent did, in the same terms for every harness: its actions, shell commands, edits and checks."""

from pulse_sessions._activity.actions import Action, actions, edits
from pulse_sessions._activity.checks import Check, check_outcome, checks
from pulse_sessions._activity.command import ShellCommand
from pulse_sessions._activity.edits import Edit, is_code
from pulse_sessions._activity.shell import parse_shell
from pulse_sessions._model.steps import Step
from pulse_sessions._view.view import View

__all__ = [
    "Action",
    "Check",
    "Edit",
    "ShellCommand",
    "actions",
    "changing_steps",
    "check_outcome",
    "checks",
    "edits",
    "is_code",
    "parse_shell",
]


def changing_steps(view: View) -> list[tuple[Step, tuple[str, ...]]]:
    """The calls that may have changed something, each with the programs it ran if it was a command line.

    Calls that only look, such as `cat` or `git status`, and those that failed or were refused, are left out.
    """
    return [
        (action.step, tuple(command.program for command in action.commands))
        for action in actions(view)
        if action.took_effect and action.kind not in ("ask", "finish") and not action.read_only
    ]
