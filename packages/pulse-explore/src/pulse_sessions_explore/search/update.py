"""Brings the search index up to date with the sessions of a scan."""

import contextlib
import os
import signal
import sqlite3
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping

from pulse_sessions import Analysis, PulseError
from pulse_sessions.storage import transaction

from pulse_sessions_explore.search.passages import RECIPE, Extract, extract
from pulse_sessions_explore.search.store import erase, forgotten, remove, row_number

_BATCH_BYTES, _BATCH_SESSIONS = 4 << 20, 200

Batch = list[tuple[Analysis, str | None]]
Scope = dict[int, Analysis]
"""The sessions that can be searched, by their number in the index."""


def update(
    index: sqlite3.Connection, analyses: Iterable[Analysis], progress: Callable[[Scope, int], None] | None = None
) -> Scope:
    """Indexes the sessions that are new or changed, newest first, and drops those whose transcript is gone.

    After each batch, `progress` gets what can be searched so far and how many sessions there will be.
    """
    index.execute("PRAGMA synchronous = NORMAL")
    index.execute("PRAGMA secure_delete = ON")
    is_forgotten = forgotten(index)
    with_text = (each for each in analyses if "from_export" not in each.details)
    wanted = {(each.path, each.session_id): each for each in with_text if each.path and not is_forgotten(each)}
    # Text that older rules redacted may hold what today's would hide, so none of it may linger in the file.
    if old := index.execute("SELECT id FROM sessions WHERE stamp NOT LIKE ?", (f"{RECIPE} %",)).fetchall():
        erase(index, [row["id"] for row in old])
    known = {(row["path"], row["session_id"]): row for row in index.execute("SELECT * FROM sessions")}
    stamps = {path: _file_stamp(path) for path in {path for path, _ in (*wanted, *known)}}
    if gone := [row["id"] for (path, _), row in known.items() if not stamps[path]]:
        with transaction(index):
            remove(index, gone)
    scope: Scope = {}
    stale: dict[str, Batch] = defaultdict(list)
    new_stamps = {}
    for key, analysis in wanted.items():
        if not (file := stamps[key[0]]):
            continue
        # The counts notice a change in a session's other files, and a loader that now reads it differently.
        stamp = f"{RECIPE} {file} {analysis.metrics.total_turns} {analysis.metrics.total_tokens}"
        row = known.get(key)
        if row and row["stamp"] == stamp:
            scope[row["id"]] = analysis
        else:
            new_stamps[key] = stamp
            stale[key[0]].append((analysis, row and row["digest"]))
    total = len(scope) + len(new_stamps)
    with contextlib.closing(_extracted(list(_batches(stale)))) as batches:
        for extracts in batches:
            with transaction(index):
                is_forgotten = forgotten(index)  # Another process may have added a rule meanwhile.
                for each in extracts:
                    key = each.path, each.session_id
                    if not is_forgotten(wanted[key]) and (number := _store(index, each, new_stamps[key])):
                        scope[number] = wanted[key]
            if progress:
                progress(scope, total)
    return scope


def _file_stamp(path: str) -> str | None:
    """None when the file is gone. A database changes in its write-ahead log first."""
    parts = []
    for name in (path,) if path.endswith((".jsonl", ".json")) else (path, f"{path}-wal"):
        with contextlib.suppress(OSError):
            status = os.stat(name)  # noqa: PTH116 - Path objects are several times slower.
            parts += [f"{status.st_size}:{status.st_mtime_ns}"] if status.st_size else []
    return " ".join(parts) or None


def _store(index: sqlite3.Connection, session: Extract, stamp: str) -> int | None:
    key = session.path, session.session_id
    row = index.execute("SELECT id, digest FROM sessions WHERE path = ? AND session_id = ?", key).fetchone()
    if row and row["digest"] == session.digest:
        index.execute("UPDATE sessions SET stamp = ? WHERE id = ?", (stamp, row["id"]))
        return int(row["id"])
    if session.passages is None:  # Another process changed the row; the next update reads the session again.
        return None
    if row:
        number = int(row["id"])
        index.execute("UPDATE sessions SET stamp = ?, digest = ? WHERE id = ?", (stamp, session.digest, number))
    else:
        insert = "INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?)"
        number = index.execute(insert, (*key, stamp, session.digest)).lastrowid or 0
    texts = {row_number(number, position, kind): text for position, kind, text in session.passages}
    if row:
        _keep_unchanged(index, number, texts)
    index.executemany("INSERT INTO passages (rowid, text) VALUES (?, ?)", texts.items())
    return number


def _keep_unchanged(index: sqlite3.Connection, session: int, texts: dict[int, str]) -> None:
    """Leaves in `texts` only what must be inserted. A running session mostly grows at its end."""
    bounds = row_number(session, 0), row_number(session + 1, 0)
    stored = index.execute("SELECT rowid, text FROM passages WHERE rowid >= ? AND rowid < ?", bounds).fetchall()
    for row, text in stored:
        if texts.get(row) == text:
            del texts[row]
        else:
            index.execute("DELETE FROM passages WHERE rowid = ?", (row,))


def _batches(stale: Mapping[str, Batch]) -> Iterator[Batch]:
    """The sessions of one file stay together, so that it is read once."""
    batch: Batch = []
    size = 0
    for sessions in sorted(stale.values(), key=lambda sessions: -(sessions[0][0].ended_at or 0)):
        batch += sessions
        size += sum(4 * analysis.metrics.total_tokens for analysis, _ in sessions)
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_SESSIONS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _extracted(batches: list[Batch]) -> Generator[list[Extract], None, None]:
    """Reads and redacts on every core, while this process writes."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if (workers := min(cores, len(batches), 8)) < 2:
        yield from (extract(batch) for batch in batches)
        return
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    # A fork starts at once, but is safe only on Linux and without other threads.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork" if can_fork else "spawn"), _prepare_worker)
    try:
        # Only a few batches are under way at a time, which bounds the memory.
        running = [pool.submit(extract, batch) for batch in batches[: 2 * workers]]
        for batch in batches[2 * workers :]:
            yield running.pop(0).result()
            running.append(pool.submit(extract, batch))
        while running:
            yield running.pop(0).result()
    except BrokenExecutor as error:
        raise PulseError(f"a worker failed ({error}); what was indexed is kept") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent does."""
    import multiprocessing

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()
