"""The wake filter's own hook. Every `pulse` command imports this module, so it imports nothing of the filter."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pulse_sessions import hookspec

if TYPE_CHECKING:
    from pulse_sessions_wake._learning.scorer import WakeScorer


@hookspec
def pulse_wake_scorers() -> "Iterable[WakeScorer]":
    """Scorers that a fingerprint may name. Called once a run. A scorer that raises stops only its own module."""
    return ()
