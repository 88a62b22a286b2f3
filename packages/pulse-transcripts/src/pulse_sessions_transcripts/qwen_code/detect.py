"""Where Qwen Code keeps chats, and what they look like."""

import os
from pathlib import Path

from pulse_sessions_transcripts.common.sniffing import has_key


def sniff(head: bytes) -> bool:
    """Claude Code's envelope around Gemini's message parts."""
    return has_key(head, b"message.parts", b"systemPayload") and has_key(head, b"parentUuid")


def discover() -> list[Path]:
    """The `projects` folder only, since credentials lie beside it."""
    chosen = os.environ.get("QWEN_RUNTIME_DIR") or os.environ.get("QWEN_HOME")
    return [Path(chosen or Path.home() / ".qwen").expanduser() / "projects"]
