"""Finds the value that a name labels on a screen, such as the amount beside "Total"."""

from pulse_sessions_browser.drivers import Element
from pulse_sessions_browser.screens.observation import Observation

_TOGGLE_ROLES = frozenset({"checkbox", "radio", "switch", "check box", "radio button"})


def labelled(seen: Observation, name: str) -> list[str | Element]:
    """Each value with this label: its text, or the field that holds it.

    Fields and table columns come first, since the same word may also stand in a menu or a heading.
    """
    wanted = _plain(name)
    elements = seen.reading.elements
    fields = [e for e in elements if _plain(e.label) == wanted and (e.editable or e.role in _TOGGLE_ROLES)]
    if fields:
        return [field if field.editable else str(field.selected).lower() for field in fields]
    if column := [element for element in elements if element.column and _plain(element.column) == wanted]:
        cells: dict[str, list[str]] = {}
        for element in column:
            cells.setdefault(element.row_id, []).append(element.label)
        return [" ".join(texts) for texts in cells.values()]
    beside: list[str | Element] = []
    under_heading: list[str | Element] = []
    for element, following in zip(elements, (*elements[1:], None), strict=True):
        label, colon, value = element.label.partition(":")
        if element.actionable or _plain(label) != wanted:
            continue
        if colon and value.strip():
            beside.append(value.strip())
        elif following and _is_value(following, element):
            (under_heading if element.role == "heading" else beside).append(
                following if following.editable else following.label
            )
    return beside or under_heading


def _is_value(element: Element, label: Element) -> bool:
    """False where the label's value is empty, so that what follows is the next label, a button or another row."""
    other_row = element.row_id != label.row_id and not label.row_is_guessed
    if element.role in ("heading", "button") or element.label.endswith(":") or other_row:
        return False
    if label.is_term and element.is_term:
        return False
    return not (label.role == "cell" and label.bounds and element.bounds and element.bounds.x <= label.bounds.x)


def _plain(label: str) -> str:
    return " ".join(label.split()).rstrip(":* ").casefold()
