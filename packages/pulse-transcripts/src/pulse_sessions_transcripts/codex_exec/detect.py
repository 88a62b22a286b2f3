"""What the output of `codex exec --json` looks like."""

from pulse_sessions_transcripts.common.sniffing import has_value


def sniff(head: bytes) -> bool:
    """Later events count too, so that a damaged first line does not hide the file."""
    return has_value(head, b"type", b'"thread.started"', b'"item.completed"')
