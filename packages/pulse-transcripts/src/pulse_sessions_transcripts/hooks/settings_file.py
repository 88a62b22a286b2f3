"""Adds Pulse's hooks to a host's settings and takes them out again, leaving all else as it is."""

import copy
import json
import re
import shlex
import stat
import sys
from pathlib import Path
from typing import Any

from pulse_sessions import PulseError
from pulse_sessions.storage import write_atomic

from pulse_sessions_transcripts.hooks.hosts import Host

MODULE = "pulse_sessions_transcripts.hooks"
HOST_TIMEOUT_S = 30
"""A backstop only: the hook gives up by itself, and silently, long before."""

Hooks = dict[str, list[Any]]


def hooks_for(host: Host, *, nudge: bool) -> Hooks:
    handler = {"type": "command", "command": _command(host, nudge), "timeout": HOST_TIMEOUT_S}
    events = {"Stop": None, **(host.tool_events if nudge else {})}
    return {event: [({"matcher": tools} if tools else {}) | {"hooks": [handler]}] for event, tools in events.items()}


def set_hooks(path: Path, wanted: Hooks) -> bool:
    """Makes `wanted` Pulse's only hooks in the file. False when that changes nothing."""
    text, mode = _read(path)
    before = _parse(text, path)
    after = copy.deepcopy(before)
    hooks = after.setdefault("hooks", {})
    for event in dict.fromkeys([*hooks, *wanted]):
        groups = hooks.get(event, [])
        if isinstance(groups, list) and (new := _replaced(groups, wanted.get(event, []))) != groups:
            hooks[event] = new
            if not new:
                del hooks[event]
    if hooks == before.get("hooks", {}):
        return False
    if not hooks:
        del after["hooks"]
    write_atomic(path, _laid_out_like(text, after))
    if mode is not None:
        path.chmod(mode)
    return True


def _command(host: Host, nudge: bool) -> str:
    # -E and -P: a hook runs in the user's project, whose files must not be importable in place of Pulse's own.
    arguments = f"-E -P -m {MODULE} {host.name}{' --nudge' * nudge}"
    if sys.platform == "win32":
        python = Path(sys.executable).as_posix()
        return f'"{python}" {arguments}' if " " in python else f"{python} {arguments}"
    # Stays quiet even when Pulse itself has been removed.
    return f"{shlex.quote(sys.executable)} {arguments} 2>/dev/null || true"


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and f" -m {MODULE} " in str(handler.get("command"))


def _replaced(groups: list[Any], wanted: list[Any]) -> list[Any]:
    """Ours keep their place, since Codex remembers which hooks are trusted by position."""
    result = []
    for group in groups:
        handlers = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(handlers, list) or not any(map(_is_ours, handlers)):
            result.append(group)
        elif others := [handler for handler in handlers if not _is_ours(handler)]:
            result.append(group | {"hooks": others})
        else:
            result, wanted = result + wanted, []
    return result + wanted


def _read(path: Path) -> tuple[str, int | None]:
    try:
        data = path.read_bytes()
        # Strictly, since a guess at a stray byte would be written back. Line endings are kept for the same reason.
        return data.decode(json.detect_encoding(data)), stat.S_IMODE(path.stat().st_mode)
    except UnicodeDecodeError as error:
        raise PulseError(f"cannot parse {path}: {error}. It was left as it is; mend it and try again") from None
    except FileNotFoundError:
        return "", None
    except OSError as error:
        raise PulseError(f"cannot read {path}: {error.strerror}") from None


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
        if not isinstance(settings, dict):
            raise ValueError("it is not a JSON object")
        json.dumps(settings, allow_nan=False)
        if not isinstance(hooks := settings.get("hooks", {}), dict):
            raise ValueError('"hooks" is not an object')
        for event in ("Stop", "PostToolUse", "PostToolUseFailure"):
            if not isinstance(hooks.get(event, []), list):
                raise ValueError(f'"hooks.{event}" is not a list')
    except (ValueError, RecursionError) as error:
        raise PulseError(f"cannot parse {path}: {error}. It was left as it is; mend it and try again") from None
    return settings


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Writing the file back would drop one of two values under the same key."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {json.dumps(key)} occurs twice")
        found[key] = value
    return found


def _laid_out_like(original: str, settings: dict[str, Any]) -> bytes:
    indent = re.search(r'\n([ \t]+)"', original)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    return text.replace("\n", "\r\n" if "\r\n" in original else "\n").encode("utf-8", "backslashreplace")
