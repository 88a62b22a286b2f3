"""For plugins that read, show, store or send untrusted text."""

from pulse_sessions._text.credentials.finder import REDACTION_VERSION, redact
from pulse_sessions._text.cutting import edges, head, tail
from pulse_sessions._text.encoding import decode_text, mend_surrogates
from pulse_sessions._text.figures import counted, money, short_id
from pulse_sessions._text.quoting import printable, quote
from pulse_sessions._text.redaction.sessions import Redactor, redact_session
from pulse_sessions._text.secrets import Secret, find_secrets

__all__ = [
    "REDACTION_VERSION",
    "Redactor",
    "Secret",
    "counted",
    "decode_text",
    "edges",
    "find_secrets",
    "head",
    "mend_surrogates",
    "money",
    "printable",
    "quote",
    "redact",
    "redact_session",
    "short_id",
    "tail",
]
