"""Where Claude Code keeps transcripts, and what they look like."""

import os
import re
from pathlib import Path

_OPENING_TYPES = rb"summary|queue-operation|file-history-snapshot|permission-mode|api-request-route"
_MARK = rb'"parentUuid"\s*:|\A\s*\{\s*"type"\s*:\s*"(?:' + _OPENING_TYPES + rb')"'


def sniff(head: bytes) -> bool:
    return head.lstrip().startswith((b"{", b"[")) and re.search(_MARK, head) is not None


def discover() -> list[Path]:
    configured = [
        Path(part.strip()).expanduser() for part in os.environ.get("CLAUDE_CONFIG_DIR", "").split(",") if part
    ]
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return [folder / "projects" for folder in configured or (Path.home() / ".claude", config_home / "claude")]
