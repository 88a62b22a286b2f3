"""Where GitHub Copilot CLI keeps sessions, and what they look like."""

import os
from pathlib import Path

from pulse_sessions_transcripts.common.sniffing import has_key, has_value


def sniff(head: bytes) -> bool:
    """Later events count too, so that a damaged first line does not hide the file."""
    types = (b'"session.start"', b'"assistant.turn_start"', b'"tool.execution_start"')
    return has_value(head, b"type", *types) and has_key(head, b"parentId")


def discover() -> list[Path]:
    """Only the event logs: a session's folder also holds the agent's scratch files."""
    folder = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot") / "session-state"
    return sorted([*folder.glob("*/events.jsonl"), *folder.glob("*.jsonl")]) or [folder]
