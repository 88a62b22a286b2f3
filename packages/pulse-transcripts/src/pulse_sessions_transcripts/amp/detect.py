"""Where Amp keeps threads, and what they look like."""

import os
from pathlib import Path

from pulse_sessions_transcripts.common.sniffing import has_key, has_value


def sniff(head: bytes) -> bool:
    """Whether the file has a thread id that starts with `T-`, or a result that names its call as only Amp does."""
    if has_value(head, b"id", b'"T-') and has_key(head, b"v", b"agentMode", b"env.initial"):
        return True
    return has_key(head, b"messages.content.toolUseID")


def discover() -> list[Path]:
    """The `threads` folder only, since credentials lie beside it."""
    return [Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "amp" / "threads"]
