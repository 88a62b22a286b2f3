"""Recognises Hermes's `state.db`."""

import re
from pathlib import Path

from pulse_sessions_hermes.home import state_path

# What every schema version has.
_TABLES = (rb"CREATE TABLE \W?sessions\b", rb"CREATE TABLE \W?messages\b[^;]{0,2000}\btool_name\b")


def sniff(head: bytes) -> bool:
    """Whether it is a SQLite database with Hermes's tables."""
    return head.startswith(b"SQLite format 3\x00") and all(re.search(table, head) for table in _TABLES)


def discover() -> list[Path]:
    """The database of the profile in use."""
    return [state_path()]
