"""Picks one session: the latest, or the one with a given id."""

import contextlib
import heapq
import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from pulse_sessions._errors import PulseError
from pulse_sessions._model.session import Session
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._reading.formats import read_sessions
from pulse_sessions._reading.places import default_places
from pulse_sessions._reading.source import HEAD_BYTES, SQLITE_MARK, Source
from pulse_sessions._scan.files import Candidate, list_files, with_companions
from pulse_sessions._scan.index import EXPORT_MARK, Index
from pulse_sessions._store.schema import open_store, store_exists

Found = tuple[Session, Source]
_NEWEST_IN_DATABASE = 200
_OPENING_LINES = 10
_TAIL_BYTES = 16 << 10
_TIMESTAMP = rb'"timestamp": ?"(\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|\+00:00))"'
_CLOCK_SLACK_S = 60  # Lines are not always written in order of time.


def find_session(
    registry: Registry, *, file: Path | None = None, prefix: str | None = None, format: str | None = None
) -> Found:
    """In `file`, or else on this machine, the session whose id starts with `prefix`, or else the latest."""
    if file is not None:
        return _from_file(Source(file, session_prefix=prefix), registry, format)
    places = default_places(registry)
    files = sorted(with_companions(list_files(places, [], named=False), registry), key=lambda file: -file.modified)
    if prefix:
        found = _only(prefix, list(_with_prefix(prefix, files, registry))) or _from_index(prefix, registry)
    else:
        found = _latest(files, registry, _project_folder()) or _latest(files, registry, None)
    if found:
        return found
    looked = "".join(f"\n  {place}" for place in places) or "\n  nowhere: no installed loader knows a default place"
    what = f"no session's id starts with '{prefix}'" if prefix else "no session found"
    raise PulseError(f"{what}. Looked in:{looked}\nTry `pulse demo`, or `pulse --file TRANSCRIPT`.")


def _from_file(source: Source, registry: Registry, format: str | None) -> Found:
    prefix = source.session_prefix
    try:
        sessions = read_sessions(source, registry, format)
        if prefix:
            found = _only(prefix, [(session, source) for session in sessions if session.id.startswith(prefix)])
        else:
            latest = max(enumerate(sessions), key=lambda pair: (*_recency(pair[1]), pair[0]), default=None)
            found = (latest[1], source) if latest else None
    except PulseError as error:
        raise PulseError(f"{source.path}: {error}") from error
    if found is None or not found[0].messages:
        reason = f"no session's id starts with '{prefix}'" if prefix else "it holds no conversation"
        raise PulseError(f"{source.path}: {reason}")
    return found


def _from_index(prefix: str, registry: Registry) -> Found | None:
    """A session that `pulse scan PATH` has listed."""
    rows, exported = [], []
    with contextlib.suppress(PulseError):
        if store_exists():
            with open_store() as connection:
                rows = Index(connection).places(prefix)
                exported = [] if rows else Index(connection).places(EXPORT_MARK + prefix)
    if exported:
        raise PulseError(f"the transcript of '{prefix}' is absent: only its export is here ({exported[0][0]})")
    paths = sorted({path for path, session_id in rows if session_id == prefix} or {path for path, _ in rows})
    if not paths:
        return None
    present = [path for path in map(Path, paths) if path.exists()]
    if not present:
        raise PulseError(f"the transcript of '{prefix}' is gone ({paths[0]})")
    if len(present) > 1:
        listed = "".join(f"\n  {path}" for path in present[:5])
        raise PulseError(f"'{prefix}' matches sessions in {len(present)} files; choose one with --file:{listed}")
    return _from_file(Source(present[0], session_prefix=prefix), registry, None)


def _recency(session: Session) -> tuple[bool, bool, float]:
    return bool(session.messages), session.parent_id is None, session.ended_at or 0


def _only(prefix: str, matches: Sequence[Found]) -> Found | None:
    exact = [found for found in matches if found[0].id == prefix]
    matches = exact or [found for found in matches if not found[0].parent_id] or matches
    if len(ids := sorted({session.id for session, _ in matches})) > 1:
        raise PulseError(f"'{prefix}' starts {len(ids)} ids: {', '.join(ids[:5])}{', …' * (len(ids) > 5)}")
    return max(matches, key=lambda found: len(found[0].messages), default=None)


def _with_prefix(prefix: str, files: Sequence[Candidate], registry: Registry) -> Iterator[Found]:
    for file in files:
        source = Source(Path(file.path), session_prefix=prefix)
        if prefix in source.path.name or _may_mention(source, prefix):
            yield from ((session, source) for session in _readable(source, registry) if session.id.startswith(prefix))


def _latest(files: Sequence[Candidate], registry: Registry, project: Path | None) -> Found | None:
    best: Found | None = None
    best_time = 0.0
    for latest_possible, file in _newest_first(files):
        if latest_possible < best_time:
            break
        source = Source(Path(file.path))
        if project and not _may_mention(source, str(project)):
            continue
        for _, session in zip(range(_NEWEST_IN_DATABASE), _readable(source, registry), strict=False):
            last_active = min(session.ended_at or file.modified, file.modified)
            is_wanted = not project or Path(session.project or "").is_relative_to(project)
            has_reply = any(message.role == "assistant" for message in session.messages)
            if is_wanted and has_reply and not session.parent_id and last_active > best_time:
                best, best_time = (session, source), last_active
    return best


def _newest_first(files: Sequence[Candidate]) -> Iterator[tuple[float, Candidate]]:
    """Each file with the latest time at which its sessions can have been active, in order of that time.

    No session is newer than its file. But copying a history makes every file new, so a file's last lines are read too.
    """
    waiting: list[tuple[float, int]] = []
    for number, file in enumerate([*files, None]):
        while waiting and (file is None or -waiting[0][0] >= file.modified):
            negated, ready = heapq.heappop(waiting)
            yield -negated, files[ready]
        if file:
            heapq.heappush(waiting, (-min(file.modified, _last_logged(file)), number))


def _last_logged(file: Candidate) -> float:
    """A little after the latest time in the last lines of a JSON Lines file, or infinity if they give none."""
    if not file.path.endswith(".jsonl"):
        return math.inf
    try:
        with Path(file.path).open("rb") as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
            times = re.findall(_TIMESTAMP, stream.read())
        return datetime.fromisoformat(max(times).decode()).timestamp() + _CLOCK_SLACK_S
    except (OSError, ValueError):
        return math.inf


def _project_folder() -> Path:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def _may_mention(source: Source, text: str) -> bool:
    """Harnesses name a session's id and folder at the top of its file, so most files need not be loaded."""
    try:
        head = source.head
    except (OSError, PulseError):
        return False
    # A long opening line, such as one with a screenshot, pushes those names out of the first bytes.
    if len(head) == HEAD_BYTES and head.count(b"\n") < _OPENING_LINES and b"\n" not in head[HEAD_BYTES // 4 :]:
        return True
    spellings = (json.dumps(text, ensure_ascii=escaped)[1:-1].encode(errors="replace") for escaped in (True, False))
    return head.startswith(SQLITE_MARK) or any(spelling in head for spelling in spellings)


def _readable(source: Source, registry: Registry) -> Iterator[Session]:
    with contextlib.suppress(PulseError):
        yield from read_sessions(source, registry)
