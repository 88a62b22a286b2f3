"""Where Codex keeps rollouts, and what they look like."""

import os
import re
from pathlib import Path

_MARK = rb'"type"\s*:\s*"(?:session_meta|response_item|event_msg|turn_context)"'


def sniff(head: bytes) -> bool:
    return head.lstrip().startswith((b"{", b"[")) and b'"payload"' in head and re.search(_MARK, head) is not None


def discover() -> list[Path]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return [home / "sessions", home / "archived_sessions"]
