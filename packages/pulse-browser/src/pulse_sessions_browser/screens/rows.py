"""Tells the cells that name a row's record from those that only describe its state.

A cell in doubt counts as part of the name. If it changes the replay stops, which is better than taking a neighbour.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from pulse_sessions_browser.screens.observation import Line, Observation, digest, row_ids, shown
from pulse_sessions_browser.screens.volatile import counts_things, dates_in, names_a_number, naming_numbers, steady

_SEPARATOR = re.compile(r" [-–—·•|] |[()]|[,:;] ")
_STATE = re.compile(
    r"(?:not )?(?:running|stopped|started|starting|stopping|paused|idle|busy|up|down|online|offline|healthy|unhealthy"
    r"|degraded|ok|failed|failing|passed|passing|error|open|closed|active|inactive|enabled|disabled|pending|queued"
    r"|new|draft|published|done|completed?|in progress|approved|rejected|paid|unpaid|overdue|shipped|delivered"
    r"|cancell?ed|read|unread|in stock|out of stock|yes|no|true|false|on|off|status|today|yesterday)",
    re.IGNORECASE,
)
_STATE_LABEL = re.compile(
    r"\b(?:status|updated|modified|last(?! ?name)|latest|count|qty|quantity|progress|uptime|age|elapsed|latency"
    r"|tip|notice|news|today)\b",
    re.IGNORECASE,
)
_STATE_OR_NAME_LABEL = re.compile(r"\b(?:state|stock|rank|position)\b", re.IGNORECASE)
"""A column called State may hold "running" or "Maine", so there the value decides."""
_BARE_NUMBER = re.compile(r"\d[\d.,]*\.?")
_SHORTEST_ID = 4
_LETTER = re.compile(r"[^\W\d_]")

Mask = Callable[[str], str]


class _Cell(NamedTuple):
    text: str
    column: str = ""
    role: str = "text"


def labels_a_state(label: str, value: str = "") -> bool:
    """Whether a column or property with this label holds something that changes, such as "Last seen"."""
    if _STATE_LABEL.search(label):
        return True
    return bool(_STATE_OR_NAME_LABEL.search(label)) and (is_state(value) or not has_letters(value))


def parts_of(text: str) -> list[str]:
    """Splits text that packs several cells, as "api (running) · 3 jobs" does."""
    return [part for part in map(str.strip, _SEPARATOR.split(text)) if part]


def is_state(text: str) -> bool:
    return bool(_STATE.fullmatch(text))


def has_letters(text: str) -> bool:
    return bool(_LETTER.search(text))


def in_row(line: Line) -> bool:
    """Whether the line is in a list, or has twins that only the text around it tells it from."""
    return bool(line.element.row_id or _around(line))


def section(line: Line, seen: Observation) -> list[Line]:
    """The lines from the heading before this one up to the next heading, within its dialog if it is in one."""
    lines: list[Line] = []
    reached = False
    for other in seen.lines:
        if other.element.in_dialog != line.element.in_dialog:
            continue
        if _starts_section(other):
            if reached:
                break
            lines = []
        lines.append(other)
        reached = reached or other is line
    return lines


def heading_above(line: Line, seen: Observation) -> Line | None:
    """The heading that the line's list stands under."""
    first = section(line, seen)[0]
    return first if _starts_section(first) and first.element.region != "margin" else None


def _starts_section(line: Line) -> bool:
    element = line.element
    return element.role == "heading" and not element.row_id and element.region != "notice"


def identities(line: Line, seen: Observation, mask: Mask = str) -> list[tuple[str, ...]]:
    """The identity of the line's row. A list's only card does not look like a row, so its section is tried too."""
    if in_row(line):
        return [identity(line, seen, mask)]
    return [identity(line, seen, mask), identity(line, seen, mask, section(line, seen))]


def identity(line: Line, seen: Observation, mask: Mask = str, row: list[Line] | None = None) -> tuple[str, ...]:
    """The parts of the line's row that name its record, after `mask` has been applied."""
    parts: list[str] = []
    for index, (text, column, role) in enumerate(_cells(line, seen, row)):
        if labels_a_state(column, text):
            continue
        for part in parts_of(mask(text)):
            if _BARE_NUMBER.fullmatch(part):
                leads = index == 0 and not parts and not _is_position(part, line, seen)
                looks_like_id = len(part) >= _SHORTEST_ID and part.isdigit() and not column.endswith("s")
                fills_cell = part == text and (role == "link" or (role == "cell" and index > 0))
                is_count = role != "link" and counts_things(column)
                if leads or looks_like_id or (fills_cell and not is_count) or names_a_number(column):
                    parts.append(part)
            elif dates_in(part) or (not is_state(part) and not _is_counter(part)):
                parts.append(shown(part))
    return tuple(parts) or (shown(mask(line.element.label)),)


def has_qualifier(line: Line, seen: Observation, mask: Mask) -> bool:
    """Whether the cell that shows the masked value says more than that, as "api (old)" does for "api"."""
    for text, _, _ in _cells(line, seen):
        parts = parts_of(mask(text))
        if mask(text) != text and sum(not is_state(part) and not _is_counter(part) for part in parts) > 1:
            return True
    return False


def whole_text(line: Line, seen: Observation, *, with_clocks: bool) -> str:
    """A digest of every cell. Without `with_clocks` it ignores times and counters, as a screen's id does."""
    texts = [seen.typed.mask(text) for text, _, _ in _cells(line, seen)]
    return digest("\0".join(texts if with_clocks else map(steady, texts)))


def _cells(line: Line, seen: Observation, row: list[Line] | None = None) -> list[_Cell]:
    """The row's text and links. Buttons come and go, so only one that leads the row counts, as its name may."""
    candidates = [row] if row else [seen.rows[row_id] for row_id in row_ids(line.element)]
    for lines in candidates:
        labelled = [other.element for other in lines if other.element.label]
        elements = [each for each in labelled if not each.actionable or each.role in ("link", "clickable")]
        # An item in a row's own list of actions says nothing of the record, so the row around it is used.
        if any(element.label != line.element.label for element in elements):
            first = labelled[0]
            leads = first.role == "button" and first.row_id and first is not line.element
            # A row with a heading has its name there, and a button before that belongs to a toolbar.
            leading = [first] if leads and all(each.role != "heading" for each in elements) else []
            return [_Cell(element.label, element.column, element.role) for element in (*leading, *elements)]
    if not row and (around := _around(line)):
        return [_Cell(around)]
    lines = candidates[0] if candidates else [line]
    return [_Cell(other.element.label, role="link") for other in lines if not _selects(other, line)]


def _selects(box: Line, line: Line) -> bool:
    """Whether a checkbox is named after the line, as "Select this item - Ann Lee" is. It then adds nothing."""
    is_box = box is not line and box.element.role == "checkbox"
    return is_box and f" {line.element.label} " in f" {box.element.label} "


def _around(line: Line) -> str:
    return line.element.row.replace(line.element.label, "", 1).strip()


def _is_counter(part: str) -> bool:
    """True for "3 comments" or "updated 5 minutes ago", and false for what may be a name: "Series 3", "09:00"."""
    masked = steady(part)
    words = masked.replace("#", " ").split()
    if masked == part or len(words) > 1:
        return False
    if naming_numbers(part):
        return any(is_state(word) or labels_a_state(word) for word in words)
    return masked.startswith("#") or steady(part, decisive=True) != part


def _is_position(number: str, line: Line, seen: Observation) -> bool:
    """Whether a row's leading number only counts the rows, so that it changes when they are reordered."""
    if not (row := seen.rows.get(line.element.row_id)):
        return False
    leading = [lines[0].element.label.rstrip(".") for lines in seen.rows.values() if len(lines) == len(row)]
    numbers = [text for text in leading if text.isdigit()]
    return number.rstrip(".") in numbers and numbers == [str(count + 1) for count in range(len(numbers))]
