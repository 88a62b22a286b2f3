"""For plugins that ask whether an agent changed anything."""

from pulse_sessions._detectors.activity.actions import actions
from pulse_sessions._engine.view import Step, View

__all__ = ["changing_steps"]


def changing_steps(view: View) -> list[tuple[Step, tuple[str, ...]]]:
    """The calls that may have changed something, each with the programs it ran if it was a command line.

    Calls that only look, such as `cat` or `git status`, and those that failed or were refused, are left out.
    """
    return [
        (action.step, tuple(command.program for command in action.commands))
        for action in actions(view)
        if action.took_effect and action.kind not in ("ask", "finish") and not action.only_looks
    ]
