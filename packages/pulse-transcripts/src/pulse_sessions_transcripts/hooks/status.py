"""Whether Pulse's hooks are in a host's settings, for `pulse doctor`."""

from pulse_sessions.loading import Source

from pulse_sessions_transcripts.hooks.hosts import HOSTS
from pulse_sessions_transcripts.hooks.settings_file import MODULE


def claude_code() -> bool:
    """Whether `pulse claude-code install` has been run."""
    return _has_hooks("claude-code")


def codex() -> bool:
    """Whether `pulse codex install` has been run. Codex may still be waiting for the user to trust the hooks."""
    return _has_hooks("codex")


def _has_hooks(host: str) -> bool:
    path = HOSTS[host].settings_file()
    return path.is_file() and f" -m {MODULE} ".encode() in Source(path).content()
