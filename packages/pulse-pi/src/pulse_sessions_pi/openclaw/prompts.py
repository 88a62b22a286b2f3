"""Separates what a person wrote to OpenClaw from the timers, events and labels that arrive in the user's role."""

import re

_AUTOMATIC = (
    *("[OpenClaw heartbeat poll]", "Read HEARTBEAT.md", "[cron:", "A new session was started via"),
    *("Pre-compaction memory flush", "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>", "[Subagent Context]"),
    *("[Inter-session message]", "A scheduled reminder has been triggered", "An async command"),
)
_EVENT = re.compile(r"System(?: \(untrusted\))?: (\[[^\n]*)\s*")
_CHAT_IN_EVENT = re.compile(r"\] \w{1,30} (?:DM|message)(?: in \S{1,100})? from [^:]{1,100}: (.+)")
_LABELLED_BLOCK = re.compile(r"[^\n]{1,80} \(untrusted[^\n]{0,40}\):\n```json\n")
_TIME = re.compile(r"\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,20}\]\s*")


def typed_words(text: str) -> str | None:
    """What the person wrote, or None if nobody did."""
    start, relayed = 0, None
    while True:
        if event := _EVENT.match(text, start):
            chat = _CHAT_IN_EVENT.search(event[1])
            start, relayed = event.end(), chat[1] if chat else relayed
        elif (block := _LABELLED_BLOCK.match(text, start)) and (end := text.find("\n```", block.end() - 1)) > 0:
            start = end + len("\n```")
        elif time := _TIME.match(text, start):
            start = time.end()
        elif text.startswith("\n", start):
            start += 1
        else:
            break
    words = text[start:].strip()
    return relayed if words.startswith(_AUTOMATIC) or (start and not words) else words
