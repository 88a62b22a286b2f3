"""Everything that a run, an investigation or a fix works with."""

import functools
import time
from collections.abc import Callable, Sequence

import attrs
from pulse_sessions import Settings

from pulse_sessions_patrol._config import Config
from pulse_sessions_patrol._detection.inventory import sightings, with_history
from pulse_sessions_patrol._detection.signals import Detection, detect
from pulse_sessions_patrol._sources.gather import Snapshot, gather
from pulse_sessions_patrol._store.database import Store
from pulse_sessions_patrol.sources import Context, PatrolSource


@attrs.frozen(kw_only=True)
class Patrol:
    """The store, the sources and the settings."""

    store: Store
    sources: Sequence[PatrolSource]
    config: Config = attrs.field(factory=Config)
    settings: Settings = attrs.field(factory=Settings)
    clock: Callable[[], float] = time.time

    def look(self, only: str | None = None) -> tuple[Snapshot, Detection]:
        """Fresh data from every source, or from one, and what the rules make of it."""
        now = self.clock()
        context = Context(settings=self.settings, now=now, record=functools.partial(self.store.record, now))
        snapshot = gather([source for source in self.sources if only in (None, source.name)], context)
        earlier = self.store.sightings()
        self.store.remember(sightings(snapshot))
        snapshot = with_history(snapshot, earlier)
        unresolved = [finding for finding in self.store.findings() if finding.resolved_at is None]
        raised, sources = {f.key: f.threshold for f in unresolved}, {f.key: f.source for f in unresolved}
        return snapshot, detect(snapshot, self.config.thresholds, raised, sources)
