"""Runs a whole route, checking each screen that it crosses."""

import functools
from collections.abc import Collection, Mapping

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.acting.pilot import Pilot
from pulse_sessions_browser.acting.planner import Planner, Route
from pulse_sessions_browser.acting.steps import Refused, needs, perform
from pulse_sessions_browser.maps.model import Edge
from pulse_sessions_browser.maps.routines import Routine
from pulse_sessions_browser.screens.effects import authorise
from pulse_sessions_browser.screens.observation import Observation


@attrs.frozen(kw_only=True)
class Replay:
    seen: Observation
    expected: str
    """The target, or the screen that did not show."""
    done: Route = ()
    failed: Edge | None = None
    """The step that was performed and led somewhere else."""
    reason: str = ""
    stale_start: bool = False


async def replay(
    pilot: Pilot, start: str | None, target: str, authorized: Collection[str], inputs: Mapping[str, str]
) -> Replay:
    """From `start`, or from whichever screen shows."""
    seen = await (pilot.look_for(start) if start else pilot.settle())
    if start and not pilot.is_at(seen, start):
        return _stale(pilot, seen, start)
    _remember(pilot, seen)

    def allowed(edge: Edge) -> bool:
        return needs(edge)[0] in ("read", *authorized) and (edge.operation != "fill" or edge.input_ref in inputs)

    planner = Planner(pilot.map)
    # A click brings its control into view, so a route learned at another scroll position serves too.
    starts = [seen.id, *(s.id for s in pilot.map.screens if s.lines == seen.content and s.id != seen.id)]
    # A route that is not allowed comes last, and then gives the error that says what it needs.
    routes = (planner.route(begin, target, usable) for usable in (allowed, lambda _: True) for begin in starts)
    route = next((found for found in routes if found or (found is not None and seen.id in planner.named(target))), None)
    if route is None:
        known = "" if planner.named(target) else "; no screen has that id, title or label"
        raise PulseError(f"no verified route from {start or seen.id} to '{target}'{known}")
    return await _run(pilot, seen, route, authorized, inputs)


async def run_routine(pilot: Pilot, routine: Routine, authorized: Collection[str], inputs: Mapping[str, str]) -> Replay:
    routes = list(Planner(pilot.map).routine_routes(routine))
    if not routes:
        raise PulseError(
            f"the steps of '{routine.id}' are not a chain of verified edges in the map '{routine.app_id}'; "
            "perform them once, and give each step's screen id as its expected_state"
        )
    seen = await pilot.look_for(routes[0][0].source)
    route = next((route for route in routes if pilot.is_at(seen, route[0].source)), None)
    if route is None:
        return _stale(pilot, seen, routes[0][0].source)
    declared = [(step.effect, edge.label) for step, edge in zip(routine.steps, route, strict=True) if step.effect]
    scrolls = {edge.label for edge in route if edge.operation == "scroll"}
    authorise([*map(needs, route), *(need for need in declared if need[1] not in scrolls)], authorized)
    return await _run(pilot, seen, route, authorized, inputs)


async def _run(
    pilot: Pilot, seen: Observation, route: Route, authorized: Collection[str], inputs: Mapping[str, str]
) -> Replay:
    authorise(map(needs, route), authorized)
    if missing := [edge for edge in route if edge.operation == "fill" and edge.input_ref not in inputs]:
        names = ", ".join(f"'{edge.input_ref or edge.anchor_id}' (for \"{edge.label}\")" for edge in missing)
        raise PulseError(f"nothing was done: inputs must give a value for {names}")
    for position, edge in enumerate(route):
        done = route[:position]
        try:
            if not pilot.is_at(seen, edge.source, any_scroll=True):
                raise Refused(pilot.difference(edge.source, seen))
            await perform(pilot, seen, edge, inputs.get(edge.input_ref, ""))
            arrived = functools.partial(pilot.is_at, screen_id=edge.target, any_scroll=True)
            if arrived(seen):  # Then its showing would prove nothing, so let the step take effect.
                await pilot.settle()
            seen = await pilot.wait_for(arrived, last=position == len(route) - 1)
        except Refused as refusal:
            seen = _remember(pilot, await pilot.look())
            return Replay(seen=seen, expected=edge.source, done=done, reason=f"step {position + 1}: {refusal}")
        except PulseError as error:
            raise PulseError(f'{error} (at step {position + 1} of {len(route)}, "{edge.label}")') from None
        if not arrived(seen):
            reason = f'diverged after step {position + 1}, "{edge.label}": {pilot.difference(edge.target, seen)}'
            return Replay(seen=_remember(pilot, seen), expected=edge.target, done=done, failed=edge, reason=reason)
        pilot.memory.last_edge = edge
    known = pilot.map.find(seen.id)
    if known and not {(a.id, a.context) for a in seen.anchors} <= {(a.id, a.context) for a in known.anchors}:
        pilot.record(pilot.screen_of(seen))  # The caller's next click is checked against the map's copy.
    return Replay(seen=_remember(pilot, seen), expected=route[-1].target if route else seen.id, done=route)


def _stale(pilot: Pilot, seen: Observation, start: str) -> Replay:
    reason = f"stale start: {pilot.difference(start, seen)}"
    return Replay(seen=_remember(pilot, seen), expected=start, reason=reason, stale_start=True)


def _remember(pilot: Pilot, seen: Observation) -> Observation:
    """Records the screen if it is news, so that the caller can carry on from it."""
    known = pilot.map.find(seen.id)
    if known is None or known.aliases != pilot.aliases(seen):
        pilot.record(pilot.screen_of(seen))
    return seen
