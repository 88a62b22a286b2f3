"""Questions as JSON lines on stdout."""

import json
import os
import signal
import sys
import threading

import attrs

from pulse_sessions_wake._model.events import ScopedQuestion
from pulse_sessions_wake._waking.agent import NobodyReading
from pulse_sessions_wake._watching.redaction import redact_event

_one_at_a_time = threading.Lock()


def print_question(question: ScopedQuestion) -> None:
    """The callback of `pulse wake run`."""
    window, events = (tuple(map(redact_event, each)) for each in (question.triggering_events, question.events))
    safe = attrs.evolve(question, triggering_events=window, events=events)
    with _one_at_a_time:
        try:
            sys.stdout.write(json.dumps(attrs.asdict(safe)) + "\n")
            sys.stdout.flush()
        except BrokenPipeError:  # Nobody is reading any more, so end as on Ctrl-C.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            signal.raise_signal(signal.SIGTERM)
            raise NobodyReading from None
