"""Takes secrets out of events before they are scored, stored or sent."""

import attrs
from pulse_sessions.text import redact

from pulse_sessions_wake._model.events import SignalEvent
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._watching.files import name_tokens


def redact_event(event: SignalEvent) -> SignalEvent:
    location = redact(event.location)
    if location == event.location:  # Its text features are all parts of the location.
        return event
    features = {name: redact(value) if isinstance(value, str) else value for name, value in event.features.items()}
    if "filename_tokens" in features:
        features["filename_tokens"] = name_tokens(location)
    return attrs.evolve(event, location=location, features=features)


def redact_endpoints(module: Fingerprint) -> Fingerprint:
    """So that a filter still knows a declared address in a redacted event."""
    return attrs.evolve(module, watch_endpoints=tuple(map(redact, module.watch_endpoints)))
