"""Adds Pulse's hooks to a host's settings and takes them out again, leaving all else as it is."""

import copy
import hashlib
import json
import os
import shlex
import stat
import sys
from pathlib import Path
from typing import Any, NamedTuple

from pulse_sessions import PulseError
from pulse_sessions.storage import data_folder, write_atomic

from pulse_sessions_transcripts.hooks.hosts import Host
from pulse_sessions_transcripts.hooks.json_edit import edited

MODULE = "pulse_sessions_transcripts.hooks"
HOST_TIMEOUT_S = 30
"""A backstop only: the hook gives up by itself, and silently, long before."""

Hooks = dict[str, list[Any]]
_RECORD_VERSION = 1


class _Found(NamedTuple):
    """What the file no longer shows about its state before the install. It is kept in Pulse's data folder."""

    existed: bool = True
    blank: str | None = None
    """The text of a file that held no settings."""
    empty: tuple[str, ...] = ()
    """The events, or `hooks` itself, that were present but empty."""


def hooks_for(host: Host, *, nudge: bool) -> Hooks:
    handler = {"type": "command", "command": _command(host, nudge), "timeout": HOST_TIMEOUT_S}
    events = {"Stop": None, **(host.tool_events if nudge else {})}
    return {event: [({"matcher": tools} if tools else {}) | {"hooks": [handler]}] for event, tools in events.items()}


def set_hooks(path: Path, wanted: Hooks) -> bool:
    """Makes `wanted` Pulse's only hooks in the file. False when that changes nothing."""
    text, encoding, mode = _read(path)
    before = _parse(text, path)
    record = data_folder() / "installs" / f"{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]}.json"
    found = _read_record(record) if _has_ours(before) else _as_found(text, before, exists=mode is not None)
    after = copy.deepcopy(before)
    hooks = after.setdefault("hooks", {})
    for event in dict.fromkeys([*hooks, *wanted]):
        groups = hooks.get(event, [])
        if isinstance(groups, list) and (new := _replaced(groups, wanted.get(event, []))) != groups:
            hooks[event] = new
            if not new and event not in found.empty:
                del hooks[event]
    if hooks == before.get("hooks", {}):
        return False
    if not hooks and "hooks" not in found.empty:
        del after["hooks"]
    if wanted and found != _Found():
        write_atomic(record, json.dumps({"version": _RECORD_VERSION, **found._asdict()}))
    if not after and not found.existed:
        path.resolve().unlink()
    else:
        new_text = edited(text if before else "\ufeff" * text.startswith("\ufeff") + "{\n}\n", after)
        write_atomic(path, (new_text if after or found.blank is None else found.blank).encode(encoding))
        if mode is not None:
            path.chmod(mode)
    if not wanted or found == _Found():
        record.unlink(missing_ok=True)
    return True


def _as_found(text: str, settings: dict[str, Any], *, exists: bool) -> _Found:
    empty = [event for event, groups in settings.get("hooks", {}).items() if groups == []]
    return _Found(exists, None if settings else text, (*empty, *["hooks"] * (settings.get("hooks") == {})))


def _read_record(record: Path) -> _Found:
    """Without a usable record, uninstalling still removes the hooks, and with them any list that is left empty."""
    try:
        data = json.loads(record.read_bytes())
        if data["version"] == _RECORD_VERSION and isinstance(data["blank"], str | None):
            return _Found(bool(data["existed"]), data["blank"], tuple(data["empty"]))
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return _Found()


def _has_ours(settings: dict[str, Any]) -> bool:
    return any(
        isinstance(groups, list) and _replaced(groups, []) != groups for groups in settings.get("hooks", {}).values()
    )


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
    """Replaces Pulse's hooks in place, since Codex remembers by position which hooks are trusted."""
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


def _read(path: Path) -> tuple[str, str, int | None]:
    """The text with any byte-order mark, its encoding, and the permissions, which are None for a missing file."""
    try:
        data = path.read_bytes()
        # Decode strictly and keep the line endings, since any change here would be written back to the file.
        encoding = json.detect_encoding(data).removesuffix("-sig")
        if encoding in ("utf-16", "utf-32"):
            encoding += "-le" if data.startswith(b"\xff") else "-be"
        return data.decode(encoding), encoding, stat.S_IMODE(path.stat().st_mode)
    except UnicodeDecodeError as error:
        raise PulseError(f"cannot parse {path}: {error}. It was left as it is; mend it and try again") from None
    except FileNotFoundError:
        return "", "utf-8", None
    except OSError as error:
        raise PulseError(f"cannot read {path}: {error.strerror}") from None


def _parse(text: str, path: Path) -> dict[str, Any]:
    text = text.removeprefix("\ufeff")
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
    """Refuses an object with a repeated key, since writing the file back would drop one of the values."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {json.dumps(key)} occurs twice")
        found[key] = value
    return found
