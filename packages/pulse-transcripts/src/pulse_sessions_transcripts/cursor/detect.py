"""Where Cursor keeps conversations, and what its transcripts and its editor's database look like."""

from pathlib import Path

from pulse_sessions_transcripts.common.outline import keys
from pulse_sessions_transcripts.common.sniffing import SQLITE_MARK, application_folder

_MARKS = frozenset({(b"role",), (b"message", b"content")})
_KEYS_OF_OTHER_FORMATS = (b"content", b"messages", b"uuid", b"id")


def sniff(head: bytes) -> bool:
    """A transcript's lines have the role outside the message, which no other format does."""
    if head.startswith(SQLITE_MARK):
        return b"cursorDiskKV" in head
    if b'"message"' not in head:
        return False
    missing = set(_MARKS)
    for path, _ in keys(head):
        missing.discard(path)
        if not missing or path[0] in _KEYS_OF_OTHER_FORMATS:
            break
    return not missing


def discover() -> list[Path]:
    """Only the transcript folders: a project's folder also holds terminal logs and MCP credentials."""
    projects = Path.home() / ".cursor" / "projects"
    transcripts = sorted(projects.glob("*/agent-transcripts")) or [projects / "PROJECT" / "agent-transcripts"]
    return [*transcripts, application_folder() / "Cursor" / "User" / "globalStorage" / "state.vscdb"]
