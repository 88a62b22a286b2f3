"""The JSON that tools return."""

from collections.abc import Sequence
from typing import Any

import attrs
from pulse_sessions.text import redact

from pulse_sessions_browser.acting.learning import Outcome
from pulse_sessions_browser.acting.pilot import Pilot
from pulse_sessions_browser.acting.replay import Replay
from pulse_sessions_browser.acting.steps import writes
from pulse_sessions_browser.chromium.driver import PageDriver
from pulse_sessions_browser.maps.model import Anchor, Edge, Screen, ScreenMap
from pulse_sessions_browser.screens.observation import Observation, in_view
from pulse_sessions_browser.screens.values import labelled

Json = dict[str, Any]

_COMPACT_LABEL = 80
_COMPACT_TEXT = 400
_COMPACT_OFFSCREEN = 40
_VALUE_LIMIT = 10_000
_GRID_KEYS = ("id", "role", "label", "actionable", "effect", "confidence")


def anchor_json(anchor: Anchor) -> Json:
    hidden = ("context",) if anchor.offscreen else ("context", "offscreen")
    return attrs.asdict(anchor, filter=lambda field, _: field.name not in hidden)


def edge_json(edge: Edge) -> Json:
    keys = ("source", "anchor_id", "target", "label", "effect", "verified", "operation")
    control = edge.control
    optional = {
        "input_ref": edge.input_ref,
        "secret": edge.secret,
        "row": control and control.row and control.row.identity,
        "row_input": control and control.row_input and control.row_input.ref,
        "lead_in": [step.label for step in edge.lead_in],
    }
    return {key: getattr(edge, key) for key in keys} | {key: value for key, value in optional.items() if value}


def cell_of(anchor: Anchor, screen_map: ScreenMap) -> tuple[int, int]:
    """The row and column that hold the anchor's centre."""
    box = anchor.bounds
    row, column = int((box.y + box.height / 2) * screen_map.rows), int((box.x + box.width / 2) * screen_map.columns)
    return max(0, min(row, screen_map.rows - 1)), max(0, min(column, screen_map.columns - 1))


def grid(screen: Screen, screen_map: ScreenMap) -> list[list[list[Json]]]:
    cells: list[list[list[Json]]] = [[[] for _ in range(screen_map.columns)] for _ in range(screen_map.rows)]
    for anchor in screen.anchors:
        if anchor.offscreen:
            continue
        row, column = cell_of(anchor, screen_map)
        cells[row][column].append({key: getattr(anchor, key) for key in _GRID_KEYS})
    return cells


def control_line(anchor: Anchor) -> str:
    marks = [mark for mark in ("selected", "disabled", "offscreen") if getattr(anchor, mark)]
    marks += [anchor.effect] if anchor.effect != "read" else []
    line = f"{anchor.id} {anchor.role} {_cut(anchor.label, _COMPACT_LABEL)}".rstrip()
    return f"{line} [{', '.join(marks)}]" if marks else line


def screen_json(screen: Screen, *, compact: bool) -> Json:
    head = {"screen_id": screen.id, "title": screen.title, "url": screen.url}
    if compact:
        text = " | ".join(anchor.label for anchor in screen.anchors if not anchor.actionable)
        # Buttons and fields come before links, of which a long page has hundreds.
        offscreen = sorted((a for a in screen.anchors if a.offscreen), key=lambda anchor: anchor.role == "link")
        left_out = {anchor.id for anchor in offscreen[_COMPACT_OFFSCREEN:]}
        controls = [control_line(a) for a in screen.anchors if a.actionable and a.id not in left_out]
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
        moved["note"] = f"The screen did not change. Replays will {'repeat' if outcome.kept else 'skip'} this step."
    if (control := outcome.step.control) and control.row_input:
        moved["row_input"] = control.row_input.ref
    if compact:
        return moved | observed_json(after, outcome.after, compact=True)
    transition = edge_json(outcome.transition) if outcome.transition else None
    return moved | {"transition": transition, "observed_title": after.title, "observed_url": after.url}


async def values_json(pilot: Pilot, seen: Observation, names: Sequence[str]) -> Json:
    """The named values, which are not stored. One that is missing or in doubt is null, with the reason in `unread`."""
    values: dict[str, str | None] = {}
    unread = {}
    for name in names:
        texts = set()
        for found in labelled(seen, name):
            if isinstance(found, str):
                texts.add(found)
            elif isinstance(pilot.driver, PageDriver) and (text := await pilot.driver.field_value(found)) is not None:
                texts.add(text)
        if len(texts) == 1:
            values[name] = _cut(redact(pilot.memory.typed.mask_secrets(texts.pop())), _VALUE_LIMIT)
        else:
            values[name] = None
            unread[name] = f"{len(texts)} values have this label" if texts else "no readable value has this label"
    return ({"values": values} if names else {}) | ({"unread": unread} if unread else {})


async def replay_json(pilot: Pilot, replay: Replay, read: Sequence[str], *, compact: bool) -> Json:
    result: Json = {"completed": not replay.reason, "steps_completed": len(replay.done)}
    if not replay.reason:
        result["target_screen"] = replay.expected
        result |= {} if replay.done else {"note": "The target already shows, so nothing was done."}
        result |= await values_json(pilot, replay.seen, read)
    elif replay.stale_start:
        result |= {"reason": replay.reason, "start_expected": replay.expected, "start_observed": replay.seen.id}
    else:
        result |= {"reason": replay.reason, "expected_screen": replay.expected, "observed_screen": replay.seen.id}
    if replay.reason:
        performed = enumerate((*replay.done, *filter(None, [replay.failed])), start=1)
        result["writes"] = [
            {"step": number, "operation": step.operation, "label": step.label, "effect": step.effect}
            | {"confirmed": number <= len(replay.done)}
            for number, step in performed
            if writes(step)
        ]
    if not compact:
        result["steps"] = [_step(edge, edge.target, verified=True) for edge in replay.done]
        result["steps"] += [_step(replay.failed, replay.seen.id, verified=False)] if replay.failed else []
    screen = pilot.screen_of(replay.seen, None if compact else await pilot.driver.screenshot())
    return result | observed_json(screen, replay.seen, compact=compact)


def _step(edge: Edge, reached: str, *, verified: bool) -> Json:
    return {"from": edge.source, "anchor_id": edge.anchor_id, "to": reached, "verified": verified}


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
