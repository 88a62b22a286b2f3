"""An event, with what is known of when and how it came about."""

import attrs

from pulse_sessions_wake._model.events import SignalEvent


@attrs.frozen
class Change:
    event: SignalEvent
    began: float
    """When it was first noticed."""
    ended: float | None = None
    """When it was complete. None if only the time of its notification is known, which can be late."""
    is_download: bool = False
