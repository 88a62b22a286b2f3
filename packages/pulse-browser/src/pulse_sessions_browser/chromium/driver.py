"""Reads and acts on a Chromium tab, following it into the tabs that it opens."""

import asyncio
import base64
import contextlib
import time
from typing import Any

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.chromium.browser import Browser
from pulse_sessions_browser.chromium.cdp import TIMEOUT, ProtocolError
from pulse_sessions_browser.chromium.reading import ACCEPT, PROMPT, Document, Handle, read_dialog, read_tab
from pulse_sessions_browser.chromium.tab import Context, Interrupted, Tab
from pulse_sessions_browser.chromium.vault import Vault
from pulse_sessions_browser.drivers import Blocked, Element, Reading
from pulse_sessions_browser.screens.effects import is_destructive
from pulse_sessions_browser.screens.volatile import steady

_KEYS: dict[str, dict[str, Any]] = {
    "enter": {"key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"},
    "escape": {"key": "Escape", "code": "Escape", "windowsVirtualKeyCode": 27},
}
_SCREENSHOT_LIMIT = 2.0
_FRAME_LIMIT = 1.0


class PageDriver:
    """Lives for one tool call."""

    def __init__(self, browser: Browser, tab: Tab, vault: Vault) -> None:
        self.typed_length = 0
        self._browser = browser
        self._tab = tab
        self._vault = vault
        self._documents: list[Document] = []
        self._known_pages = set(browser.pages)
        self._opener = browser.pages[tab.target_id].opener if tab.target_id in browser.pages else None
        self._acted = self._followed = False
        self._pointer_on: Tab | None = None

    async def read(self) -> Reading:
        deadline = time.monotonic() + TIMEOUT
        while time.monotonic() < deadline:
            await self._follow()
            tab = self._tab
            tab.stirred.clear()
            if tab.dialog:
                self._documents, tab.read_ahead = [], None
                return read_dialog(tab, tab.dialog)
            if main := tab.contexts.get(tab.target_id):
                with contextlib.suppress(ProtocolError, Interrupted):
                    reading, self._documents = await read_tab(tab, main)
                    tab.latest = reading
                    for document in self._documents:
                        self._vault.recall(document.typed)
                    unwritten = self._followed and reading.url == "about:blank" and not reading.elements
                    return attrs.evolve(reading, loading=True) if unwritten else reading
            with contextlib.suppress(TimeoutError):  # Between two documents.
                await asyncio.wait_for(tab.stirred.wait(), 0.02)
        raise PulseError(f"the tab showed no readable page within {TIMEOUT:g} seconds")

    async def changed(self, timeout: float) -> None:
        if lifted := await self._lift_pointer():
            await asyncio.wait([lifted], timeout=timeout)
            return
        waits: list[asyncio.Future[Any]] = [asyncio.ensure_future(self._tab.stirred.wait())]
        try:
            for document in self._documents:
                waits += [await self._tab.start(document.context, "changed", document.version, timeout * 1000)]
            await asyncio.wait(waits, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()

    async def click(self, element: Element) -> None:
        tab = self._begin()
        if not isinstance(handle := element.handle, Handle):
            if handle != PROMPT:
                await self._answer_dialog(accept=handle == ACCEPT)
            return
        drifts = {
            "label": steady(element.label, control=True, decisive=is_destructive(element.label)) != element.label,
            "row": steady(element.row) != element.row,
        }
        point = await self._aim(handle, "arm", drifts)
        others = [context for context in tab.contexts.values() if context != handle.context]
        if "no script" in await self._in_each(others, "fence"):  # A hidden frame from before Pulse attached.
            for context in others:
                with contextlib.suppress(ProtocolError, Interrupted):
                    await tab.run(context, "fence")
            await self._in_each(others, "fence")
        try:
            verdict = await self._press(handle, point["x"], point["y"])
        finally:
            elsewhere = await self._in_each(others, "disarm")
        self._pointer_on = None if point["hovers"] else tab
        if verdict == "missed" or (verdict == "unseen" and "missed" in elsewhere):
            tab.read_ahead = None
            raise Blocked("it moved, changed or was covered as the pointer reached it")

    async def fill(self, element: Element, value: str, keep_focus: bool) -> None:
        tab = self._begin()
        if not isinstance(handle := element.handle, Handle):
            if handle != PROMPT:
                raise PulseError("refused to fill: the control is not a text field")
            tab.dialog_token = self._vault.seal(value, self._shown())
            tab.dialog_text, self.typed_length = value, len(value)
            return
        field = await self._checked(handle, "inspectField", handle.reference)
        value = value.replace("\r\n", "\n").replace("\r", "\n")
        if field["singleLine"] and "\n" in (value := value.rstrip("\n")):
            raise PulseError("refused to fill: the value has several lines and the field has one")
        await self._aim(handle, "aim")
        if not field["choice"]:
            await self._remember(handle, value)
        self.typed_length = len(value)
        begun = await self._checked(handle, "beginFill", handle.reference, value)
        try:
            if begun.get("type"):
                await tab.call("Input.insertText", text=value)
            kept = await tab.run(handle.context, "endFill", handle.reference, value, keep_focus)
        except (Interrupted, ProtocolError):
            return  # The page answered the input with a dialog or a new document.
        if kept is not True:
            held = kept["instead"] if kept else ""
            await self._remember(handle, held)
            raise PulseError(f"the field did not keep the value: it holds {len(held)} characters, not {len(value)}")

    async def press(self, key: str, focus: Element | None) -> None:
        tab = self._begin()
        if tab.dialog:
            await self._answer_dialog(accept=key == "enter")
            return
        handle = focus.handle if focus else Handle(self._documents[0].context, 0)
        if focus and key == "enter":
            await self._aim(handle, "aim")
        if focus or any(element.focused for element in (tab.latest.elements if tab.latest else ())):
            await self._checked(handle, "focusOn", handle.reference)
        with contextlib.suppress(Interrupted):
            await tab.call("Input.dispatchKeyEvent", type="keyDown", **_KEYS[key])
            await tab.call("Input.dispatchKeyEvent", type="keyUp", **{**_KEYS[key], "text": ""})

    async def scroll(self, dx: float, dy: float) -> None:
        if self._begin().dialog:
            raise PulseError("cannot scroll while a dialog is open; answer it first")
        await self._checked(Handle(self._documents[0].context, 0), "scrollPage", dx, dy)

    async def screenshot(self) -> bytes | None:
        with contextlib.suppress(TimeoutError, ProtocolError, Interrupted):
            if not self._tab.dialog:
                capture = self._tab.call("Page.captureScreenshot", optimizeForSpeed=True)
                return base64.b64decode((await asyncio.wait_for(capture, _SCREENSHOT_LIMIT))["data"])
        return None

    async def close(self) -> None:
        """The connection belongs to the browser, which outlives the call."""
        self._tab.read_ahead = None
        await self._lift_pointer()

    async def _press(self, handle: Handle, x: float, y: float) -> str:
        """The verdict of the guard in the control's document."""
        tab = self._tab
        send, press = tab.connection.send, {"x": x, "y": y, "button": "left", "clickCount": 1}
        await send("Input.dispatchMouseEvent", tab.session, type="mouseMoved", x=x, y=y)
        await send("Input.dispatchMouseEvent", tab.session, type="mousePressed", buttons=1, **press)
        released = await send("Input.dispatchMouseEvent", tab.session, type="mouseReleased", **press)
        try:
            await tab.wait(released)
            disarmed = await tab.start(handle.context, "disarm")
            if not handle.frame:
                tab.read_ahead = handle.context, await tab.start(handle.context, "read")
            return str(await tab.value(handle.context, disarmed))
        except (Interrupted, ProtocolError):  # A dialog or a new document: the click arrived.
            return "hit"

    async def _in_each(self, contexts: list[Context], function: str) -> list[object]:
        """The answers that come in time. A stalled frame must not hold up its page."""
        started = [await self._tab.start(context, function) for context in contexts]
        if not started or self._tab.dialog:
            return []
        done, _ = await asyncio.wait(started, timeout=_FRAME_LIMIT)
        return [reply.result()["result"].get("value") for reply in done if not reply.exception()]

    async def _lift_pointer(self) -> asyncio.Future[Any] | None:
        """Keeps hover styles out of a screen's identity. It costs a frame, so a replay that matches puts it off."""
        tab, self._pointer_on = self._pointer_on, None
        if not tab or tab.gone or not tab.connection.is_open:
            return None
        return await tab.connection.send("Input.dispatchMouseEvent", tab.session, type="mouseMoved", x=-1, y=-1)

    def _begin(self) -> Tab:
        self._acted = True
        self._tab.forget_requests()
        return self._tab

    async def _follow(self) -> None:
        """Moves to a tab that our action opened, or back to the opener of one that it closed."""
        browser, tab = self._browser, self._tab
        if not browser.connection.is_open:
            raise browser.connection.lost()
        opened = [p.id for p in browser.pages.values() if p.opener == tab.target_id and p.id not in self._known_pages]
        if opened and self._acted and not tab.dialog:
            self._known_pages.update(opened)
            tab.window_opened()
            self._tab, self._opener, self._followed = await browser.use(opened[-1]), tab.target_id, True
        elif tab.gone and self._acted and self._opener in browser.pages:
            self._tab = await browser.use(self._opener)
            self._opener = browser.pages[self._opener].opener
        elif tab.gone:
            browser.current = None
            raise PulseError(tab.gone)

    async def _checked(self, handle: Handle, function: str, *arguments: object) -> Any:
        try:
            answer = await self._tab.run(handle.context, function, *arguments) or {}
        except (ProtocolError, Interrupted):
            raise Blocked("the page changed just before the action") from None
        if answer.get("blocked"):
            raise Blocked(answer["blocked"])
        if answer.get("refused"):
            raise PulseError(f"refused to fill: the control is {answer['refused']}")
        return answer

    async def _aim(self, handle: Handle, function: str, *more: object, reveal: bool = False) -> dict[str, Any]:
        """A point in the tab that reaches the control, through every frame around it."""
        point: dict[str, Any] = await self._checked(handle, function, handle.reference, reveal, *more)
        frame = handle.frame
        try:
            while frame:
                point |= await self._checked(frame, "through", frame.reference, point["x"], point["y"])
                frame = frame.frame
        except Blocked:
            await self._tab.start(handle.context, "disarm")
            if reveal:
                raise
            return await self._aim(handle, function, *more, reveal=True)
        return point

    async def _answer_dialog(self, *, accept: bool) -> None:
        tab = self._tab
        if not (dialog := tab.dialog):
            raise Blocked("the dialog has closed")
        text = dialog.get("defaultPrompt", "") if tab.dialog_text is None else tab.dialog_text
        token = tab.dialog_token
        await tab.connection.call("Page.handleJavaScriptDialog", tab.session, accept=accept, promptText=text)
        if accept and token and (main := tab.contexts.get(tab.target_id)):
            await tab.start(main, "remember", token)
        if tab.dialog is dialog:
            tab.dialog_closed()

    def _shown(self) -> list[str]:
        latest = self._tab.latest
        return [latest.title, *(element.label for element in latest.elements)] if latest else []

    async def _remember(self, handle: Handle, value: str) -> None:
        await self._checked(handle, "remember", self._vault.seal(value, self._shown()))
