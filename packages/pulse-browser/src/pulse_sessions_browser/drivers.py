"""For authors of screen drivers. A driver reads and clicks; identity, guards and routes are Pulse's job."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

import attrs
from pulse_sessions import PulseError

__all__ = ["Blocked", "Bounds", "Driver", "Effect", "Element", "Reading", "ScreenDriver"]

Effect = Literal["read", "write", "irreversible"]
"""What using a control may do. A caller must authorise `write` and `irreversible` separately."""


class Blocked(PulseError):
    """The control could not be reached and nothing was clicked, so trying again is safe."""


@attrs.frozen
class Bounds:
    """A rectangle, with the viewport as the scale from 0 to 1."""

    x: float
    y: float
    width: float
    height: float


@attrs.frozen(kw_only=True)
class Element:
    """One control or one block of text."""

    role: str
    label: str
    bounds: Bounds | None = None
    """None when unknown. Outside the viewport, only controls are listed."""
    actionable: bool = False
    effect: Effect = "write"
    """What using it does, judged by its kind. Pulse raises this when the label is destructive."""
    selected: bool = False
    disabled: bool = False
    focused: bool = False
    editable: bool = False
    in_dialog: bool = False
    state: str = ""
    """Anything else that tells screens apart, such as `expanded`. Only a digest of it is stored."""
    row: str = ""
    """The text around it, which tells it from controls with the same label."""
    destination: str = ""
    """Where it leads, such as a link's address."""
    icon: str = ""
    """Anything that stands for its picture, if it has no label. Only a digest of it is stored."""
    submits: str = ""
    """The label of the button that Enter presses in this field."""
    plain_label: str | None = None
    """Its bare text, if it is an ordinary control that any reader of this screen would list."""
    other_label: str = ""
    """What else another reader might call it, such as its placeholder."""
    source: str = "accessibility"
    confidence: float = 1.0
    handle: Any = None
    """The driver's own reference, for `click`."""
    row_id: str = ""
    """The same for all elements of one row of a list or table. A row inside another has the id `outer/inner`."""
    row_is_guessed: bool = False
    """The row is only a block that looks like its neighbours, so it may be layout and not a record."""
    region: Literal["", "notice", "margin"] = ""
    """`notice` for a passing message, and `margin` for a menu, sidebar or footer."""
    column: str = ""
    """The heading of its column, in a table."""
    form_id: str = ""
    """The same for all controls of one form."""
    is_term: bool = False
    """It names the value that follows it, as a `<dt>` or a `<th>` does."""


@attrs.frozen(kw_only=True)
class Reading:
    """The screen at one moment, with its elements in reading order."""

    url: str
    title: str
    width: int
    height: int
    elements: tuple[Element, ...]
    scroll: tuple[int, int] = (0, 0)
    loading: bool = False
    """Data is on its way, so acting now is too early."""
    busy: bool = False
    """A timer or an animation may yet change the screen."""
    visit: str = ""
    """Changes with each new document and each click or key. While it stays the same, changes are the app's own."""


class Driver(Protocol):
    """Raise `PulseError` for anything that the user should be told."""

    async def read(self) -> Reading:
        """The screen as it is now."""

    async def changed(self, timeout: float) -> None:
        """Returns when the screen may have changed since `read`, or after `timeout` seconds."""

    async def click(self, element: Element) -> None:
        """Clicks an element of the latest reading, or raises `Blocked`."""

    async def screenshot(self) -> bytes | None:
        """The pixels, in any format. Only their digest is kept."""

    async def close(self) -> None:
        """Releases the connection."""


@attrs.frozen(kw_only=True)
class ScreenDriver:
    """`async connect(application: str | None, settings: Settings) -> Driver`, or `"module:attribute"` naming it."""

    name: str
    connect: str | Callable[..., Any]
