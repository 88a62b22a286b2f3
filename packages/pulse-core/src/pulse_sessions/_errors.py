"""The errors that reach a user as one line instead of a traceback."""


class PulseError(Exception):
    """Input, settings or stored data that Pulse cannot use. The command line prints it and exits 1."""


class CannotLook(Exception):
    """Raised by a detector that lacks what it needs, so that the analysis says skipped rather than clean."""
