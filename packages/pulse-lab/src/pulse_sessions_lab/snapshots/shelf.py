"""What a folder of snapshots holds, read from the files themselves."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import attrs
from pulse_sessions import PulseError
from pulse_sessions.loading import Source, as_mapping, as_name
from pulse_sessions.text import quote

from pulse_sessions_lab.documents import sha256_of
from pulse_sessions_lab.snapshots.codec import HASH_LENGTH


@attrs.frozen
class Snapshot:
    file: str
    sha256: str
    session_id: str
    model: str
    task_type: str
    message_count: int
    state: Literal["current", "superseded", "damaged"]
    """`superseded`: another snapshot continues this one. `damaged`: it is not what its name says."""


@attrs.frozen
class _Read:
    snapshot: Snapshot
    digests: Sequence[bytes]
    """Of each message, to tell a session that grew from another that merely has its id."""


def read_shelf(folder: Path) -> list[Snapshot]:
    names = (file for file in folder.iterdir() if re.fullmatch(rf"[0-9a-f]{{{HASH_LENGTH}}}\.json", file.name))
    versions = defaultdict(list)
    for read in map(_read, sorted(names)):
        versions[read.snapshot.session_id].append(read)
    return [
        attrs.evolve(read.snapshot, state="superseded") if _is_continued(read, others) else read.snapshot
        for _, others in sorted(versions.items())
        for read in others
    ]


def _read(file: Path) -> _Read:
    sha256 = sha256_of(file)
    try:
        document = as_mapping(Source(file).document())
    except PulseError:
        document = {}
    listed = document.get("messages")
    messages = listed if isinstance(listed, list) else []
    # Which bytes hermes-pulse hashed is not recorded, so the names of its snapshots cannot be checked.
    is_intact = isinstance(listed, list) and ("format_version" not in document or sha256.startswith(file.stem))
    session_id, model, task = (
        quote(as_name(document.get(k)) or "unknown") for k in ("session_id", "model", "task_type")
    )
    snapshot = Snapshot(
        file.name, sha256, session_id, model, task, len(messages), "current" if is_intact else "damaged"
    )
    return _Read(snapshot, [hashlib.sha256(json.dumps(message).encode()).digest()[:8] for message in messages])


def _is_continued(read: _Read, others: Sequence[_Read]) -> bool:
    size = len(read.digests)
    return read.snapshot.state == "current" and any(
        other.snapshot.state == "current" and len(other.digests) > size and other.digests[:size] == read.digests
        for other in others
    )
