"""Finds routes over verified edges, for browser and desktop alike."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.maps.model import Edge, ScreenMap, one_line
from pulse_sessions_browser.maps.routines import Routine, Step
from pulse_sessions_browser.screens.effects import is_agreement

Route = tuple[Edge, ...]

_OPERATION_SYNONYMS = {"type": "fill", "press": "key"}


class Planner:
    def __init__(self, screen_map: ScreenMap) -> None:
        self._map = screen_map
        self._same: defaultdict[str, set[str]] = defaultdict(set)
        for screen in screen_map.screens:
            self._same[screen.id].update(screen.ids)
            for alias in screen.aliases:
                self._same[alias].update((alias, screen.id))
        self._edges: defaultdict[str, list[Edge]] = defaultdict(list)
        known = set(self._same)
        for edge in screen_map.transitions:
            if edge.verified and edge.source != edge.target and {edge.source, edge.target} <= known:
                self._edges[edge.source].append(edge)
        routable = [edge for edges in self._edges.values() for edge in edges]
        self._ways = Counter((edge.source, edge.target) for edge in routable)
        self._outcomes = Counter((edge.source, edge.anchor_id) for edge in routable)

    def named(self, name: str) -> set[str]:
        """The screens with this id, else title, else text, else control. A link to Settings is not yet Settings."""
        if self._same.get(name):
            return self._same[name]
        wanted = one_line(name).casefold()
        titled, showing, offering = set[str](), set[str](), set[str]()
        for screen in self._map.screens if wanted else ():
            if screen.title.casefold() == wanted:
                titled.add(screen.id)
            for anchor in screen.anchors:
                if anchor.label.casefold() == wanted:
                    (offering if anchor.actionable else showing).add(screen.id)
        return titled or showing or offering

    def route(self, start: str, target: str, usable: Callable[[Edge], bool] = lambda _: True) -> Route | None:
        """The shortest route, which is empty when `start` is the target."""
        goals = self.named(target)
        queue: deque[tuple[str, Route]] = deque([(self._map.screen(start).id, ())])
        taken = set()
        while queue:
            screen_id, route = queue.popleft()
            if screen_id in goals:
                return route
            for edge in self._leaving(screen_id):
                if edge.key not in taken and usable(edge) and (not route or self._may_follow(route[-1], edge)):
                    taken.add(edge.key)
                    queue.append((edge.target, (*route, edge)))
        return None

    def routine_routes(self, routine: Routine) -> Iterator[Route]:
        """Each way to read a routine as edges. Its `expected_state`s may all precede their steps, or all follow."""
        states = [self.named(step.expected_state) for step in routine.steps]
        final = self.named(routine.final_state)
        everywhere = {screen.id for screen in self._map.screens}
        if states:
            yield from self._chains(routine.steps, [*states, final])
            yield from self._chains(routine.steps, [everywhere, *states[:-1], states[-1] & final])

    def _chains(self, steps: tuple[Step, ...], states: list[set[str]]) -> Iterator[Route]:
        for start in sorted(states[0]):
            reached: dict[str, Route] = {start: ()}
            for step, allowed in zip(steps, states[1:], strict=True):
                reached = {
                    edge.target: (*route, edge)
                    for screen_id, route in reached.items()
                    for edge in self._edges_for(screen_id, step)
                    if edge.target in allowed
                }
            yield from reached.values()

    def _edges_for(self, screen_id: str, step: Step) -> list[Edge]:
        operation = _OPERATION_SYNONYMS.get(step.operation.lower(), step.operation.lower())
        if operation not in ("click", "fill", "key", "scroll"):
            raise PulseError(f"cannot run the operation '{step.operation}'; use click, fill, key or scroll")
        edges = [
            edge
            for edge in self._leaving(screen_id)
            if edge.operation == operation and step.anchor_id in (edge.anchor_id, edge.focus)
        ]
        anchor = self._map.screen(screen_id).anchor(step.anchor_id)
        if not edges and anchor and anchor.actionable and operation in ("click", "fill"):
            # A routine may name a step that leaves the screen as it is, such as "Copy".
            stay = Edge(
                source=screen_id,
                target=screen_id,
                anchor_id=anchor.id,
                label=anchor.label,
                effect=anchor.effect,
                context=anchor.context,
            )
            edges = [stay if operation == "click" else attrs.evolve(stay, operation="fill", effect="write")]
        return [attrs.evolve(edge, input_ref=step.input_ref or edge.input_ref) for edge in edges]

    def _leaving(self, screen_id: str) -> Iterator[Edge]:
        for same in sorted(self._same[screen_id], key=lambda other: (other != screen_id, other)):
            yield from self._edges[same]

    def _may_follow(self, previous: Edge, edge: Edge) -> bool:
        """Two rows' buttons can open one "Are you sure?", whose "Yes" then depends on which was pressed."""
        if not edge.after:
            return True
        if self._ways[previous.source, previous.target] > 1 and previous.anchor_id not in edge.after:
            return False
        # So can two records' pages, where only a query says which record is meant.
        confirms = is_agreement(edge.label) or previous.effect == edge.effect == "irreversible"
        varies = edge.effect != "read" and self._outcomes[edge.source, edge.anchor_id] > 1
        screens = self._same.keys() & edge.after
        return not (confirms or varies) or not screens or bool(screens & self._same[previous.source])
