"""The standard detectors."""

from pulse_sessions import Detector, hookimpl

from pulse_sessions_signals.catalogue import conduct, conversation, pushback, tools


@hookimpl
def pulse_detectors() -> list[Detector]:
    return [*tools.DETECTORS, *conduct.DETECTORS, *conversation.DETECTORS, *pushback.DETECTORS]
