"""Where Codex keeps rollouts, and what they look like."""

import os
from pathlib import Path

from pulse_sessions_transcripts.common.outline import keys

_TYPES = (b'"session_meta"', b'"response_item"', b'"event_msg"', b'"turn_context"')


def sniff(head: bytes) -> bool:
    """Whether a record has a payload and one of Codex's types."""
    return b'"payload"' in head and any(path == (b"type",) and head.startswith(_TYPES, at) for path, at in keys(head))


def discover() -> list[Path]:
    """The folders of current and archived rollouts."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return [home / "sessions", home / "archived_sessions"]
