"""Reads and checks fingerprint files."""

import difflib
import json
import math
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pulse_sessions import PulseError
from pulse_sessions.text import decode_text, mend_surrogates

from pulse_sessions_wake._model.arguments import check_command
from pulse_sessions_wake._model.fingerprint import Agent, Fingerprint

Reader = Callable[[Any], Any]
_MAX_BYTES = 1 << 20
_YEAR = 366 * 86400
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def load_fingerprint(path: str | os.PathLike[str]) -> Fingerprint:
    """Reads a TOML or JSON fingerprint, told apart by content. Raises `PulseError` naming the file and the fault."""
    file = Path(path)
    try:
        with file.open("rb") as stream:
            data = stream.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ValueError("it is over the limit of 1 MiB")
        return parse_fingerprint(decode_text(data), file.absolute().parent)
    except OSError as error:
        raise PulseError(f"cannot read the fingerprint {file}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise PulseError(f"bad fingerprint {file}: {error}") from None


def parse_fingerprint(text: str, folder: Path) -> Fingerprint:
    """Raises `ValueError`. Relative paths start at `folder`."""
    # No TOML file starts with a brace or a // comment, or with a list of objects.
    is_json = re.match(r"\s*(\{|/[/*]|\[\s*\{)", text) is not None
    try:
        document = mend_surrogates(json.loads(text)) if is_json else tomllib.loads(text)
    except ValueError as error:
        raise ValueError(f"not valid {'JSON' if is_json else 'TOML'}: {error}") from None
    if not isinstance(document, dict):
        raise ValueError("it is a list; give each module a file of its own")
    if len(document) == 1 and isinstance(inner := next(iter(document.values())), dict):
        document = inner  # Wrapped in a table such as [module].
    top = {**_table(document.pop("signal_priors", None), "signal_priors"), **document}
    values: dict[str, Any] = {}
    notices: list[str] = []
    sections = {name: _table(top.pop(name, None), name) for name in _sections(folder)}
    for name, readers in _sections(folder).items():
        read = _read(sections[name], readers, f"{name}.", notices)
        values |= {"agent": _agent(read)} if name == "agent" else read
    values |= _read(top, _TOP, "", notices)
    for key in ("module_id", "question_template"):
        if key not in values:
            raise ValueError(f"{key} is missing")
    for both in sorted({*values.get("relevant_extensions", ())} & {*values.get("irrelevant_extensions", ())}):
        notices.append(f"{both} is listed as both relevant and irrelevant; it counts as relevant")
    watches = any(values.get(key) for key in (*_WATCHED, "relevant_extensions", "high_relevance_keys"))
    clock_only = bool(sections["time"]) and not watches
    return Fingerprint(**values, clock_only=clock_only, notices=tuple(notices))


def _table(value: object, name: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise ValueError(f"{name} must be a table")
    return value or {}


def _read(table: Mapping[str, Any], readers: Mapping[str, Reader], prefix: str, notices: list[str]) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        if key not in readers:
            close = difflib.get_close_matches(key, readers, 1)
            notices.append(f"ignored the unknown key {prefix}{key}" + (f"; did you mean {close[0]}?" if close else ""))
        elif value is not None:
            try:
                values[key] = readers[key](value)
            except ValueError as error:
                raise ValueError(f"{prefix}{key} {error}") from None
    return values


def _agent(values: dict[str, Any]) -> Agent:
    is_patrol = values.get("command", ())[:3] == ("pulse", "patrol", "run")  # Its output is the whole point.
    agent = Agent(**{"show_output": is_patrol, **values})
    if agent.label not in ("exit", "reply", "session", "none"):
        raise ValueError(f"agent.label must be exit, reply, session or none, not {agent.label!r}")
    if agent.label == "session" and not agent.session:
        raise ValueError('agent.label = "session" needs agent.session, the place of the agent\'s transcripts')
    if agent.label == "exit" and (both := set(agent.acted_exit_codes) & set(agent.idle_exit_codes)):
        raise ValueError(f"exit code {min(both)} is in both agent.acted_exit_codes and agent.idle_exit_codes")
    return agent


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or "\0" in str(value):
        raise ValueError(f"must be text, not {value!r}")
    return str(value)


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"must be true or false, not {value!r}")
    return value


def _name(value: object) -> str:
    if not (name := _text(value).strip()) or not name.isprintable():
        raise ValueError("must be a printable name")
    return name


def _template(value: object) -> str:
    if "{location}" not in (text := _text(value)):
        raise ValueError("must contain {location}")
    return text


def _number(low: float, high: float, *, whole: bool = False) -> Reader:
    def read(value: Any) -> float:
        try:
            found = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            found = math.nan
        if not low <= found <= high or (whole and not found.is_integer()):
            raise ValueError(f"must be a {'whole ' * whole}number from {low} to {high}, not {value!r}")
        return int(found) if whole else found

    return read


def _each(read: Reader) -> Reader:
    return lambda value: tuple(map(read, value if isinstance(value, list) else [value]))


def _extension(value: object) -> str:
    text = _text(value).strip().lower().lstrip("*.")
    if re.search(r"[\s,;/*]", text):
        raise ValueError(f'must be a list such as [".pdf", ".docx"], not {value!r}')
    return f".{text}" if text else ""


def _endpoint(value: object) -> str:
    parts = urlsplit(url := _text(value))
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must hold http or https addresses")
    return url


def _hours(value: object) -> tuple[float, float] | None:
    if value == []:
        return None
    if not isinstance(value, list) or len(value) != 2:
        raise ValueError("must be [start, end]")
    return _hour(value[0]), _hour(value[1])


def _hour(value: object) -> float:
    clock = re.fullmatch(r"(\d\d?):([0-5]\d)(:00)?", str(value))
    return float(_number(0, 24)(int(clock[1]) + int(clock[2]) / 60 if clock else value))


def _day(value: object) -> int:
    name = str(value).strip().lower()
    for number, day in enumerate(_DAYS):
        if len(name) >= 3 and day.startswith(name):
            return number
    return int(_number(0, 6, whole=True)(value))


def _command(value: object) -> tuple[str, ...]:
    command: tuple[str, ...] = _each(_text)(shlex.split(value) if isinstance(value, str) else value)
    check_command(command)
    return command


def _sections(folder: Path) -> dict[str, dict[str, Reader]]:
    def path(value: object) -> str:
        return os.path.normpath(folder / os.path.expanduser(os.path.expandvars(_name(value))))  # noqa: PTH111

    codes = _each(_number(0, 255, whole=True))
    return {
        "filesystem": {
            "watch_directories": _each(path),
            "relevant_extensions": _each(_extension),
            "irrelevant_extensions": _each(_extension),
            "ignore": _each(_text),
            "settle_seconds": _number(0.01, 3600),
        },
        "memory": {"watch_namespaces": _each(_text), "high_relevance_keys": _each(_text), "memory_directory": path},
        "network": {"watch_endpoints": _each(_endpoint), "poll_seconds": _number(0.05, _YEAR)},
        "time": {
            "active_hours": _hours,
            "active_days": lambda value: _each(_day)(value) or None,
            "typical_interval_hours": _number(0.01, _YEAR),
        },
        "agent": {
            "command": _command,
            "directory": path,
            "timeout_seconds": _number(0.05, 86400),
            "label": _text,
            "acted_exit_codes": codes,
            "idle_exit_codes": codes,
            "session": path,
            "writes": _each(path),
            "show_output": _flag,
        },
    }


_WATCHED = ("watch_directories", "watch_namespaces", "watch_endpoints")
_TOP: dict[str, Reader] = {
    "module_id": _name,
    "cluster": _text,
    "version": _text,
    "question_template": _template,
    "default_threshold": _number(0, 1),
    "scorer": _name,
    "cooldown_seconds": _number(0, 86400),
    "burst": _number(1, 100_000, whole=True),
    "daily_cap": _number(1, 100_000, whole=True),
}
