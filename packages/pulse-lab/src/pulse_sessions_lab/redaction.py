"""What the lab records about redaction."""

import re
from collections import Counter

from pulse_sessions import Message, Session
from pulse_sessions.text import redact_session

VERSION = 1
_MARK = re.compile(r"\[REDACTED:([a-z_]{1,40})(?:#\d{1,9})?\]")


def has_credentials(text: str) -> bool:
    session = Session("", "", (Message("tool", text),))
    return redact_session(session, personal=False) != session


def marks_in(text: str) -> Counter[str]:
    """The redactions that a text shows, by kind."""
    return Counter(_MARK.findall(text))
