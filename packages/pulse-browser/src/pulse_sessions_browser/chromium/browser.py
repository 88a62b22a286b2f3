"""The tabs on one debugging port, and which of them a call gets."""

import asyncio
from typing import Self

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.chromium.cdp import Connection, Message, ProtocolError, fetch_json
from pulse_sessions_browser.chromium.tab import Tab
from pulse_sessions_browser.maps.model import bare_url
from pulse_sessions_browser.screens.observation import masked_url
from pulse_sessions_browser.screens.typed import TypedValues

_OWN_PAGES = ("devtools://", "chrome-extension://", "chrome-untrusted://")


@attrs.frozen
class Page:
    id: str
    url: str
    title: str
    opener: str | None


class Browser:
    def __init__(self, connection: Connection, typed: TypedValues) -> None:
        self.connection = connection
        self.pages: dict[str, Page] = {}
        """Oldest first."""
        self.current: Tab | None = None
        self._typed = typed
        self._tabs: dict[str, Tab] = {}
        connection.listeners[None] = self._on_event

    @classmethod
    async def open(cls, port: int, typed: TypedValues) -> Self:
        browser = cls(await Connection.open(port), typed)
        await browser.connection.call("Target.setDiscoverTargets", discover=True)
        # Only this list has an order: the tab opened or raised last comes first.
        for listed in reversed(await asyncio.to_thread(fetch_json, port, "/json/list")):
            if listed["id"] in browser.pages:
                browser.pages[listed["id"]] = browser.pages.pop(listed["id"])
        return browser

    async def refresh(self) -> None:
        for info in (await self.connection.call("Target.getTargets"))["targetInfos"]:
            self._note(info)

    def choose(self, target_url: str | None) -> Page:
        """The newest tab, or with `target_url` the one in use if it matches and otherwise the newest that does."""
        matching = [page for page in self.pages.values() if page.url.startswith(target_url or "")]
        if not matching:
            tabs = ", ".join(masked_url(bare_url(page.url), self._typed) for page in self.pages.values())
            wanted = f"no tab matches target_url '{bare_url(target_url)}'" if target_url else "no tab is open"
            raise PulseError(f"{wanted} on port {self.connection.port}" + (f"; tabs: {tabs}" if tabs else ""))
        in_use = self.pages.get(self.current.target_id) if self.current and target_url else None
        return in_use if in_use in matching and in_use else matching[-1]

    async def select(self, target_url: str | None) -> Tab:
        await self.refresh()
        if self.current and self.current.gone:
            ended, self.current = self.current, None
            if not target_url:
                raise PulseError(f"{ended.gone}. Call again to use the newest tab, or give target_url")
        return await self.use(self.choose(target_url).id)

    async def use(self, target_id: str) -> Tab:
        if target_id not in self._tabs or self._tabs[target_id].gone:
            tab = self._tabs[target_id] = Tab(self.connection, target_id)
            try:
                await tab.attach()
            except PulseError as error:
                self._tabs.pop(target_id, None)
                raise PulseError("the tab was closed") if isinstance(error, ProtocolError) else error from None
        self.current = self._tabs[target_id]
        return self.current

    def _note(self, info: Message) -> None:
        if info["type"] == "page" and not info.get("subtype") and not info["url"].startswith(_OWN_PAGES):
            self.pages[info["targetId"]] = Page(info["targetId"], info["url"], info["title"], info.get("openerId"))

    def _on_event(self, method: str, event: Message, _: None) -> None:
        if method in ("Target.targetCreated", "Target.targetInfoChanged"):
            self._note(event["targetInfo"])
            if method == "Target.targetCreated" and (opener := self._tabs.get(event["targetInfo"].get("openerId"))):
                opener.activity.set()
        elif method in ("Target.targetDestroyed", "Target.detachedFromTarget") and "targetId" in event:
            self.pages.pop(event["targetId"], None)
            if tab := self._tabs.pop(event["targetId"], None):
                tab.end("the tab was closed")
                self.connection.listeners.pop(tab.session, None)
