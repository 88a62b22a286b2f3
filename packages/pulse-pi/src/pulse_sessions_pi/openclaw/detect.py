"""Where OpenClaw keeps sessions, and what tells them from Pi's, whose entries it uses."""

import os
import re
from pathlib import Path

SQLITE_MARK = b"SQLite format 3\x00"
_START_BYTES = 4096
_OWN_ENTRY = rb'"customType"\s*:\s*"(?:openclaw|model-snapshot")|"__openclaw"\s*:'


def sniff(head: bytes) -> bool:
    """Its database, or a session file with an entry that only OpenClaw adds."""
    if head.startswith(SQLITE_MARK):
        return b"transcript_events" in head and b"event_json" in head
    # It is asked before the commoner formats, so a look at the start rules those out first.
    return b'"parentId"' in head[:_START_BYTES] and re.search(_OWN_ENTRY, head) is not None


def discover() -> list[Path]:
    """Each agent's database and older session files. Never the agent's folder, which also holds credentials."""
    agents = Path(os.environ.get("OPENCLAW_STATE_DIR") or Path.home() / ".openclaw").expanduser() / "agents"
    found = sorted([*agents.glob("*/agent/openclaw-agent.sqlite"), *agents.glob("*/sessions")])
    return found or [agents / "main" / "agent" / "openclaw-agent.sqlite"]


def companions(path: str) -> list[str]:
    """The run's trace beside a session file. It repeats the session in another form."""
    is_session = path.endswith(".jsonl") and f"{os.sep}agents{os.sep}" in path
    return [f"{path.removesuffix('.jsonl')}.trajectory.jsonl"] if is_session else []
