"""What the output of `claude -p --output-format stream-json` looks like."""

from pulse_sessions_transcripts.common.sniffing import has_key, has_value


def sniff(head: bytes) -> bool:
    """A stream spells `session_id` with an underscore, unlike a transcript."""
    marks = (b"claude_code_version", b"parent_tool_use_id", b"hook_event", b"apiKeySource")
    if not has_key(head, *marks) or has_key(head, b"parentUuid"):
        return False
    return has_key(head, b"session_id") and has_value(head, b"type", b'"system"', b'"assistant"', b'"user"')
