"""Lists the files that may hold sessions."""

import os
import stat
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import attrs

from pulse_sessions._plugins.descriptors import Loader, resolve
from pulse_sessions._plugins.registry import Registry

_CREDENTIAL_FILES = ("auth.json", "mcp-auth.json", "auth-profiles.json", "oauth_creds.json", "secrets.json")
# Claude Code's `tool-results` holds long outputs, which may look like transcripts. Its loader reads them itself.
_PASSED_NAMES = frozenset({".git", "node_modules", "__pycache__", ".venv", "tool-results", *_CREDENTIAL_FILES})
_PASSED_FILE_ENDINGS = ("-wal", "-shm", "-journal", ".tmp")
SIDECAR_ENDING = ".score.json"


@attrs.frozen
class Problem:
    """A file that was skipped, whole or in part."""

    path: str
    reason: str
    fatal: bool = False
    """A path that the user named gave nothing at all."""


@attrs.frozen
class Candidate:
    """A file that may hold sessions."""

    path: str
    size: int
    modified: float
    stamp: str
    """Changes whenever the content may have."""
    named: bool
    """Given by the user, not met in a folder."""


def list_files(
    roots: Iterable[Path], problems: list[Problem], *, named: bool, sidecars: bool = False
) -> list[Candidate]:
    """Each regular file under the roots once, however many roots or links lead to it.

    Sidecars inside folders are listed only if asked for.
    """
    found: dict[object, Candidate] = {}
    for root in roots:
        is_named_file = named and not os.path.isdir(root)  # noqa: PTH112 - Path.is_dir raises if it may not look.
        for path, status in _walk(os.path.normpath(root.absolute()), problems, named):
            if not sidecars and path.endswith(SIDECAR_ENDING) and root.is_dir():
                continue
            identity = (status.st_dev, status.st_ino) if status.st_ino else path
            found.setdefault(identity, _candidate(path, status, is_named_file))
    return sorted(found.values(), key=lambda candidate: candidate.path)


def with_companions(files: list[Candidate], registry: Registry) -> list[Candidate]:
    """Adds each file's companions to its stamp, and drops them from the list unless the user named them."""
    companions: dict[str, list[str]] = {}
    for name, loader in registry.loaders.items():
        if loader.companions is None:
            continue
        try:
            find = resolve(loader.companions)
            for file in files:
                for path in find(file.path):
                    companions.setdefault(file.path, []).append(os.fspath(path))
        except Exception as error:
            plugin = registry.owners("pulse_loaders", Loader)[name]
            registry.failures[plugin] = f"its {name} loader cannot list companion files: {error}"
    stamped: list[Candidate] = []
    absorbed: set[str] = set()
    for file in files:
        found = {path: status for each in companions.get(file.path, ()) for path, status in _statuses(each)}
        found.pop(file.path, None)
        absorbed.update(found)
        stamped.append(_stamped_with(file, found.values()) if found else file)
    return [file for file in stamped if file.named or file.path not in absorbed]


def _statuses(path: str) -> list[tuple[str, os.stat_result]]:
    """The status of a file, or of each file directly in a folder. Empty if there is nothing to read."""
    try:
        status = os.stat(path)  # noqa: PTH116
        if not stat.S_ISDIR(status.st_mode):
            return [(path, status)]
        with os.scandir(path) as entries:
            return [(entry.path, entry.stat()) for entry in entries if entry.is_file()]
    except (OSError, ValueError):
        return []


def _stamped_with(file: Candidate, companions: Collection[os.stat_result]) -> Candidate:
    size = sum(status.st_size for status in companions)
    changed = sum(status.st_mtime_ns + status.st_ctime_ns for status in companions)
    modified = max(file.modified, *(status.st_mtime for status in companions))
    return attrs.evolve(file, modified=modified, stamp=f"{file.stamp} {len(companions)}:{size}:{changed}")


def _walk(root: str, problems: list[Problem], named: bool) -> Iterator[tuple[str, os.stat_result]]:
    pending, seen = [root], set()
    while pending:
        path = pending.pop()
        try:
            status = os.stat(path)  # noqa: PTH116 - Path objects would cost a repeat scan a tenth of its time.
            if stat.S_ISREG(status.st_mode):
                path.encode()
                yield path, status
            elif not stat.S_ISDIR(status.st_mode):
                if path == root:
                    problems.append(Problem(path, "not a file or a folder; `pulse --file` reads a pipe", named))
            elif (folder := (status.st_dev, status.st_ino or path)) not in seen:
                seen.add(folder)
                with os.scandir(path) as entries:
                    pending += sorted((entry.path for entry in entries if _is_wanted(entry)), reverse=True)
        except UnicodeEncodeError:
            problems.append(Problem(ascii(path), "its name is not valid UTF-8", named and path == root))
        except OSError as error:
            if named or path != root or not isinstance(error, FileNotFoundError | NotADirectoryError):
                problems.append(Problem(path, error.strerror or str(error), named and path == root))


def _is_wanted(entry: os.DirEntry[str]) -> bool:
    return entry.name not in _PASSED_NAMES and (not entry.name.endswith(_PASSED_FILE_ENDINGS) or entry.is_dir())


def _candidate(path: str, status: os.stat_result, named: bool) -> Candidate:
    parts = [status]
    # A database changes in its write-ahead log, long before the main file does.
    if not path.endswith((".jsonl", ".json")) and os.access(log := Path(f"{path}-wal"), os.F_OK) and log.stat().st_size:
        parts.append(log.stat())
    stamp = " ".join(f"{part.st_size}:{part.st_mtime_ns}" for part in parts) + f":{status.st_ctime_ns}"
    return Candidate(path, sum(part.st_size for part in parts), max(part.st_mtime for part in parts), stamp, named)
