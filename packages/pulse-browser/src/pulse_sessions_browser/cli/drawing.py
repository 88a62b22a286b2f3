"""Draws maps and screens as text."""

import re

from pulse_sessions.text import quote
from rich import box
from rich.table import Table
from rich.text import Text

from pulse_sessions_browser.maps.model import Edge, Screen, ScreenMap
from pulse_sessions_browser.server.results import cell_of

_EFFECT_STYLES = {"read": "green", "write": "yellow", "irreversible": "red"}


def screen_names(screen_map: ScreenMap) -> dict[str, str]:
    """Each screen's title, with the first text that sets it apart from the screen before it."""
    names = {}
    sources = {edge.target: edge.source for edge in reversed(screen_map.transitions)}
    for screen in screen_map.screens:
        before = screen_map.find(sources.get(screen.id, ""))
        old = {screen.title, "", *(anchor.label for anchor in before.anchors)} if before else {screen.title, ""}
        ranked = sorted(screen.anchors, key=lambda anchor: anchor.role != "heading")
        news = next((anchor.label for anchor in ranked if anchor.label not in old), "")
        names[screen.id] = quote(": ".join(filter(None, (screen.title or screen.url, news))), 60)
    return names


def outline(screen_map: ScreenMap) -> Text:
    text = Text()
    names = screen_names(screen_map)
    for screen in screen_map.screens:
        text.append(quote(screen.id), "cyan").append(f"  {names[screen.id]}\n", "bold")
        edges = [edge for edge in screen_map.transitions if edge.source == screen.id]
        for edge in edges:
            text.append("  └─ " if edge is edges[-1] else "  ├─ ").append(_action(edge))
            if edge.operation != "scroll":
                text.append(f" [{edge.effect}]", _EFFECT_STYLES[edge.effect])
            text.append(" → ").append(quote(edge.target), "cyan").append("\n" if edge.verified else " (unverified)\n")
    text.rstrip()
    return text


def mermaid(screen_map: ScreenMap) -> str:
    nodes = {screen.id: f"s{number}" for number, screen in enumerate(screen_map.screens)}
    lines = ["flowchart TD"]
    lines += [f'  {nodes[screen_id]}["{_escaped(name)}"]' for screen_id, name in screen_names(screen_map).items()]
    for edge in screen_map.transitions:
        if edge.source in nodes and edge.target in nodes:
            arrow = "-->" if edge.verified else "-.->"
            lines.append(f'  {nodes[edge.source]} {arrow}|"{_escaped(_action(edge))}"| {nodes[edge.target]}')
    return "\n".join(lines)


def screen_grid(screen: Screen, screen_map: ScreenMap) -> Table:
    table = Table(title=Text(quote(f"{screen.id} {screen.title}")), show_header=False, show_lines=True, box=box.SQUARE)
    cells: dict[tuple[int, int], list[Text]] = {}
    for anchor in screen.anchors:
        if anchor.offscreen:
            continue
        label = quote(anchor.label or anchor.role, 40)
        shown = Text(f"[{label}]", _EFFECT_STYLES[anchor.effect]) if anchor.actionable else Text(label)
        cells.setdefault(cell_of(anchor, screen_map), []).append(shown)
    for row in sorted({row for row, _ in cells}):
        table.add_row(*(Text("\n").join(cells.get((row, column), [])) for column in range(screen_map.columns)))
    return table


def _action(edge: Edge) -> str:
    if edge.operation in ("key", "scroll", "open", "back"):
        return quote(edge.anchor_id if edge.operation == "scroll" else edge.label, 60)
    text = f'{edge.operation.replace("_", " ")} "{quote(edge.label, 40)}"'
    if (control := edge.control) and control.row:
        row = f"<{control.row_input.ref}>" if control.row_input else control.row.name
        text += f" in row {quote(row, 40)}" if row != edge.label else ""
    if edge.secret:
        return f"{text} with the secret {quote(edge.secret, 40)}"
    return f"{text} with <{quote(edge.input_ref, 40)}>" if edge.input_ref else text


def _escaped(text: str) -> str:
    return re.sub(r"[^\w .,:-]", lambda found: f"#{ord(found[0])};", text)
