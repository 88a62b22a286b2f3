"""Folders that a backup job writes to."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import attrs
from pulse_sessions import CannotLook, PulseError
from pulse_sessions.loading import as_mapping

from pulse_sessions_patrol._units import DAY, MINUTE
from pulse_sessions_patrol.sources import Backup, Context, Resource

_NOT_BACKUPS = (".tmp", ".part", ".partial", ".lock", ".log", ".pid")
_STILL_WRITING_S = 10 * MINUTE


def collect(context: Context) -> Iterator[Resource]:
    if not (folders := context.settings.table("patrol.backups")):
        raise CannotLook("not set up")
    for name, setting in folders.items():
        resource = Resource(id=f"backup/{name}", kind="backup", name=name)
        try:
            yield _inspect(resource, *_place(setting), context.now)
        except OSError as error:
            yield attrs.evolve(resource, problem=f"cannot read {error.filename}: {error.strerror}")
        except (PulseError, ValueError, NotImplementedError) as error:  # The last two are glob's, for a bad pattern.
            yield attrs.evolve(resource, problem=f"patrol.backups.{name}: {error}")


def _place(setting: object) -> tuple[Path, str | None]:
    table = {"path": setting} if isinstance(setting, str) else as_mapping(setting)
    if "path" not in table or table.keys() - {"path", "pattern"} or not all(type(v) is str for v in table.values()):
        raise PulseError('it must be a folder, or { path = "...", pattern = "..." }')
    return Path(table["path"]).expanduser(), table.get("pattern")


def _inspect(resource: Resource, folder: Path, pattern: str | None, now: float) -> Resource:
    os.scandir(folder).close()  # glob would take an unreadable folder for an empty one.
    # A file dated in the future would pass for a fresh backup until that day. Clocks may differ by a time zone.
    entries = sorted((entry for entry in _entries(folder, pattern) if entry[0] <= now + DAY), reverse=True)
    if not entries:
        return attrs.evolve(resource, backup=Backup(), detail=f"nothing in {folder} matches {pattern or '*'}")
    good = next(((time, path) for time, is_empty, path in entries if not is_empty), None)
    # An empty file of another type is a marker, such as `done`, rather than a backup that went wrong.
    time, is_empty, newest = next(e for e in entries if not good or _type_of(e[2]) == _type_of(good[1]))
    failure = f"the newest backup, {newest.name}, is empty" if is_empty and now - time > _STILL_WRITING_S else None
    return attrs.evolve(
        resource,
        backup=Backup(last_success=good[0] if good else None, failure=failure),
        detail=f"{good[1].name} in {folder}" if good else str(folder),
    )


def _type_of(path: Path) -> str:
    """What one job's files have in common from day to day."""
    return re.sub(r"\d+", "", path.suffix or path.name)


def _entries(folder: Path, pattern: str | None) -> Iterator[tuple[float, bool, Path]]:
    """The time, emptiness and path of each backup. A pattern may also match folders, such as snapshots."""
    for path in folder.glob(pattern or "**/*"):
        if not pattern and (path.name.startswith(".") or path.suffix in _NOT_BACKUPS):
            continue
        try:
            status = path.stat()
            if not path.is_dir():
                yield status.st_mtime, status.st_size == 0, path
            elif pattern:
                yield status.st_mtime, not any(path.iterdir()), path
        except FileNotFoundError:  # Rotated away meanwhile, or a dangling link.
            continue
