"""Settings, from a `PULSE_*` variable, then the project's file, then the user's."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

import attrs

from pulse_sessions._errors import PulseError
from pulse_sessions._text.encoding import decode_text

# A cloned repository must never choose an endpoint, a key or a command, so all else is read from the user's file only.
PROJECT_TABLES = frozenset({"signals", "tools", "phrases", "prices", "task_type"})
_TRUTH = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text", list: "a list"}

Value = TypeVar("Value", bool, int, float, str, list[Any])


def config_folder() -> Path:
    """Holds the user's `pulse.toml`."""
    import platformdirs

    return Path(os.environ.get("PULSE_HOME") or platformdirs.user_config_dir("pulse-sessions", appauthor=False))


def data_folder() -> Path:
    """Holds what Pulse stores. It may not exist yet."""
    import platformdirs

    return Path(os.environ.get("PULSE_HOME") or platformdirs.user_data_dir("pulse-sessions", appauthor=False))


@attrs.frozen
class Settings:
    """The merged settings. `Settings()` is the defaults, and `Settings({...})` takes the shape of `pulse.toml`."""

    values: Mapping[str, Any] = attrs.field(factory=dict)
    environment: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    notices: tuple[str, ...] = ()

    @classmethod
    def load(cls, folder: Path | None = None) -> Self:
        """The settings in force in a folder, by default the working one."""
        user_file = config_folder() / "pulse.toml"
        values = _read_toml(user_file) if user_file.is_file() else {}
        notices: tuple[str, ...] = ()
        if (project := _find_project_settings(folder or Path.cwd())) and project[0] != user_file:
            file, table = project
            values = _merge(values, {key: value for key, value in table.items() if key in PROJECT_TABLES})
            if ignored := sorted(set(table) - PROJECT_TABLES):
                notices = (f"{file}: ignored {', '.join(ignored)}; a project may only tune scoring (see {user_file})",)
        return cls(values, {name: value for name, value in os.environ.items() if name.startswith("PULSE_")}, notices)

    def get(self, key: str, kind: type[Value]) -> Value | None:
        """One value. `judge.base_url` is `PULSE_JUDGE_BASE_URL`, or `base_url` under `[judge]`."""
        variable = "PULSE_" + re.sub(r"[.-]", "_", key).upper()
        if text := self.environment.get(variable):
            return _typed(_parse(text, kind), kind, variable)
        parent, _, name = key.rpartition(".")
        value = self.table(parent).get(name)
        return None if value is None else _typed(value, kind, f"the setting {key}")

    def table(self, key: str) -> Mapping[str, Any]:
        """A whole table from the files, or an empty one."""
        table = self.values
        for part in filter(None, key.split(".")):
            table = table.get(part, {})
            if not isinstance(table, Mapping):
                raise PulseError(f"the setting {key} must be a table, not {table!r}")
        return table


def _parse(text: str, kind: type) -> object:
    if kind is bool:
        return _TRUTH.get(text.strip().lower(), text)
    if kind is list:
        return [part.strip() for part in text.split(",")]
    try:
        return kind(text)
    except ValueError:
        return text


def _typed(value: object, kind: type[Value], origin: str) -> Value:
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind or (isinstance(value, float) and not math.isfinite(value)):
        raise PulseError(f"{origin} must be {_TYPE_NAMES[kind]}, not {value!r}")
    return value


def _find_project_settings(start: Path) -> tuple[Path, Mapping[str, Any]] | None:
    for folder in (start, *start.parents):
        own, shared = folder / "pulse.toml", folder / "pyproject.toml"
        if os.access(own, os.R_OK):
            return own, _read_toml(own)
        if os.access(shared, os.R_OK) and re.search(r"tool\.pulse[.\]\s]", decode_text(shared.read_bytes())):
            return shared, Settings(_read_toml(shared)).table("tool.pulse")
        if os.access(folder / ".git", os.F_OK):
            break
    return None


def _read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(decode_text(path.read_bytes()))
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise PulseError(f"cannot read the settings in {path}: {error}") from None


def _merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merge(base[key], value) if both_tables else value
    return merged
