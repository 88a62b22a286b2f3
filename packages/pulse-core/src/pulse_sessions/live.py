"""For harness adapters that warn while a session is going on."""

from pulse_sessions._live.check import Alert, Moment, check
from pulse_sessions._live.log import log, silenced

__all__ = ["Alert", "Moment", "check", "log", "silenced"]
