"""Checks a call's arguments and runs its tool, for the server and the command line alike."""

import functools
import json
from collections.abc import Awaitable, Callable
from typing import Any

import jsonschema
from pulse_sessions import PulseError
from pulse_sessions.text import mend_surrogates

from pulse_sessions_browser.acting.workspace import Workspace
from pulse_sessions_browser.server import map_tools, screen_tools
from pulse_sessions_browser.server.results import Json
from pulse_sessions_browser.server.schemas import SPECS

PREFIX = "pulse_"

_WITH_WORKSPACE: dict[str, Callable[..., Awaitable[Any]]] = {
    "map_record_screen": map_tools.map_record_screen,
    "map_record_transition": map_tools.map_record_transition,
    "map_get": map_tools.map_get,
    "map_route": map_tools.map_route,
    "routine_save": map_tools.routine_save,
    "routine_list": map_tools.routine_list,
    "routine_get": map_tools.routine_get,
    "browser_targets": screen_tools.browser_targets,
}
_WITH_PILOT: dict[str, Callable[..., Awaitable[Any]]] = {
    "routine_run": screen_tools.routine_run,
    "browser_observe": screen_tools.observe,
    "browser_click": screen_tools.click,
    "browser_fill": screen_tools.fill,
    "browser_key": screen_tools.key,
    "browser_scroll": screen_tools.scroll,
    "browser_open": screen_tools.open_address,
    "browser_replay": screen_tools.replay_route,
    "desktop_observe": screen_tools.observe,
    "desktop_click": screen_tools.click,
    "desktop_replay": screen_tools.replay_route,
}


async def call_tool(work: Workspace, tool: str, given: Json) -> Any:
    name = tool.removeprefix(PREFIX)
    if name not in SPECS:
        raise PulseError(f"there is no tool '{tool}'")
    arguments = {key: mend_surrogates(value) for key, value in given.items() if value is not None}
    if "compact" not in SPECS[name].schema["properties"]:
        arguments.pop("compact", None)
    _check(name, arguments)
    if name in _WITH_WORKSPACE:
        return await _WITH_WORKSPACE[name](work, **arguments)
    async with screen_tools.pilot_for(work, name, arguments) as pilot:
        return await _WITH_PILOT[name](pilot, **arguments)


@functools.cache
def _validator(name: str) -> jsonschema.Draft202012Validator:
    return jsonschema.Draft202012Validator(SPECS[name].schema)


def _check(name: str, arguments: Json) -> None:
    try:
        json.dumps(arguments, allow_nan=False)
    except ValueError:
        raise PulseError("invalid arguments: numbers must be finite") from None
    error = next(_validator(name).iter_errors(arguments), None)
    if error is None:
        return
    if error.validator in ("required", "additionalProperties"):
        problem = error.message
    else:  # The library's message would quote the value, which may be one meant for typing.
        problem = f"must satisfy {error.validator} {json.dumps(error.validator_value)}"
    raise PulseError(f"invalid {'.'.join(map(str, error.absolute_path)) or 'arguments'}: {problem}")
