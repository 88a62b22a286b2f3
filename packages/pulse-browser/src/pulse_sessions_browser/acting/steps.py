"""Performs one step. Learning and replay share this code, and so its guards."""

import time
from collections.abc import Callable

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.acting.pilot import LOOK_AGAIN, Pilot
from pulse_sessions_browser.chromium.driver import PageDriver
from pulse_sessions_browser.drivers import Blocked, Effect, Element
from pulse_sessions_browser.maps.model import Edge, scroll_delta
from pulse_sessions_browser.screens import controls, described, records
from pulse_sessions_browser.screens.controls import NotFound
from pulse_sessions_browser.screens.observation import Line, Observation, shown
from pulse_sessions_browser.screens.wording import Wording

_FAR = 10_000_000
_TICKED_ROLES = frozenset({"checkbox", "radio", "option", "check box", "radio button"})


class Refused(PulseError):
    """A guard stopped the step before it acted."""


@attrs.frozen(kw_only=True)
class Binding:
    """How closely a step is tied to the screen that it was learned on."""

    wording: Wording = attrs.field(factory=Wording)
    exact: bool = False
    """The whole screen must be unchanged, as it must for an irreversible step."""
    whole_row: bool = False
    """The control's row must be unchanged, since an irreversible step follows."""
    check_record: bool = True
    """No earlier step chose or made the record, so the text around the control must show that it is the right one."""
    row_value: str | None = None


def needs(step: Edge) -> tuple[Effect, str]:
    """The effect to authorise, and the step's label."""
    return "read" if step.operation == "scroll" else step.effect, step.label


def writes(step: Edge) -> bool:
    return needs(step)[0] != "read"


def prepares(step: Edge) -> bool:
    """Whether the step only sets a form up for another step: a fill, a tick, or a key other than Enter or Escape."""
    if step.operation == "key":
        return step.anchor_id not in ("key-enter", "key-escape")
    ticks = step.operation == "click" and step.control is not None and step.control.role in _TICKED_ROLES
    return ticks or step.operation in ("fill", "upload")


def picks_record(step: Edge) -> bool:
    """Whether the step chooses one record from a list. A button in a block that only looks like a row does not."""
    control = step.control
    return bool(control and control.row and (control.row_input or not control.row.is_loose or control.destination))


def anchor_of(step: Edge) -> str:
    """The id of the anchor that the step acts on, if it has one."""
    return step.focus if step.operation in ("key", "scroll", "open", "back") else step.anchor_id


async def perform(
    pilot: Pilot, seen: Observation, step: Edge, value: str, find: Callable[[Observation], Line | None]
) -> tuple[Observation, Line | None]:
    """Acts on the line that `find` gives, waiting a while for one that is missing, covered or moving.

    Returns the screen and the line that it acted on.
    """
    deadline = time.monotonic() + pilot.patience.idle
    limit = time.monotonic() + pilot.patience.working
    while True:
        try:
            line = find(seen)
            await _act(pilot, seen, step, line.element if line else None, value)
            pilot.memory.recent.clear()
            return seen, line
        except (NotFound, Blocked) as problem:
            if time.monotonic() > (limit if seen.reading.loading else deadline):
                stale = "stale map: " if isinstance(problem, NotFound) else ""
                raise Refused(f'{stale}did not use "{step.label}": {pilot.memory.typed.mask(str(problem))}') from None
        await pilot.driver.changed(LOOK_AGAIN)
        seen = await pilot.wait_for(lambda _: True, last=False)


def find_control(pilot: Pilot, seen: Observation, step: Edge, binding: Binding) -> Line | None:
    """The line that the step acts on, after checking the screen, the control and its record."""
    unchanged = pilot.is_at(seen, step.source, any_scroll=True) and not binding.wording.replacements
    anchor_id, control = anchor_of(step), step.control
    if not unchanged:
        # An edge from an older map, or one that a caller recorded, lacks what finding it on other data needs.
        needs_same_data = (step.verified and not step.sign) or (anchor_id and not control)
        if needs_same_data or not pilot.fits(seen, step.source, binding.wording):
            raise NotFound(pilot.difference(step.source, seen, binding.wording))
        if binding.exact:
            why = pilot.difference(step.source, seen)
            raise NotFound(f"an irreversible step depends on this screen, so its data must be unchanged: {why}")
    if not anchor_id:
        return None
    is_text = control is not None and step.operation in ("hover", "scroll") and anchor_id not in seen.by_id
    if not control or (unchanged and binding.row_value is None and not is_text):
        line = by_anchor_id(pilot, seen, step)
        if not control or not controls.names_another(control, line, seen):
            return _usable(step, line)
    line = controls.locate(control, seen, binding.wording, binding.row_value, whole_row=binding.whole_row)
    if binding.exact and line is not by_anchor_id(pilot, seen, step):
        raise Refused(f'did not use "{step.label}": an input cannot move an irreversible step to another row')
    if not unchanged and writes(step) and binding.check_record:
        why = records.other_record(control, line, seen, binding.wording) or records.other_options(control, line, seen)
        if why:
            raise NotFound(why)
    clicks = step.operation in ("click", "double_click")
    if clicks and seen.effect(line.element) == "irreversible" != step.effect:
        raise Refused(f"stale map: \"{step.label}\" now has the effect 'irreversible'; learn the step again")
    return _usable(step, line)


def by_anchor_id(pilot: Pilot, seen: Observation, step: Edge) -> Line:
    """The step's line on a screen that has not changed."""
    anchor_id, source = anchor_of(step), pilot.map.find(step.source)
    if source and not source.lines and (anchor := source.anchor(anchor_id)):
        if not (located := described.locate(anchor, source, seen)):
            raise Refused(f'cannot tell which control is "{anchor.label or anchor.id}" on this screen')
        anchor_id = located
    if anchor_id not in seen.by_id:
        raise Refused(f"the screen {seen.id} has no anchor '{anchor_id}'")
    live = seen.anchor(anchor_id)
    if step.context and live.context != step.context:
        raise NotFound(f'"{live.label or live.role}" now leads elsewhere, looks different or belongs to another row')
    return seen.by_id[anchor_id]


def _usable(step: Edge, line: Line) -> Line:
    element, label = line.element, shown(line.label)
    if step.operation in ("hover", "scroll"):
        return line
    if not element.actionable:
        raise Refused(f'"{label}" is {element.role} text and not actionable')
    if element.disabled:
        raise NotFound(f'"{label}" is disabled')
    if step.context and step.target and step.effect == "read" and element.effect != "read" and not element.editable:
        raise Refused(f"stale map: \"{label}\" now has the effect '{element.effect}'; learn the step again")
    return line


async def _act(pilot: Pilot, seen: Observation, step: Edge, element: Element | None, value: str) -> None:
    driver, permissions = pilot.driver, pilot.permissions
    if step.operation == "click" and element:
        await driver.click(element)
    elif not isinstance(driver, PageDriver):
        raise Refused(f"a {step.operation} step needs a browser")
    elif step.operation == "key":
        await driver.press(step.anchor_id.removeprefix("key-"), element)
    elif step.operation == "scroll":
        dx, dy = scroll_delta(step.anchor_id) or (0, 0)
        await driver.scroll(dx, _FAR if step.to_end else dy, element)
    elif step.operation == "open":
        await driver.open(permissions.address(step.address or value, seen.reading.url, pilot.map))
    elif step.operation == "back":
        await driver.back(permissions.origins(pilot.map))
    elif element is None:
        raise Refused(f"the {step.operation} step names no control")
    elif step.operation == "double_click":
        await driver.click(element, clicks=2)
    elif step.operation == "hover":
        await driver.hover(element)
    elif step.operation == "upload":
        await driver.upload(element, permissions.file(value))
    elif step.secret:
        secret = permissions.secret(step.secret)
        await driver.fill_secret(element, secret.value, secret.origin, step.keep_focus)
    else:
        await driver.fill(element, value, step.keep_focus)


def shown_forms(pilot: Pilot, step: Edge, value: str) -> list[str]:
    """How a page may show the value that a step has just entered."""
    if step.operation == "upload":
        return [pilot.permissions.file(value).name]
    if step.operation == "fill" and not step.secret and isinstance(pilot.driver, PageDriver):
        return list(dict.fromkeys((value, pilot.driver.field_text)))
    return []
