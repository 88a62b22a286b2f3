"""The standard detectors."""

from pulse_sessions import Detector, hookimpl


@hookimpl
def pulse_detectors() -> list[Detector]:
    return []
