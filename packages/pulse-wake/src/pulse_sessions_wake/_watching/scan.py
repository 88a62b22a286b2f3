"""Compares a watched folder with the files already handled, to find the changes that no notification reported."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

import attrs

from pulse_sessions_wake._model.changes import FileState, location_key
from pulse_sessions_wake._store.known_files import KnownFiles
from pulse_sessions_wake._watching.files import Files


@attrs.frozen
class Difference:
    """A file that is not as it was when it was last handled."""

    path: str
    """Exact, except that a file which is gone is known only by its redacted path."""
    delta: str
    at: float
    """When it happened, as well as the file system can tell."""
    renamed_from: str | None = None
    gone_key: str | None = None
    """The stored key of the path that no longer exists."""


def walk(root: str, files: Files) -> Iterator[tuple[str, os.stat_result]]:
    """The regular files that count under one watched folder."""
    for prefix, names in _folders(root, files):
        for path in (prefix + name for name in names):
            with contextlib.suppress(OSError):
                if files.is_watched(path) and stat.S_ISREG((status := os.stat(path)).st_mode):  # noqa: PTH116
                    yield path, status


def subfolders(files: Files) -> Iterator[str]:
    """Every folder in which a change would count."""
    return (prefix for root in files.roots for prefix, _ in _folders(root, files))


def list_first_files(root: str, files: Files, known: KnownFiles) -> None:
    """Saves the files that a folder held before it was first watched, once."""
    since, is_listed = known.watched_since(root) or (0.0, True)
    if not is_listed:
        older = ((path, FileState.of(status)) for path, status in walk(root, files) if status.st_ctime < since)
        known.save_all(root, older)
        known.mark_listed(root)


def differences(root: str, files: Files, known: KnownFiles) -> list[Difference]:
    """What was created, modified, renamed or deleted under one watched folder, oldest first."""
    present, changed = set(), []
    for path, status in walk(root, files):
        present.add(location_key(path))
        if (before := known.state(path)) != (state := FileState.of(status)):
            changed.append((path, state, "modified" if before else "created", status.st_ctime))
    if not present:  # An unmounted drive leaves an empty folder. Its files are not deleted, nor new when it returns.
        return []
    gone: dict[tuple[FileState, int], list[tuple[str, str]]] = {}
    for key, path, state in known.under(root):
        if key not in present and files.is_watched(path) and _is_deleted(path):
            gone.setdefault((state, state.inode), []).append((key, path))
    found = []
    for path, state, delta, at in changed:
        if same := gone.get((state, state.inode)):
            key, source = same.pop()
            found.append(Difference(path, delta, at, source, key))
        else:
            found.append(Difference(path, delta, at))
    found += [Difference(path, "deleted", _deleted_at(path), None, key) for same in gone.values() for key, path in same]
    return sorted(found, key=lambda difference: difference.at)


def _folders(root: str, files: Files) -> Iterator[tuple[str, list[str]]]:
    """Each folder, ending in a separator, and its files' names. A watched folder inside `root` gets its own walk."""
    for folder, inner, names in os.walk(root):
        prefix = folder.rstrip(os.sep) + os.sep
        inner[:] = [name for name in inner if prefix + name not in files.roots and files.is_watched(prefix + name)]
        yield prefix, names


def _is_deleted(path: str) -> bool:
    """A file in a folder that cannot be read just now is not deleted."""
    try:
        return not stat.S_ISREG(Path(path).stat().st_mode)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def _deleted_at(path: str) -> float:
    """The last change of the nearest folder above it, which is the latest that it can have been."""
    for folder in Path(path).parents:
        with contextlib.suppress(OSError):
            return folder.stat().st_mtime
    return 0.0
