"""What a trace downloaded from Langfuse looks like."""

from pulse_sessions_transcripts.common.sniffing import has_key


def sniff(head: bytes) -> bool:
    """The web interface puts the trace beside its observations, and the API puts them inside it."""
    return has_key(head, b"trace.projectId", b"observations.parentObservationId", b"htmlPath")
