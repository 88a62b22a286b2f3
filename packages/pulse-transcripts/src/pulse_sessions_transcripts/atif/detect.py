"""What a trajectory in the Agent Trajectory Interchange Format looks like."""

from pulse_sessions_transcripts.common.outline import keys

# For writers that put the version last, beyond the head.
_OTHER_MARKS = ((b"steps", b"step_id"), (b"steps", b"source"), (b"agent", b"name"))


def sniff(head: bytes) -> bool:
    """Whether the file declares an ATIF version, or has an agent and steps."""
    if b'"ATIF-' not in head and b'"step_id"' not in head:
        return False
    missing: set[tuple[bytes, ...]] = set(_OTHER_MARKS)
    for path, at in keys(head):
        missing.discard(path)
        if not missing or (path == (b"schema_version",) and head.startswith(b'"ATIF-', at)):
            return True
    return False
