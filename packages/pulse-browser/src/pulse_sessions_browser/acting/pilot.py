"""Watches one driver against one map: settles, recognises and records."""

import time
from collections import Counter
from collections.abc import Callable

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.acting.permissions import Permissions
from pulse_sessions_browser.drivers import Driver
from pulse_sessions_browser.maps.model import Edge, Screen, ScreenMap
from pulse_sessions_browser.maps.store import MapStore
from pulse_sessions_browser.screens import described
from pulse_sessions_browser.screens.observation import DESKTOP_SCHEME, Line, Observation, shown
from pulse_sessions_browser.screens.structure import mismatch, snapshot
from pulse_sessions_browser.screens.typed import TypedValues
from pulse_sessions_browser.screens.volatile import steady
from pulse_sessions_browser.screens.wording import Wording

QUIET = 0.03
SETTLE_LIMIT = 4.0
LOOK_AGAIN = 0.1
"""Some changes, such as a hover style, raise no event."""
_TIMER_WAIT = 1.2
"""Seconds to wait for timers and animations that have not changed the screen."""
_RECENT_SCREENS = 4
_DIFFERENCES_SHOWN = 5


@attrs.frozen
class Trail:
    """The last step, and what the job that it belongs to has typed."""

    app_id: str
    edge: Edge
    seen: Observation
    """The screen that the step led to."""
    typed: dict[str, str] = attrs.field(factory=dict)
    """The values typed in this job, by input name."""
    unsaved: tuple[str, ...] = ()
    """The values that no step has submitted yet."""
    midway: bool = False
    """The step prepared the screen for another, as a fill does."""
    before: Observation | None = None
    used: Line | None = None
    """While learning: the screen before the step and its control, in case the outcome is still to come."""
    submitted: tuple[str, ...] = ()
    """The values that the step submitted."""


@attrs.define
class Memory:
    """What a server keeps between calls, and never writes down."""

    typed: TypedValues = attrs.field(factory=TypedValues)
    trail: Trail | None = None
    recent: dict[str, Observation] = attrs.field(factory=dict)
    """The screens that callers were shown since the last action, by id."""

    def show(self, seen: Observation) -> None:
        """Notes that a caller got this screen, so that its anchor ids still work if the data then changes."""
        self.recent = dict(list((self.recent | {seen.id: seen}).items())[-_RECENT_SCREENS:])


@attrs.frozen
class Patience:
    """Seconds to wait for an expected screen: on an idle page, and on one that is still at work."""

    idle: float = 2.0
    working: float = 15.0


class Pilot:
    """Looks at a screen through a driver, waits for it, and records it in the app's map."""

    def __init__(
        self, driver: Driver, store: MapStore, app_id: str, memory: Memory, patience: Patience, permissions: Permissions
    ) -> None:
        self.permissions = permissions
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
            working = seen.reading.loading or (seen.reading.busy and still < _TIMER_WAIT)
            if (confirmed and not working) or time.monotonic() - started > SETTLE_LIMIT:
                return seen
            await self.driver.changed(LOOK_AGAIN if working else max(QUIET - still, 0.005))
            asked = time.monotonic()
            previous, seen = seen, await self.look()
            if seen.id != previous.id or previous.reading.loading:
                since = time.monotonic()
            confirmed = asked - since >= QUIET

    async def wait_for(self, wanted: Callable[[Observation], bool], *, last: bool, slow: bool = False) -> Observation:
        """The wanted screen as soon as it shows, or whatever shows when patience runs out.

        The `last` screen of a route must also outlast its timers, since no later step would notice it go. A `slow`
        screen is known to arrive while the page seems idle, so it gets as long as a page that is loading.
        """
        started = since = time.monotonic()
        seen, first_shown = await self.look(), None
        while True:
            still = time.monotonic() - since
            if wanted(seen):
                first_shown = first_shown or time.monotonic()
                pending = seen.reading.loading or (last and seen.reading.busy and still < _TIMER_WAIT)
                if not pending or min(since, first_shown) < time.monotonic() - SETTLE_LIMIT:
                    return seen
            elif still > self.patience.idle and not seen.reading.loading and not slow:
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
        """Whether the observation is exactly that screen, data and all."""
        screen = self.map.find(screen_id)
        if screen is None or seen.id == screen_id:
            return seen.id == screen_id
        if screen.lines:
            return any_scroll and screen.lines == seen.content
        return screen.id in self.aliases(seen)

    def fits(self, seen: Observation, screen_id: str, wording: Wording | None = None) -> bool:
        """Whether the observation is that screen, perhaps with other data."""
        screen = self.map.find(screen_id)
        if not (wording and wording.replacements) and self.is_at(seen, screen_id, any_scroll=True):
            return True
        return screen is not None and not mismatch(screen, seen, wording or Wording())

    async def expect(self, screen_id: str) -> Observation:
        """The screen now. It must be the expected one, though its data may have changed since the caller saw it."""
        seen = await self.look_for(screen_id)
        shown_before = self.memory.recent.get(screen_id)
        new_data = shown_before and shown_before.content != seen.content and self.fits(seen, screen_id)
        if not self.is_at(seen, screen_id) and not new_data:
            raise self.stale(self.difference(screen_id, seen), seen)
        return seen

    def stale(self, why: str, seen: Observation) -> PulseError:
        kind = "stale desktop map" if seen.url.startswith(DESKTOP_SCHEME) else "stale map"
        return PulseError(f"{kind}: {why}. Nothing was done; observe again")

    def aliases(self, seen: Observation) -> tuple[str, ...]:
        return described.aliases_of(seen, self.map)

    def screen_of(self, seen: Observation, screenshot: bytes | None = None) -> Screen:
        return snapshot(seen, self.aliases(seen), screenshot)

    def record(self, *screens: Screen, edge: Edge | None = None, instead_of: Edge | None = None) -> None:
        def change(screen_map: ScreenMap) -> ScreenMap:
            if instead_of:
                screen_map = screen_map.without_edge(instead_of)
            for screen in screens:
                screen_map = screen_map.with_screen(screen)
            return (screen_map.with_edge(edge) if edge else screen_map).pruned()

        self.map = self._store.update(self.map.app_id, change)

    def difference(self, screen_id: str, seen: Observation, wording: Wording | None = None) -> str:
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
        elif expected.structure and (why := mismatch(expected, seen, wording or Wording())):
            notes.insert(0, why)
        return f'expected {screen_id} "{expected.title}" but {saw} ({"; ".join(notes) or "order or content differs"})'


def _unaccounted(seen: Observation, digests: list[str]) -> list[str]:
    left = Counter(digests)
    labels = []
    for line in seen.all_lines:
        left[line.digest] -= 1
        if left[line.digest] < 0:
            labels.append(shown(line.label) or line.element.role)
    return labels
