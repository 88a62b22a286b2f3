"""The wording of live warnings.

A note to the agent is fixed text. Anything taken from the transcript could carry an instruction into it.
"""

from collections.abc import Sequence

from pulse_sessions._model.analysis import Signal
from pulse_sessions._reading.turns import NOTE_MARK
from pulse_sessions._text.quoting import quote

MID_TURN = {
    "retry_loop": "The same call has failed several times with nothing changed in between. Do not repeat it as it is. "
    "Read the error, then fix its cause or take another route. If you are blocked, tell the user what you need.",
    "edit_thrash": "Your recent edits keep failing or undoing each other. Read the file as it is now, work out the "
    "cause, and make one considered change. If you are unsure which version is wanted, ask the user.",
}
TURN_END = {
    "unverified_claim": "Your reply reports success, but this session shows no passing run of that check on the code "
    "as it is now. Run it and report the real result, or tell the user that it is unverified.",
}
TAIL_LABELS = {"unverified_claim": "The agent reported success with no passing run of the code as it is now"}
"""For a session read in part, where "it ran no test" might be untrue."""


def note_for_agent(signals: Sequence[Signal]) -> str | None:
    texts = dict.fromkeys((MID_TURN | TURN_END)[signal.name] for signal in signals)
    return " ".join((NOTE_MARK, *texts)) if texts else None


def line_for_user(signals: Sequence[Signal], command: str) -> str | None:
    """`signals` come worst first."""
    if not signals:
        return None
    more = f" (and {len(signals) - 1} more)" if len(signals) > 1 else ""
    return f"Pulse: {quote(signals[0].label, 120).rstrip('.')}{more}. Details: {quote(command)}"
