"""Recognises described screens: those of version 1 maps, and those that callers record.

They list only what another reader saw in its viewport, so they are matched by their anchors and not by digest.
"""

import hashlib
import json
from collections import Counter

from pulse_sessions_browser.drivers import Bounds
from pulse_sessions_browser.maps.model import Anchor, Screen, ScreenMap, one_line
from pulse_sessions_browser.screens.observation import DESKTOP_SCHEME, Line, Observation, in_view
from pulse_sessions_browser.screens.volatile import steady

_EDGE_MARGIN = 0.95


def version_1_id(screen: Screen) -> str:
    landmarks = sorted(
        [anchor.role.lower(), anchor.label.casefold(), anchor.selected, *(round(float(n), 2) for n in _box(anchor))]
        for anchor in screen.anchors
    )
    return _hashed([screen.app_id, screen.url, screen.title, landmarks])


def outline(screen: Screen) -> object:
    """Equal for two descriptions that differ only in layout, clocks and counters."""
    anchors = sorted((a.id, a.role.lower(), _key(a.label, a.actionable), a.selected) for a in screen.anchors)
    return screen.url, steady(screen.title, "title"), anchors


def aliases_of(seen: Observation, screen_map: ScreenMap) -> tuple[str, ...]:
    """The ids of the described screens that match. If several do, those with the most anchors."""
    fitting = [screen for screen in screen_map.screens if not screen.lines and _fits(screen, seen)]
    most = max((len(screen.anchors) for screen in fitting), default=0)
    return tuple(screen.id for screen in fitting if len(screen.anchors) == most)


def locate(anchor: Anchor, screen: Screen, seen: Observation) -> str | None:
    """The live control that a described anchor means, unless that is in doubt."""
    controls = {key: line for key, line in seen.by_id.items() if line.element.actionable}
    wanted = _key(anchor.label)
    named = [key for key, line in controls.items() if wanted in _names(line)] if wanted else []
    twins = [other for other in screen.anchors if other.actionable and _key(other.label) == wanted]
    if len(named) == 1 and len(twins) <= 1:
        return named[0]
    if len({twin.label for twin in twins}) > 1:
        named = [key for key in named if one_line(controls[key].label) == anchor.label]
        twins = [twin for twin in twins if twin.label == anchor.label]
    if named and len(named) == len(twins) and anchor in twins:
        return named[twins.index(anchor)]
    if not wanted:
        # With no label to go by, a destructive control in the same place must not be taken for it.
        named = [
            key
            for key, line in controls.items()
            if not line.element.plain_label and seen.effect(line.element) != "irreversible"
        ]
    in_place = [key for key in named if _holds_centre(controls[key].element.bounds, anchor, screen, seen)]
    return in_place[0] if len(in_place) == 1 else None


def _fits(screen: Screen, seen: Observation) -> bool:
    same_page = screen.url == seen.url and steady(screen.title, "title") == steady(seen.title, "title")
    if not (same_page or seen.url.startswith(DESKTOP_SCHEME)) or not _same_scroll(screen, seen):
        return False
    live = Counter((name, line.element.selected) for line in seen.lines for name in _names(line))
    controls = Counter((_key(a.label), a.selected) for a in screen.anchors if a.label and a.actionable)
    if controls - live:
        return False
    # Other readers cut text into other blocks, so look for it in the page's text as a whole.
    text = " ".join(_key(line.label, control=False) for line in seen.lines).replace(" ", "")
    for anchor in screen.anchors:
        key = _key(anchor.label, control=False)
        if not anchor.actionable and (key, anchor.selected) not in live and key.replace(" ", "") not in text:
            return False
    listed = Counter(_key(anchor.label) for anchor in screen.anchors)
    for line in seen.lines:
        if line.element.plain_label and _was_in_view(line, screen, seen):
            name = max(_names(line), key=lambda name: listed[name])
            listed[name] -= 1
            if listed[name] < 0:
                return False
    return True


def _same_scroll(screen: Screen, seen: Observation) -> bool:
    """A version 1 screen does not state its scroll position, but its id is a digest of it."""
    base = version_1_id(screen)
    x, y = seen.reading.scroll
    if x or y:
        return screen.id in (_hashed([base, [x, y]]), _hashed([base, [float(x), float(y)]]))
    if base in screen.ids:
        return True
    # The id may also be of a caller's own making, so ask whether things are where they were.
    places = {name: line.element.bounds for line in reversed(seen.lines) for name in _names(line)}
    placed = [(places[_key(a.label)], a) for a in screen.anchors if a.label and _key(a.label) in places]
    return all(box is None or box.y < 1 for box, _ in placed) and not any(
        box and box.y * seen.reading.height - anchor.bounds.y * screen.viewport.height > 100 for box, anchor in placed
    )


def _was_in_view(line: Line, screen: Screen, seen: Observation) -> bool:
    box = line.element.bounds
    if box is None or not in_view(line.element) or box.y < 0:
        return False
    return (
        box.x * seen.reading.width < screen.viewport.width * _EDGE_MARGIN
        and (box.y + box.height) * seen.reading.height < screen.viewport.height * _EDGE_MARGIN
    )


def _holds_centre(box: Bounds | None, anchor: Anchor, screen: Screen, seen: Observation) -> bool:
    x = (anchor.bounds.x + anchor.bounds.width / 2) * screen.viewport.width / seen.reading.width
    y = (anchor.bounds.y + anchor.bounds.height / 2) * screen.viewport.height / seen.reading.height
    return box is not None and box.x <= x <= box.x + box.width and box.y <= y <= box.y + box.height


def _names(line: Line) -> set[str]:
    element = line.element
    return {
        _key(name, element.actionable) for name in (element.label, element.plain_label, element.other_label) if name
    }


def _key(label: str, control: bool = True) -> str:
    return steady(one_line(label), control=control).casefold()


def _box(anchor: Anchor) -> tuple[float, ...]:
    return anchor.bounds.x, anchor.bounds.y, anchor.bounds.width, anchor.bounds.height


def _hashed(value: object) -> str:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return "s-" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]
