"""Performs a caller's step and records it as an edge, with what a replay needs to repeat it on other data."""

from collections.abc import Collection

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.acting.pilot import Pilot, Trail
from pulse_sessions_browser.acting.steps import (
    Binding,
    anchor_of,
    find_control,
    needs,
    perform,
    prepares,
    shown_forms,
    writes,
)
from pulse_sessions_browser.chromium.driver import PageDriver
from pulse_sessions_browser.maps.model import Edge, Sign
from pulse_sessions_browser.screens.controls import describe
from pulse_sessions_browser.screens.effects import authorise
from pulse_sessions_browser.screens.observation import Line, Observation
from pulse_sessions_browser.screens.signs import has_grown, learn_sign, with_late_parts
from pulse_sessions_browser.screens.wording import echo_mask, tells_of_success

_LEAD_IN_LIMIT = 100


@attrs.frozen
class Outcome:
    """What a step did."""

    before: Observation
    after: Observation
    step: Edge
    transition: Edge | None
    """The new edge, if the screen changed."""
    kept: bool
    """Whether replays will repeat the step."""


async def learn(
    pilot: Pilot, seen: Observation, step: Edge, authorized: Collection[str], value: str = "", row_ref: str = ""
) -> Outcome:
    """Performs a step and records it. With `row_ref`, that input chooses the control's row in replays."""
    authorise([needs(step)], authorized)
    if row_ref and step.effect == "irreversible":
        raise PulseError("nothing was done: an irreversible step is bound to its row, so it takes no input_ref")
    if not pilot.map.find(seen.id):
        pilot.record(pilot.screen_of(seen))
    finish_slow_step(pilot, seen)
    source, trail = pilot.screen_of(seen), _trail_to(pilot, seen)
    typed = dict(trail.typed) if trail else {}
    if anchor_id := anchor_of(step):
        # A field is chosen by its row or label, never by what was typed into it before.
        echoes = {} if seen.by_id[anchor_id].element.editable and not seen.by_id[anchor_id].element.row_id else typed
        step = attrs.evolve(step, control=describe(seen.by_id[anchor_id], seen, echoes, row_ref))
    binding = Binding(exact=step.effect == "irreversible")
    before, used = await perform(pilot, seen, step, value, lambda now: find_control(pilot, now, step, binding))
    entered = shown_forms(pilot, step, value)
    after = await pilot.settle()

    unsaved = (*(trail.unsaved if trail else ()), *entered)
    submitted = () if step.operation == "fill" else unsaved
    # Bringing a control into view scrolls the page, which is not the control's doing.
    changed = after.id != seen.id if step.operation == "scroll" else after.content != seen.content
    edge = attrs.evolve(
        _linked(step, trail, changed),
        target=after.id if changed else seen.id,
        verified=True,
        sign=_sign(step, before, after, used, submitted),
        to_end=step.operation == "scroll" and _scrolled_panel_to_end(pilot, seen, after),
    )
    kept = changed or _matters_unseen(pilot, edge, trail)
    absorbed = trail.edge if trail and kept and not changed and _is_quiet(trail.edge) else None
    pilot.record(source, pilot.screen_of(after), edge=edge if kept else None, instead_of=absorbed)

    if kept or after.reading.loading:
        is_open = not (edge.sign and edge.sign.moved) and (prepares(edge) or not writes(edge))
        typed |= {step.input_ref: entered[-1]} if entered else {}
        left = unsaved if prepares(edge) or not writes(edge) else ()
        pilot.memory.trail = Trail(pilot.map.app_id, edge, after, typed, left, is_open, before, used, submitted)
    elif trail:
        pilot.memory.trail = attrs.evolve(trail, seen=after, before=None)
    pilot.memory.show(after)
    return Outcome(seen, after, step, edge if changed else None, kept)


def finish_slow_step(pilot: Pilot, seen: Observation) -> None:
    """Points the last step's edge at the finished screen, if it ended on one that was loading or half drawn."""
    trail = pilot.memory.trail
    if not trail or not trail.before or trail.app_id != pilot.map.app_id or seen.reading.loading:
        return
    half, early = trail.seen, trail.edge
    if seen.content in (half.content, trail.before.content):
        return
    by_itself = bool(half.reading.visit) and half.reading.visit == seen.reading.visit
    if not half.reading.loading and not (by_itself and has_grown(half, seen)):
        return
    sign = with_late_parts(_sign(early, trail.before, seen, trail.used, trail.submitted), half, seen)
    edge = attrs.evolve(early, target=seen.id, sign=sign)
    others = [other for other in pilot.map.transitions if other.key != early.key]
    in_use = half.id == early.source or any(half.id in (other.source, other.target) for other in others)
    unfinished = [] if in_use else [attrs.evolve(pilot.screen_of(half), became=seen.id)]
    pilot.record(*unfinished, pilot.screen_of(seen), edge=edge, instead_of=early)
    pilot.memory.trail = attrs.evolve(trail, edge=edge, seen=seen, midway=trail.midway and not sign.moved)


def _trail_to(pilot: Pilot, seen: Observation) -> Trail | None:
    """The last step, if it led to this screen. Its data may have changed since, but nobody else may have acted."""
    trail = pilot.memory.trail
    if not trail or trail.app_id != pilot.map.app_id or trail.seen.reading.visit != seen.reading.visit:
        return None
    is_same = trail.seen.content == seen.content or (seen.reading.visit and pilot.fits(seen, trail.seen.id))
    return trail if is_same else None


def _linked(step: Edge, trail: Trail | None, changed: bool) -> Edge:
    """The step, with what it has to know of the steps before it."""
    if not trail:
        return step
    previous = trail.edge
    continues = (previous.target,) if previous.target != step.source else ()
    if not _is_quiet(previous):
        after = (previous.anchor_id, previous.source)
        return attrs.evolve(step, after=after, midway=trail.midway, continues=continues)
    quiet = [*previous.lead_in, attrs.evolve(previous, lead_in=())]
    if changed:  # A second try that worked replaces the tries that did not.
        quiet = [other for other in quiet if (other.operation, other.anchor_id) != (step.operation, step.anchor_id)]
    return attrs.evolve(
        step,
        after=previous.after,
        midway=previous.midway,
        continues=(*continues, *previous.continues),
        lead_in=tuple(quiet[-_LEAD_IN_LIMIT:]),
    )


def _is_quiet(edge: Edge) -> bool:
    return edge.source == edge.target


def _matters_unseen(pilot: Pilot, edge: Edge, trail: Trail | None) -> bool:
    """Whether a step that changed nothing on screen must still be replayed, as a silent Save must."""
    if edge.operation == "scroll":
        return isinstance(pilot.driver, PageDriver) and pilot.driver.scrolled.before != pilot.driver.scrolled.after
    retyped = trail and edge.operation == trail.edge.operation == "fill" and edge.anchor_id == trail.edge.anchor_id
    return writes(edge) and not retyped


def _scrolled_panel_to_end(pilot: Pilot, before: Observation, after: Observation) -> bool:
    """Whether reaching the end was what changed the screen. A replay then goes to the end, however long the text."""
    return isinstance(pilot.driver, PageDriver) and pilot.driver.scrolled.at_end and before.content != after.content


def _sign(step: Edge, before: Observation, after: Observation, used: Line | None, submitted: Collection[str]) -> Sign:
    sign = learn_sign(before, after, used, echo_mask(submitted), writes=writes(step))
    if step.operation != "fill":
        return sign
    # What a fill brings up, such as suggestions, depends on the value. Only a message like "Saved" is a sign.
    texts = tuple(filter(tells_of_success, sign.texts))
    return Sign(moved=sign.moved, texts=texts, usual_warnings=sign.usual_warnings)
