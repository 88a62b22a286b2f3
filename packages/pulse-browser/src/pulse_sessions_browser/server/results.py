"""The JSON that tools return."""

from typing import Any

import attrs

from pulse_sessions_browser.acting.pilot import Pilot
from pulse_sessions_browser.acting.replay import Replay
from pulse_sessions_browser.acting.steps import Outcome
from pulse_sessions_browser.maps.model import Anchor, Edge, Screen, ScreenMap
from pulse_sessions_browser.screens.observation import Observation, in_view

Json = dict[str, Any]

_COMPACT_LABEL = 80
_COMPACT_TEXT = 400
_GRID_KEYS = ("id", "role", "label", "actionable", "effect", "confidence")


def anchor_json(anchor: Anchor) -> Json:
    return attrs.asdict(anchor, filter=lambda field, _: field.name != "context")


def edge_json(edge: Edge) -> Json:
    keys = ("source", "anchor_id", "target", "label", "effect", "verified", "operation")
    return {key: getattr(edge, key) for key in keys} | ({"input_ref": edge.input_ref} if edge.input_ref else {})


def cell_of(anchor: Anchor, screen_map: ScreenMap) -> tuple[int, int]:
    """The row and column that hold the anchor's centre."""
    box = anchor.bounds
    row, column = int((box.y + box.height / 2) * screen_map.rows), int((box.x + box.width / 2) * screen_map.columns)
    return max(0, min(row, screen_map.rows - 1)), max(0, min(column, screen_map.columns - 1))


def grid(screen: Screen, screen_map: ScreenMap) -> list[list[list[Json]]]:
    cells: list[list[list[Json]]] = [[[] for _ in range(screen_map.columns)] for _ in range(screen_map.rows)]
    for anchor in screen.anchors:
        row, column = cell_of(anchor, screen_map)
        cells[row][column].append({key: getattr(anchor, key) for key in _GRID_KEYS})
    return cells


def control_line(anchor: Anchor) -> str:
    marks = [mark for mark in ("selected", "disabled") if getattr(anchor, mark)]
    marks += [anchor.effect] if anchor.effect != "read" else []
    line = f"{anchor.id} {anchor.role} {_cut(anchor.label, _COMPACT_LABEL)}".rstrip()
    return f"{line} [{', '.join(marks)}]" if marks else line


def screen_json(screen: Screen, *, compact: bool) -> Json:
    head = {"screen_id": screen.id, "title": screen.title, "url": screen.url}
    if compact:
        text = " | ".join(anchor.label for anchor in screen.anchors if not anchor.actionable)
        controls = [control_line(anchor) for anchor in screen.anchors if anchor.actionable]
        return head | {"anchors": controls, "text": _cut(text, _COMPACT_TEXT)}
    return head | {
        "viewport": attrs.asdict(screen.viewport),
        "anchor_count": len(screen.anchors),
        "anchors": [anchor_json(anchor) for anchor in screen.anchors],
        "screenshot_sha256": screen.screenshot_sha256,
        "aliases": screen.aliases,
    }


def observed_json(screen: Screen, seen: Observation, *, compact: bool) -> Json:
    hidden = sum(element.actionable and not in_view(element) for element in seen.reading.elements)
    return screen_json(screen, compact=compact) | ({"controls_out_of_view": hidden} if hidden else {})


def outcome_json(pilot: Pilot, outcome: Outcome, *, compact: bool) -> Json:
    after = pilot.map.screen(outcome.after.id)
    moved = {"from_screen": outcome.before.id, "to_screen": after.id, "state_changed": outcome.transition is not None}
    if outcome.transition is None and outcome.step.operation != "scroll":
        moved["note"] = "The screen did not change, so replays will skip this step. If it matters, save a routine."
    if compact:
        return moved | observed_json(after, outcome.after, compact=True)
    transition = edge_json(outcome.transition) if outcome.transition else None
    return moved | {"transition": transition, "observed_title": after.title, "observed_url": after.url}


async def replay_json(pilot: Pilot, replay: Replay, *, compact: bool) -> Json:
    result: Json = {"completed": not replay.reason, "steps_completed": len(replay.done)}
    if not replay.reason:
        result["target_screen"] = replay.expected
    elif replay.stale_start:
        result |= {"reason": replay.reason, "start_expected": replay.expected, "start_observed": replay.seen.id}
    else:
        result |= {"reason": replay.reason, "expected_screen": replay.expected, "observed_screen": replay.seen.id}
    if not compact:
        result["steps"] = [_step(edge, edge.target, verified=True) for edge in replay.done]
        result["steps"] += [_step(replay.failed, replay.seen.id, verified=False)] if replay.failed else []
    screen = pilot.screen_of(replay.seen, None if compact else await pilot.driver.screenshot())
    return result | observed_json(screen, replay.seen, compact=compact)


def _step(edge: Edge, reached: str, *, verified: bool) -> Json:
    return {"from": edge.source, "anchor_id": edge.anchor_id, "to": reached, "verified": verified}


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
