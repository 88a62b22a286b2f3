"""Where Hermes keeps the active profile."""

import os
import sys
from pathlib import Path


def hermes_home() -> Path:
    if chosen := os.environ.get("HERMES_HOME", "").strip():
        return Path(chosen).expanduser().absolute()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local", "hermes")
    return Path.home() / ".hermes"


def state_path() -> Path:
    return hermes_home() / "state.db"
