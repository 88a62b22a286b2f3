"""Tells a trace from any other file by its first bytes."""

import re

_TIMELINE = rb"\nTIMELINE *(?::[^=\n]{1,80})?= *\["
_OF_STEPS = (
    rb"""\s*+\{[^\[\]]{0,2000}?["']kind["']\s*:\s*["']"""
    rb"(?:system_prompt|user_message|llm_call|(?:pre_)?tool_call|skill_view|(?:pre|post)_api_request"
    rb"|api_request_error|tool_schemas|subagent_start|on_stream_delta)"
)


def sniff(head: bytes) -> bool:
    if head.startswith((b"{", b"[")) or (b"TIMELINE" not in head and b"SYSTEM_PROMPT" not in head):
        return False
    head = b"\n" + head
    if not _assigns_text(head, b"SESSION_ID", b"MODEL"):
        return re.search(_TIMELINE + _OF_STEPS, head) is not None
    # A long system prompt can push the timeline past the bytes that are sniffed.
    return re.search(_TIMELINE, head) is not None or _assigns_text(head, b"STARTED_AT", b"SYSTEM_PROMPT")


def _assigns_text(head: bytes, *names: bytes) -> bool:
    return all(re.search(rb"""\n%s *= *["']""" % name, head) for name in names)
