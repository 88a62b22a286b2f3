"""The tools that look at a browser or a desktop, and act on it."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import cast
from urllib.parse import unquote

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.acting import requests
from pulse_sessions_browser.acting.choosing import Wish
from pulse_sessions_browser.acting.learning import finish_slow_step, learn
from pulse_sessions_browser.acting.pilot import Pilot
from pulse_sessions_browser.acting.replay import replay, run_routine
from pulse_sessions_browser.acting.workspace import Workspace
from pulse_sessions_browser.chromium.driver import PageDriver
from pulse_sessions_browser.maps.model import Edge, Operation, bare_url
from pulse_sessions_browser.maps.routines import Routine
from pulse_sessions_browser.screens.observation import DESKTOP_SCHEME, Observation, masked_url, shown
from pulse_sessions_browser.server.results import (
    Json,
    anchor_json,
    grid,
    observed_json,
    outcome_json,
    replay_json,
    values_json,
)


def pilot_for(work: Workspace, name: str, arguments: Json) -> AbstractAsyncContextManager[Pilot]:
    """Takes the arguments that say where to act out of `arguments`."""
    surface = name.partition("_")[0]
    app_id = arguments.pop("app_id", surface)
    if name == "routine_run":
        arguments["routine"] = work.routines.get(arguments.pop("routine_id"))
        app_id = arguments["routine"].app_id
        on_desktop = "application" in arguments or is_desktop_map(work, app_id)
        surface = "desktop" if on_desktop else "browser"
    port, target_url, application, driver = (
        arguments.pop(key, None) for key in ("port", "target_url", "application", "driver")
    )
    if surface == "desktop":
        return work.desktop(app_id, application, driver)
    return work.page(app_id, int(port) if port else None, target_url)


def is_desktop_map(work: Workspace, app_id: str) -> bool:
    """Whether the map is of a desktop program. In version 1 maps only the form of the anchor ids says so."""
    return any(
        screen.url.startswith(DESKTOP_SCHEME) or any(re.match(r"e-\d+-", anchor.id) for anchor in screen.anchors)
        for screen in work.maps.existing(app_id).screens
    )


async def browser_targets(work: Workspace, port: int | None = None, target_url: str | None = None) -> Json:
    typed = work.memory.typed
    async with work.browser(int(port) if port else None) as browser:
        await browser.refresh()
        chosen = browser.choose(target_url) if browser.pages or target_url else None
        pages = [
            # An untitled tab is called by its address, query and all.
            {"url": masked_url(bare_url(page.url), typed), "title": shown(typed.mask(_title(page.title, page.url)))}
            for page in reversed(browser.pages.values())
        ]
        url = masked_url(bare_url(chosen.url), typed) if chosen else None
        return {"port": browser.connection.port, "chosen": url, "pages": pages}


def _title(title: str, url: str) -> str:
    address, *rest = re.split("[?#]", title)
    return "" if rest and unquote(address) in unquote(url) else title


async def observe(pilot: Pilot, read: Sequence[str] = (), compact: bool = False) -> Json:
    seen = await pilot.settle()
    values = await values_json(pilot, seen, read)
    screen = pilot.screen_of(seen, None if compact else await pilot.driver.screenshot())
    finish_slow_step(pilot, seen)
    pilot.record(screen)
    pilot.memory.show(seen)
    return (
        values | observed_json(screen, seen, compact=compact) | ({} if compact else {"grid": grid(screen, pilot.map)})
    )


async def _control_step(pilot: Pilot, screen_id: str, anchor_id: str, operation: Operation) -> tuple[Observation, Edge]:
    seen = await pilot.expect(screen_id)
    live_id = requests.live_anchor(pilot, seen, screen_id, anchor_id, operation)
    return seen, requests.control_step(seen, live_id, operation)


async def click(
    pilot: Pilot,
    expected_screen: str,
    anchor_id: str,
    action: Operation = "click",
    input_ref: str = "",
    authorized_effects: Collection[str] = (),
    compact: bool = False,
) -> Json:
    seen, step = await _control_step(pilot, expected_screen, anchor_id, action)
    outcome = await learn(pilot, seen, step, authorized_effects, row_ref=input_ref)
    result = {"hovered" if action == "hover" else "clicked": True} | outcome_json(pilot, outcome, compact=compact)
    if seen.url.startswith(DESKTOP_SCHEME) and not compact:
        result["message"] = f'clicked "{step.label}"'
    return result


async def fill(
    pilot: Pilot,
    expected_screen: str,
    anchor_id: str,
    value: str | None = None,
    secret: str = "",
    file: str = "",
    authorized_effects: Collection[str] = (),
    keep_focus: bool = False,
    input_ref: str = "",
    compact: bool = False,
) -> Json:
    if (value is not None) + bool(secret) + bool(file) != 1:
        raise PulseError("invalid arguments: give exactly one of 'value', 'secret' and 'file'")
    seen, step = await _control_step(pilot, expected_screen, anchor_id, "upload" if file else "fill")
    input_ref = "" if secret else input_ref or step.input_ref
    step = attrs.evolve(step, keep_focus=keep_focus, input_ref=input_ref, secret=secret)
    outcome = await learn(pilot, seen, step, authorized_effects, value or file)
    return {
        "filled": True,
        "field": step.label,
        "value_length": None if value is None else cast(PageDriver, pilot.driver).typed_length,
        "submitted": False,
        "blurred": not keep_focus,
        "input_ref": input_ref or None,
    } | outcome_json(pilot, outcome, compact=compact)


async def key(
    pilot: Pilot, expected_screen: str, key: str, authorized_effects: Collection[str] = (), compact: bool = False
) -> Json:
    seen = await pilot.expect(expected_screen)
    step = requests.key_step(seen, key)
    if not pilot.is_at(seen, expected_screen):  # The data has changed, so the focus must be where the caller saw it.
        focus_id = pilot.memory.recent[expected_screen].focused
        moved = (focus_id and requests.live_anchor(pilot, seen, expected_screen, focus_id, "fill")) != seen.focused
        if moved or step.effect == "irreversible":
            raise pilot.stale(pilot.difference(expected_screen, seen), seen)
    outcome = await learn(pilot, seen, step, authorized_effects)
    focus = seen.anchor(seen.focused) if seen.focused else None
    return {
        "sent": key,
        "focused_element": (focus.label or focus.role) if focus else None,
        "focus_was_editable": bool(focus and seen.by_id[focus.id].element.editable),
    } | outcome_json(pilot, outcome, compact=compact)


async def scroll(
    pilot: Pilot,
    expected_screen: str,
    dx: float = 0,
    dy: float = 0,
    anchor_id: str = "",
    authorized_effects: Collection[str] = (),
    compact: bool = False,
) -> Json:
    if not dx and not dy:
        raise PulseError("give dx or dy; both are 0")
    seen = await pilot.expect(expected_screen)
    inside = anchor_id and requests.live_anchor(pilot, seen, expected_screen, anchor_id, "scroll")
    outcome = await learn(pilot, seen, requests.scroll_step(seen, dx, dy, inside), authorized_effects)
    scrolled = cast(PageDriver, pilot.driver).scrolled
    (x0, y0), (x1, y1) = scrolled.before, scrolled.after
    result = {
        "scrolled": scrolled.before != scrolled.after,
        "dx": dx,
        "dy": dy,
        "offset_before": {"x": x0, "y": y0},
        "offset_after": {"x": x1, "y": y1},
        "moved": {"x": x1 - x0, "y": y1 - y0},
        "at_end": scrolled.at_end,
    } | outcome_json(pilot, outcome, compact=compact)
    if compact:
        return result
    screen = pilot.map.screen(outcome.after.id)
    return result | {"grid": grid(screen, pilot.map), "anchors": [anchor_json(anchor) for anchor in screen.anchors]}


async def open_address(
    pilot: Pilot,
    url: str = "",
    back: bool = False,
    input_ref: str = "",
    expected_screen: str = "",
    authorized_effects: Collection[str] = (),
    compact: bool = False,
) -> Json:
    if bool(url) == back:
        raise PulseError("invalid arguments: give either 'url' or 'back'")
    seen = await (pilot.expect(expected_screen) if expected_screen else pilot.settle())
    if not pilot.map.screens:  # An app's first origin is the one that its tab shows.
        pilot.record(pilot.screen_of(seen))
    address = url and pilot.permissions.address(url, seen.reading.url, pilot.map)
    step = requests.back_step(seen) if back else requests.open_step(seen, address, input_ref)
    outcome = await learn(pilot, seen, step, authorized_effects, address)
    named = {"input_ref": step.input_ref} if step.input_ref else {}
    return {"opened": True} | named | outcome_json(pilot, outcome, compact=compact)


async def replay_route(
    pilot: Pilot,
    target: str,
    start: str | None = None,
    authorized_effects: Collection[str] = (),
    inputs: Mapping[str, str] | None = None,
    via: str = "",
    read: Sequence[str] = (),
    compact: bool = False,
) -> Json:
    wish = Wish(target=target, start=start, authorized=authorized_effects, inputs=inputs or {}, via=via)
    return await replay_json(pilot, await replay(pilot, wish), read, compact=compact)


async def routine_run(
    pilot: Pilot,
    routine: Routine,
    authorized_effects: Collection[str] = (),
    inputs: Mapping[str, str] | None = None,
    read: Sequence[str] = (),
    compact: bool = False,
) -> Json:
    done = await run_routine(pilot, routine, authorized_effects, inputs or {})
    return await replay_json(pilot, done, read, compact=compact)
