"""Where Gemini CLI keeps chats, and what they look like."""

import os
from pathlib import Path

from pulse_sessions_transcripts.common.outline import keys


def sniff(head: bytes) -> bool:
    """Whether the file has a `projectHash`, or a message of the type `gemini`."""
    if b'"projectHash"' not in head and b'"gemini"' not in head:
        return False
    return any(
        path == (b"projectHash",) or (path in ((b"type",), (b"messages", b"type")) and head.startswith(b'"gemini"', at))
        for path, at in keys(head)
    )


def discover() -> list[Path]:
    """Only the `chats` folders: beside them lie checkpoints that repeat the same conversations."""
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    usual, in_macos_sandbox = home / ".gemini" / "tmp", home / ".cache" / ".gemini" / "tmp"
    return sorted([*usual.glob("*/chats"), *in_macos_sandbox.glob("*/chats")]) or [usual / "PROJECT" / "chats"]
