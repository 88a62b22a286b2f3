"""Where maps and routines live, and how their files are read."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import cattrs
import filelock
from pulse_sessions import PulseError, Settings
from pulse_sessions.storage import data_folder
from pulse_sessions.text import decode_text, mend_surrogates

SIZE_LIMIT = 256 * 2**20
LOCK_SECONDS = 30

Stored = TypeVar("Stored")


def _exactly(value: Any, kind: type) -> Any:
    # cattrs would turn null into "None" and "false" into True, which could make an unverified edge routable.
    if type(value) is not kind:
        raise TypeError
    return value


converter = cattrs.Converter()
converter.register_structure_hook(str, _exactly)
converter.register_structure_hook(bool, _exactly)
converter.register_structure_hook_func(lambda kind: kind == str | float, lambda value, _: value)


def state_folder(settings: Settings) -> Path:
    """The chosen folder, else the version 1 server's if it is in use, else Pulse's own."""
    if chosen := settings.environment.get("PULSE_STATE_DIR") or settings.get("browser.state_dir", str):
        return Path(chosen).expanduser()
    own = data_folder() / "screens"
    state_home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    earlier = () if os.environ.get("PULSE_HOME") else (Path.home() / "dev" / "pulse-data", state_home / "pulse")
    in_use = (folder for folder in (own, *earlier) if (folder / "maps").is_dir() or (folder / "routines").is_dir())
    return next(in_use, own)


def read_versioned(path: Path, kind: type[Stored], version_key: str, newest: int) -> Stored:
    try:
        if path.stat().st_size > SIZE_LIMIT:
            raise PulseError(f"{path} is larger than {SIZE_LIMIT >> 20} MB")
        text = decode_text(path.read_bytes())
        document = json.loads(text, parse_constant=_no_constant)
        version = document.get(version_key) if isinstance(document, dict) else None
        if type(version) is not int or version < 1:
            raise ValueError(f"it has no {version_key}")
        if version > newest:
            raise PulseError(f"{path} has format version {version}, from a newer Pulse; upgrade to read it")
        return converter.structure(mend_surrogates(document) if "\\ud" in text else document, kind)
    except OSError as error:
        raise PulseError(f"cannot read {path}: {error.strerror}") from None
    except cattrs.BaseValidationError as error:
        reason = cattrs.transform_error(error)[0]
    except (ValueError, RecursionError) as error:
        reason = str(error)
    raise PulseError(f"{path} is damaged ({reason}). It was left as it is: repair it, or move it away to start anew")


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other processes from writing `path`. The system frees the lock when its holder dies."""
    try:
        for folder in (path.parent.parent, path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(path.with_name(f".{path.name}.lock"), timeout=LOCK_SECONDS, mode=0o600):
            yield
    except filelock.Timeout:
        raise PulseError(f"another process has held {path} for {LOCK_SECONDS} seconds") from None
    except OSError as error:
        raise PulseError(f"cannot write {path}: {error.strerror}") from None
