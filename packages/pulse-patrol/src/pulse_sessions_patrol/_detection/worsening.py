"""Whether a fault has got worse than the readings that the user accepted."""

import re
from collections import Counter
from collections.abc import Mapping

from pulse_sessions_patrol._units import DAY

Readings = Mapping[str, float]
"""The numbers behind a signal, by name. Higher is always worse."""

_LOAD_SLACK = {"cpu": 10, "memory": 5}
_PERCENT_SLACK = 5
_READING_OF = {"high_cpu": "cpu", "high_memory": "memory", "high_disk": "used %"}


def what_got_worse(accepted: Readings, now: Readings) -> list[str]:
    """The names of the readings that are new, or have risen by more than their usual drift."""
    return [name for name, value in now.items() if name not in accepted or value > _ceiling(name, accepted[name])]


def causes(problem: str) -> Readings:
    """A reading for each cause in an error message, so that dismissing one does not hide the next."""
    return dict(Counter(re.sub(r"\b(?=\w*\d)\w+", "N", cause) for cause in problem.split("; ")))


def readings_from_evidence(signal: str, evidence: str, new_evidence: str, new: Readings) -> Readings:
    """What was accepted for a finding from format version 1, which kept its readings only as text."""
    if signal in _READING_OF and (percent := re.match(r"[\d.]+(?=%)", evidence)):
        return {_READING_OF[signal]: float(percent[0])}
    return {} if signal in ("smart_failure", "disk_watch") and evidence != new_evidence else new


def _ceiling(name: str, accepted: float) -> float:
    if name in _LOAD_SLACK:
        return accepted + _LOAD_SLACK[name]
    if name.endswith("%"):  # The less is left, the less it may grow.
        return accepted + min(_PERCENT_SLACK, max((100 - accepted) / 2, 0.5))
    if name == "backup age":  # It grows by itself, and a dismissal often means that the job is weekly.
        return max(2 * accepted, accepted + 7 * DAY)
    return accepted  # An error count, which is steady in a drive that is not getting worse.
