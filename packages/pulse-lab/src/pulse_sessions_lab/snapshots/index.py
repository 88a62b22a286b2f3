"""`index.json`, which says what a folder of snapshots holds. The snapshots are the truth: it is rebuilt from them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pulse_sessions import PulseError
from pulse_sessions.loading import as_mapping

from pulse_sessions_lab.documents import existing_document, set_aside, write_document

INDEX_NAME = "index.json"
_SCHEMA = "pulse-corpus-index/v1"


def write_index(folder: Path, snapshots: Iterable[Mapping[str, Any]]) -> None:
    path = folder / INDEX_NAME
    if not _is_ours(existing_document(path)):
        set_aside(path)
    write_document(path, {"schema": _SCHEMA, "snapshots": list(snapshots)})


def superseded_files(index: Path) -> set[Path]:
    """Snapshots of sessions that grew and were exported again. Any other file called `index.json` names none."""
    try:
        content = existing_document(index)
    except (PulseError, OSError):
        return set()
    listed = map(as_mapping, content["snapshots"]) if _is_ours(content) else ()
    return {index.parent / str(each.get("file")) for each in listed if each.get("state") == "superseded"}


def _is_ours(content: Mapping[str, Any]) -> bool:
    return content.get("schema") == _SCHEMA and "format_version" in content and type(content.get("snapshots")) is list
