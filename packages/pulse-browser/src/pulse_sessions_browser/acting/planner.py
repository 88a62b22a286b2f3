"""Finds routes over verified edges, for browser and desktop alike."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import get_args

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.acting.steps import prepares, writes
from pulse_sessions_browser.maps.model import Edge, Operation, ScreenMap, one_line
from pulse_sessions_browser.maps.routines import Routine, Step
from pulse_sessions_browser.screens.effects import is_agreement
from pulse_sessions_browser.screens.structure import kind_of

Route = tuple[Edge, ...]

_OPERATION_SYNONYMS = {"type": "fill", "press": "key"}
_WAYS_PER_EDGE = 4
"""How many routes with different effects may share an edge. It keeps the search linear in the size of the map."""
_SEARCH_LIMIT = 100_000


def steps_of(route: Iterable[Edge]) -> Route:
    """The route's edges, each after the steps that lead in to it."""
    return tuple(step for edge in route for step in (*edge.lead_in, edge))


def entered_inputs(route: Iterable[Edge]) -> frozenset[str]:
    """The inputs that the route types, uploads or opens."""
    steps = [step for step in steps_of(route) if step.operation in ("fill", "upload", "open")]
    return frozenset(step.input_ref for step in steps if not step.secret and not step.address)


def row_inputs(route: Iterable[Edge], *, typed: bool) -> frozenset[str]:
    """The inputs that choose rows: those that a caller named, or with `typed` those that repeat a typed value."""
    chosen = [step.control.row_input for step in steps_of(route) if step.control and step.control.row_input]
    return frozenset(row_input.ref for row_input in chosen if row_input.typed == typed)


def action_of(step: Edge) -> tuple[str, ...]:
    """Equal for steps that do the same thing, though they were learned on different data."""
    control = step.control
    if control and control.row_input:
        return step.operation, control.row_input.label_pattern, control.row_input.ref
    row = control.row.identity if control and control.row else ()
    which = step.anchor_id if not control or control.ambiguous or (control.row and control.row.match == "text") else ""
    return step.operation, step.label, step.input_ref, step.address, which, control.icon if control else "", *row


def effects_of(route: Iterable[Edge]) -> tuple[tuple[str, ...], ...]:
    """Equal for routes that write the same things to the same records."""
    steps = steps_of(route)
    last_write = max((index for index, step in enumerate(steps) if writes(step)), default=-1)
    actions = [action_of(step) for step in steps[: last_write + 1] if writes(step) or _opens_record(step)]
    # Filling a field twice in a row has the effect of filling it once.
    return tuple(
        now for now, later in zip(actions, [*actions[1:], ()], strict=False) if now != later or now[0] != "fill"
    )


def _opens_record(step: Edge) -> bool:
    """Whether a link says which record the later writes go to. One with a row to itself may be a menu's."""
    control = step.control
    return bool(control and control.row and (control.row_input or not control.row.is_loose))


class Planner:
    """Searches one map."""

    def __init__(self, screen_map: ScreenMap) -> None:
        self._map = screen_map
        self._same: defaultdict[str, set[str]] = defaultdict(set)
        for screen in screen_map.screens:
            self._same[screen.id].update(screen.ids)
            for alias in (*screen.aliases, *filter(None, [screen.became])):
                self._same[alias].update((alias, screen.id))
                self._same[screen.id].add(alias)
        known = set(self._same)
        self.edges = [
            edge
            for edge in screen_map.transitions
            if edge.verified and (edge.source != edge.target or edge.sign) and {edge.source, edge.target} <= known
        ]
        self._leaving_by_id: defaultdict[str, list[Edge]] = defaultdict(list)
        for edge in self.edges:
            for source in (edge.source, *edge.continues):
                self._leaving_by_id[source].append(edge)
        self._ways = Counter((edge.source, edge.target) for edge in self.edges)
        self._outcomes = Counter((edge.source, edge.anchor_id) for edge in self.edges)

    def is_id(self, name: str) -> bool:
        return bool(self._same.get(name))

    def named(self, name: str) -> set[str]:
        """The screens with this id, else title, else text, else control. A link to Settings is not yet Settings."""
        if self.is_id(name):
            return self._same[name]
        wanted = one_line(name).casefold()
        titled, showing, offering, offscreen = set[str](), set[str](), set[str](), set[str]()
        for screen in self._map.screens if wanted else ():
            if screen.title.casefold() == wanted:
                titled.add(screen.id)
            for anchor in screen.anchors:
                if anchor.label.casefold() == wanted:
                    (offscreen if anchor.offscreen else offering if anchor.actionable else showing).add(screen.id)
            if screen.structure and wanted in map(str.casefold, screen.structure.headings):
                showing.add(screen.id)
        return titled or showing or offering or offscreen

    def route(self, start: str, target: str) -> Route | None:
        """The shortest route, which is empty when `start` is the target."""
        start, goals = self._map.screen(start).id, self.named(target)
        if start in goals:
            return ()
        found = next(self.routes(self.leaving(start), goals), None)
        return steps_of(found) if found else None

    def routes(
        self,
        first_edges: Iterable[Edge],
        goals: Collection[str],
        *,
        usable: Callable[[Edge], bool] = lambda _: True,
        is_complete: Callable[[Route], bool] = lambda _: True,
        across_data: bool = False,
    ) -> Iterator[Route]:
        """Routes to a goal that differ in effect or in how they begin, shortest first.

        With `across_data`, a route may join edges that were learned on the same screen with different data.
        """
        joins = self._joins() if across_data else {}
        queue: deque[Route] = deque((edge,) for edge in first_edges if usable(edge))
        ways: defaultdict[object, set[object]] = defaultdict(set)
        for _ in range(_SEARCH_LIMIT):
            if not queue:
                return
            route = queue.popleft()
            last, inputs = route[-1], entered_inputs(route)
            known, effects = ways[route[0].key, last.key, inputs], effects_of(route)
            if effects in known or len(known) >= _WAYS_PER_EDGE:
                continue
            known.add(effects)
            if last.target in goals and is_complete(route):
                yield route
                # The route goes on if a form is still unsaved, or if the step before had reached a goal too.
                if not prepares(last) and last.source not in goals:
                    continue
            if _goes_in_a_circle(route):
                continue
            following = (*self.leaving(last.target), *joins.get(last.target, ()))
            taken = {edge.key for edge in route}
            allowed = (edge for edge in following if edge.key not in taken and self._may_follow(last, edge))
            queue.extend((*route, edge) for edge in allowed if usable(edge))

    def leaving(self, screen_id: str) -> list[Edge]:
        same = sorted(self._same[screen_id], key=lambda other: (other != screen_id, other))
        return [edge for other in same for edge in self._leaving_by_id[other]]

    def routine_routes(self, routine: Routine) -> Iterator[Route]:
        """Each way to read a routine as edges. Its `expected_state`s may all precede their steps, or all follow."""
        states = [self.named(step.expected_state) for step in routine.steps]
        final = self.named(routine.final_state)
        everywhere = {screen.id for screen in self._map.screens}
        if states:
            yield from self._chains(routine.steps, [*states, final])
            yield from self._chains(routine.steps, [everywhere, *states[:-1], states[-1] & final])

    def _joins(self) -> dict[str, list[Edge]]:
        """For each screen, the edges that can begin a job on another snapshot of the same kind."""
        kinds = {screen.id: kind_of(screen) for screen in self._map.screens}
        by_kind: defaultdict[object, list[Edge]] = defaultdict(list)
        for edge in self.edges:
            if edge.sign and not edge.midway and edge.effect != "irreversible" and not is_agreement(edge.label):
                by_kind[kinds.get(edge.source)].append(edge)
        return {screen_id: by_kind[kind] for screen_id, kind in kinds.items()}

    def _chains(self, steps: tuple[Step, ...], states: list[set[str]]) -> Iterator[Route]:
        for start in sorted(states[0]):
            reached: dict[str, Route] = {start: ()}
            for step, allowed in zip(steps, states[1:], strict=True):
                reached = {
                    edge.target: (*route, edge)
                    for screen_id, route in reached.items()
                    for edge in self._edges_for(screen_id, step)
                    if edge.target in allowed or any(later.source in allowed for later in self.leaving(edge.target))
                }
            yield from reached.values()

    def _edges_for(self, screen_id: str, step: Step) -> list[Edge]:
        operation = _OPERATION_SYNONYMS.get(step.operation.lower(), step.operation.lower())
        if operation not in get_args(Operation):
            raise PulseError(f"cannot run the operation '{step.operation}'; use {', '.join(get_args(Operation))}")
        edges = [
            edge
            for edge in steps_of(self.leaving(screen_id))
            if edge.operation == operation and step.anchor_id in (edge.anchor_id, edge.focus)
        ]
        anchor = self._map.screen(screen_id).anchor(step.anchor_id)
        if not edges and anchor and anchor.actionable and operation in ("click", "fill"):
            # A routine may name a step that was never learned because it leaves the screen as it is.
            stay = Edge(
                source=screen_id,
                target=screen_id,
                anchor_id=anchor.id,
                label=anchor.label,
                effect=anchor.effect,
                context=anchor.context,
            )
            edges = [stay if operation == "click" else attrs.evolve(stay, operation="fill", effect="write")]
        return [attrs.evolve(edge, input_ref=step.input_ref or edge.input_ref, lead_in=()) for edge in edges]

    def _may_follow(self, previous: Edge, edge: Edge) -> bool:
        """Whether the edge was learned after this one, in the cases where what it does depends on that.

        Two rows' buttons can open the same "Are you sure?", whose "Yes" acts on whichever was pressed.
        """
        if not edge.after:
            return True
        if self._ways[previous.source, previous.target] > 1 and previous.anchor_id not in edge.after:
            return False
        # Two records' pages can lead to the same confirmation too, where only a query says which is meant.
        confirms = is_agreement(edge.label) or previous.effect == edge.effect == "irreversible"
        varies = edge.effect != "read" and self._outcomes[edge.source, edge.anchor_id] > 1
        screens = self._same.keys() & edge.after
        if not (confirms or varies or edge.operation == "back") or not screens:
            return True
        return bool(screens & self._same[previous.source])


def _goes_in_a_circle(route: Route) -> bool:
    """Whether the route is back on a screen that it has been on, and has entered no input since."""
    for index in reversed(range(len(route))):
        if entered_inputs(route[index:]) - entered_inputs(route[:index]):
            return False
        if route[index].source == route[-1].target:
            return True
    return False
