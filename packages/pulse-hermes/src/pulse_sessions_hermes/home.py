"""Where Hermes keeps the active profile."""

import contextlib
import os
import re
import sys
from pathlib import Path

PROFILE_CHOICE = "active_profile"
"""The file in which `hermes profile use` names the profile that a bare `hermes` starts in."""


def hermes_home() -> Path:
    """The folder of the Hermes profile in use."""
    if chosen := os.environ.get("HERMES_HOME", "").strip():
        return Path(chosen).expanduser().absolute()
    if sys.platform == "win32":
        return _in_use(Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local", "hermes"))
    return _in_use(Path.home() / ".hermes")


def state_path() -> Path:
    """That profile's database of sessions."""
    return hermes_home() / "state.db"


def _in_use(root: Path) -> Path:
    with contextlib.suppress(OSError, ValueError):
        name = (root / PROFILE_CHOICE).read_text(encoding="utf-8").strip()
        if name != "default" and re.fullmatch(r"[\w-]+", name) and (root / "profiles" / name).is_dir():
            return root / "profiles" / name
    return root
