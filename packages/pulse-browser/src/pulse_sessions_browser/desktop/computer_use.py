"""Reads and clicks a desktop through the computer-use-linux MCP server."""

import asyncio
import base64
import contextlib
import json
import os
import shutil
import time
from pathlib import Path
from typing import Any

import attrs
from mcp import Client, StdioServerParameters, types
from pulse_sessions import PulseError, Settings

from pulse_sessions_browser.desktop.ocr import Placer
from pulse_sessions_browser.desktop.tree import Box, Node, behind_modal, extent, reading_of, real_box
from pulse_sessions_browser.drivers import Blocked, Element, Reading

_NAME = "computer-use-linux"
_TIMEOUT = 30.0
_NODE_LIMIT = 2000
_REACTION_TIME = 0.25


async def connect(application: str | None, settings: Settings) -> "ComputerUseDriver":
    program = settings.get("computer_use.bin", str) or _NAME
    if not (found := shutil.which(program)):
        raise PulseError(f"cannot find {program}; put {_NAME} on PATH, or set PULSE_COMPUTER_USE_BIN")
    driver = ComputerUseDriver(application)
    await driver.start(found)
    return driver


class ComputerUseDriver:
    def __init__(self, application: str | None) -> None:
        self._application = application
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self._placer = Placer()
        self._nodes: list[Node] = []
        self._area: Box | None = None
        self._clicked_at = 0.0

    async def start(self, program: str) -> None:
        async def hold() -> None:
            # The SDK's client must be entered and left in one task, and each tool call has its own.
            async with Client(StdioServerParameters(command=program, args=["mcp"], env=dict(os.environ))) as client:
                self._client.set_result(client)
                await self._closing.wait()

        self._holder = asyncio.create_task(hold())
        waits: list[asyncio.Future[Any]] = [self._holder, self._client]
        await asyncio.wait(waits, timeout=_TIMEOUT, return_when=asyncio.FIRST_COMPLETED)
        if not self._client.done():
            self._holder.cancel()
            await self.close()
            raise PulseError(f"`{program} mcp` did not start an MCP server")

    async def read(self) -> Reading:
        state, image = await self._state(with_screenshot=self._area is None)
        if state.get("accessibility_error") or state.get("accessibility_tree_truncated"):
            problem = state.get("accessibility_error") or f"it has more than {_NODE_LIMIT} elements"
            raise PulseError(f"{_NAME} cannot read the program: {problem}")
        try:
            listed = _tree(state)
            knows_showing = any("showing" in map(str.lower, node.get("states") or ()) for node in listed)
            nodes = [node for node in map(_node, listed) if not knows_showing or "showing" in node.states]
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise PulseError(f"cannot understand {_NAME}'s tree: {type(error).__name__}: {error}") from None
        shot = state.get("screenshot") or {}
        width, height = (shot.get(f"coordinate_{side}") or shot.get(side) for side in ("width", "height"))
        if width and height:
            self._area = (0, 0, width, height)
        area = self._area or extent(nodes)

        async def pixels() -> bytes | None:
            return (image or await self.screenshot()) if self._area else None

        self._nodes = await self._placer.placed(nodes, area, pixels)
        reading = reading_of(self._application or "", self._nodes, area)
        title = (state.get("window_context") or {}).get("title") or reading.title
        return attrs.evolve(reading, title=title, busy=time.monotonic() - self._clicked_at < _REACTION_TIME)

    async def changed(self, timeout: float) -> None:
        await asyncio.sleep(timeout)  # The server offers no events.

    async def click(self, element: Element) -> None:
        node: Node = element.handle
        if behind_modal(self._nodes, node):
            raise Blocked("it is behind a modal dialog")
        where = {"element_index": node.handle}
        if node.placed_by_ocr and node.box:
            where = {"x": node.box[0] + node.box[2] // 2, "y": node.box[1] + node.box[3] // 2}
        answer, _ = await self._call("click", where | {"button": "left"})
        if not answer.get("ok"):
            raise PulseError(f"{_NAME} did not click: {answer.get('message', 'it gave no reason')}")
        self._placer.forget()
        self._clicked_at = time.monotonic()

    async def screenshot(self) -> bytes | None:
        return (await self._state(with_screenshot=True))[1]

    async def close(self) -> None:
        self._closing.set()
        await asyncio.gather(self._holder, return_exceptions=True)

    async def _state(self, *, with_screenshot: bool) -> tuple[dict[str, Any], bytes | None]:
        arguments = {"include_screenshot": with_screenshot, "max_nodes": _NODE_LIMIT}
        named = {"app_name_or_bundle_identifier": self._application} if self._application else {}
        return await self._call("get_app_state", arguments | named)

    async def _call(self, tool: str, arguments: dict[str, Any]) -> tuple[dict[str, Any], bytes | None]:
        try:
            result = await asyncio.wait_for(self._client.result().call_tool(tool, arguments), _TIMEOUT)
        except Exception as error:
            raise PulseError(f"{_NAME} failed in {tool}: {error or type(error).__name__}") from None
        texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
        images = [base64.b64decode(block.data) for block in result.content if isinstance(block, types.ImageContent)]
        answer = result.structured_content
        for text in texts:
            with contextlib.suppress(ValueError):
                answer = answer or json.loads(text)
        if result.is_error or not isinstance(answer, dict):
            raise PulseError(f"{_NAME} failed in {tool}: {' '.join(texts)[:300]}")
        return answer, next(iter(images), None)


def _tree(state: dict[str, Any]) -> list[dict[str, Any]]:
    """The flat list, parents first. A large one is spilt to a file."""
    nodes = state.get("accessibility_tree") or []
    if spill := state.get("accessibility_tree_spill"):
        text = Path(spill["path"]).read_text("utf-8")
        try:
            spilt = json.loads(text)
        except ValueError:
            spilt = [json.loads(line) for line in text.splitlines() if line.strip()]
        nodes = spilt["accessibility_tree"] if isinstance(spilt, dict) else spilt
    paths: dict[int | None, tuple[int, ...]] = {}
    for node in nodes:
        index = node.get("index", 0)
        parent = node.get("parent_index", 0) if node.get("depth") else None
        paths[index] = (*paths.get(parent, ()), index)
    return sorted(nodes, key=lambda node: paths[node.get("index", 0)])


def _node(listed: dict[str, Any]) -> Node:
    """Newer releases leave out whatever is empty, zero or false."""
    bounds = listed.get("bounds") or {}
    states = {state.lower() for state in listed.get("states") or ()} or {"enabled"}
    if listed.get("supports_editable_text") and not listed.get("states"):
        states.add("editable")
    return Node(
        role=listed.get("role") or "unknown",
        name=listed.get("name") or "",
        depth=listed.get("depth", 0),
        box=real_box(*(bounds.get(key, 0) for key in ("x", "y", "width", "height"))),
        states=frozenset(states),
        clickable=bool(listed.get("actions")),
        text=(listed.get("text") or {}).get("content") or "",
        handle=listed.get("index", 0),
    )
