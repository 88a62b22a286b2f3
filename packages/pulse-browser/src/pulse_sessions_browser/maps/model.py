"""What a map holds."""

import re
from datetime import UTC, datetime
from typing import Literal
from urllib.parse import urlsplit, urlunsplit

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.drivers import Bounds, Effect

SCHEMA_VERSION = 2
ID_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}"
LABEL_LIMIT = 240

Operation = Literal["click", "fill", "key", "scroll"]


@attrs.frozen
class Viewport:
    width: int
    height: int


@attrs.frozen(kw_only=True)
class Anchor:
    id: str
    role: str
    label: str
    bounds: Bounds
    source: str = "accessibility"
    actionable: bool = False
    effect: Effect = "read"
    selected: bool = False
    confidence: float = 1.0
    disabled: bool = False
    context: str = ""
    """A digest of where the control leads and, if it has twins, of its row."""


@attrs.frozen(kw_only=True)
class Screen:
    id: str
    app_id: str
    url: str
    title: str
    viewport: Viewport
    anchors: tuple[Anchor, ...]
    screenshot_sha256: str | None = None
    observed_at: str | float = ""
    lines: str = ""
    """A digest for each line, space-separated. A described screen (version 1, or recorded by a caller) has none."""
    aliases: tuple[str, ...] = ()

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.id, *self.aliases)

    def anchor(self, anchor_id: str) -> Anchor | None:
        return next((anchor for anchor in self.anchors if anchor.id == anchor_id), None)


@attrs.frozen(kw_only=True)
class Edge:
    source: str
    anchor_id: str
    target: str
    label: str = ""
    effect: Effect = "read"
    verified: bool = False
    operation: Operation = "click"
    input_ref: str = ""
    keep_focus: bool = False
    focus: str = ""
    """For a key, the anchor that had the focus."""
    context: str = ""
    after: tuple[str, ...] = ()
    """The anchors that had just been used when this edge was seen, and their screens."""

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.source, self.anchor_id, self.target, self.operation


@attrs.frozen(kw_only=True)
class ScreenMap:
    schema_version: int = SCHEMA_VERSION
    app_id: str
    columns: int = attrs.field(default=8, validator=[attrs.validators.ge(1), attrs.validators.le(64)])
    rows: int = attrs.field(default=12, validator=[attrs.validators.ge(1), attrs.validators.le(64)])
    screens: tuple[Screen, ...] = ()
    transitions: tuple[Edge, ...] = ()

    def find(self, screen_id: str) -> Screen | None:
        by_id = (screen for screen in self.screens if screen.id == screen_id)
        by_alias = (screen for screen in self.screens if screen_id in screen.aliases)
        return next(by_id, None) or next(by_alias, None)

    def screen(self, screen_id: str) -> Screen:
        if found := self.find(screen_id):
            return found
        raise PulseError(f"the map '{self.app_id}' has no screen '{screen_id}'; observe it first")

    def with_screen(self, screen: Screen) -> "ScreenMap":
        if not any(known.id == screen.id for known in self.screens):
            return attrs.evolve(self, screens=(*self.screens, screen))
        return attrs.evolve(self, screens=tuple(screen if known.id == screen.id else known for known in self.screens))

    def with_edge(self, edge: Edge) -> "ScreenMap":
        known = next((other for other in self.transitions if other.key == edge.key), None)
        if known is None:
            return attrs.evolve(self, transitions=(*self.transitions, edge))
        edge = attrs.evolve(edge, after=tuple(sorted({*known.after, *edge.after})))
        return attrs.evolve(self, transitions=tuple(edge if other is known else other for other in self.transitions))


def checked_id(value: str, what: str) -> str:
    if not re.fullmatch(ID_PATTERN, value):
        raise PulseError(f"{what} must be 1 to 80 letters, digits, '.', '_' or '-', starting with a letter or digit")
    return value


def bare_url(url: str) -> str:
    """The address without credentials, path parameters, query or fragment."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return re.split(r"[?#]", url)[0]
    if parts.scheme in ("data", "javascript", "blob"):
        return f"{parts.scheme}:"
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path.partition(";")[0], "", ""))


def one_line(text: str) -> str:
    return " ".join(text.split())[:LABEL_LIMIT]


def scroll_delta(anchor_id: str) -> tuple[float, float] | None:
    found = re.fullmatch(r"scroll-(-?\d+(?:\.\d+)?)-(-?\d+(?:\.\d+)?)", anchor_id)
    return (float(found[1]), float(found[2])) if found else None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
