"""Reads and acts on a Chromium tab, following it into the tabs that it opens."""

import asyncio
import base64
import contextlib
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.chromium.browser import Browser
from pulse_sessions_browser.chromium.cdp import TIMEOUT, ProtocolError
from pulse_sessions_browser.chromium.keyboard import KEYS, holds_value
from pulse_sessions_browser.chromium.reading import ACCEPT, PROMPT, Document, Handle, read_dialog, read_tab
from pulse_sessions_browser.chromium.tab import Context, Interrupted, Tab
from pulse_sessions_browser.chromium.vault import Vault
from pulse_sessions_browser.drivers import Blocked, Element, Reading
from pulse_sessions_browser.maps.model import origin_of
from pulse_sessions_browser.screens.effects import is_destructive
from pulse_sessions_browser.screens.volatile import steady

_SCREENSHOT_LIMIT = 2.0
_FRAME_LIMIT = 1.0
_CHOOSER_LIMIT = 3.0


@attrs.frozen
class Scrolled:
    """A panel's offsets before and after a scroll."""

    before: tuple[int, int] = (0, 0)
    after: tuple[int, int] = (0, 0)
    at_end: bool = False


class PageDriver:
    """The browser's `Driver`, which can also type, scroll and navigate. It lasts for one tool call."""

    def __init__(self, browser: Browser, tab: Tab, vault: Vault) -> None:
        self.typed_length = 0
        self.field_text = ""
        """What the field held after the last fill, which a masked field formats in its own way."""
        self.scrolled = Scrolled()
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
            tab.activity.clear()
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
                await asyncio.wait_for(tab.activity.wait(), 0.02)
        raise PulseError(f"the tab showed no readable page within {TIMEOUT:g} seconds")

    async def changed(self, timeout: float) -> None:
        if lifted := await self._lift_pointer():
            await asyncio.wait([lifted], timeout=max(timeout, _FRAME_LIMIT))  # A busy machine draws late.
            return
        waits: list[asyncio.Future[Any]] = [asyncio.ensure_future(self._tab.activity.wait())]
        try:
            for document in self._documents:
                waits += [await self._tab.start(document.context, "changed", document.version, timeout * 1000)]
            await asyncio.wait(waits, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()

    async def click(self, element: Element, clicks: int = 1) -> None:
        tab = self._begin()
        if not isinstance(handle := element.handle, Handle):
            if handle != PROMPT:
                await self._answer_dialog(accept=handle == ACCEPT)
            return
        drifts = {
            "label": steady(element.label, control=True, decisive=is_destructive(element.label)) != element.label,
            "row": steady(element.row) != element.row,
        }
        point = await self._aim(handle, "arm", drifts, clicks)
        others = [context for context in tab.contexts.values() if context != handle.context]
        if "no script" in await self._in_each(others, "fence"):  # A hidden frame from before Pulse attached.
            for context in others:
                with contextlib.suppress(ProtocolError, Interrupted):
                    await tab.run(context, "fence")
            await self._in_each(others, "fence")
        try:
            verdict = await self._press(handle, point["x"], point["y"], clicks)
        finally:
            elsewhere = await self._in_each(others, "disarm")
        self._pointer_on = None if point["hovers"] else tab
        if verdict == "missed" or (verdict == "unseen" and "missed" in elsewhere):
            tab.read_ahead = None
            raise Blocked("it moved, changed or was covered as the pointer reached it")

    async def hover(self, element: Element) -> None:
        """Moves the pointer onto an element, and leaves it there until the next click."""
        tab = self._begin()
        point = await self._aim(self._handle(element, "hover"), "aim")
        self._pointer_on = None
        with contextlib.suppress(Interrupted):
            await tab.call("Input.dispatchMouseEvent", type="mouseMoved", x=point["x"], y=point["y"])

    async def fill(self, element: Element, value: str, keep_focus: bool) -> None:
        """Replaces a field's text or chooses a list's option, and checks that the field kept it."""
        tab = self._begin()
        if not isinstance(handle := element.handle, Handle):
            if handle != PROMPT:
                raise PulseError("refused to fill: the control is not a text field")
            tab.dialog_token = self._vault.seal(value, self._shown())
            tab.dialog_text, self.field_text, self.typed_length = value, value, len(value)
            return
        field = await self._checked(handle, "inspectField", handle.reference)
        value = value.replace("\r\n", "\n").replace("\r", "\n")
        if field["singleLine"] and "\n" in (value := value.rstrip("\n")):
            raise PulseError("refused to fill: the value has several lines and the field has one")
        await self._aim(handle, "aim")
        if not field["choice"]:
            await self._remember(handle, value)
        self.typed_length = len(value)
        self.field_text = held = await self._type(handle, value, keep_focus)
        if held != value and not field["choice"]:
            await self._remember(handle, held)
        if not holds_value(held, value):
            raise PulseError(f"the field did not keep the value: it holds {len(held)} characters, not {len(value)}")

    async def fill_secret(self, element: Element, secret: str, origin: str, keep_focus: bool) -> None:
        """Types into a password field of that origin. Nothing of the secret is left with the tab."""
        self._begin()
        handle = self._handle(element, "type a secret")
        await self._checked(handle, "inspectField", handle.reference, origin)
        await self._aim(handle, "aim")
        if await self._type(handle, secret, keep_focus, origin) != secret:
            raise PulseError("the field did not keep the secret")

    async def upload(self, element: Element, file: Path) -> None:
        """Clicks a file field, or a button that stands for one, and answers its file chooser."""
        tab = self._begin()
        handle = self._handle(element, "upload")
        await self._remember(handle, file.name)
        tab.file_chooser = None
        await tab.call("Page.setInterceptFileChooserDialog", handle.context.session, enabled=True)
        try:
            await self.click(element)
            tab.read_ahead = None
            deadline = time.monotonic() + _CHOOSER_LIMIT
            while not (chooser := tab.file_chooser):
                if time.monotonic() > deadline:
                    raise PulseError("the control was clicked, but it asked for no file")
                await asyncio.sleep(0.01)
            with contextlib.suppress(Interrupted):
                await tab.call("DOM.setFileInputFiles", chooser[0], files=[str(file)], backendNodeId=chooser[1])
        finally:
            await tab.connection.send("Page.setInterceptFileChooserDialog", handle.context.session, enabled=False)

    async def field_value(self, element: Element) -> str | None:
        """What a field shows, or None for a password field."""
        if not isinstance(handle := element.handle, Handle) or self._tab.dialog:
            return None
        with contextlib.suppress(ProtocolError, Interrupted):
            value = await self._tab.run(handle.context, "fieldValue", handle.reference)
            return value if isinstance(value, str) else None
        return None

    async def open(self, url: str) -> None:
        tab = self._begin_outside_dialog("open an address")
        with contextlib.suppress(Interrupted):
            if problem := (await tab.call("Page.navigate", url=url)).get("errorText"):
                raise PulseError(f"the address did not open: {problem}")

    async def back(self, origins: Collection[str]) -> None:
        """Goes to the previous page of the tab's history, if it is on one of these origins."""
        tab = self._begin_outside_dialog("go back")
        history = await tab.call("Page.getNavigationHistory")
        previous = history["entries"][: history["currentIndex"]][-1:]
        if not previous or origin_of(previous[0]["url"]) not in origins:
            raise Blocked("the tab's history has no previous page of this app")
        tab.expect_navigation()
        with contextlib.suppress(Interrupted):
            await tab.call("Page.navigateToHistoryEntry", entryId=previous[0]["id"])

    async def press(self, key: str, focus: Element | None) -> None:
        tab = self._begin()
        if tab.dialog:
            if key not in ("enter", "escape"):
                raise PulseError("a dialog is open, and takes only enter or escape")
            await self._answer_dialog(accept=key == "enter")
            return
        handle = focus.handle if focus else Handle(self._documents[0].context, 0)
        if focus and key != "escape":
            await self._aim(handle, "aim")
        if focus or any(element.focused for element in (tab.latest.elements if tab.latest else ())):
            await self._checked(handle, "focusOn", handle.reference)
        with contextlib.suppress(Interrupted):
            await tab.call("Input.dispatchKeyEvent", type="keyDown", **KEYS[key])
            await tab.call("Input.dispatchKeyEvent", type="keyUp", **{**KEYS[key], "text": ""})

    async def scroll(self, dx: float, dy: float, inside: Element | None) -> None:
        """Scrolls the panel around an element, or else the page."""
        self._begin_outside_dialog("scroll")
        handle = self._handle(inside, "scroll") if inside else Handle(self._documents[0].context, 0)
        moved = await self._checked(handle, "scrollPanel", handle.reference, dx, dy)
        self.scrolled = Scrolled(tuple(moved["before"]), tuple(moved["after"]), moved["atEnd"])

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

    async def _type(self, handle: Handle, value: str, keep_focus: bool, secret_origin: str | None = None) -> str:
        """Types the value, and returns what the field then holds."""
        stand_in = "secret" if secret_origin else value
        begun = await self._checked(handle, "beginFill", handle.reference, stand_in, secret_origin)
        try:
            if begun.get("type"):
                await self._tab.call("Input.insertText", text=value)
            field = await self._tab.run(handle.context, "endFill", handle.reference, keep_focus)
        except (Interrupted, ProtocolError):
            return value  # The page answered the input with a dialog or a new document.
        same_words = field.get("rich") and field["held"].split() == value.split()
        return value if same_words or field.get("option") == value else str(field["held"])

    async def _press(self, handle: Handle, x: float, y: float, clicks: int) -> str:
        """Clicks, and returns the verdict of the guard in the control's document: hit, missed or unseen."""
        tab = self._tab
        send = tab.connection.send
        await send("Input.dispatchMouseEvent", tab.session, type="mouseMoved", x=x, y=y)
        for count in range(1, clicks + 1):
            press = {"x": x, "y": y, "button": "left", "clickCount": count}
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
        """Runs a function in each frame. A stalled frame must not block the page, so late answers are left out."""
        started = [await self._tab.start(context, function) for context in contexts]
        if not started or self._tab.dialog:
            return []
        done, _ = await asyncio.wait(started, timeout=_FRAME_LIMIT)
        return [reply.result()["result"].get("value") for reply in done if not reply.exception()]

    async def _lift_pointer(self) -> asyncio.Future[Any] | None:
        """Moves the pointer off the page, so that hover styles do not change the screen. This takes one frame."""
        tab, self._pointer_on = self._pointer_on, None
        if not tab or tab.gone or not tab.connection.is_open:
            return None
        return await tab.connection.send("Input.dispatchMouseEvent", tab.session, type="mouseMoved", x=-1, y=-1)

    def _begin(self) -> Tab:
        self._acted = True
        self._tab.forget_requests()
        return self._tab

    def _begin_outside_dialog(self, action: str) -> Tab:
        if self._tab.dialog:
            raise PulseError(f"cannot {action} while a dialog is open; answer it first")
        return self._begin()

    def _handle(self, element: Element, action: str) -> Handle:
        if not isinstance(element.handle, Handle):
            raise PulseError(f"cannot {action} in a native dialog")
        return element.handle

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
