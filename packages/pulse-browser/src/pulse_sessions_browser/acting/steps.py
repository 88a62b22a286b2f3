"""Performs one step. Learning and replay share this code, and so its guards."""

import re
import time
from collections.abc import Collection

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.acting.pilot import LOOK_AGAIN, Pilot
from pulse_sessions_browser.chromium.driver import PageDriver
from pulse_sessions_browser.drivers import Blocked, Effect
from pulse_sessions_browser.maps.model import Edge, Operation, scroll_delta
from pulse_sessions_browser.screens import described
from pulse_sessions_browser.screens.effects import authorise, is_destructive
from pulse_sessions_browser.screens.observation import Observation


class Refused(PulseError):
    """A guard stopped the step before it acted."""


class _Changed(Refused):
    """The control is not the one that was learned, though the page may yet make it so."""


@attrs.frozen
class Outcome:
    before: Observation
    after: Observation
    step: Edge
    transition: Edge | None


def control_step(pilot: Pilot, seen: Observation, screen_id: str, anchor_id: str, operation: Operation) -> Edge:
    """The step that uses a control, which the caller knows from the map's copy of the screen."""
    stored = pilot.map.find(screen_id)
    known = stored.anchor(anchor_id) if stored else None
    asked = Edge(source=screen_id, anchor_id=anchor_id, target="", context=known.context if known else "")
    anchor = seen.anchor(_find(pilot, seen, asked, anchor_id))
    return Edge(
        source=seen.id,
        anchor_id=anchor.id,
        target="",
        label=anchor.label,
        effect=anchor.effect if operation == "click" else "write",
        operation=operation,
        context=anchor.context,
        input_ref=_input_ref(anchor.label, anchor.id, seen) if operation == "fill" else "",
    )


def key_step(seen: Observation, key: str) -> Edge:
    effect: Effect = "write"
    label, context = f"press {key}", ""
    if seen.focused:
        anchor, element = seen.anchor(seen.focused), seen.by_id[seen.focused].element
        label, context = f"{label} in {anchor.label or anchor.role}", anchor.context
        if key == "enter" and (anchor.effect == "irreversible" or is_destructive(element.submits)):
            effect = "irreversible"
    return Edge(
        source=seen.id,
        anchor_id=f"key-{key}",
        target="",
        label=label,
        effect=effect,
        operation="key",
        focus=seen.focused,
        context=context,
    )


def scroll_step(seen: Observation, dx: float, dy: float) -> Edge:
    anchor_id = f"scroll-{round(dx, 2):g}-{round(dy, 2):g}"
    return Edge(
        source=seen.id, anchor_id=anchor_id, target="", label="scroll the viewport", effect="write", operation="scroll"
    )


def needs(step: Edge) -> tuple[Effect, str]:
    return "read" if step.operation == "scroll" else step.effect, step.label


async def learn(pilot: Pilot, seen: Observation, step: Edge, authorized: Collection[str], value: str = "") -> Outcome:
    """Performs a step, and records it as an edge if it changed the screen."""
    authorise([needs(step)], authorized)
    source = pilot.screen_of(seen)
    await perform(pilot, seen, step, value)
    after = await pilot.settle()
    # Bringing a control into view scrolls the page, which is not the control's doing.
    changed = after.id != seen.id if step.operation == "scroll" else after.content != seen.content
    previous = pilot.memory.last_edge
    led_here = (previous.anchor_id, previous.source) if previous and previous.target == seen.id else ()
    edge = attrs.evolve(step, target=after.id, verified=True, after=led_here) if changed else None
    pilot.record(*([] if pilot.map.find(seen.id) else [source]), pilot.screen_of(after), edge=edge)
    pilot.memory.last_edge = edge or previous
    if after.reading.loading:
        pilot.memory.unfinished = pilot.map.app_id, edge or attrs.evolve(step, after=led_here)
    return Outcome(seen, after, step, edge)


def finish_slow_step(pilot: Pilot, seen: Observation) -> None:
    """Points the last step's edge at the screen that has loaded since, rather than at its "Loading"."""
    if not pilot.memory.unfinished or seen.reading.loading:
        return
    (app_id, early), pilot.memory.unfinished = pilot.memory.unfinished, None
    if app_id == pilot.map.app_id and seen.id not in (early.source, early.target):
        pilot.memory.last_edge = attrs.evolve(early, target=seen.id, verified=True)
        pilot.record(edge=pilot.memory.last_edge, instead_of=early)


async def perform(pilot: Pilot, seen: Observation, step: Edge, value: str) -> None:
    """Acts on the screen `seen`, waiting a while for a control that is covered or moving."""
    deadline = time.monotonic() + pilot.patience.idle
    current, pilot.memory.unfinished = seen, None
    while True:
        try:
            return await _attempt(pilot, current, step, value)
        except _Changed:
            if time.monotonic() > deadline:
                raise
        except Blocked as blocked:
            if time.monotonic() > deadline:
                raise Refused(f'did not use "{step.label}": {pilot.memory.typed.mask(str(blocked))}') from None
        await pilot.driver.changed(LOOK_AGAIN)
        current = await pilot.wait_for(lambda now: now.content == seen.content, last=False)
        if current.content != seen.content:
            raise Refused(f'stale map: did not use "{step.label}": {pilot.difference(step.source, current)}')


async def _attempt(pilot: Pilot, seen: Observation, step: Edge, value: str) -> None:
    driver = pilot.driver
    if step.operation == "click":
        await driver.click(seen.by_id[_find(pilot, seen, step, step.anchor_id)].element)
    elif not isinstance(driver, PageDriver):
        raise Refused(f"a {step.operation} step needs a browser")
    elif step.operation == "fill":
        await driver.fill(seen.by_id[_find(pilot, seen, step, step.anchor_id)].element, value, step.keep_focus)
    elif step.operation == "key":
        focus = seen.by_id[_find(pilot, seen, step, step.focus)].element if step.focus else None
        await driver.press(step.anchor_id.removeprefix("key-"), focus)
    else:
        await driver.scroll(*(scroll_delta(step.anchor_id) or (0, 0)))


def _find(pilot: Pilot, seen: Observation, step: Edge, anchor_id: str) -> str:
    """The id, in this observation, of the control that the step means."""
    source = pilot.map.find(step.source)
    if source and not source.lines and (anchor := source.anchor(anchor_id)):
        if not (located := described.locate(anchor, source, seen)):
            raise Refused(f'cannot tell which control is "{anchor.label or anchor.id}" on this screen')
        anchor_id = located
    if anchor_id not in seen.by_id:
        raise Refused(f"the screen {seen.id} has no anchor '{anchor_id}'")
    live = seen.anchor(anchor_id)
    if not live.actionable:
        raise Refused(f'"{live.label}" is {live.role} text and not actionable')
    if live.disabled:
        raise Refused(f'"{live.label}" is disabled')
    if step.context and live.context != step.context:
        raise _Changed(
            f'stale map: "{live.label or live.role}" now leads elsewhere, looks different or belongs to another row'
        )
    element = seen.by_id[anchor_id].element
    if step.context and step.target and step.effect == "read" and element.effect != "read" and not element.editable:
        raise Refused(f"stale map: \"{live.label}\" now has the effect '{live.effect}'; learn the step again")
    return anchor_id


def _input_ref(label: str, anchor_id: str, seen: Observation) -> str:
    """The field's label as a name, or its id where the label would not be unique."""
    unique = sum(anchor.actionable and anchor.label == label for anchor in seen.anchors) <= 1
    return (unique and re.sub(r"\W+", "_", label.casefold()).strip("_")[:60]) or anchor_id
