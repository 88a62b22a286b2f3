"""What a map holds."""

import re
from datetime import UTC, datetime
from typing import Literal
from urllib.parse import urlsplit, urlunsplit

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.drivers import Bounds, Effect

SCHEMA_VERSION = 3
ID_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}"
LABEL_LIMIT = 240
TEMPORARY_SCREENS = 20

Operation = Literal["click", "double_click", "hover", "fill", "upload", "key", "scroll", "open", "back"]


@attrs.frozen
class Viewport:
    """The size of the visible area, in pixels."""

    width: int
    height: int


@attrs.frozen(kw_only=True)
class Anchor:
    """A control or a block of text that a caller can refer to by id."""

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
    """A digest of where the control leads and, if others have the same label, of its row."""
    offscreen: bool = False


@attrs.frozen(kw_only=True)
class Structure:
    """What stays the same on a screen when its data changes, besides its address and title."""

    headings: tuple[str, ...] = ()
    """Headings and selected tabs."""
    controls: tuple[str, ...] = ()
    """The labels of the fields and other controls outside rows and notices."""
    dialog: tuple[str, ...] = ()
    """The text of the open dialog."""
    record: str = ""
    """A digest of the parts of the query and fragment that name a record."""


@attrs.frozen(kw_only=True)
class Screen:
    """One snapshot of an app. Its id covers all its text; its structure recognises it when the data differs."""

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
    structure: Structure | None = None
    """None for described screens and those of version 2 maps, which must match exactly."""
    became: str = ""
    """For a screen that was only half drawn, the id of the finished one."""
    temporary: bool = False
    """Only a replay saw it, so it may be dropped once it is old and no edge uses it."""

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.id, *self.aliases)

    def anchor(self, anchor_id: str) -> Anchor | None:
        return next((anchor for anchor in self.anchors if anchor.id == anchor_id), None)


@attrs.frozen(kw_only=True)
class Row:
    """The row that a control belongs to."""

    identity: tuple[str, ...]
    """The cells that name the record, without its status, counters and times."""
    text: str
    """A digest of all its cells."""
    name_index: int = 0
    """The position in `identity` of the cell that an input replaces."""
    match: Literal["label", "name", "identity", "text"] = "identity"
    """What must be unchanged: the control's own label, the row's name, its identity or all its text."""
    heading: str = ""
    """The heading above its list. A row with the same name under another heading is another record."""

    @property
    def is_loose(self) -> bool:
        """Whether it is matched by so little that it may be a menu or layout, and not a record."""
        return self.match in ("label", "name")

    @property
    def name(self) -> str:
        return "".join(self.identity[self.name_index : self.name_index + 1])


@attrs.frozen
class RowInput:
    """An input that chooses the row."""

    ref: str
    name_pattern: str
    """The row's name, with `[typed]` where the input goes."""
    label_pattern: str
    """The same for the control's label."""
    typed: bool = attrs.field(default=False, kw_only=True)
    """The row showed a value that had been typed, so there is no learned row to fall back on."""
    rewritten: bool = attrs.field(default=False, kw_only=True)
    """The row showed that value in another form, such as a slug. Otherwise its name must equal the input."""


@attrs.frozen(kw_only=True)
class Control:
    """How to find a step's control again when the screen's data has changed."""

    role: str
    label: str
    icon: str = ""
    """A digest, for a control with no label."""
    destination: str = ""
    switched_on: bool | None = None
    """For a control that toggles, its state before the step."""
    row: Row | None = None
    row_input: RowInput | None = None
    position: tuple[int, int] | None = None
    """For a link that the page repeats with the same address: its index, and how many there are."""
    ambiguous: bool = False
    """Only its position told it from another control, so it is found on the unchanged screen only."""
    facts: tuple[str, ...] = ()
    """The text of its section, which says what record it acts on."""
    options: tuple[tuple[str, bool], ...] = ()
    """The label and state of each checkbox, radio button and switch that it submits."""


@attrs.frozen(kw_only=True)
class Sign:
    """What showed that a step had worked."""

    moved: bool = False
    """The step led to a screen with another structure."""
    changed: bool = False
    """Something on the screen changed."""
    texts: tuple[str, ...] = ()
    """Lines that appeared. Any one of them, or `new_row`, is enough."""
    announced: bool = False
    """`texts` are notices of success."""
    new_row: bool = False
    """A row appeared that shows a typed value."""
    value_fills_cell: bool = False
    """That value stood alone in its cell, so a row that only contains it is another record."""
    control_changed: bool = False
    """The control went away or changed its state."""
    usual_warnings: tuple[str, ...] = ()
    """Messages with words such as "failed" that were part of the learned outcome."""
    late: bool = False
    """The screen was finished only after it had seemed to be at rest."""


@attrs.frozen(kw_only=True)
class Edge:
    """One learned step, from one screen to the next."""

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
    """For a key, the anchor that had the focus. For a scroll, an anchor in the panel."""
    context: str = ""
    after: tuple[str, ...] = ()
    """The anchors that had just been used when this edge was seen, and their screens."""
    control: Control | None = None
    sign: Sign | None = None
    """None for an edge that a caller recorded or that comes from an older map."""
    lead_in: tuple["Edge", ...] = ()
    """The steps just before this one that changed nothing on screen. A route runs them first."""
    midway: bool = False
    """It depends on the step before it, such as a fill, so a route cannot begin with it."""
    continues: tuple[str, ...] = ()
    """Screens that turned into `source` by themselves, as when a notice faded."""
    address: str = ""
    """What an `open` step opens."""
    secret: str = ""
    """The name of the secret that a fill types."""
    to_end: bool = False
    """The scroll reached the end of its panel."""

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.source, self.anchor_id, self.target, self.operation


attrs.resolve_types(Edge)  # So that cattrs can read `lead_in`.


@attrs.frozen(kw_only=True)
class ScreenMap:
    """One app's screens and the edges between them."""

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
        edge = attrs.evolve(
            edge,
            after=tuple(sorted({*known.after, *edge.after})),
            continues=tuple(sorted({*known.continues, *edge.continues})),
            midway=edge.midway and (known.midway or known.sign is None),
        )
        return attrs.evolve(self, transitions=tuple(edge if other is known else other for other in self.transitions))

    def without_edge(self, edge: Edge) -> "ScreenMap":
        return attrs.evolve(self, transitions=tuple(other for other in self.transitions if other.key != edge.key))

    def pruned(self) -> "ScreenMap":
        """Drops old temporary screens. Otherwise a map would grow with each replay on new data."""
        used = {screen_id for edge in self.transitions for screen_id in (edge.source, edge.target)}
        unused = [screen.id for screen in self.screens if screen.temporary and screen.id not in used]
        dropped = set(unused[:-TEMPORARY_SCREENS])
        return attrs.evolve(self, screens=tuple(screen for screen in self.screens if screen.id not in dropped))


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


def origin_of(url: str) -> str:
    """The scheme, host and port of an http or https address, as a browser writes them. Empty for anything else."""
    try:
        parts = urlsplit(url)
        port = "" if parts.port in (None, {"http": 80, "https": 443}.get(parts.scheme)) else f":{parts.port}"
    except ValueError:
        return ""
    # Browsers read a backslash as a slash, so they would see another host than urlsplit does.
    if parts.scheme not in ("http", "https") or not parts.hostname or "\\" in parts.netloc:
        return ""
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"{parts.scheme}://{host}{port}"


def one_line(text: str) -> str:
    return " ".join(text.split())[:LABEL_LIMIT]


def scroll_delta(anchor_id: str) -> tuple[float, float] | None:
    found = re.fullmatch(r"scroll-(-?\d+(?:\.\d+)?)-(-?\d+(?:\.\d+)?)", anchor_id)
    return (float(found[1]), float(found[2])) if found else None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
