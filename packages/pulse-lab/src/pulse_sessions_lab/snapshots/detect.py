"""Recognises a snapshot. Imported for every file that Pulse meets, so it stays apart from the code that reads."""

import re

SCHEMA = "pulse-corpus-snapshot/v1"


def sniff(head: bytes) -> bool:
    """hermes-pulse's snapshots have no `format_version`, and are plain chat."""
    return SCHEMA.encode() in head[:200] and re.match(rb'\s*\{\s*"format_version"\s*:', head) is not None
