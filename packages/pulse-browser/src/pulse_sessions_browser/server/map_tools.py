"""The tools that read and write maps and routines without touching a screen."""

import re
from typing import Any

import attrs
from pulse_sessions import PulseError
from pulse_sessions.cli import notice

from pulse_sessions_browser.acting.choosing import inputs_of
from pulse_sessions_browser.acting.planner import Planner
from pulse_sessions_browser.acting.workspace import Workspace
from pulse_sessions_browser.maps.files import converter
from pulse_sessions_browser.maps.model import Anchor, Edge, Screen, ScreenMap, Viewport, bare_url, now
from pulse_sessions_browser.maps.routines import Routine
from pulse_sessions_browser.screens import described
from pulse_sessions_browser.screens.observation import masked_url, shown
from pulse_sessions_browser.server.results import Json, anchor_json, edge_json, grid, screen_json

_INTERNAL_FIELDS = ("lines", "anchors", "structure", "became", "temporary")


async def map_record_screen(
    work: Workspace,
    app_id: str,
    url: str,
    title: str,
    viewport: Json,
    anchors: list[Json],
    columns: int = 8,
    rows: int = 12,
    screenshot_sha256: str | None = None,
    compact: bool = False,
) -> Json:
    if len({anchor["id"] for anchor in anchors}) < len(anchors):
        raise PulseError("two anchors have the same id")
    mask = work.memory.typed.mask
    screen = Screen(
        id="",
        app_id=app_id,
        url=masked_url(bare_url(url), work.memory.typed),
        title=shown(mask(title)),
        viewport=converter.structure(viewport, Viewport),
        anchors=tuple(converter.structure(a | {"label": shown(mask(a["label"]))}, Anchor) for a in anchors),
        screenshot_sha256=screenshot_sha256,
        observed_at=now(),
    )
    own_id = described.version_1_id(screen)

    def add(screen_map: ScreenMap) -> ScreenMap:
        nonlocal screen
        if not screen_map.screens:
            screen_map = attrs.evolve(screen_map, columns=int(columns), rows=int(rows))
        outline = described.outline(screen)
        same = (s for s in screen_map.screens if not s.lines and (own_id in s.ids or described.outline(s) == outline))
        ids = tuple(dict.fromkeys((*next((known.ids for known in same), ()), own_id)))
        screen = attrs.evolve(screen, id=ids[0], aliases=ids[1:])
        return screen_map.with_screen(screen)

    screen_map = work.maps.update(app_id, add)
    result = {"app_id": app_id, "screen_id": screen.id, "anchor_count": len(screen.anchors)}
    return result if compact else result | {"grid": grid(screen, screen_map)}


async def map_record_transition(
    work: Workspace, app_id: str, source: str, anchor_id: str, target: str, verified: bool
) -> Json:
    screen_map = work.maps.existing(app_id)
    start, end = screen_map.screen(source), screen_map.screen(target)
    anchor = start.anchor(anchor_id)
    if anchor is None or not anchor.actionable:
        raise PulseError(f"the screen {source} has no actionable anchor '{anchor_id}'")
    edge = Edge(
        source=start.id,
        anchor_id=anchor_id,
        target=end.id,
        label=anchor.label,
        effect=anchor.effect,
        verified=verified,
        context=anchor.context,
    )
    if learned := next((known for known in screen_map.transitions if known.key == edge.key and known.sign), None):
        edge = attrs.evolve(learned, verified=verified)  # Keeps what Pulse saw when it performed the step.
    work.maps.update(app_id, lambda current: current.with_edge(edge))
    return {"transition": edge_json(edge), "route_eligible": verified and start.id != end.id}


async def map_get(work: Workspace, app_id: str, screen_id: str | None = None, compact: bool = False) -> Json:
    screen_map = work.maps.existing(app_id)
    size = {"columns": screen_map.columns, "rows": screen_map.rows}
    if screen_id is None:
        screens = [
            {"id": s.id, "url": s.url, "title": s.title, "anchor_count": len(s.anchors)}
            | ({"aliases": s.aliases} if s.aliases else {})
            for s in screen_map.screens
        ]
        transitions = [_edge_line(edge) if compact else edge_json(edge) for edge in screen_map.transitions]
        return {"app_id": app_id, "grid": size, "screens": screens, "transitions": transitions}
    screen = screen_map.screen(screen_id)
    if compact:
        return {"screen": screen_json(screen, compact=True)}
    whole = attrs.asdict(screen, filter=lambda field, _: field.name not in _INTERNAL_FIELDS)
    whole["anchors"] = [anchor_json(anchor) for anchor in screen.anchors]
    return {"screen": whole, "grid": grid(screen, screen_map), "grid_size": size}


async def map_route(work: Workspace, app_id: str, start: str, target: str) -> Json:
    route = Planner(work.maps.existing(app_id)).route(start, target)
    if route is None:
        return {"found": False, "route": None}
    steps = [edge_json(edge) for edge in route]
    end = route[-1].target if route else start
    return {"found": True, "route": {"start": start, "target": end, "steps": steps, "transition_count": len(steps)}}


async def routine_save(work: Workspace, **fields: Any) -> Json:
    """Saves a routine. Typed values are masked in its text, since callers tend to quote them."""
    mask, planner = work.memory.typed.mask, Planner(work.maps.load(fields["app_id"]))

    def state(name: str) -> str:
        return name if planner.named(name) or re.fullmatch(r"s-[0-9a-f]{20}", name) else mask(name)

    fields |= {key: mask(fields[key]) for key in ("name", "evidence")} | {"final_state": state(fields["final_state"])}
    fields["steps"] = [
        step
        | {key: mask(step[key]) for key in ("precondition", "postcondition") if key in step}
        | {"expected_state": state(step["expected_state"])}
        for step in fields["steps"]
    ]
    routine = converter.structure(fields | {"created_at": now()}, Routine)
    work.routines.save(routine)
    return routine.to_json()


async def routine_list(work: Workspace, app_id: str | None = None) -> list[Json]:
    routines, problems = work.routines.all()
    for problem in problems:
        notice(problem)
    keys = ("id", "app_id", "name", "status", "version", "created_at")
    return [{key: getattr(routine, key) for key in keys} for routine in routines if app_id in (None, routine.app_id)]


async def routine_get(work: Workspace, routine_id: str) -> Json:
    return work.routines.get(routine_id).to_json()


def _edge_line(edge: Edge) -> str:
    marks = [edge.effect, *sorted(filter(None, inputs_of((edge,)))), *([] if edge.verified else ["unverified"])]
    return f"{edge.source} > {edge.target} {edge.operation} {edge.anchor_id} {edge.label} [{', '.join(marks)}]"
