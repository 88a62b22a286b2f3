"""Where OpenCode keeps sessions, and what its database, exports and older storage files look like."""

import os
import re
from pathlib import Path

from pulse_sessions_transcripts.common.outline import keys

SQLITE_MARK = b"SQLite format 3\x00"
_SCHEMAS = (
    (rb"part\W[^;]{0,400}message_id", rb"message\W[^;]{0,400}session_id", rb"session\W"),
    (rb"session_v2\W", rb"session_message\W"),
)


def sniff(head: bytes) -> bool:
    """Whether it is a database of version 1 or 2, an export, or a file of the older storage."""
    if head.startswith(SQLITE_MARK):
        return any(all(re.search(rb"CREATE TABLE \W?" + table, head) for table in tables) for tables in _SCHEMAS)
    if b'"ses_' not in head:
        return False
    ids = {path: head[at : at + 5] for path, at in keys(head) if path[-1] in (b"id", b"sessionID", b"title")}
    is_export = b'"ses_' in (ids.get((b"info", b"id")), ids.get((b"messages", b"info", b"sessionID")))
    is_stored_session = ids.get((b"id",)) == b'"ses_' and (b"title",) in ids and b'"role"' not in head
    # These are read with their session. Claiming them keeps the chat loader from reading each as a session.
    is_stored_piece = ids.get((b"id",)) in (b'"msg_', b'"prt_') and ids.get((b"sessionID",)) == b'"ses_'
    return is_export or is_stored_session or is_stored_piece


def discover() -> list[Path]:
    """The databases, or else the older storage. Never the whole folder, which also holds credentials."""
    folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "opencode"
    kilo = sorted(folder.with_name("kilo").glob("kilo*.db"))  # A fork with the same tables.
    if configured := os.environ.get("OPENCODE_DB"):
        return [folder / configured, *kilo]
    return [*(sorted(folder.glob("opencode*.db")) or [folder / "opencode.db", folder / "storage" / "session"]), *kilo]
