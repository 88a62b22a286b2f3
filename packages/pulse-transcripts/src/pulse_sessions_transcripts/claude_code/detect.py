"""Where Claude Code keeps transcripts, and what they look like."""

import os
import re
from pathlib import Path

from pulse_sessions_transcripts.common.outline import keys

_OPENING = re.compile(
    rb'\s*\{\s*(?:"parentUuid"\s*:'
    rb'|"type"\s*:\s*"(?:summary|queue-operation|file-history-snapshot|permission-mode|api-request-route)")'
)


def sniff(head: bytes) -> bool:
    """Whether the file opens with one of Claude Code's own records, or has a record with a `parentUuid`."""
    if _OPENING.match(head):
        return True
    return b'"parentUuid"' in head and any(path == (b"parentUuid",) for path, _ in keys(head))


def discover() -> list[Path]:
    """The `projects` folder of each configuration folder."""
    configured = [
        Path(part.strip()).expanduser() for part in os.environ.get("CLAUDE_CONFIG_DIR", "").split(",") if part
    ]
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return [folder / "projects" for folder in configured or (Path.home() / ".claude", config_home / "claude")]
