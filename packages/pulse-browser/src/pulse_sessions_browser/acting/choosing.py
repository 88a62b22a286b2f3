"""Chooses the route that a replay means, or asks when several would do different things."""

import contextlib
from collections.abc import Collection, Iterator, Mapping

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.acting.pilot import Pilot
from pulse_sessions_browser.acting.planner import (
    Planner,
    Route,
    action_of,
    effects_of,
    entered_inputs,
    row_inputs,
    steps_of,
)
from pulse_sessions_browser.acting.steps import Binding, Refused, find_control, needs, prepares, writes
from pulse_sessions_browser.maps.model import Edge
from pulse_sessions_browser.screens.controls import NotFound
from pulse_sessions_browser.screens.observation import Observation, digest
from pulse_sessions_browser.screens.typed import TypedValues
from pulse_sessions_browser.screens.wording import Wording

_CHOICES_SHOWN = 8


@attrs.frozen(kw_only=True)
class Wish:
    """What a caller asked a replay to do."""

    target: str
    start: str | None = None
    authorized: Collection[str] = ()
    inputs: Mapping[str, str] = attrs.field(factory=dict)
    via: str = ""
    """A route's id, or the label of one of its steps."""


@attrs.frozen
class _Beginning:
    """One set of edges that a route may begin with."""

    edges: list[Edge]
    across_data: bool = False


class Chooser:
    """Looks for routes from the unchanged screen first, then from screens of the same structure."""

    def __init__(self, pilot: Pilot, seen: Observation, wish: Wish) -> None:
        self._pilot, self._seen, self._wish = pilot, seen, wish
        self._planner = Planner(pilot.map)
        self.name = next(filter(self._planner.named, self._names()), wish.target)
        """The target as the map has it."""
        self._goals = self._planner.named(self.name)
        self.by_id = self._planner.is_id(self.name)
        self._only_navigates = not wish.inputs and not set(wish.authorized) - {"read"}

    def choose(self) -> Route:
        """The route's steps. One that lacks an input or an effect is returned if no other fits, to give that error."""
        wish = self._wish
        stays = not wish.inputs and self._is_there()
        if stays and self._only_navigates:
            return ()
        unusable: Route | None = None
        # An input is meant to be typed if any route types it, and only otherwise to find a row that shows it.
        for must_type in (True, False) if wish.inputs else (True,):
            for beginning in self._beginnings():
                if found := self._search(beginning, must_type, usable_only=True):
                    return self._one_of([(), *found] if stays else found)
                if not stays and (found := self._search(beginning, must_type, usable_only=False)):
                    unusable = unusable or found[0]
                    if not self._only_navigates:  # Starting further along would leave out a learned step.
                        return steps_of(unusable)
        if stays or unusable:
            return steps_of(unusable or ())
        raise self._no_route()

    def _names(self) -> Iterator[str]:
        """The target may quote one of the replay's inputs, where the map has `[typed]` or the learned row's name."""
        target, inputs = self._wish.target, self._wish.inputs
        for edge in self._planner.edges:
            control = edge.control
            if control and control.row and control.row_input and inputs.get(control.row_input.ref):
                learned = control.row.name
                yield Wording(replacements=((inputs[control.row_input.ref], learned),)).replaced(target)
        yield from (target, TypedValues(inputs.values()).mask(target), self._pilot.memory.typed.mask(target))

    def _is_there(self) -> bool:
        """Whether the target shows already. With other data, that cannot be said of the outcome of a write."""
        pilot, seen, start = self._pilot, self._seen, self._wish.start
        if start and start not in self._goals and not pilot.is_at(seen, start):
            return False
        if any(pilot.is_at(seen, goal) for goal in self._goals):
            return True
        arrivals = [edge for edge in self._planner.edges if edge.target in self._goals]
        if self.by_id and any(writes(edge) or not (edge.sign and edge.sign.moved) for edge in arrivals):
            return start in self._goals
        return self.by_id and any(pilot.fits(seen, goal) for goal in self._goals)

    def _beginnings(self) -> Iterator[_Beginning]:
        pilot, seen, planner, start = self._pilot, self._seen, self._planner, self._wish.start
        # A click brings its control into view, so a route learned at another scroll position serves too.
        unchanged = [seen.id, *(screen.id for screen in pilot.map.screens if screen.lines == seen.content)]
        if start and not pilot.is_at(seen, start):
            unchanged = [start]
        exact = [edge for screen_id in dict.fromkeys(unchanged) for edge in planner.leaving(screen_id)]
        yield _Beginning(exact)
        fitting = {source for source in {edge.source for edge in planner.edges} if pilot.fits(seen, source)}
        alike = [edge for edge in reversed(planner.edges) if edge.sign and edge.source in fitting]
        openers = [edge for edge in alike if not edge.midway]
        yield _Beginning(openers)
        yield _Beginning([*exact, *openers], across_data=True)
        if self._only_navigates:
            yield _Beginning([edge for edge in alike if edge.sign and edge.sign.moved], across_data=True)
        if not start:
            yield _Beginning([edge for edge in planner.edges if edge.operation == "open"], across_data=True)

    def _search(self, beginning: _Beginning, must_type: bool, *, usable_only: bool) -> list[Route]:
        given, authorized = self._wish.inputs.keys(), ("read", *self._wish.authorized)

        def usable(edge: Edge) -> bool:
            allowed = all(needs(step)[0] in authorized for step in steps_of([edge]))
            return not usable_only or (allowed and entered_inputs([edge]) <= given)

        def uses_every_input(route: Route) -> bool:
            used = entered_inputs(route) | row_inputs(route, typed=False)
            return given <= (used if must_type else used | row_inputs(route, typed=True))

        found = list(
            self._planner.routes(
                beginning.edges,
                self._goals,
                usable=usable,
                is_complete=uses_every_input,
                across_data=beginning.across_data,
            )
        )
        first_steps = {route[0].key: steps_of(route)[0] for route in found}
        ready = {key for key, step in first_steps.items() if self._can_perform(step)}
        later = {edge.key for route in found if route[0].key in ready for edge in route[1:]}
        # A route whose first row is gone stays a candidate, so that the replay stops and no other takes its place.
        waiting = {key for key, step in first_steps.items() if step.control and step.control.row} - later
        return [route for route in found if route[0].key in ready | waiting] or found

    def _can_perform(self, step: Edge) -> bool:
        if step.operation == "open" or not step.control:
            return True
        row_value = self._wish.inputs.get(step.control.row_input.ref) if step.control.row_input else None
        with contextlib.suppress(NotFound, Refused):
            find_control(self._pilot, self._seen, step, Binding(check_record=False, row_value=row_value))
            return True
        return False

    def _one_of(self, routes: list[Route]) -> Route:
        by_effect: dict[object, Route] = {}
        for steps in map(steps_of, routes):
            by_effect.setdefault(effects_of(steps), steps)
        choices = list(by_effect.values())
        if via := self._wish.via.casefold():
            chosen = [route for route in choices if via in (route_id(route), *(s.label.casefold() for s in route))]
            if not chosen:
                raise PulseError(f"nothing was done: no route to the target goes via that. {_listed(choices)}")
            choices = chosen
        if () in choices and not self._wish.inputs:
            choices = [route for route in choices if not route or not prepares(route[-1])]
        choices = [route for route in choices if not any(_is_unfinished(route, other) for other in choices)]
        choices = [route for route in choices if not any(_is_detour(route, other) for other in choices)]
        if len(choices) > 1:
            raise PulseError(
                f"nothing was done: {len(choices)} routes lead to the target, and they differ in effect. "
                f"Call again with `via` set to the id of one. {_listed(choices)}"
            )
        return choices[0]

    def _no_route(self) -> PulseError:
        wish = self._wish
        for beginning in self._beginnings() if wish.inputs else ():
            routes = self._planner.routes(beginning.edges, self._goals, across_data=beginning.across_data)
            if found := list(routes):
                return unused_inputs(
                    min(found, key=lambda route: len(wish.inputs.keys() - inputs_of(route))), wish.inputs
                )
        if wish.inputs and self._is_there():
            return unused_inputs((), wish.inputs)
        known = "" if self._goals else "; no screen has that id, title or label"
        target = self._pilot.memory.typed.mask(wish.target)
        return PulseError(f"no verified route from {wish.start or self._seen.id} to '{target}'{known}")


def inputs_of(route: Route) -> frozenset[str]:
    """Every input that the route can take."""
    return entered_inputs(route) | row_inputs(route, typed=False) | row_inputs(route, typed=True)


def unused_inputs(route: Route, inputs: Collection[str]) -> PulseError:
    unused, taken = (
        ", ".join(f"'{ref}'" for ref in sorted(refs)) for refs in (set(inputs) - inputs_of(route), inputs_of(route))
    )
    return PulseError(f"nothing was done: the route would not use the input {unused}; it takes {taken or 'no input'}")


def route_id(route: Route) -> str:
    """Stays the same when the route is learned again on other data."""
    return "r-" + digest(repr(effects_of(route)), 8)


def _is_unfinished(route: Route, other: Route) -> bool:
    """Whether the route fills in a form and stops, where the other goes on to submit it."""
    mine, theirs = effects_of(route), effects_of(other)
    return bool(route) and prepares(route[-1]) and len(mine) < len(theirs) and theirs[: len(mine)] == mine


def _is_detour(route: Route, other: Route) -> bool:
    """Whether the route is the other one, from the same screen, with a visit to other screens on the way."""
    if not other or len(route) <= len(other) or route[0].source != other[0].source:
        return False
    left, extra = [action_of(step) for step in other], []
    for step in reversed(route):
        if left and action_of(step) == left[-1]:
            left.pop()
        else:
            extra.append(step)
    if left or action_of(route[-1]) != action_of(other[-1]):
        return False
    only_moves = all(not writes(step) or (not prepares(step) and (not step.sign or step.sign.moved)) for step in extra)
    return only_moves or not effects_of(other)


def _listed(routes: list[Route]) -> str:
    def described(step: Edge) -> str:
        row = step.control.row if step.control else None
        place = f" in {row.name}" if row and row.name != step.label else ""
        return f'{step.operation} "{step.label}"{place}' + (f" [{step.effect}]" if writes(step) else "")

    lines = (
        f"{route_id(route)}: {', '.join(map(described, route)) or 'do nothing'}" for route in routes[:_CHOICES_SHOWN]
    )
    return "Routes:\n" + "\n".join(lines)
