"""Writes the lab's JSON documents, each with a format version, without destroying what was there."""

import hashlib
import itertools
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pulse_sessions import PulseError
from pulse_sessions.loading import Source, as_count, as_mapping
from pulse_sessions.storage import check_output, write_atomic

VERSION = 1


def write_document(path: Path, content: Mapping[str, Any]) -> None:
    check_output(path)
    write_atomic(path, json.dumps({"format_version": VERSION, **content}, indent=1) + "\n")


def existing_document(path: Path) -> Mapping[str, Any]:
    """What a file that is about to be replaced holds; nothing if it is missing or damaged. Refuses a newer one."""
    try:
        content = as_mapping(Source(path).document())
    except (FileNotFoundError, NotADirectoryError, PulseError):
        return {}
    if as_count(content.get("format_version")) > VERSION:
        raise PulseError(f"{path} is from a newer Pulse; it was left as it is")
    return content


def set_aside(path: Path) -> Path | None:
    """Keeps a copy of a file, if there is one, as `NAME.1`, `NAME.2` and so on."""
    if not path.is_file():
        return None
    copy = next(each for number in itertools.count(1) if not (each := Path(f"{path}.{number}")).exists())
    write_atomic(copy, path.read_bytes())
    return copy


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
