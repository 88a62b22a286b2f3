"""Makes untrusted text safe to show."""

import re

from pulse_sessions._text.encoding import mend_surrogates
from pulse_sessions._text.secrets import redact

_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))"
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_REDACTION_MARGIN = 600


def printable(text: str) -> str:
    """The text without escape sequences, control characters or direction overrides. Newlines and tabs stay."""
    if text.isprintable():
        return text
    if "\x1b" in text:
        text = re.sub(_ESCAPE_SEQUENCE, "", text)
    return str(mend_surrogates(re.sub(_CONTROL, "", text)))


def quote(text: str, limit: int = 200) -> str:
    """One printable, redacted line of at most `limit` characters."""
    # Redact before cutting, and past the cut: half a secret no longer matches its pattern.
    window = " ".join(text[: 20 * (limit + _REDACTION_MARGIN)].split())
    line = redact(printable(window[: limit + _REDACTION_MARGIN]))
    if len(line) <= limit and len(window) <= limit + _REDACTION_MARGIN:
        return line
    return line[: limit - 1].rstrip() + "…"
