"""One attached tab: its frames' script contexts, its dialog, and what it is still loading."""

import asyncio
import contextlib
import functools
import json
import time
from collections.abc import Iterator
from importlib import resources
from typing import Any

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.chromium.cdp import TIMEOUT, Connection, Message, ProtocolError
from pulse_sessions_browser.drivers import Reading

_KEY = 'Symbol.for("pulse.page.3")'
_AWAITED_REQUESTS = frozenset({"Document", "XHR", "Fetch", "Script", "Stylesheet"})
_REQUEST_LIMIT = 15.0
_BODY_LIMIT = 0.3
"""Seconds to wait for a response's body. Chromium reports no end for a body that the page does not read."""
_WINDOW_LIMIT = 2.0


class Interrupted(Exception):
    """A dialog opened or the tab closed, so the reply will not come."""


@attrs.frozen
class Context:
    session: str
    id: int


@functools.cache
def page_script() -> str:
    folder = resources.files(__package__) / "page"
    parts = ("activity", "names", "regions", "read", "fill", "act")
    body = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in parts)
    return f'(() => {{"use strict"; const KEY = {_KEY}; if (window[KEY]) return false;\n{body}\nreturn true;}})()'


class Tab:
    def __init__(self, connection: Connection, target_id: str) -> None:
        self.connection = connection
        self.target_id = target_id
        self.session = ""
        self.contexts: dict[str, Context] = {}
        """By frame id. The main frame's id is the target's."""
        self.dialog: Message | None = None
        self.dialog_text: str | None = None
        self.dialog_token: str | None = None
        self.latest: Reading | None = None
        self.read_ahead: tuple[Context, asyncio.Future[Message]] | None = None
        """A reading asked for straight after a click, which saves a round trip."""
        self.file_chooser: tuple[str, int] | None = None
        """The session and node of the file field whose chooser the page last asked for."""
        self.gone = ""
        self.activity = asyncio.Event()
        self._interrupted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._pending: dict[str, float] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def attach(self) -> None:
        attached = await self.connection.call("Target.attachToTarget", targetId=self.target_id, flatten=True)
        self.session = attached["sessionId"]
        # A background tab would stop its animation frames and slow its timers.
        await self.connection.send("Emulation.setFocusEmulationEnabled", self.session, enabled=True)
        with contextlib.suppress(Interrupted):
            await self.wait(await self._prepare(self.session))

    @property
    def loading(self) -> bool:
        now = time.monotonic()
        self._pending = {key: until for key, until in self._pending.items() if until > now}
        return bool(self._pending) or bool(self._tasks)

    def forget_requests(self) -> None:
        """Stops waiting for open requests, such as a long poll, since the next action did not start them."""
        self._pending.clear()

    def expect_navigation(self) -> None:
        """Counts as loading until the navigation that was just asked for has begun and ended."""
        self._pending[self.target_id] = time.monotonic() + _WINDOW_LIMIT

    def window_opened(self) -> None:
        self._pending.pop("window", None)
        self.activity.set()

    def end(self, why: str) -> None:
        self.gone = self.gone or why
        self._interrupt()

    async def call(self, method: str, session: str | None = None, /, **params: Any) -> Message:
        return await self.wait(await self.connection.send(method, session or self.session, **params))

    async def wait(self, reply: asyncio.Future[Message]) -> Message:
        await asyncio.wait((reply, self._interrupted), timeout=TIMEOUT, return_when=asyncio.FIRST_COMPLETED)
        if reply.done():
            return reply.result()
        reply.cancel()
        if self._interrupted.done():
            raise Interrupted
        raise PulseError(
            f"the tab did not answer within {TIMEOUT:g} seconds: it hangs, or shows a dialog from before Pulse attached"
        )

    async def start(
        self, context: Context, function: str, *arguments: object, by_value: bool = True
    ) -> asyncio.Future[Message]:
        """Starts one of the page script's functions."""
        return await self.connection.send(
            "Runtime.evaluate",
            context.session,
            expression=f"window[{_KEY}] ? window[{_KEY}].{function}(...{json.dumps(arguments)}) : 'no script'",
            contextId=context.id,
            returnByValue=by_value,
            awaitPromise=True,
        )

    async def run(self, context: Context, function: str, *arguments: object) -> Any:
        return await self.value(context, await self.start(context, function, *arguments))

    async def read(self, context: Context) -> Any:
        ahead, self.read_ahead = self.read_ahead, None
        started = ahead[1] if ahead and ahead[0] == context else await self.start(context, "read")
        return json.loads(await self.value(context, started))

    async def value(self, context: Context, started: asyncio.Future[Message]) -> Any:
        reply = await self.wait(started)
        if problem := reply.get("exceptionDetails"):
            description = problem.get("exception", {}).get("description", problem["text"])
            raise PulseError(f"cannot read the page: {description.splitlines()[0]}")
        if reply["result"].get("value") == "no script":
            await self._install(context)
            raise ProtocolError("the page's script was not ready")
        return reply["result"].get("value")

    async def frame_context(self, parent: Context, reference: int) -> Context | None:
        element = (await self.wait(await self.start(parent, "node", reference, by_value=False)))["result"]
        node = await self.call("DOM.describeNode", parent.session, objectId=element.get("objectId", ""))
        await self.connection.send("Runtime.releaseObject", parent.session, objectId=element["objectId"])
        return self.contexts.get(node["node"].get("frameId"))

    async def _prepare(self, session: str) -> asyncio.Future[Message]:
        self.connection.listeners[session] = self._on_event
        send = self.connection.send
        await send("Page.enable", session)
        await send("Page.addScriptToEvaluateOnNewDocument", session, source=page_script())
        await send("Network.enable", session, maxTotalBufferSize=1, maxResourceBufferSize=1, maxPostDataSize=1)
        await send(
            "Target.setAutoAttach",
            session,
            autoAttach=True,
            waitForDebuggerOnStart=True,
            flatten=True,
        )
        enabled = await send("Runtime.enable", session)
        await send("Runtime.runIfWaitingForDebugger", session)
        return enabled

    async def _adopt(self, session: str, kind: str) -> None:
        with contextlib.suppress(PulseError, Interrupted):
            if kind == "iframe":
                await self.wait(await self._prepare(session))
            else:
                await self.connection.send("Runtime.runIfWaitingForDebugger", session)

    async def _install(self, context: Context) -> None:
        """Adds the script to a document that loaded before Pulse attached, and hands it the closed shadow roots."""
        await self.call("Runtime.evaluate", context.session, expression=page_script(), contextId=context.id)
        snapshot = await self.call("DOMSnapshot.captureSnapshot", context.session, computedStyles=[])
        for node_id in _inside_closed_roots(snapshot):
            with contextlib.suppress(ProtocolError):
                node = await self.call("DOM.resolveNode", context.session, backendNodeId=node_id)
                await self.call(
                    "Runtime.callFunctionOn",
                    context.session,
                    objectId=node["object"]["objectId"],
                    functionDeclaration=f"function () {{ window[{_KEY}]?.adopt(this.getRootNode()); }}",
                )

    def _interrupt(self) -> None:
        if not self._interrupted.done():
            self._interrupted.set_result(None)
        self.activity.set()

    def dialog_closed(self) -> None:
        self.dialog = self.dialog_text = self.dialog_token = None
        if self._interrupted.done() and not self.gone:
            self._interrupted = asyncio.get_running_loop().create_future()

    def _on_event(self, method: str, event: Message, session: str) -> None:
        match method:
            case "Runtime.executionContextCreated" if event["context"].get("auxData", {}).get("isDefault"):
                self.contexts[event["context"]["auxData"]["frameId"]] = Context(session, event["context"]["id"])
            case "Runtime.executionContextDestroyed":
                ended = Context(session, event["executionContextId"])
                self.contexts = {frame: other for frame, other in self.contexts.items() if other != ended}
            case "Runtime.executionContextsCleared" | "Target.detachedFromTarget":
                left = event.get("sessionId", session)
                self.contexts = {frame: other for frame, other in self.contexts.items() if other.session != left}
            case "Target.attachedToTarget":
                task = asyncio.create_task(self._adopt(event["sessionId"], event["targetInfo"]["type"]))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
            case "Page.javascriptDialogOpening":
                self.dialog = event
                self._interrupt()
            case "Page.javascriptDialogClosed":
                self.dialog_closed()
            case "Page.fileChooserOpened" if "backendNodeId" in event:
                self.file_chooser = session, event["backendNodeId"]
            case "Inspector.targetCrashed" if session == self.session:
                self.end("the tab crashed")
            case _:
                if not self._track_loading(method, event):
                    return
        self.activity.set()

    def _track_loading(self, method: str, event: Message) -> bool:
        """Returns whether something finished."""
        now = time.monotonic()
        match method:
            case "Network.requestWillBeSent" if event.get("type") in _AWAITED_REQUESTS:
                self._pending[event["requestId"]] = now + _REQUEST_LIMIT
            case "Network.responseReceived" | "Network.dataReceived" if event["requestId"] in self._pending:
                self._pending[event["requestId"]] = now + _BODY_LIMIT
            case "Network.loadingFinished" | "Network.loadingFailed":
                return self._pending.pop(event["requestId"], None) is not None
            case "Page.frameRequestedNavigation" if event["disposition"] == "currentTab":
                self._pending[event["frameId"]] = now + _WINDOW_LIMIT
            case "Page.frameStartedLoading":
                self._pending[event["frameId"]] = now + _REQUEST_LIMIT
            case "Page.frameStoppedLoading" | "Page.frameDetached" | "Page.navigatedWithinDocument":
                return self._pending.pop(event["frameId"], None) is not None
            case "Page.frameNavigated" if event["frame"]["id"] == self.target_id:
                self._pending = {self.target_id: now + _REQUEST_LIMIT}  # The old document's requests end unannounced.
            case "Page.windowOpen":
                self._pending["window"] = now + _WINDOW_LIMIT
        return False


def _inside_closed_roots(snapshot: Message) -> Iterator[int]:
    """A node from each place where a closed shadow tree may begin."""
    for document in snapshot["documents"]:
        nodes = document["nodes"]
        kinds = nodes.get("shadowRootType", {"index": [], "value": []})
        parents = {
            nodes["parentIndex"][index]: index
            for index, kind in zip(kinds["index"], kinds["value"], strict=True)
            if snapshot["strings"][kind] == "closed"
        }
        yield from (nodes["backendNodeId"][index] for index in parents.values())
