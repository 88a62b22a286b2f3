"""What a server holds between calls: its stores and its connections."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator

from pulse_sessions import PulseError, Registry, Settings, resolve

from pulse_sessions_browser.acting.permissions import Permissions
from pulse_sessions_browser.acting.pilot import Memory, Patience, Pilot
from pulse_sessions_browser.acting.steps import Refused
from pulse_sessions_browser.chromium.browser import Browser
from pulse_sessions_browser.chromium.driver import PageDriver
from pulse_sessions_browser.chromium.vault import Vault
from pulse_sessions_browser.drivers import Driver, ScreenDriver
from pulse_sessions_browser.maps.files import state_folder
from pulse_sessions_browser.maps.routines import RoutineStore
from pulse_sessions_browser.maps.store import MapStore

DEFAULT_PORT = 9222


def configured_port(settings: Settings) -> int:
    port = settings.get("cdp.port", int) or DEFAULT_PORT
    if not 0 < port < 65536:
        raise PulseError(f"PULSE_CDP_PORT must be a port from 1 to 65535, not {port}")
    return port


class Workspace:
    """Hands out a `Pilot` for a tab or a desktop program, one call at a time."""

    def __init__(self, settings: Settings, registry: Registry) -> None:
        folder = state_folder(settings)
        self.maps = MapStore(folder)
        self.routines = RoutineStore(folder)
        self.memory = Memory()
        self._permissions = Permissions(settings)
        for secret in self._permissions.secret_values():
            self.memory.typed.add_secret(secret)
        self._vault = Vault(folder, self.memory.typed)
        self._settings = settings
        self._registry = registry
        default = Patience()
        self._patience = Patience(
            settings.get("browser.idle_timeout", float) or default.idle,
            settings.get("browser.step_timeout", float) or default.working,
        )
        self._browsers: dict[int, Browser] = {}
        self._desktops: dict[tuple[str, str | None], Driver] = {}
        # Clients send calls side by side, and two routes must not take turns on one screen.
        self._locks: defaultdict[int | str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @contextlib.asynccontextmanager
    async def browser(self, port: int | None) -> AsyncIterator[Browser]:
        port = port or configured_port(self._settings)
        async with self._locks[port]:
            if port not in self._browsers or not self._browsers[port].connection.is_open:
                self._browsers[port] = await Browser.open(port, self.memory.typed)
            yield self._browsers[port]

    @contextlib.asynccontextmanager
    async def page(self, app_id: str, port: int | None, target_url: str | None) -> AsyncIterator[Pilot]:
        self.maps.load(app_id)  # A damaged map is reported whether or not a browser runs.
        async with self.browser(port) as browser:
            driver = PageDriver(browser, await browser.select(target_url), self._vault)
            try:
                yield Pilot(driver, self.maps, app_id, self.memory, self._patience, self._permissions)
            finally:
                await driver.close()

    @contextlib.asynccontextmanager
    async def desktop(self, app_id: str, application: str | None, driver: str | None) -> AsyncIterator[Pilot]:
        self.maps.load(app_id)
        default = "computer-use-linux" if self._settings.get("computer_use.bin", str) else "atspi"
        name = driver or self._settings.get("browser.desktop_driver", str) or default
        offered = self._registry.collect("pulse_screen_drivers", ScreenDriver)
        if name not in offered:
            raise PulseError(f"there is no screen driver '{name}'; choose from {', '.join(sorted(offered))}")
        async with self._locks["desktop"]:
            key = name, application
            if key not in self._desktops:
                self._desktops[key] = await resolve(offered[name].connect)(application, self._settings)
            try:
                yield Pilot(self._desktops[key], self.maps, app_id, self.memory, self._patience, self._permissions)
            except Refused:
                raise
            except Exception:
                await self._desktops.pop(key).close()
                raise

    async def close(self) -> None:
        for browser in self._browsers.values():
            await browser.connection.close()
        for driver in self._desktops.values():
            await driver.close()
