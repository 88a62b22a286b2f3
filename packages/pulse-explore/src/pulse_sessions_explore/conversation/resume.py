"""The command that takes up a session again in its harness."""

import re
import shlex

from pulse_sessions import Analysis
from pulse_sessions.text import printable, redact

_COMMANDS = {
    "claude-code": "claude --resume {id}",
    "codex": "codex resume {id}",
    "gemini-cli": "gemini --resume {id}",
    "hermes": "hermes --resume {id}",
    "opencode": "opencode --session {id}",
    "pi": "pi --session {path}",
    "qwen-code": "qwen --resume {id}",
}


def resume_command(analysis: Analysis) -> str | None:
    """A line for a POSIX shell. None for a sub-agent, an unknown harness, or an id that could pass for an option."""
    template = _COMMANDS.get(analysis.harness)
    if not template or analysis.parent_id or not re.fullmatch(r"\w[\w.:-]{0,200}", analysis.session_id, re.ASCII):
        return None
    command = template.format(id=analysis.session_id, path=shlex.quote(analysis.path or analysis.session_id))
    if analysis.project and not analysis.project.startswith("-"):
        command = f"cd {shlex.quote(analysis.project)} && {command}"
    # What is pasted must be what was seen.
    return command if "\n" not in command and redact(printable(command)) == command else None
