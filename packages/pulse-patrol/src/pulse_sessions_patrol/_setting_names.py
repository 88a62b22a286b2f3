"""Names settings that are misspelt or in the wrong table, since either would silently switch a check off."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pulse_sessions import PulseError, Settings

MODEL_KEYS = ("model", "base_url", "timeout_s", "retries")
KEYS = {
    "patrol": ("autonomy", "webhook", "webhook_format", "heartbeat", "daily_tokens", "run_tokens", *MODEL_KEYS),
    "patrol.thresholds": ("cpu", "memory", "storage_warning", "storage_critical"),
    "patrol.host": ("enabled",),
    "patrol.smartctl": ("enabled", "json_dir", "command"),
    "patrol.systemd": ("enabled", "command"),
    "patrol.docker": ("enabled", "command"),
    "patrol.zfs": ("enabled", "command"),
    "patrol.mdraid": ("enabled", "path"),
    "patrol.prometheus": ("url", "token", "ca_file", "alerts"),
    "patrol.proxmox": ("url", "token", "ca_file", "let_drives_sleep"),
    # In these the user chooses the names.
    "patrol.actions": (),
    "patrol.backups": (),
    "patrol.probes": (),
}
_SUBTABLES = [name.removeprefix("patrol.") for name in KEYS if name != "patrol"]
# No other part of Pulse has settings of these names, so they are out of place in any other table.
_ONLY_OURS = {*KEYS["patrol"], "storage_warning", "storage_critical", "json_dir", "let_drives_sleep"} - {*MODEL_KEYS}
_USER_NAMED_TABLES = ("signals", "tools", "phrases", "prices")
_CLOSE = 0.82


def right_place(key: str) -> str | None:
    """Where a key of this name belongs, as the end of a sentence. None if the patrol has no such key."""
    if key in _SUBTABLES:
        return f"it belongs in a table named [patrol.{key}]"
    tables = [f"[{table}]" for table, keys in KEYS.items() if key in keys]
    return f"it belongs under {' or '.join(tables)}" if tables else None


def check_keys(settings: Settings, table: str, known: Collection[str] | None = None) -> None:
    """Raises `PulseError` for the first key in one of the patrol's tables that has no meaning there."""
    known = KEYS[table] if known is None else known
    for key in settings.table(table):
        if key in known:
            continue
        every_key = [*_SUBTABLES, *(each for keys in KEYS.values() for each in keys)]
        if place := right_place(key):
            hint = place
        elif close := difflib.get_close_matches(key, known, 1):
            hint = f"did you mean {close[0]}?"
        else:
            hint = _near_miss(key, every_key) or f"choose from {', '.join(known)}"
        raise PulseError(f"[{table}] has no setting '{key}'; {hint}")


def stray_settings(settings: Settings) -> list[str]:
    """A notice for each of the patrol's settings that stands outside its tables, or in a misspelt variable."""
    return [*_stray_keys(settings.values, ""), *_stray_variables(settings.environment)]


def _stray_keys(table: Mapping[str, Any], path: str) -> Iterator[str]:
    ours = _ONLY_OURS if path else {*_ONLY_OURS, *_SUBTABLES, *MODEL_KEYS, *KEYS["patrol.thresholds"]}
    where = f"under [{path}]" if path else "at the top of the settings"
    for key, value in table.items():
        if not path and key in ("patrol", *_USER_NAMED_TABLES):
            continue
        if not path and difflib.get_close_matches(key.lower(), ["patrol"], 1, 0.8):
            yield f"the table [{key}] is ignored; did you mean [patrol]?"
        elif hint := right_place(key) if key in ours else _near_miss(key, ours):
            yield f"'{key}' {where} is ignored; {hint}"
        elif isinstance(value, Mapping):
            yield from _stray_keys(value, f"{path}.{key}".lstrip("."))


def _stray_variables(environment: Mapping[str, str]) -> Iterator[str]:
    known = [f"PULSE_{table}_{key}".upper().replace(".", "_") for table, keys in KEYS.items() for key in keys]
    for name in environment.keys() - set(known):
        # Another plugin's source has variables of its own, so only a near miss is named.
        endings = {each.removeprefix("PULSE_PATROL_"): each for each in known}
        ending = name.removeprefix("PULSE_").removeprefix("PATROL_")
        if name.startswith("PULSE_PATROL_") or ending.lower() in _ONLY_OURS:
            for close in difflib.get_close_matches(ending, endings, 1, 0.9):
                yield f"the variable {name} is ignored; did you mean {endings[close]}?"


def _near_miss(key: str, names: Collection[str]) -> str | None:
    close = difflib.get_close_matches(key.lower(), names, 1, _CLOSE)
    return f"did you mean {close[0]}? If so, {right_place(close[0])}" if close else None
