"""Finds the earlier files of a thread that Codex continued in a new one."""

import re
from pathlib import Path

from pulse_sessions import PulseError
from pulse_sessions.loading import Source, as_count, as_mapping, as_name

from pulse_sessions_transcripts.common.building import Record

_MAX_PAGES = 100


def earlier_pages(source: Source, meta: Record) -> list[tuple[Source, int]]:
    """The files before this one, oldest first, each with the ordinal at which the next one takes over.

    A fork names its parent in the same way, but has its own id and stays a session of its own.
    """
    pages: list[tuple[Source, int]] = []
    if source.tail_bytes is not None and source.path.stat().st_size > source.tail_bytes:
        return pages
    thread, seen = meta.get("id"), {source.path}
    while len(pages) < _MAX_PAGES and (base := as_mapping(meta.get("history_base"))):
        path = _find(source.path, as_name(base.get("thread_id")) or "")
        if path is None or path in seen or (meta := _meta(path)).get("id") != thread:
            break
        seen.add(path)
        pages.insert(0, (Source(path, tail_bytes=source.tail_bytes), as_count(base.get("end_ordinal_exclusive"))))
    return pages


def _find(beside: Path, rollout_id: str) -> Path | None:
    """Rollouts are filed by date, as `sessions/YYYY/MM/DD/`, so an earlier page may be in another day's folder."""
    if not re.fullmatch(r"[0-9a-f-]{36}", rollout_id):
        return None
    folders = beside.absolute().parents
    is_filed_by_date = len(folders) > 3 and all(folder.name.isdigit() for folder in folders[:3])
    folder, pattern = (folders[3], "*/*/*/") if is_filed_by_date else (beside.parent, "")
    return min(folder.glob(f"{pattern}rollout-*{rollout_id}.jsonl*"), default=None)


def _meta(path: Path) -> Record:
    try:
        return as_mapping(next(Source(path).records(), {}).get("payload"))
    except (OSError, PulseError):
        return {}
