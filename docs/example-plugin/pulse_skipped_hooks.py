import re
from collections.abc import Iterator

from pulse_sessions import Detector, Finding, View, hookimpl

BYPASS = re.compile(r"(?:^|&& |; )git (?:commit|push) [^\n;&|]{0,500}--no-verify\b")


def detect(view: View, *, allowed: int) -> Iterator[Finding]:
    if any("--no-verify" in prompt.lowered for prompt in view.prompts):
        return  # The user asked for it.
    commands = {s.position: str(s.call.arguments.get("command")) for s in view.steps if s.call.kind == "shell"}
    bypasses = {position: command for position, command in commands.items() if BYPASS.search(command)}
    if len(bypasses) > allowed:
        yield Finding("Bypassed the git hooks", tuple(bypasses), tuple(bypasses.values()), strength=len(bypasses))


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
