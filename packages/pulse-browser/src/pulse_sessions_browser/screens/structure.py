"""Recognises a screen by its structure: its address, title, headings, dialog and lasting controls.

Rows and notices are data and play no part. Data also brings parts with it, such as a pager or a "Clear" button, so a
part that is only added or only missing is allowed. A part that was replaced by another makes a different screen.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from urllib.parse import parse_qsl, unquote, urlsplit

from pulse_sessions.text import redact

from pulse_sessions_browser.maps.model import Screen, Structure, Viewport, now
from pulse_sessions_browser.screens.effects import is_destructive
from pulse_sessions_browser.screens.observation import Line, Observation, digest, shown
from pulse_sessions_browser.screens.wording import Wording, comparable

_PART_LIMIT = 200
_ICON = "icon:"
_RECORD_PARAMETER = re.compile(r"(?i:(?:.*[_-])?(?:id|pk|uuid|slug))|.*[a-z]Id")


def snapshot(seen: Observation, aliases: tuple[str, ...] = (), screenshot: bytes | None = None) -> Screen:
    """The observation as a map stores it."""
    return Screen(
        id=seen.id,
        app_id=seen.app_id,
        url=redact(seen.url),
        title=seen.title,
        viewport=Viewport(seen.reading.width, seen.reading.height),
        anchors=seen.anchors,
        screenshot_sha256=hashlib.sha256(screenshot).hexdigest() if screenshot else None,
        observed_at=now(),
        lines=seen.content,
        aliases=aliases,
        structure=structure_of(seen),
    )


def structure_of(seen: Observation) -> Structure:
    lasting = [line for line in seen.lines if not is_data(line)]
    return Structure(
        headings=tuple(shown(line.label) for line in lasting if is_heading(line))[:_PART_LIMIT],
        controls=tuple(_icon(line) or shown(line.label) for line in lasting if line.element.actionable)[:_PART_LIMIT],
        dialog=tuple(shown(line.label) for line in lasting if _is_dialog_text(line))[:_PART_LIMIT],
        record=_record(seen),
    )


def kind_of(screen: Screen) -> object:
    """Equal for stored screens that show the same page of the same record, whatever its data."""
    if not (structure := screen.structure):
        return screen.id
    texts = (screen.title, *structure.headings, *structure.dialog)
    return screen.url, structure.record, *map(comparable, texts)


def is_data(line: Line) -> bool:
    return bool(line.element.row_id) or line.element.region == "notice"


def is_heading(line: Line) -> bool:
    element = line.element
    is_open_tab = element.role in ("tab", "page tab") and element.selected
    return (element.role == "heading" or is_open_tab) and element.region != "margin"


def mismatch(screen: Screen, seen: Observation, wording: Wording) -> str:
    """Why the observation is not this screen with other data. Empty if it is."""
    if not (learned := screen.structure):
        return "its content differs"
    url, title = seen.all_lines[:2]
    if wording.learned(unquote(screen.url)) not in wording.live(unquote(url.element.label), unquote(url.label)):
        return "its address differs"
    if not wording.any_number and learned.record != _record(seen):
        return "its address names another record or view"
    if wording.learned(screen.title) not in wording.of_line(title):
        return "its title differs"
    missing, new = _compare(learned.headings, [line for line in seen.lines if is_heading(line)], wording)
    missing = [old for old in missing if not any(wording.differs_only_in_inputs(old, n.element.label) for n in new)]
    if missing and (new or learned.headings[0] in missing):
        return f'the heading "{missing[0]}" is missing'
    missing, new = _compare(learned.dialog, [line for line in seen.lines if _is_dialog_text(line)], wording)
    if (missing and new) or (new and not learned.dialog) or (missing and len(missing) == len(learned.dialog)):
        return "its dialog differs"
    controls = [line for line in seen.lines if line.element.actionable]
    missing, new = _compare(learned.controls, controls, wording)
    # "Edit Ann" and "Edit Bo" count as one control, in case their rows were not recognised.
    lost, kept = (_first_words(labels) for labels in (missing, set(learned.controls) - set(missing)))
    if new and len(lost - kept) > len(kept):
        return "most of its controls differ"
    return "its controls have traded places" if _risky_control_moved(learned.controls, controls) else ""


def _compare(learned: Sequence[str], lines: list[Line], wording: Wording) -> tuple[list[str], list[Line]]:
    """The learned parts that are missing, and the lasting lines that are new.

    A part may be found among the data, since a list's only row is not always recognised as a row.
    """
    wanted = {text: text if text.startswith(_ICON) else wording.learned(text) for text in learned}
    known = set(wanted.values())
    lasting = [(line, _forms(line, wording)) for line in lines if not is_data(line)]
    unmatched = known.difference(*(forms for _, forms in lasting))
    if unmatched:
        unmatched = unmatched.difference(*(_forms(line, wording) for line in lines if is_data(line)))
    return [text for text in learned if wanted[text] in unmatched], [
        line for line, forms in lasting if not forms & known
    ]


def _first_words(labels: Iterable[str]) -> set[str]:
    return {label.casefold().partition(" ")[0] for label in labels}


def _risky_control_moved(learned: Sequence[str], controls: list[Line]) -> bool:
    """Whether a destructive or unlabelled control changed its place among the others, which suggests a redesign."""
    live = [_icon(line) or shown(line.label) for line in controls if not is_data(line)]
    common = set(learned) & set(live)
    before, now = ([label for label in dict.fromkeys(labels) if label in common] for labels in (learned, live))
    return any(
        old != new and (old.startswith(_ICON) or is_destructive(old)) for old, new in zip(before, now, strict=True)
    )


def _forms(line: Line, wording: Wording) -> set[str]:
    return {_icon(line)} if line.element.icon else wording.of_line(line)


def _icon(line: Line) -> str:
    return _ICON + digest(line.element.icon) if line.element.icon else ""


def _is_dialog_text(line: Line) -> bool:
    return line.element.in_dialog and not line.element.actionable


def _record(seen: Observation) -> str:
    """A digest of the query's ids (`?order_id=7`) and of a route in the fragment (`#/orders/7`)."""
    try:
        address = urlsplit(seen.reading.url)
    except ValueError:
        return ""
    names = [f"{key}={value}" for key, value in parse_qsl(address.query) if _RECORD_PARAMETER.fullmatch(key)]
    if address.fragment.startswith(("/", "!")):
        names.append(address.fragment.partition("?")[0].strip("/!"))
    text = " ".join(sorted(filter(None, names)))
    return digest(seen.typed.mask(unquote(text))) if text else ""
