"""Runs a whole route, checking what each step depends on and that it worked."""

import itertools
import re
from collections.abc import Collection, Mapping

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.acting.choosing import Chooser, Wish, inputs_of, unused_inputs
from pulse_sessions_browser.acting.pilot import Pilot, Trail
from pulse_sessions_browser.acting.planner import Planner, Route, entered_inputs, row_inputs
from pulse_sessions_browser.acting.requests import address_effect
from pulse_sessions_browser.acting.steps import (
    Binding,
    Refused,
    find_control,
    needs,
    perform,
    picks_record,
    prepares,
    shown_forms,
    writes,
)
from pulse_sessions_browser.maps.model import Edge, ScreenMap, Sign
from pulse_sessions_browser.maps.routines import Routine
from pulse_sessions_browser.screens import controls
from pulse_sessions_browser.screens.effects import authorise
from pulse_sessions_browser.screens.observation import Line, Observation
from pulse_sessions_browser.screens.signs import Evidence
from pulse_sessions_browser.screens.wording import Wording, echo_mask

_CREATES = re.compile(r"\b(?:new|add|create|duplicate|copy|compose)\b", re.IGNORECASE)
_STARTS_AFRESH = re.compile(r"\b(?:new|create|compose|write)\b", re.IGNORECASE)


@attrs.frozen(kw_only=True)
class Replay:
    """How far a route got."""

    seen: Observation
    expected: str
    """The target, or the screen that did not show."""
    done: Route = ()
    failed: Edge | None = None
    """The step that was performed but did not have its learned outcome."""
    reason: str = ""
    stale_start: bool = False


async def replay(pilot: Pilot, wish: Wish) -> Replay:
    """From the wish's start, or from whichever screen shows."""
    seen = await (pilot.look_for(wish.start) if wish.start else pilot.settle())
    if wish.start and not pilot.fits(seen, wish.start):
        return _stale(pilot, seen, wish.start)
    _remember(pilot, seen)
    chooser = Chooser(pilot, seen, wish)
    route = _without_needless_scrolls(pilot, chooser.choose())
    return await _Run(pilot, route, wish.inputs, "" if chooser.by_id else chooser.name).run(seen, wish.authorized)


async def run_routine(pilot: Pilot, routine: Routine, authorized: Collection[str], inputs: Mapping[str, str]) -> Replay:
    routes = list(Planner(pilot.map).routine_routes(routine))
    if not routes:
        raise PulseError(
            f"the steps of '{routine.id}' are not a chain of verified edges in the map '{routine.app_id}'; "
            "perform them once, and give each step's screen id as its expected_state"
        )
    seen = await pilot.look_for(routes[0][0].source)
    unchanged = (route for route in routes if pilot.is_at(seen, route[0].source))
    alike = (route for route in routes if route[0].operation == "open" or pilot.fits(seen, route[0].source))
    if (route := next(itertools.chain(unchanged, alike), None)) is None:
        return _stale(pilot, seen, routes[0][0].source)
    declared = [(step.effect, edge.label) for step, edge in zip(routine.steps, route, strict=True) if step.effect]
    scrolls = {edge.label for edge in route if edge.operation == "scroll"}
    authorise([*map(needs, route), *(need for need in declared if need[1] not in scrolls)], authorized)
    return await _Run(pilot, _with_renamed_inputs(pilot, route), inputs).run(seen, authorized)


def writes_made(done: Route, failed: Edge | None) -> str:
    """A sentence for a caller who might try again. Fills are left out, since repeating one saves nothing."""
    made = [f'"{step.label}"' for step in done if writes(step) and step.operation != "fill"]
    if failed and writes(failed) and failed.operation != "fill":
        made.append(f'"{failed.label}" (outcome not confirmed)')
    return f" Already done, so check before you retry: {', '.join(made)}." if made else ""


class _Run:
    """One replay of one route."""

    def __init__(self, pilot: Pilot, route: Route, inputs: Mapping[str, str], target_name: str = "") -> None:
        self._pilot, self._route, self._inputs, self._target_name = pilot, route, inputs, target_name
        self._values = list(inputs.values())
        self._wording = Wording(echo_mask(self._values))
        self._record_is_known = False
        self._unsaved: tuple[str, ...] = ()

    async def run(self, seen: Observation, authorized: Collection[str]) -> Replay:
        pilot, route = self._pilot, self._route
        self._check_before_start(seen, authorized)
        for position, step in enumerate(route):
            done = route[:position]
            try:
                before, used = await self._perform(position, seen)
                seen, problem = await self._outcome(position, before, used)
            except Refused as refusal:
                reason = f"step {position + 1}: {refusal}.{writes_made(done, None)}"
                return Replay(seen=_remember(pilot, await pilot.look()), expected=step.source, done=done, reason=reason)
            except PulseError as error:
                # An error while acting may have come after the app took the action.
                where = f'(at step {position + 1} of {len(route)}, "{step.label}")'
                raise PulseError(f"{error} {where}.{writes_made(done, step)}") from None
            if problem:
                reason = f'diverged after step {position + 1}, "{step.label}": {problem}.{writes_made(done, step)}'
                return Replay(seen=_remember(pilot, seen), expected=step.target, done=done, failed=step, reason=reason)
        if route:  # The caller may carry on by hand, and then learns from here.
            last = attrs.evolve(route[-1], lead_in=())
            pilot.memory.trail = Trail(pilot.map.app_id, last, seen, dict(self._inputs), self._unsaved, prepares(last))
        return Replay(seen=_remember(pilot, seen), expected=route[-1].target if route else seen.id, done=route)

    def _check_before_start(self, seen: Observation, authorized: Collection[str]) -> None:
        """Raises for anything that would stop the route and can be known now."""
        pilot, route, inputs = self._pilot, self._route, self._inputs
        authorise(map(needs, route), authorized)
        if inputs.keys() - inputs_of(route):
            raise unused_inputs(route, inputs)
        required = entered_inputs(route)
        if route and not pilot.is_at(seen, route[0].source, any_scroll=True):
            required |= row_inputs(route, typed=True)
        if missing := required - inputs.keys():
            first_use = {ref: step for step in reversed(route) for ref in inputs_of((step,)) & missing}
            names = (f"'{ref or step.anchor_id}' (for \"{step.label}\")" for ref, step in reversed(first_use.items()))
            raise PulseError(f"nothing was done: inputs must give a value for {', '.join(names)}")
        for step in route:
            if step.secret:
                pilot.permissions.secret(step.secret)
            elif step.operation == "upload":
                pilot.permissions.file(inputs[step.input_ref])
            elif step.operation == "open":
                address = pilot.permissions.address(step.address or inputs[step.input_ref], seen.reading.url, pilot.map)
                authorise([(address_effect(address), step.label)], authorized)

    async def _perform(self, position: int, seen: Observation) -> tuple[Observation, Line | None]:
        pilot, step = self._pilot, self._route[position]
        row_input = step.control.row_input if step.control else None
        binding = Binding(
            wording=self._wording,
            exact=_must_be_unchanged(self._route[position:], pilot.map),
            whole_row=any(later.effect == "irreversible" for later in self._route[position:]),
            check_record=not self._record_is_known,
            row_value=self._inputs.get(row_input.ref) if row_input else None,
        )

        def find(now: Observation) -> Line | None:
            return None if step.operation == "open" else find_control(pilot, now, step, binding)

        value = self._inputs.get(step.input_ref, "")
        before, used = await perform(pilot, seen, step, value, find)
        pilot.memory.trail = None
        self._note_effect(step, value, before, used if binding.row_value is not None else None)
        return before, used

    def _note_effect(self, step: Edge, value: str, before: Observation, chosen_row: Line | None) -> None:
        """Updates how later screens may differ, now that the step has entered a value, or chosen or made a record."""
        if entered := shown_forms(self._pilot, step, value):
            self._values += entered
            self._unsaved += tuple(entered)
            self._wording = attrs.evolve(self._wording, inputs=echo_mask(self._values))
        if step.control and chosen_row:
            self._wording = self._wording.for_other_record(controls.renamed(step.control, chosen_row, before))
        submits = writes(step) and not prepares(step)
        opens_input = step.operation == "open" and not step.address
        if (submits and self._unsaved) or (step.operation == "click" and _CREATES.search(step.label)) or opens_input:
            self._wording = self._wording.for_other_record()
        opens_record = picks_record(step) and step.sign and step.sign.moved
        if (submits and self._unsaved) or opens_input or chosen_row or opens_record:
            self._record_is_known = True
        if submits:
            self._unsaved = ()

    async def _outcome(self, position: int, before: Observation, used: Line | None) -> tuple[Observation, str]:
        """Waits for the step's learned outcome. Returns the screen, and what is wrong with it if anything is."""
        pilot, step, last = self._pilot, self._route[position], position == len(self._route) - 1
        # The last write's result may be a new record, such as "Order 1043 placed".
        wording = self._wording.for_other_record() if last and writes(step) else self._wording
        evidence = self._evidence(position, before, used, wording)

        def problem(seen: Observation) -> str:
            if evidence and evidence.refusal(seen):
                return evidence.lacking(seen)
            # Without a learned sign, only the unchanged screen shows that the step worked.
            if not (
                pilot.fits(seen, step.target, wording) if step.sign else pilot.is_at(seen, step.target, any_scroll=True)
            ):
                return pilot.difference(step.target, seen, wording)
            if last and step.sign and self._target_name and not _shows(seen, self._target_name, wording):
                return f'"{wording.replaced(self._target_name)}" did not appear'
            return evidence.lacking(seen) if evidence else ""

        # If the screen already looks like the outcome, seeing it proves nothing until the step has taken effect.
        is_plain_fill = step.operation == "fill" and step.sign and not step.sign.texts
        if pilot.fits(before, step.target, wording) and not is_plain_fill:
            seen = await pilot.look()
            if not (evidence and evidence.appeared(seen)):
                await pilot.settle()
        slow = bool(step.sign and step.sign.late)

        def is_decided(now: Observation) -> bool:
            # A message of failure ends the wait, or it could fade and leave a screen that looks like success.
            return not problem(now) or bool(evidence and evidence.refusal(now))

        seen = await pilot.wait_for(is_decided, last=last, slow=slow)
        return seen, pilot.memory.typed.mask(problem(seen))

    def _evidence(self, position: int, before: Observation, used: Line | None, wording: Wording) -> Evidence | None:
        """What to require besides the right screen. On the way to a form, it is enough that nothing failed."""
        step = self._route[position]
        if not (sign := step.sign):
            return None
        decisive = position == len(self._route) - 1 or step.midway or step.effect == "irreversible"
        if sign.moved and not sign.late and not (writes(step) and (decisive or sign.announced)):
            return Evidence(Sign(usual_warnings=sign.usual_warnings), before, used, wording) if writes(step) else None
        if not writes(step) and not sign.texts:  # Sorting or scrolling other data may rightly change nothing.
            return None
        return Evidence(sign, before, used, wording, writes(step))


def _must_be_unchanged(rest: Route, screen_map: ScreenMap) -> bool:
    """Whether the first of these steps needs its screen exactly as it was learned.

    An irreversible step does. So do the steps before it, back to the one that says what it acts on: an address, a row
    that opens its record, or the opening of an empty form. A fill alone does not, or a basket could change unnoticed.
    """
    for step, following in zip(rest, (*rest[1:], None), strict=True):
        if step.effect == "irreversible":
            return True
        opens_form = following and following.operation in ("fill", "upload") and _STARTS_AFRESH.search(step.label)
        if step.operation == "open" or (opens_form and step.operation == "click") or _opens_own_page(step, screen_map):
            return False
    return False


def _opens_own_page(step: Edge, screen_map: ScreenMap) -> bool:
    """Whether the step leads from a row to that record's page, unlike a choice such as a way of delivery."""
    if not (picks_record(step) and step.control and step.control.row):
        return False
    if step.control.destination and not writes(step):
        return True
    target = screen_map.screen(step.target)
    names = (target.title, *((*target.structure.headings, *target.structure.dialog) if target.structure else ()))
    return any(step.control.row.name.casefold() in name.casefold() for name in names)


def _shows(seen: Observation, name: str, wording: Wording) -> bool:
    wanted = wording.learned(name)
    return any(wanted in wording.of_line(line) for line in seen.all_lines[1:])


def _without_needless_scrolls(pilot: Pilot, route: Route) -> Route:
    """Drops scrolls that only brought a control into view, since each step does that for itself."""

    def is_needless(step: Edge) -> bool:
        source, target = pilot.map.screen(step.source), pilot.map.screen(step.target)
        return step.operation == "scroll" and source is not target and source.lines == target.lines != ""

    last_action = max((index for index, step in enumerate(route) if step.operation != "scroll"), default=0)
    return tuple(step for index, step in enumerate(route) if index >= last_action or not is_needless(step))


def _with_renamed_inputs(pilot: Pilot, route: Route) -> Route:
    """A routine may give a fill's input another name. A row that shows that value then goes by the new name too."""
    learned = {step.key: step.input_ref for edge in pilot.map.transitions for step in (*edge.lead_in, edge)}
    names = {learned[step.key]: step.input_ref for step in route if step.input_ref and learned.get(step.key)}

    def renamed(step: Edge) -> Edge:
        if not step.control or not (row_input := step.control.row_input):
            return step
        own = step.input_ref if step.operation not in ("fill", "upload") else ""
        row_input = attrs.evolve(row_input, ref=own or names.get(row_input.ref, row_input.ref))
        return attrs.evolve(step, control=attrs.evolve(step.control, row_input=row_input))

    return tuple(map(renamed, route))


def _stale(pilot: Pilot, seen: Observation, start: str) -> Replay:
    reason = f"stale start: {pilot.difference(start, seen)}"
    return Replay(seen=_remember(pilot, seen), expected=start, reason=reason, stale_start=True)


def _remember(pilot: Pilot, seen: Observation) -> Observation:
    """Records the screen if the map lacks it or its anchors, so that the caller can carry on from it."""
    known = pilot.map.find(seen.id)
    has_anchors = known and {(a.id, a.context) for a in seen.anchors} <= {(a.id, a.context) for a in known.anchors}
    if not known or not has_anchors or known.aliases != pilot.aliases(seen):
        pilot.record(attrs.evolve(pilot.screen_of(seen), temporary=not known or known.temporary))
    pilot.memory.show(seen)
    return seen
