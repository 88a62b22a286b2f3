"""Reads and clicks a Linux program through AT-SPI."""

import asyncio
import contextlib
import io
import os
import sys
import time
from collections.abc import Awaitable
from typing import Any

import attrs
from pulse_sessions import PulseError, Settings

from pulse_sessions_browser.desktop.bus import ROOT, Bus, Gone, Reference
from pulse_sessions_browser.desktop.ocr import Placer
from pulse_sessions_browser.desktop.pointer import click_if_on_top
from pulse_sessions_browser.desktop.tree import Box, Node, behind_modal, clear_point, extent, reading_of, real_box
from pulse_sessions_browser.drivers import Blocked, Element, Reading

_STATE_BITS = {
    "active": 1, "busy": 3, "checked": 4, "editable": 7, "enabled": 8, "expanded": 10, "modal": 16, "pressed": 20,
    "selectable": 22, "selected": 23, "sensitive": 24, "showing": 25, "visible": 30,
}  # fmt: skip
_SELECTED_TO_CLICK = frozenset({"page tab", "list item", "table cell"})
_NEVER_CLICKED = frozenset({"label", "text", "frame", "window", "dialog", "panel", "filler", "application"})
_NODE_LIMIT = 20_000
_DEPTH_LIMIT = 64
_REACTION_TIME = 0.25
"""Nothing tells us when a program has finished reacting, and GTK animates a button for this long before it acts."""
_CLOSING_TIME = 5.0


@attrs.frozen
class _Handle:
    reference: Reference
    parent: Reference
    index: int


async def connect(application: str | None, settings: Settings) -> "AtspiDriver":
    if sys.platform != "linux":
        raise PulseError("the atspi driver needs Linux")
    return AtspiDriver(await Bus.open(), application)


class AtspiDriver:
    def __init__(self, bus: Bus, application: str | None) -> None:
        self._bus = bus
        self._wanted = application
        self._name = ""
        self._nodes: list[Node] = []
        self._area: Box = (0, 0, 1, 1)
        self._kinds: dict[Reference, tuple[str, frozenset[str]]] = {}
        self._placer = Placer()
        self._clicked_at = -_CLOSING_TIME
        self._visited = 0
        self._gtk = ""
        """The major version, if the program uses GTK."""

    async def read(self) -> Reading:
        while not self._bus.events.empty():
            self._bus.events.get_nowait()
        since_click = time.monotonic() - self._clicked_at
        self._visited = 0
        application = await self._application(just_clicked=since_click < _CLOSING_TIME)
        nodes = await self._below(application, 0) if application else []
        self._area = extent(nodes)
        self._nodes = await self._placer.placed(nodes, self._area, self.screenshot)
        return attrs.evolve(reading_of(self._name, self._nodes, self._area), busy=since_click < _REACTION_TIME)

    async def changed(self, timeout: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._bus.events.get(), timeout)

    async def click(self, element: Element) -> None:
        node: Node = element.handle
        handle: _Handle = node.handle
        if behind_modal(self._nodes, node):
            raise Blocked("it is behind a modal dialog")
        try:
            name, states = await asyncio.gather(
                self._bus.get(handle.reference, "Accessible", "Name"), self._states(handle.reference)
            )
            if name != node.name or self._shown_state not in states:
                raise Blocked("it changed just before the action")
            if node.role in _SELECTED_TO_CLICK and "selectable" in states and not await self._toggles(node):
                done = await self._bus.call(handle.parent, "Selection.SelectChild", "i", handle.index)
            else:
                done = await self._point_at(node) or await self._bus.call(handle.reference, "Action.DoAction", "i", 0)
        except Gone:
            done = await self._application(just_clicked=True) is None  # A program may exit before it replies.
        if not done:
            raise PulseError(f'the program refused the click on "{element.label}"')
        self._clicked_at = time.monotonic()

    async def screenshot(self) -> bytes | None:
        return await asyncio.to_thread(_grab, self._area)

    async def close(self) -> None:
        await self._bus.close()

    async def _point_at(self, node: Node) -> bool:
        """GTK 3 stops answering while a dialog opened by an accessibility action is up, so it gets a real click."""
        point = clear_point(self._nodes, node)
        if not point or self._gtk not in ("2", "3"):
            return False
        daemon = "org.freedesktop.DBus", "/org/freedesktop/DBus"
        pid = await self._bus.call(daemon, f"{daemon[0]}.GetConnectionUnixProcessID", "s", node.handle.reference[0])
        return await asyncio.to_thread(click_if_on_top, point[0], point[1], pid, point[2])

    @property
    def _shown_state(self) -> str:
        return "visible" if self._gtk == "4" else "showing"  # GTK 4 marks only windows as showing.

    async def _toggles(self, node: Node) -> bool:
        return bool(await _or(self._bus.call(node.handle.reference, "Action.GetName", "i", 0), "") == "toggle")

    async def _application(self, *, just_clicked: bool) -> Reference | None:
        """None when our own click ended the program."""
        running = await _or(self._bus.call(ROOT, "Accessible.GetChildren"), [])
        names = await asyncio.gather(*(self._name_of(app) for app in running))
        apps = {name.casefold(): (name, app) for name, app in zip(names, running, strict=True) if name}
        wanted = self._wanted or (self._name if just_clicked else await self._active(dict(apps.values())))
        if wanted.casefold() in apps:
            self._name, application = apps[wanted.casefold()]
            version = await _or(self._bus.get(application, "Application", "Version"), "")
            toolkit = await _or(self._bus.get(application, "Application", "ToolkitName"), "")
            self._gtk = version[:1] if toolkit.lower() in ("gtk", "gail") else ""
            return application  # type: ignore[no-any-return]
        if just_clicked:
            return None
        problem = f"no program is called '{wanted}'" if wanted else "no program is active, so give application"
        raise PulseError(f"{problem}; running: {', '.join(name for name, _ in apps.values()) or 'none'}")

    async def _name_of(self, application: Reference) -> str:
        return str(await _or(self._bus.get(application, "Accessible", "Name"), ""))

    async def _active(self, apps: dict[str, Reference]) -> str:
        for name, application in apps.items():
            for window in await _or(self._bus.call(application, "Accessible.GetChildren"), []):
                if "active" in await _or(self._states(window), ()):
                    return name
        return next(iter(apps)) if len(apps) == 1 else ""

    async def _states(self, reference: Reference) -> frozenset[str]:
        bits = (await self._bus.call(reference, "Accessible.GetState"))[0]
        return frozenset(name for name, bit in _STATE_BITS.items() if bits >> bit & 1)

    async def _below(self, parent: Reference, depth: int) -> list[Node]:
        children = await _or(self._bus.call(parent, "Accessible.GetChildren"), []) if depth < _DEPTH_LIMIT else []
        self._visited += len(children)
        if self._visited > _NODE_LIMIT:
            raise PulseError(f"the program shows more than {_NODE_LIMIT} elements")
        walks = (_or(self._walk(_Handle(child, parent, index), depth), []) for index, child in enumerate(children))
        return [node for nodes in await asyncio.gather(*walks) for node in nodes]

    async def _walk(self, handle: _Handle, depth: int) -> list[Node]:
        bus, reference = self._bus, handle.reference
        states = await self._states(reference)
        if self._shown_state not in states:
            return []
        role, interfaces = await self._kind(reference)
        if role == "tool tip":
            return []
        name, box, below = await asyncio.gather(
            bus.get(reference, "Accessible", "Name"),
            _or(bus.call(reference, "Component.GetExtents", "u", 0), (0, 0, 0, 0)),
            self._below(reference, depth + 1),
        )
        text = ""
        if "Text" in interfaces and ("editable" in states or role == "password text"):
            text = "*" if await bus.get(reference, "Text", "CharacterCount") else ""  # What was typed is never read.
        elif "Text" in interfaces and (role == "text" or not name):
            text = (await bus.call(reference, "Text.GetText", "ii", 0, -1)).replace("\ufffc", "")
        clickable = "Action" in interfaces or (role in _SELECTED_TO_CLICK and "selectable" in states)
        node = Node(
            role=role,
            name=name,
            depth=depth,
            box=real_box(*box),
            states=states,
            clickable=clickable and role not in _NEVER_CLICKED,
            text=text,
            handle=handle,
        )
        return [node, *below]

    async def _kind(self, reference: Reference) -> tuple[str, frozenset[str]]:
        if reference not in self._kinds:
            if len(self._kinds) > 4 * _NODE_LIMIT:
                self._kinds.clear()
            role = await self._bus.call(reference, "Accessible.GetRoleName")
            listed = await self._bus.call(reference, "Accessible.GetInterfaces")
            interfaces = {name.rpartition(".")[2] for name in listed}
            if "Action" in interfaces and not await _or(self._bus.get(reference, "Action", "NActions"), 0):
                interfaces.remove("Action")
            self._kinds[reference] = role, frozenset(interfaces)
        return self._kinds[reference]


async def _or(call: Awaitable[Any], default: Any) -> Any:
    """Objects come and go while a tree is read."""
    try:
        return await call
    except Gone:
        return default


def _grab(area: Box) -> bytes | None:
    from PIL import ImageGrab

    left, top, width, height = area
    try:
        # Naming the display keeps Pillow from starting a screenshot program where there is no X server.
        picture = ImageGrab.grab((left, top, left + width, top + height), xdisplay=os.environ["DISPLAY"])
    except (OSError, KeyError):
        return None
    picture.save(encoded := io.BytesIO(), "PNG", compress_level=1)
    return encoded.getvalue()
