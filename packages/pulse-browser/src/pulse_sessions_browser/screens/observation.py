"""Turns a driver's reading into a snapshot with an id, and its elements into anchors."""

import functools
import hashlib
import re
from collections import Counter, defaultdict
from urllib.parse import unquote

import attrs
from pulse_sessions.text import printable, redact

from pulse_sessions_browser.drivers import Bounds, Effect, Element, Reading
from pulse_sessions_browser.maps.model import LABEL_LIMIT, Anchor, ScreenMap, bare_url, one_line
from pulse_sessions_browser.screens.effects import click_effect, is_destructive
from pulse_sessions_browser.screens.typed import TypedValues
from pulse_sessions_browser.screens.volatile import dates_in, names_a_number, steady

DESKTOP_SCHEME = "desktop:"
_HEAD_LINES = 2
_OFFSCREEN_LIMIT = 200
_QUERY = re.compile(r"(https?://[^\s?#]+)[?#][^\s'\"]+")
_NOWHERE = Bounds(0.0, 0.0, 0.0, 0.0)


@attrs.frozen
class Line:
    """An element with typed values masked in `label`, and drifting numbers masked too in `key`."""

    element: Element
    label: str
    key: str
    digest: str


class Observation:
    """One look at a screen. Its id is a digest of all its text in reading order, whatever the layout."""

    def __init__(self, reading: Reading, screen_map: ScreenMap, typed: TypedValues) -> None:
        self.reading = reading
        self.app_id = screen_map.app_id
        self.typed = typed
        url = bare_url(reading.url)
        head = (Element(role="url", label=url), Element(role="title", label=reading.title))
        elements = (*head, *reading.elements)
        labels = [masked_url(url, typed), *(typed.mask(element.label) for element in elements[1:])]
        lines = _lines(elements, labels)
        if any(line.label != line.element.label for line in lines):
            lines = _unmask_known(lines, _lines(elements, [element.label for element in elements]), screen_map)
        self.all_lines = lines
        self.url, self.title = lines[0].label, shown(lines[1].label)
        self.lines = lines[_HEAD_LINES:]
        self.content = " ".join(line.digest for line in lines)
        self.id = "s-" + digest(f"{self.app_id} {self.content} {reading.scroll}", 20)

    @functools.cached_property
    def by_id(self) -> dict[str, Line]:
        found = {}
        seen: Counter[tuple[str, str]] = Counter()
        for index, line in enumerate(self.lines):
            role, key = line.element.role, one_line(line.key)
            seen[role, key] += 1
            if self.url.startswith(DESKTOP_SCHEME):
                found[f"e-{index}-" + digest(f"{role}\0{key.casefold()}\0{index}", 12)] = line
            elif line.element.actionable or in_view(line.element):
                found[browser_anchor_id(role, key, seen[role, key])] = line
        return found

    @functools.cached_property
    def anchors(self) -> tuple[Anchor, ...]:
        """Everything in the viewport, and controls outside it. If those are many, the ones in rows are left out."""
        outside = [key for key, line in self.by_id.items() if line.element.actionable and not in_view(line.element)]
        listed = set(sorted(outside, key=lambda key: bool(self.by_id[key].element.row_id))[:_OFFSCREEN_LIMIT])
        return tuple(self.anchor(key) for key, line in self.by_id.items() if key in listed or in_view(line.element))

    @functools.cached_property
    def rows(self) -> dict[str, list[Line]]:
        """The lines of each row, with those of the rows inside it, by `row_id`."""
        rows: dict[str, list[Line]] = {}
        for line in self.lines:
            for row_id in row_ids(line.element):
                rows.setdefault(row_id, []).append(line)
        return rows

    def id_of(self, line: Line) -> str:
        return next((anchor_id for anchor_id, other in self.by_id.items() if other is line), "")

    @property
    def focused(self) -> str:
        return next((anchor_id for anchor_id, line in self.by_id.items() if line.element.focused), "")

    def anchor(self, anchor_id: str) -> Anchor:
        line = self.by_id[anchor_id]
        element = line.element
        return Anchor(
            id=anchor_id,
            role=element.role,
            label=shown(line.label),
            bounds=_clipped(element.bounds) if element.bounds else _NOWHERE,
            source=element.source,
            actionable=element.actionable,
            effect=self.effect(element),
            selected=element.selected,
            confidence=element.confidence,
            disabled=element.disabled,
            context=self._context(line) if element.actionable else "",
            offscreen=not in_view(element),
        )

    def effect(self, element: Element) -> Effect:
        return click_effect(element, self._dialog_text)

    @functools.cached_property
    def _dialog_text(self) -> str:
        return " ".join(e.label for e in self.reading.elements if e.in_dialog and not e.actionable)

    @functools.cached_property
    def _twin_rows(self) -> dict[tuple[str, str], Counter[str]]:
        rows: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for line in self.lines:
            if line.element.actionable:
                rows[line.element.role, line.key][steady(self.typed.mask(line.element.row))] += 1
        return rows

    def _context(self, line: Line) -> str:
        """A digest of what the screen's id leaves out but the control depends on: its destination, icon and record.

        If rows differ only in ignored numbers, as backups do by date, those numbers are included.
        """
        element = line.element
        row = self.typed.mask(element.row)
        ambiguous = self._twin_rows[element.role, line.key][steady(row)] > 1
        destination = bare_url(element.destination)
        if line.label != element.label or row != element.row or self.url != self.all_lines[0].element.label:
            destination = ""  # It belongs to a record made from the typed value, so it differs with each run.
        record = (line.label + row if ambiguous else "") + self._echoed(line) + self._dates.get(id(line), "")
        return digest(f"{destination}{element.icon}\0{record}", 8)

    @functools.cached_property
    def _dates(self) -> dict[int, str]:
        """For each irreversible control, the dates in the heading and the text before it, which may name its record."""
        dates, heading, text = {}, "", ""
        for line in self.lines:
            if line.element.role == "heading":
                heading = text = line.label
            elif not line.element.actionable:
                text = line.label
            elif self.effect(line.element) == "irreversible":
                dates[id(line)] = " ".join(dates_in(f"{heading} | {text}"))
        return dates

    def _echoed(self, line: Line) -> str:
        """Which typed values the control or its row shows, by the order of typing, since all are masked alike."""
        typed, element = self.typed, line.element
        times = {*(typed.echoes(element.label) if line.label != element.label else ())}
        times |= self._echo_times.keys() & typed.echoes(element.row)
        return "".join(f"\0{self._echo_times[at]} {at == typed.latest}" for at in sorted(times))

    @functools.cached_property
    def _echo_times(self) -> dict[int, int]:
        """The rank of each value that the screen echoes."""
        masked = (line.element.label for line in self.lines if line.label != line.element.label)
        return {at: rank for rank, at in enumerate(sorted({at for text in masked for at in self.typed.echoes(text)}))}


def row_ids(element: Element) -> list[str]:
    """The id of the element's row, then those of the rows around that."""
    parts = element.row_id.split("/") if element.row_id else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), 0, -1)]


def in_view(element: Element) -> bool:
    box = element.bounds
    return box is None or (box.x < 1 and box.y < 1 and box.x + box.width > 0 and box.y + box.height > 0)


@functools.lru_cache(maxsize=8192)
def shown(text: str) -> str:
    """Text as maps and results give it."""
    return one_line(redact(printable(_QUERY.sub(r"\1", text[: 4 * LABEL_LIMIT]))))


@functools.lru_cache(maxsize=8192)
def browser_anchor_id(role: str, label: str, occurrence: int) -> str:
    """Version 1's formula, so that anchor ids in saved routines stay valid."""
    first, second = 2166136261, 2246822519
    for unit in memoryview(f"{role}\0{label}\0{occurrence}".encode("utf-16", "replace")[2:]).cast("H"):
        first = (first ^ unit) * 16777619 & 0xFFFFFFFF
        second = (second ^ unit) * 3266489917 & 0xFFFFFFFF
    return f"a-{first:08x}{second:08x}"


def _lines(elements: tuple[Element, ...], labels: list[str]) -> list[Line]:
    lines = []
    previous = ""
    for element, label in zip(elements, labels, strict=True):
        decisive = element.in_dialog or (label.isdigit() and names_a_number(previous))
        state = f"{element.selected:d}{element.disabled:d}{element.state}"
        lines.append(Line(element, label, *_identify(element.role, label, element.actionable, decisive, state)))
        previous = label
    return lines


@functools.lru_cache(maxsize=65536)
def _identify(role: str, label: str, control: bool, decisive: bool, state: str) -> tuple[str, str]:
    decisive = decisive or (control and is_destructive(label))
    key = label if role == "url" else steady(label, role, control=control, decisive=decisive)
    return key, digest(f"{role}\0{key}\0{state}", 10)


def _unmask_known(masked: list[Line], plain: list[Line], screen_map: ScreenMap) -> list[Line]:
    """Undoes masks that hide a known screen's own text, as when the typed value was "Save"."""
    content = " ".join(line.digest for line in masked)
    candidates = [screen.lines for screen in screen_map.screens if len(screen.lines) == len(content)]
    for stored in [] if content in candidates else candidates:
        rows = list(zip(stored.split(), masked, plain, strict=False))
        if len(rows) == len(masked) and all(known in (a.digest, b.digest) for known, a, b in rows):
            return [a if a.digest == known else b for known, a, b in rows]
    return masked


def masked_url(url: str, typed: TypedValues) -> str:
    parts = url.split("/", 3)
    if len(parts) < 4 or (path := typed.mask(unquote(parts[3]))) == unquote(parts[3]):
        return url
    return "/".join((*parts[:3], path))


def _clipped(box: Bounds) -> Bounds:
    left, top, right, bottom = (
        min(1.0, max(0.0, edge)) for edge in (box.x, box.y, box.x + box.width, box.y + box.height)
    )
    return Bounds(round(left, 4), round(top, 4), round(right - left, 4), round(bottom - top, 4))


def digest(text: str, length: int = 10) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]
