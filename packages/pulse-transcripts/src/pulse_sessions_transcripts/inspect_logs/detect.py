"""What Inspect's evaluation logs look like. They go to `./logs`, so only a configured folder is a default place."""

import os
from pathlib import Path

from pulse_sessions_transcripts.common.sniffing import has_key

ZIP_MARK = b"PK\x03\x04"
_FIRST_NAME_AT = 30


def sniff(head: bytes) -> bool:
    """A zip that opens with one of Inspect's members, or the same log as one JSON document."""
    if head.startswith(ZIP_MARK):
        name = head[_FIRST_NAME_AT : _FIRST_NAME_AT + 200]
        return name.startswith((b"_journal/", b"header.json")) or (name.startswith(b"samples/") and b"_epoch_" in name)
    return has_key(head, b"eval.run_id") and has_key(head, b"eval.task")


def discover() -> list[Path]:
    """`INSPECT_LOG_DIR`, if it is a local folder."""
    folder = os.environ.get("INSPECT_LOG_DIR", "")
    return [Path(folder).expanduser()] if folder and "://" not in folder else []
