"""Copies the extension into the folder where Pi finds it by itself, so Pi's settings need no change."""

import json
import shutil
import sys
from pathlib import Path

from pulse_sessions import PulseError
from pulse_sessions.storage import write_atomic

from pulse_sessions_pi.detect import agent_folder

PACKAGED = Path(__file__).parent / "extension"
CONFIG_NAME = "pulse-install.json"
CONFIG_VERSION = 1


def installed_folder() -> Path:
    return agent_folder() / "extensions" / "pulse"


def is_installed() -> bool:
    """Whether `pulse pi install` has put the extension in place."""
    return (installed_folder() / CONFIG_NAME).is_file()


def install(*, nudge: bool) -> Path:
    folder = _ours(installed_folder())
    # -E and -P: it runs in the user's project, whose files must not be importable in place of Pulse's own.
    command = [sys.executable, "-E", "-P", "-m", "pulse_sessions"]
    # First, as it marks the folder as ours should the rest be cut short.
    write_atomic(folder / CONFIG_NAME, json.dumps({"version": CONFIG_VERSION, "command": command, "nudge": nudge}))
    files = [*PACKAGED.glob("*.ts"), PACKAGED / "package.json"]
    for file in sorted(files, key=lambda file: file.name in ("index.ts", "package.json")):
        write_atomic(folder / file.name, file.read_bytes())
    return folder


def uninstall() -> bool:
    """False when it was not installed."""
    folder = _ours(installed_folder())
    if not folder.exists():
        return False
    if folder.is_symlink():
        folder.unlink()
    else:
        shutil.rmtree(folder)
    return True


def _ours(folder: Path) -> Path:
    if folder.exists() and not (folder / CONFIG_NAME).exists() and (folder.is_file() or any(folder.iterdir())):
        raise PulseError(f"{folder} was not made by `pulse pi install`, so it was left as it is; move it aside first")
    return folder
