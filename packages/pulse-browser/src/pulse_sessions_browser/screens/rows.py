"""Tells the cells that name a row's record from those that only describe its state.

A cell in doubt counts as part of the name. If it changes the replay stops, which is better than taking a neighbour.
"""

import re
from collections.abc import Callable

from pulse_sessions_browser.screens.observation import Line, Observation, digest, row_ids, shown
from pulse_sessions_browser.screens.volatile import dates_in, names_a_number, steady

_SEPARATOR = re.compile(r" [-–—·•|] |[()]|[,:;] ")
_STATE = re.compile(
    r"(?:not )?(?:running|stopped|started|starting|stopping|paused|idle|busy|up|down|online|offline|healthy|unhealthy"
    r"|degraded|ok|failed|failing|passed|passing|error|open|closed|active|inactive|enabled|disabled|pending|queued"
    r"|new|draft|published|done|completed?|in progress|approved|rejected|paid|unpaid|overdue|shipped|delivered"
    r"|cancell?ed|read|unread|in stock|out of stock|yes|no|true|false|on|off|status|today|yesterday)",
    re.IGNORECASE,
)
_STATE_LABEL = re.compile(
    r"\b(?:status|state|updated|modified|last|latest|count|qty|quantity|stock|progress|uptime|rank|position"
    r"|tip|notice|news|today)\b",
    re.IGNORECASE,
)
_BARE_NUMBER = re.compile(r"\d[\d.,]*\.?")
_SHORTEST_ID = 4
_LETTER = re.compile(r"[^\W\d_]")

Mask = Callable[[str], str]


def labels_a_state(label: str) -> bool:
    """Whether a column or property with this label holds something that changes, such as "Last seen"."""
    return bool(_STATE_LABEL.search(label))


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
        element = other.element
        if element.in_dialog != line.element.in_dialog:
            continue
        if element.role == "heading" and not element.row_id and element.region != "notice":
            if reached:
                break
            lines = []
        lines.append(other)
        reached = reached or other is line
    return lines


def identities(line: Line, seen: Observation, mask: Mask = str) -> list[tuple[str, ...]]:
    """The identity of the line's row. A list's only card does not look like a row, so its section is tried too."""
    if in_row(line):
        return [identity(line, seen, mask)]
    return [identity(line, seen, mask), identity(line, seen, mask, section(line, seen))]


def identity(line: Line, seen: Observation, mask: Mask = str, row: list[Line] | None = None) -> tuple[str, ...]:
    """The parts of the line's row that name its record, after `mask` has been applied."""
    parts: list[str] = []
    for index, (text, column, is_link) in enumerate(_cells(line, seen, row)):
        if labels_a_state(column):
            continue
        for part in filter(None, map(str.strip, _SEPARATOR.split(mask(text)))):
            if _BARE_NUMBER.fullmatch(part):
                leads = index == 0 and not parts and not _is_position(part, line, seen)
                looks_like_id = len(part) >= _SHORTEST_ID and part.isdigit() and not column.endswith("s")
                if leads or looks_like_id or (is_link and part == text) or names_a_number(column):
                    parts.append(part)
            elif dates_in(part) or (not is_state(part) and not _is_counter(part)):
                parts.append(shown(part))
    return tuple(parts) or (shown(mask(line.element.label)),)


def has_qualifier(line: Line, seen: Observation, mask: Mask) -> bool:
    """Whether the cell that shows the masked value says more than that, as "api (old)" does for "api"."""
    for text, _, _ in _cells(line, seen):
        parts = [part for part in map(str.strip, _SEPARATOR.split(mask(text))) if part]
        if mask(text) != text and sum(not is_state(part) and not _is_counter(part) for part in parts) > 1:
            return True
    return False


def whole_text(line: Line, seen: Observation, *, with_clocks: bool) -> str:
    """A digest of every cell. Without `with_clocks` it ignores times and counters, as a screen's id does."""
    texts = [seen.typed.mask(text) for text, _, _ in _cells(line, seen)]
    return digest("\0".join(texts if with_clocks else map(steady, texts)))


def _cells(line: Line, seen: Observation, row: list[Line] | None = None) -> list[tuple[str, str, bool]]:
    """The text, column and whether it is a link, for each cell. Buttons are left out, as they come and go."""
    candidates = [row] if row else [seen.rows[row_id] for row_id in row_ids(line.element)]
    for lines in candidates:
        cells = [
            (element.label, element.column, element.role == "link")
            for element in (other.element for other in lines)
            if element.label and (not element.actionable or element.role in ("link", "clickable"))
        ]
        # An item in a row's own list of actions says nothing of the record, so the row around it is used.
        if any(text != line.element.label for text, _, _ in cells):
            return cells
    if not row and (around := _around(line)):
        return [(around, "", False)]
    return [(other.element.label, "", True) for other in (candidates[0] if candidates else [line])]


def _around(line: Line) -> str:
    return line.element.row.replace(line.element.label, "", 1).strip()


def _is_counter(part: str) -> bool:
    """True for "3 comments" or "updated 5 minutes ago", and false for a name such as "Series 3" or "3 Elms Road"."""
    masked = steady(part)
    is_count_or_time = masked.startswith("#") or steady(part, decisive=True) != part
    return masked != part and is_count_or_time and len(masked.replace("#", " ").split()) <= 1


def _is_position(number: str, line: Line, seen: Observation) -> bool:
    """Whether a row's leading number only counts the rows, so that it changes when they are reordered."""
    if not (row := seen.rows.get(line.element.row_id)):
        return False
    leading = [lines[0].element.label.rstrip(".") for lines in seen.rows.values() if len(lines) == len(row)]
    numbers = [text for text in leading if text.isdigit()]
    return number.rstrip(".") in numbers and numbers == [str(count + 1) for count in range(len(numbers))]
