"""Checks that a control outside any row still acts on the record, and with the options, that it was learned with."""

import re

from pulse_sessions_browser.maps.model import Control
from pulse_sessions_browser.screens import rows
from pulse_sessions_browser.screens.observation import Line, Observation, shown
from pulse_sessions_browser.screens.structure import is_data
from pulse_sessions_browser.screens.volatile import names_a_number
from pulse_sessions_browser.screens.wording import Wording, comparable, tells_of_failure, tells_of_success

_FACT_LIMIT = 40
_OPTION_ROLES = frozenset({"checkbox", "radio", "switch", "check box", "radio button"})
_PROPERTY = re.compile(r"([^:]{1,30}): (.+)")
_EMPTY_LIST = re.compile(r"(?:no|none|nothing|there (?:are|is) no|welcome)\b", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w#-])\d[\d.,]*(?![\w-])")


def facts(line: Line, seen: Observation) -> tuple[str, ...]:
    """The text in the line's section that may say which record it is about."""
    return tuple(shown(seen.typed.mask(text)) for text in _facts(line, seen))


def options(line: Line, seen: Observation) -> tuple[tuple[str, bool], ...]:
    """The state of the checkboxes, radio buttons and switches that the line would submit."""
    element = line.element
    submits = element.role in ("button", "push button") or (element.editable and element.form_id)
    if not submits or element.row_id:
        return ()
    return tuple(
        (shown(other.label), other.element.selected)
        for other in seen.lines
        if other.element.role in _OPTION_ROLES
        and other.element.form_id == element.form_id
        and not other.element.row_id
        and other.label
    )[:_FACT_LIMIT]


def other_record(control: Control, line: Line, seen: Observation, wording: Wording) -> str:
    """Why the line may belong to another record: some of its facts were replaced. Empty if none was."""
    if control.row and not control.row.is_loose:  # The row has already been matched as a whole.
        return ""
    learned = {wording.learned(text): text for text in control.facts}
    live = {text: wording.live(text, seen.typed.mask(text)) for text in _facts(line, seen)}
    missing = [text for key, text in learned.items() if not any(key in forms for forms in live.values())]
    new = [text for text, forms in live.items() if not forms & learned.keys()]
    if missing and new:
        return f'it may belong to another record: "{missing[0][:80]}" is now "{shown(seen.typed.mask(new[0]))[:80]}"'
    return ""


def other_options(control: Control, line: Line, seen: Observation) -> str:
    """Which option is not set as it was when the step was learned. Empty if all are."""
    live = options(line, seen)
    for label, selected in control.options:
        if (label, selected) not in live and (label, not selected) in live:
            return f'"{label}" is {"off" if selected else "on"}, and was not when the step was learned'
    return ""


def _facts(line: Line, seen: Observation) -> list[str]:
    if line.element.row_id and not line.element.row_is_guessed:
        return []
    section = [other for other in rows.section(line, seen) if not other.element.region]
    # Beside a list, loose text is mostly about the list. There only labelled values, such as "Name: Ann", count.
    beside_list = any(other.element.row_id for other in section)
    found, previous, follows_term = [], "", False
    for other in section:
        element = other.element
        text, labelled = element.label, _PROPERTY.fullmatch(element.label)
        is_value = not element.is_term and (follows_term or element.role == "definition" or previous.endswith(":"))
        name, value = (labelled[1], labelled[2]) if labelled else (previous if is_value else "", text)
        is_title = element.role == "heading"
        is_loose_text = not element.actionable and not element.row_id and (name or not beside_list or is_title)
        if (element.role == "output" and not is_data(other)) or (is_loose_text and not _changes(name, value)):
            found.append(text)
        previous, follows_term = text, element.is_term
    return found[:_FACT_LIMIT]


def _changes(name: str, value: str) -> bool:
    """Whether text is a status, counter or message, which changes while the record stays the same."""
    if rows.labels_a_state(name, value) or rows.is_state(value) or _EMPTY_LIST.match(value):
        return True
    if tells_of_success(value) or tells_of_failure(value) or comparable(value) != shown(value).casefold():
        return True
    return any(not names_a_number(f"{name} {value[: number.start()]}") for number in _NUMBER.finditer(value))
