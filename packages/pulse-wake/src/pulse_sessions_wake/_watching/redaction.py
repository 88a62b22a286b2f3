"""Takes secrets out of events before they are scored, stored or sent."""

import attrs
from pulse_sessions.text import redact

from pulse_sessions_wake._model.events import SignalEvent
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._watching.files import name_tokens


def redact_event(event: SignalEvent) -> SignalEvent:
    """The event with secrets taken out of its location and its features."""
    location = redact(event.location)
    if location == event.location and "renamed_from" not in event.features:  # The others are parts of the location.
        return event
    features = {name: redact(value) if isinstance(value, str) else value for name, value in event.features.items()}
    if "filename_tokens" in features:
        features["filename_tokens"] = name_tokens(location)
    return attrs.evolve(event, location=location, features=features)


def redact_endpoints(module: Fingerprint) -> Fingerprint:
    """Redacts the declared addresses too, so that they still match those of redacted events."""
    return attrs.evolve(module, watch_endpoints=tuple(map(redact, module.watch_endpoints)))
