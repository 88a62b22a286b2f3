"""What differs between the hooks of Claude Code and those of Codex."""

import os
from collections.abc import Mapping
from pathlib import Path

import attrs

from pulse_sessions_transcripts.hooks.pending import ClaudeCodeTranscript, CodexTranscript, Transcript


@attrs.frozen(kw_only=True)
class Host:
    """A harness that runs Pulse's hooks."""

    name: str
    title: str
    home_variable: str
    default_home: str
    file_name: str
    tool_events: Mapping[str, str | None]
    """The events that follow a tool call, each with a pattern for the tools that matter, or None for all."""
    load: str
    transcript: type[Transcript]
    next_step: str

    def settings_file(self) -> Path:
        """The file in which the host keeps the user's hooks."""
        home = os.environ.get(self.home_variable)
        return (Path(home).expanduser() if home else Path.home() / self.default_home) / self.file_name


HOSTS = {
    host.name: host
    for host in (
        Host(
            name="claude-code",
            title="Claude Code",
            home_variable="CLAUDE_CONFIG_DIR",
            default_home=".claude",
            file_name="settings.json",
            # A read that worked cannot be part of a loop or of thrashing, so it need not wait for a hook.
            tool_events={
                "PostToolUse": "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit",
                "PostToolUseFailure": None,
            },
            load="pulse_sessions_transcripts.claude_code.load:load",
            transcript=ClaudeCodeTranscript,
            next_step="They apply from Claude Code's next start.",
        ),
        Host(
            name="codex",
            title="Codex",
            home_variable="CODEX_HOME",
            default_home=".codex",
            file_name="hooks.json",
            tool_events={"PostToolUse": None},
            load="pulse_sessions_transcripts.codex.load:load",
            transcript=CodexTranscript,
            next_step="Codex skips hooks until you trust them: start it and review them with /hooks.",
        ),
    )
}
