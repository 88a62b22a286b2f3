"""Turns what a caller asks for into a step, with its label and effect."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

import attrs
from pulse_sessions.text import redact

from pulse_sessions_browser.acting.pilot import Pilot
from pulse_sessions_browser.acting.steps import Binding, Refused, by_anchor_id, find_control
from pulse_sessions_browser.drivers import Effect
from pulse_sessions_browser.maps.model import Edge, Operation, bare_url
from pulse_sessions_browser.screens.controls import NotFound, describe
from pulse_sessions_browser.screens.effects import is_destructive
from pulse_sessions_browser.screens.observation import Observation, digest, masked_url, shown

_PRIVATE_PARAMETER = re.compile(r"token|secret|passw|auth|session|signature|key|code|^sig$|^otp$", re.IGNORECASE)
_WRITING_ADDRESS = re.compile(r"\b(?:(?:log|sign) ?(?:out|off)|unsubscribe)\b", re.IGNORECASE)


def live_anchor(pilot: Pilot, seen: Observation, screen_id: str, anchor_id: str, operation: Operation) -> str:
    """The id on the screen `seen` of an anchor that the caller knows from the screen `screen_id`."""
    stored = pilot.map.find(screen_id)
    known = stored.anchor(anchor_id) if stored else None
    asked = Edge(source=screen_id, anchor_id=anchor_id, target="", context=known.context if known else "")
    earlier = pilot.memory.recent.get(screen_id)
    try:
        if pilot.is_at(seen, screen_id) or not earlier:
            return seen.id_of(by_anchor_id(pilot, seen, asked))
        line = by_anchor_id(pilot, earlier, asked)
        effect = earlier.effect(line.element) if operation in ("click", "double_click") else "write"
        kind: Operation = "hover" if operation == "scroll" else operation
        asked = attrs.evolve(asked, operation=kind, effect=effect, control=describe(line, earlier, {}))
        found = find_control(pilot, seen, asked, Binding(exact=effect == "irreversible"))
    except NotFound as problem:
        raise Refused(str(pilot.stale(pilot.memory.typed.mask(str(problem)), seen))) from None
    if not (live_id := seen.id_of(found) if found else ""):
        raise Refused(str(pilot.stale("the anchor is no longer in view", seen)))
    return live_id


def control_step(seen: Observation, anchor_id: str, operation: Operation) -> Edge:
    """A click, double click, hover, fill or upload."""
    anchor = seen.anchor(anchor_id)
    effect: Effect = "read" if operation == "hover" else anchor.effect
    # A double click on text or a field often starts an edit, and an upload clicks its control.
    if operation == "fill" or (operation in ("double_click", "upload") and effect == "read"):
        effect = "write"
    return Edge(
        source=seen.id,
        anchor_id=anchor.id,
        target="",
        label=anchor.label,
        effect=effect,
        operation=operation,
        context=anchor.context,
        input_ref=_input_ref(anchor.label, anchor.id, seen) if operation in ("fill", "upload") else "",
    )


def key_step(seen: Observation, key: str) -> Edge:
    """A key is as destructive as the control that it presses, and so is Delete outside a field."""
    label, context, presses, in_field = f"press {key}", "", False, False
    if seen.focused:
        anchor, element = seen.anchor(seen.focused), seen.by_id[seen.focused].element
        label, context, in_field = f"{label} in {anchor.label or anchor.role}", anchor.context, element.editable
        presses = key in ("enter", "space") and anchor.effect == "irreversible"
        presses = presses or (key == "enter" and is_destructive(element.submits))
    deletes = key in ("delete", "backspace") and not in_field
    return Edge(
        source=seen.id,
        anchor_id=f"key-{key}",
        target="",
        label=label,
        effect="irreversible" if presses or deletes else "write",
        operation="key",
        focus=seen.focused,
        context=context,
    )


def scroll_step(seen: Observation, dx: float, dy: float, inside: str) -> Edge:
    """Scrolls the panel that holds the anchor `inside`, or else the page."""
    return Edge(
        source=seen.id,
        anchor_id=f"scroll-{round(dx, 2):g}-{round(dy, 2):g}",
        target="",
        label=f"scroll the panel of {seen.anchor(inside).label[:60]}" if inside else "scroll the viewport",
        effect="write",
        operation="scroll",
        focus=inside,
    )


def open_step(seen: Observation, address: str, input_ref: str) -> Edge:
    """The step holds the address, unless that has a typed value or looks private. Then it is an input."""
    parts = urlsplit(address)
    parameters = parse_qsl(parts.query) + parse_qsl(parts.fragment.rpartition("?")[2])
    is_private = any(_PRIVATE_PARAMETER.search(name) for name, _ in parameters) or redact(address) != address
    if is_private or seen.typed.mask(rest := unquote(address.split("/", 3)[-1])) != rest:
        input_ref = input_ref or "address"
    place = shown(masked_url(bare_url(address), seen.typed))
    return Edge(
        source=seen.id,
        anchor_id="open-" + digest(input_ref or address),
        target="",
        label=f"open {place}",
        effect=address_effect(address),
        operation="open",
        input_ref=input_ref,
        address="" if input_ref else address,
    )


def address_effect(address: str) -> Effect:
    """What opening an address may do, judged by the words after its host."""
    parts = urlsplit(address)
    words = re.sub(r"[\W_]+", " ", unquote(f"{parts.path} {parts.query} {parts.fragment}"))
    return "irreversible" if is_destructive(words) else "write" if _WRITING_ADDRESS.search(words) else "read"


def back_step(seen: Observation) -> Edge:
    return Edge(source=seen.id, anchor_id="back", target="", label="go back", operation="back")


def _input_ref(label: str, anchor_id: str, seen: Observation) -> str:
    """The field's label as a name, or its id where the label would not be unique."""
    unique = sum(anchor.actionable and anchor.label == label and not anchor.offscreen for anchor in seen.anchors) <= 1
    fields = sum(line.element.editable and shown(line.label) == label for line in seen.lines)
    return (unique and fields <= 1 and re.sub(r"\W+", "_", label.casefold()).strip("_")[:60]) or anchor_id
