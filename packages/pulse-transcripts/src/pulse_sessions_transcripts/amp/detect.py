"""Where Amp keeps threads, and what they look like."""

import os
from pathlib import Path

from pulse_sessions_transcripts.common.sniffing import has_key, has_value


def sniff(head: bytes) -> bool:
    """A thread's id starts with `T-`. Failing that, the way a result names its call is Amp's alone."""
    if has_value(head, b"id", b'"T-') and has_key(head, b"v", b"agentMode", b"env.initial"):
        return True
    return has_key(head, b"messages.content.toolUseID")


def discover() -> list[Path]:
    """The `threads` folder only, since credentials lie beside it."""
    return [Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "amp" / "threads"]
