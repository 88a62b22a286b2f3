"""Where Qwen Code keeps chats, and what they look like."""

import os
from pathlib import Path

from pulse_sessions_transcripts.common.sniffing import has_key

_START_BYTES = 4096


def sniff(head: bytes) -> bool:
    """Claude Code's envelope around Gemini's message parts.

    It is asked before the commoner formats, so it looks only at the start, where a record's keys come before its text.
    """
    return has_key(head[:_START_BYTES], b"message.parts", b"systemPayload") and has_key(head, b"parentUuid")


def discover() -> list[Path]:
    """The `projects` folder only, since credentials lie beside it."""
    chosen = os.environ.get("QWEN_RUNTIME_DIR") or os.environ.get("QWEN_HOME")
    return [Path(chosen or Path.home() / ".qwen").expanduser() / "projects"]
