"""The tools' names, descriptions and arguments."""

from typing import Any

import attrs

from pulse_sessions_browser.chromium.keyboard import KEYS
from pulse_sessions_browser.maps.model import ID_PATTERN

Schema = dict[str, Any]


@attrs.frozen
class Spec:
    """One tool. `acts` is true if it can change the app."""

    description: str
    schema: Schema
    acts: bool = False


def _object(required: Schema, optional: Schema | None = None) -> Schema:
    properties = required | (optional or {})
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _text(description: str = "", **limits: object) -> Schema:
    return {"type": "string", **({"description": description} if description else {}), **limits}


def _number(low: float, high: float, kind: str = "number") -> Schema:
    return {"type": kind, "minimum": low, "maximum": high}


_ID = _text(pattern=f"^{ID_PATTERN}$")
_FLAG = {"type": "boolean"}
_EFFECT = _text(enum=["read", "write", "irreversible"])
_COMPACT = {"compact": {**_FLAG, "description": "One line per control and no grid. Far smaller."}}
_TAB = {
    "port": {**_number(1, 65535, "integer"), "description": "Local debugging port. Default PULSE_CDP_PORT or 9222."},
    "target_url": _text("URL prefix of the tab. Default: the newest tab."),
}
_WINDOW = {"application": _text("The program's name. Default: the active one."), "driver": _text("Screen driver.")}
_BROWSER = {"app_id": {**_ID, "description": "The map's name. Default: browser."}, **_TAB, **_COMPACT}
_DESKTOP = {"app_id": {**_ID, "description": "The map's name. Default: desktop."}, **_WINDOW, **_COMPACT}
_EFFECTS = {
    "authorized_effects": {
        "type": "array",
        "items": _EFFECT,
        "description": "What the user allows: write, irreversible or both. Neither implies the other.",
    }
}
_INPUTS = {"inputs": {"type": "object", "additionalProperties": _text(), "description": "Values by input_ref."}}
_EXPECTED = {"expected_screen": _text("The screen_id or to_screen that you last saw.")}
_CONTROL = {**_EXPECTED, "anchor_id": _text()}
_TARGET = {"target": _text("A screen id, or a whole title or anchor label.")}
_START = {"start": _text("The screen id to start from. Default: the screen that shows.")}
_VIA = {"via": _text("If several routes differ in effect: the id of one, or the label of a step in it.")}
_READ = {
    "read": {
        "type": "array",
        "items": _text(minLength=1),
        "maxItems": 100,
        "description": "Labels whose values to return from the screen, such as Total.",
    }
}
_ROW_INPUT = {"input_ref": _text("Lets replays choose another row: the name of the input that gives the row's text.")}
_ANCHOR = _object(
    {
        "id": _ID,
        "role": _text(),
        "label": _text(),
        "bounds": _object(dict.fromkeys(("x", "y", "width", "height"), _number(0, 1))),
    },
    {
        "source": _text(enum=["accessibility", "dom", "vision", "manual"]),
        "actionable": _FLAG,
        "effect": _EFFECT,
        "selected": _FLAG,
        "confidence": _number(0, 1),
        "disabled": _FLAG,
        "offscreen": _FLAG,
    },
)
_STEP = _object(
    {
        "anchor_id": _text("The edge's anchor_id."),
        "operation": _text("click, double_click, hover, fill, upload, key, scroll, open or back."),
        "expected_state": _text("The screen on which the step is performed."),
    },
    {"effect": _EFFECT, "input_ref": _text(), "precondition": _text(), "postcondition": _text()},
)

SPECS = {
    "map_record_screen": Spec(
        "Save a screen that you observed by other means, and return its grid. Bounds are 0-1 of the viewport.",
        _object(
            {
                "app_id": _ID,
                "url": _text(),
                "title": _text(),
                "viewport": _object(dict.fromkeys(("width", "height"), _number(1, 100_000, "integer"))),
                "anchors": {"type": "array", "items": _ANCHOR, "maxItems": 10_000},
            },
            {
                "columns": _number(1, 64, "integer"),
                "rows": _number(1, 64, "integer"),
                "screenshot_sha256": _text(pattern="^[0-9a-fA-F]{64}$"),
                **_COMPACT,
            },
        ),
    ),
    "map_record_transition": Spec(
        "Save an edge. It is routable only if verified and it leads to another screen.",
        _object({"app_id": _ID, "source": _text(), "anchor_id": _text(), "target": _text(), "verified": _FLAG}),
    ),
    "map_get": Spec(
        "Read a map's screens and edges, or one screen with its grid.",
        _object({"app_id": _ID}, {"screen_id": _text(), **_COMPACT}),
    ),
    "map_route": Spec(
        "Find the shortest route over verified edges, without acting.",
        _object({"app_id": _ID, "start": _text(), **_TARGET}),
    ),
    "routine_save": Spec(
        "Save named steps. A fill step carries an input_ref, never a value.",
        _object(
            {
                "id": _ID,
                "app_id": _ID,
                "name": _text(),
                "steps": {"type": "array", "items": _STEP, "minItems": 1, "maxItems": 100},
                "final_state": _text("The screen on which the routine ends."),
                "evidence": _text("How you know that it worked."),
            }
        ),
    ),
    "routine_list": Spec("List saved routines.", _object({}, {"app_id": _ID})),
    "routine_get": Spec("Read a saved routine.", _object({"routine_id": _ID})),
    "routine_run": Spec(
        "Run a saved routine in one call, checking every screen. Give its values in inputs.",
        _object({"routine_id": _ID}, _INPUTS | _READ | _EFFECTS | _TAB | _WINDOW | _COMPACT),
        acts=True,
    ),
    "browser_observe": Spec(
        "Map the controls and visible text of a local Chromium tab.", _object({}, _BROWSER | _READ)
    ),
    "browser_targets": Spec("List the tabs on a debugging port, and which one a call would use.", _object({}, _TAB)),
    "browser_click": Spec(
        "Click a control if the expected screen still shows, and learn the edge. With compact, returns the new screen.",
        _object(
            _CONTROL, _BROWSER | _EFFECTS | _ROW_INPUT | {"action": _text(enum=["click", "double_click", "hover"])}
        ),
        acts=True,
    ),
    "browser_fill": Spec(
        "Give a field a value, a secret or a file, without submitting. On a list, value is an option. Needs write.",
        _object(
            _CONTROL,
            _BROWSER
            | _EFFECTS
            | {
                "value": _text(maxLength=100_000),
                "secret": {**_ID, "description": "For a password field: the NAME of the user's PULSE_SECRET_NAME."},
                "file": _text("For a file field or its button: a file in the user's upload folder."),
                "keep_focus": {**_FLAG, "description": "Set it if a key follows."},
                "input_ref": _text("The value's name in replays. Default: the field's label."),
            },
        ),
        acts=True,
    ),
    "browser_key": Spec(
        "Send a key to the focused element. Needs write.",
        _object(_EXPECTED | {"key": _text(enum=list(KEYS))}, _BROWSER | _EFFECTS),
        acts=True,
    ),
    "browser_scroll": Spec(
        "Scroll by a number of pixels and map what shows. Offscreen controls can be used without this.",
        _object(
            _EXPECTED,
            _BROWSER
            | _EFFECTS
            | dict.fromkeys(("dx", "dy"), _number(-4096, 4096))
            | {"anchor_id": _text("Any anchor in the panel to scroll. Default: the page.")},
        ),
    ),
    "browser_open": Spec(
        "Open an address on one of the app's origins, or go back, and learn the edge.",
        _object(
            {},
            {
                "url": _text("Absolute, or relative to the page.", maxLength=8192),
                "back": _FLAG,
                "input_ref": _text("Lets replays give the address as this input."),
            }
            | _EXPECTED
            | _BROWSER
            | _EFFECTS,
        ),
        acts=True,
    ),
    "browser_replay": Spec(
        "Run a learned route in one call, even if the data has changed. If it stops, `writes` says what was done.",
        _object(_TARGET, _START | _BROWSER | _EFFECTS | _INPUTS | _VIA | _READ),
        acts=True,
    ),
    "desktop_observe": Spec("Map a Linux program's controls and text.", _object({}, _DESKTOP | _READ)),
    "desktop_click": Spec(
        "Click a desktop control if the expected screen still shows, and learn the edge.",
        _object(_CONTROL, _DESKTOP | _EFFECTS | _ROW_INPUT),
        acts=True,
    ),
    "desktop_replay": Spec(
        "Run a learned desktop route in one call, checking every screen.",
        _object(_TARGET, _START | _DESKTOP | _EFFECTS | _INPUTS | _VIA | _READ),
        acts=True,
    ),
}
