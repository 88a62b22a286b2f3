"""Tests on the head of a JSON file, and the folders of editors, for `detect` modules."""

import os
import sys
from pathlib import Path

from pulse_sessions_transcripts.common.outline import keys

SQLITE_MARK = b"SQLite format 3\x00"
_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_REMOTE_EDITORS = (".vscode-server", ".vscode-server-insiders", ".cursor-server")


def has_key(head: bytes, *paths: bytes) -> bool:
    """Whether any of these dotted paths, such as `info.version`, occurs. Lists are left out of a path."""
    # Searching for the last name first is a hundred times quicker than following the structure.
    wanted = {tuple(path.split(b".")) for path in paths if b'"%s"' % path.rpartition(b".")[2] in head}
    return bool(wanted) and any(path in wanted for path, _ in keys(head))


def has_value(head: bytes, key: bytes, *openings: bytes) -> bool:
    """Whether a top-level key has a value that starts with one of `openings`, which include the quotes."""
    if not any(opening in head for opening in openings):
        return False
    return any(path == (key,) and head.startswith(openings, at) for path, at in keys(head))


def application_folder() -> Path:
    """Where desktop applications keep their data on this system."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData" / "Roaming")
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def editor_folders() -> list[Path]:
    """The `User` folder of VS Code, and those of its forks and remote servers that exist."""
    usual, *others = (application_folder() / editor / "User" for editor in _EDITORS)
    others += [Path.home() / server / "data" / "User" for server in _REMOTE_EDITORS]
    return [usual, *(folder for folder in others if folder.is_dir())]
