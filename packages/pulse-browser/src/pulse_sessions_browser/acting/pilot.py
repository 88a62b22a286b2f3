"""Watches one driver against one map: settles, recognises and records."""

import time
from collections import Counter
from collections.abc import Callable

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.drivers import Driver
from pulse_sessions_browser.maps.model import Edge, Screen, ScreenMap
from pulse_sessions_browser.maps.store import MapStore
from pulse_sessions_browser.screens import described
from pulse_sessions_browser.screens.observation import DESKTOP_SCHEME, Observation, shown
from pulse_sessions_browser.screens.typed import TypedValues
from pulse_sessions_browser.screens.volatile import steady

QUIET = 0.03
SETTLE_LIMIT = 4.0
LOOK_AGAIN = 0.1
"""Some changes, such as a hover style, raise no event."""
_BUSY_FOR_NOTHING = 1.2
_DIFFERENCES_SHOWN = 5


@attrs.define
class Memory:
    """What a server keeps between calls, and never writes down."""

    typed: TypedValues = attrs.field(factory=TypedValues)
    last_edge: Edge | None = None
    unfinished: tuple[str, Edge] | None = None
    """The app and edge of the last step, if its screen was still loading when the wait ran out."""


@attrs.frozen
class Patience:
    """Seconds to wait for an expected screen: on an idle page, and on one that is still at work."""

    idle: float = 2.0
    working: float = 15.0


class Pilot:
    def __init__(self, driver: Driver, store: MapStore, app_id: str, memory: Memory, patience: Patience) -> None:
        self.driver = driver
        self.memory = memory
        self.patience = patience
        self.map = store.load(app_id)
        self._store = store

    async def look(self) -> Observation:
        return Observation(await self.driver.read(), self.map, self.memory.typed)

    async def settle(self) -> Observation:
        """The screen once nothing is pending and it has stopped changing, or as it is at the limit."""
        started = since = time.monotonic()
        seen = await self.look()
        confirmed = False
        while True:
            still = time.monotonic() - since
            working = seen.reading.loading or (seen.reading.busy and still < _BUSY_FOR_NOTHING)
            if (confirmed and not working) or time.monotonic() - started > SETTLE_LIMIT:
                return seen
            await self.driver.changed(LOOK_AGAIN if working else max(QUIET - still, 0.005))
            asked = time.monotonic()
            previous, seen = seen, await self.look()
            if seen.id != previous.id or previous.reading.loading:
                since = time.monotonic()
            confirmed = asked - since >= QUIET

    async def wait_for(self, wanted: Callable[[Observation], bool], *, last: bool) -> Observation:
        """The wanted screen as soon as it shows, or whatever shows when patience runs out.

        The `last` screen of a route must also outlast its timers, since no later step would notice it go.
        """
        started = since = time.monotonic()
        seen = await self.look()
        while True:
            still = time.monotonic() - since
            if wanted(seen):
                pending = seen.reading.loading or (last and seen.reading.busy and still < _BUSY_FOR_NOTHING)
                if not pending or still > SETTLE_LIMIT:
                    return seen
            elif still > self.patience.idle and not seen.reading.loading:
                return seen
            if time.monotonic() - started > self.patience.working:
                return seen
            await self.driver.changed(LOOK_AGAIN)
            previous, seen = seen, await self.look()
            if seen.id != previous.id or (previous.reading.loading and not seen.reading.loading):
                since = time.monotonic()

    async def look_for(self, screen_id: str) -> Observation:
        """The screen now, given time to settle only if it is not yet the expected one."""
        seen = await self.look()
        return seen if self.is_at(seen, screen_id) and not seen.reading.loading else await self.settle()

    def is_at(self, seen: Observation, screen_id: str, *, any_scroll: bool = False) -> bool:
        screen = self.map.find(screen_id)
        if screen is None or seen.id == screen_id:
            return seen.id == screen_id
        if screen.lines:
            return any_scroll and screen.lines == seen.content
        return screen.id in self.aliases(seen)

    async def expect(self, screen_id: str) -> Observation:
        seen = await self.look_for(screen_id)
        if not self.is_at(seen, screen_id):
            stale = "stale desktop map" if seen.url.startswith(DESKTOP_SCHEME) else "stale map"
            raise PulseError(f"{stale}: {self.difference(screen_id, seen)}. Nothing was done; observe again")
        return seen

    def aliases(self, seen: Observation) -> tuple[str, ...]:
        return described.aliases_of(seen, self.map)

    def screen_of(self, seen: Observation, screenshot: bytes | None = None) -> Screen:
        return seen.screen(self.aliases(seen), screenshot)

    def record(self, *screens: Screen, edge: Edge | None = None, instead_of: Edge | None = None) -> None:
        def change(screen_map: ScreenMap) -> ScreenMap:
            if instead_of:
                others = tuple(other for other in screen_map.transitions if other.key != instead_of.key)
                screen_map = attrs.evolve(screen_map, transitions=others)
            for screen in screens:
                screen_map = screen_map.with_screen(screen)
            return screen_map.with_edge(edge) if edge else screen_map

        self.map = self._store.update(self.map.app_id, change)

    def difference(self, screen_id: str, seen: Observation) -> str:
        """What was expected and what was seen, in words."""
        expected = self.map.find(screen_id)
        saw = f'saw {seen.id} "{seen.title}"'
        if expected is None:
            return f"expected {screen_id}, which is not in the map '{self.map.app_id}', but {saw}"
        labels = {steady(shown(line.label)) for line in seen.lines}
        missing = [a.label for a in expected.anchors if a.id not in seen.by_id and steady(a.label) not in labels]
        if expected.lines:
            digests = expected.lines.split()
            unexpected = _unaccounted(seen, digests)
        else:
            listed = {anchor.label for anchor in expected.anchors}
            unexpected = [a.label for a in seen.anchors if a.actionable and a.label not in listed]
        notes = [
            f"{name}: " + ", ".join(f'"{label[:80]}"' for label in found[:_DIFFERENCES_SHOWN])
            for name, found in (("missing", missing), ("new or changed", unexpected))
            if found
        ]
        if expected.lines == seen.content:
            notes = ["the page is scrolled to another position"]
        return f'expected {screen_id} "{expected.title}" but {saw} ({"; ".join(notes) or "order or content differs"})'


def _unaccounted(seen: Observation, digests: list[str]) -> list[str]:
    left = Counter(digests)
    labels = []
    for line in seen.all_lines:
        left[line.digest] -= 1
        if left[line.digest] < 0:
            labels.append(shown(line.label) or line.element.role)
    return labels
