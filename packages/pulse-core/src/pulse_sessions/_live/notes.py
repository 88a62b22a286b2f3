"""The wording of live warnings.

A note to the agent is fixed text. Anything taken from the transcript could carry an instruction into it.
"""

from collections.abc import Iterable, Sequence

from pulse_sessions._model.analysis import Signal
from pulse_sessions._reading.turns import NOTE_MARK
from pulse_sessions._text.quoting import quote


def note_for_agent(notes: Iterable[str]) -> str | None:
    """One note made of the detectors' fixed texts, each once."""
    texts = dict.fromkeys(notes)
    return " ".join((NOTE_MARK, *texts)) if texts else None


def line_for_user(signals: Sequence[Signal], command: str) -> str | None:
    """`signals` come worst first."""
    if not signals:
        return None
    more = f" (and {len(signals) - 1} more)" if len(signals) > 1 else ""
    return f"Pulse: {quote(signals[0].label, 120).rstrip('.')}{more}. Details: {quote(command)}"
