"""Where Pi keeps its files, and what a session file looks like."""

import contextlib
import io
import json
import os
import re
from pathlib import Path

# The Oh My Pi fork writes a title record before the header.
_HEADER = rb'\s*(?:\{\s*"type"\s*:\s*"title"[^\n]*+\s*+)?\{[^\n]{0,2000}?"type"\s*:\s*"session"'
# These find a file whose header is torn.
_ENTRIES = (b'{"type":"model_change"', b'{"type":"thinking_level_change"')


def agent_folder() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or Path.home() / ".pi" / "agent").expanduser()


def sniff(head: bytes) -> bool:
    is_marked = re.match(_HEADER, head) is not None or any(line.startswith(_ENTRIES) for line in io.BytesIO(head))
    return is_marked and (b'"cwd"' in head or b'"parentId"' in head)


def discover() -> list[Path]:
    chosen = [os.environ.get("PI_CODING_AGENT_SESSION_DIR")]
    with contextlib.suppress(OSError, ValueError, AttributeError):
        chosen.append(json.loads((agent_folder() / "settings.json").read_bytes()).get("sessionDir"))
    others = [Path(folder).expanduser() for folder in chosen if folder and isinstance(folder, str)]
    return [agent_folder() / "sessions", *others]
