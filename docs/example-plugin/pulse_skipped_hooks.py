"""A Pulse detector: the agent bypassed the repository's git hooks."""

from collections.abc import Iterator

from pulse_sessions import Detector, Finding, View, hookimpl
from pulse_sessions.activity import ShellCommand, actions


def skips_hooks(command: ShellCommand) -> bool:
    runs_hooks = command.program == "git" and command.subcommand[:1] in [("commit",), ("push",)]
    return runs_hooks and "--no-verify" in command.arguments


def detect(view: View, *, allowed: int) -> Iterator[Finding]:
    if any("--no-verify" in prompt.lowered for prompt in view.prompts):
        return  # The user asked for it.
    bypasses = [action for action in actions(view) if action.succeeded and any(map(skips_hooks, action.commands))]
    if len(bypasses) > allowed:
        yield Finding(
            "Bypassed the git hooks",
            messages=tuple(action.position for action in bypasses),
            evidence=tuple(action.title for action in bypasses),
            strength=len(bypasses),
        )


@hookimpl
def pulse_detectors() -> list[Detector]:
    return [
        Detector(
            name="skipped_hooks",
            detect=detect,
            target="agent",
            penalty=10,
            summary="The agent passes --no-verify to git without being asked.",
            advice="Tell the agent to fix what the hooks report instead of bypassing them.",
            thresholds={"allowed": 0},
        )
    ]
