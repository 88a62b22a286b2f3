"""Hashes the code and data behind a plugin, so that an edit to either makes stored scores stale.

Only relative names and contents are hashed, so the same code gives the same hash on every machine.
"""

import functools
import hashlib
import importlib.util
import io
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from pulse_sessions._plugins.descriptors import Code

_IGNORED_ENDINGS = (".pyc", "~", "__pycache__")


def package_of(code: Code) -> str:
    """The top-level package, or the single module, that holds this code. It is not imported."""
    while isinstance(code, functools.partial):
        code = code.func
    name = code.partition(":")[0] if isinstance(code, str) else getattr(code, "__module__", None) or ""
    parts = name.split(".")
    # A namespace package has no file of its own and may span unrelated projects, so go on to its member.
    parents = (".".join(parts[:length]) for length in range(1, len(parts)))
    return next(filter(_file_of, parents), name)


def hash_sources(modules: Iterable[str]) -> dict[str, str]:
    """A hash for each of these modules or packages. A package's hash covers its data files too."""
    return {name: _hash_module(name) for name in sorted(set(modules))}


@functools.cache
def _hash_module(name: str) -> str:
    if not (file := _file_of(name)):
        return "no source"
    root, digest = file.parent, hashlib.sha256()
    for relative in sorted(_files_under(root)) if file.stem == "__init__" else [file.name]:
        try:
            # Every run hashes some hundred files, so this does without Path objects and buffers.
            with io.FileIO(f"{root}/{relative}") as stream:
                content = stream.readall()
        except OSError:
            continue
        if b"\r" in content:
            content = content.replace(b"\r\n", b"\n")
        digest.update(b"%b %d\n%b" % (os.fsencode(relative), len(content), content))
    return digest.hexdigest()


@functools.cache
def _file_of(name: str) -> Path | None:
    if module := sys.modules.get(name):
        file = getattr(module, "__file__", None)
    else:
        try:
            spec = importlib.util.find_spec(name)
        except Exception:  # The engine reports a broken plugin when it runs it.
            return None
        file = spec.origin if spec and spec.has_location else None
    return Path(file) if file else None


def _files_under(root: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        folders[:] = filter(_is_source, folders)
        prefix = folder.removeprefix(str(root))[1:].replace(os.sep, "/") or "."
        yield from (f"{prefix}/{name}" for name in names if _is_source(name))


def _is_source(name: str) -> bool:
    """False for what Python, editors and file managers leave behind."""
    return not name.startswith(".") and not name.endswith(_IGNORED_ENDINGS)
