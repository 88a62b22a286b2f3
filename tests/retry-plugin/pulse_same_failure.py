"""Shows that another package can write a standard signal: `retry_loop`'s plain case, from documented names alone."""

from collections import defaultdict

from pulse_sessions import Detector, Finding, hookimpl
from pulse_sessions.activity import actions


def detect(view, *, attempts):
    failures = defaultdict(list)
    for action in actions(view):
        if action.failed:
            failures[action.state_id, action.call_key].append(action)
    for repeats in failures.values():
        if len(repeats) >= attempts:
            positions = tuple(action.position for action in repeats)
            yield Finding("The same call kept failing", positions, (repeats[-1].title, repeats[-1].error_line))


@hookimpl
def pulse_detectors():
    return [
        Detector(
            name="same_failure",
            detect=detect,
            target="agent",
            penalty=16,
            summary="The same call fails three times with nothing changed in between.",
            advice="Change something before trying again.",
            thresholds={"attempts": 3},
        )
    ]
