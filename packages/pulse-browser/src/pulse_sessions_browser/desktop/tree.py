"""Turns the nodes of an AT-SPI tree, however they were fetched, into a reading."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import attrs

from pulse_sessions_browser.drivers import Bounds, Element, Reading
from pulse_sessions_browser.screens.observation import DESKTOP_SCHEME

Box = tuple[int, int, int, int]

WINDOW_ROLES = frozenset({"frame", "window", "dialog", "alert", "file chooser"})
_DIALOG_ROLES = frozenset({"dialog", "alert"})
_READING_ROLES = frozenset({"page tab", "menu", "combo box"})
_TEXT_ROLES = frozenset({"label", "static", "paragraph", "heading", "status bar"})
_ROW_ROLES = frozenset({"list item", "table row", "tree item"})
_NOTICE_ROLES = frozenset({"status bar", "notification", "info bar"})
_HIDDEN_BELOW = -100_000
"""GTK 3 puts what has no place at the lowest integer."""


@attrs.frozen(kw_only=True)
class Node:
    """Nodes come parents first."""

    role: str
    name: str
    depth: int
    box: Box | None
    states: frozenset[str]
    clickable: bool
    text: str = ""
    handle: Any = None
    placed_by_ocr: bool = False

    @property
    def editable(self) -> bool:
        return "editable" in self.states or self.role == "password text"


def real_box(x: int, y: int, width: int, height: int) -> Box | None:
    return (x, y, width, height) if width > 0 and height > 0 and min(x, y) > _HIDDEN_BELOW else None


def extent(nodes: Sequence[Node]) -> Box:
    """The rectangle around the program's windows."""
    boxes = [node.box for node in nodes if node.box and node.role in WINDOW_ROLES] or [(0, 0, 1, 1)]
    left, top = min(box[0] for box in boxes), min(box[1] for box in boxes)
    return left, top, max(x + w for x, _, w, _ in boxes) - left, max(y + h for _, y, _, h in boxes) - top


def reading_of(application: str, nodes: Sequence[Node], area: Box) -> Reading:
    elements = []
    ancestors: list[Node] = []
    for position, node in enumerate(nodes):
        ancestors = [other for other in ancestors if other.depth < node.depth]
        repeats_parent = node.role in _TEXT_ROLES and any(a.clickable and a.name == node.name for a in ancestors)
        if (node.clickable or node.name or node.text) and not repeats_parent and node.role != "application":
            in_dialog = any(other.role in _DIALOG_ROLES for other in ancestors)
            element = _element(node, area, in_dialog, _row(nodes, position) if node.clickable else "")
            elements.append(_with_region(element, [*ancestors, node]))
        ancestors.append(node)
    titles = [node.name for node in nodes if node.role in WINDOW_ROLES and node.name]
    return Reading(
        url=f"{DESKTOP_SCHEME}//{quote(application, safe='')}",
        title=titles[-1] if titles else application,
        width=area[2],
        height=area[3],
        elements=tuple(elements),
        loading=any("busy" in node.states for node in nodes),
    )


def _with_region(element: Element, path: list[Node]) -> Element:
    """Marks rows and notices, given the nodes from the root down to the element."""
    rows = [node for node in path if node.role in _ROW_ROLES] or [node for node in path if node.role == "table cell"]
    in_notice = any(node.role in _NOTICE_ROLES for node in path)
    return attrs.evolve(element, row_id=str(id(rows[-1])) if rows else "", region="notice" if in_notice else "")


def _row(nodes: Sequence[Node], position: int) -> str:
    before = nodes[position - 1]
    return before.name if position and before.role in _TEXT_ROLES else ""


def _element(node: Node, area: Box, in_dialog: bool, row: str) -> Element:
    left, top, width, height = area
    role, label = node.role, node.name
    if node.text and not node.editable and not node.clickable and role not in _TEXT_ROLES:
        role, label = "output", f"{node.name} {node.text}"  # Such as a calculator's display.
    box = node.box
    return Element(
        role=role,
        label=" ".join((label or ("" if node.editable else node.text)).split()),
        bounds=Bounds((box[0] - left) / width, (box[1] - top) / height, box[2] / width, box[3] / height)
        if box
        else None,
        actionable=node.clickable and not node.editable,
        effect="read" if role in _READING_ROLES else "write",
        selected=bool(node.states & {"checked", "selected", "pressed"}),
        disabled=node.clickable and not node.states & {"sensitive", "enabled"},
        editable=node.editable,
        in_dialog=in_dialog,
        state="filled" if node.editable and node.text else "expanded" if "expanded" in node.states else "",
        row=row,
        plain_label=node.name if role in ("push button", "button") else None,
        source="vision" if node.placed_by_ocr else "accessibility",
        confidence=0.7 if node.placed_by_ocr else 1.0,
        handle=node,
    )


def _by_window(nodes: Sequence[Node]) -> list[list[Node]]:
    """Each top-level window, followed by what it holds."""
    windows: list[list[Node]] = []
    for node in nodes:
        if node.role in WINDOW_ROLES and (not windows or node.depth <= windows[-1][0].depth):
            windows.append([node])
        elif windows:
            windows[-1].append(node)
    return windows


def behind_modal(nodes: Sequence[Node], target: Node) -> bool:
    """An accessibility action would reach a control that no user can."""
    modal = [window for window in _by_window(nodes) if "modal" in window[0].states]
    return bool(modal) and target not in modal[-1]


def clear_point(nodes: Sequence[Node], target: Node) -> tuple[int, int, str | None] | None:
    """The control's centre and its window's title (None in a pop-up menu), if no other control lies there."""
    window = next((window for window in _by_window(nodes) if target in window), None)
    if not window or not target.box or target.placed_by_ocr:
        return None
    x, y = target.box[0] + target.box[2] // 2, target.box[1] + target.box[3] // 2
    in_popup = target.role.endswith("menu item")
    for other in window:
        if other is target or not other.clickable or not other.box or (in_popup and "menu" not in other.role):
            continue
        left, top, width, height = other.box
        if left <= x < left + width and top <= y < top + height:
            return None
    return x, y, None if in_popup else window[0].name
