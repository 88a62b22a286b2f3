"""Keeps the app's sessions up to date, on a thread of its own, so that no request waits for a scan."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs
from pulse_sessions import Analysis, Engine
from pulse_sessions.cli import notice
from pulse_sessions.scanning import Entry, Filters, scan, session_files, sessions_of
from pulse_sessions.text import quote

from pulse_sessions_explore.conversation.listing import Copied, about, copied_signals, key_of, summary
from pulse_sessions_explore.web.now import state_of

_FIRST_BATCH, _BATCH_GROWTH = 24, 5
_WATCH_EVERY_S, _RESCAN_EVERY_S = 1.0, 10.0
_IDLE_AFTER_S = 30.0
_RESTS_PER_WORK = 10
"""Watching rests this many times as long as it works, so a large history does not keep a core busy."""
_MOST_RUNNING = 40


@attrs.frozen
class Known:
    """One session of the history."""

    analysis: Analysis
    """Without learned weights."""
    cost: float | None
    """Without the history that it copied from another session."""
    copied: Copied
    stamp: str
    """Its file's, when it was read."""
    summary: dict[str, Any]
    """As the page gets it. Its `revision` is the one in which it last changed."""
    entry: Entry
    """As the scan that last read its file gave it."""


@attrs.frozen
class Snapshot:
    """The history at one moment. It is replaced, never changed, so a request can read it without a lock."""

    revision: int
    sessions: dict[str, Known]
    about: dict[str, Any]


class History:
    """The sessions under some paths, or all on this machine."""

    def __init__(
        self, paths: Sequence[Path], filters: Filters, engine: Engine, weights: Callable[[], dict[str, float]]
    ) -> None:
        self.paths, self.filters, self.engine = paths, filters, engine
        self._read_weights = weights
        self.weighted = self._weighted_engine()
        """The engine with the user's learned weights, where they apply."""
        self.snapshot = Snapshot(0, {}, about((), self.weighted, 0))
        self.progress: tuple[float, int] | None = (0, 0)
        """The files done and the files in all, during the first scan."""
        self.error: str | None = None
        """Why the latest scan failed, if it did."""
        self._files: dict[str, str] = {}
        self._unreadable = 0
        self._last_wanted = time.monotonic()
        self._rescan_at, self._needs_rescan = 0.0, True
        self._stopping = threading.Event()

    def start(self) -> None:
        """Begins to scan and then to watch."""
        threading.Thread(target=self._run, name="scan", daemon=True).start()

    def stop(self) -> None:
        """Ends the watching."""
        self._stopping.set()

    def keep_watching(self) -> None:
        """Says that a page is open. Without one, the files are left alone."""
        self._last_wanted = time.monotonic()

    def rescore(self) -> None:
        """Asks for a full scan soon, since a rating may have changed the weights."""
        self._rescan_at, self._needs_rescan = 0.0, True

    def _run(self) -> None:
        self._attempt(self._first_scan)
        self.progress = None
        rest = _WATCH_EVERY_S
        while not self._stopping.wait(rest):
            if time.monotonic() - self._last_wanted < _IDLE_AFTER_S:
                begun = time.monotonic()
                self._attempt(self._catch_up)
                rest = min(max(_WATCH_EVERY_S, _RESTS_PER_WORK * (time.monotonic() - begun)), _RESCAN_EVERY_S / 2)

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
            self.error = None
        except Exception as error:  # The page shows it, and the next round tries again.
            reason = quote(f"the scan failed: {error}", 400)
            if reason != self.error and not self._stopping.is_set():
                notice(reason)
            self.error = reason

    def _first_scan(self) -> None:
        """Newest files first, in growing batches, so that the page has something to show within a second."""
        self._files = session_files(self.paths, self.engine.registry)
        files, done, size = list(self._files), 0, _FIRST_BATCH
        while done + size < len(files):
            self._scan(files[done : done + size], self._progress_of(done, size))
            done, size = done + size, size * _BATCH_GROWTH
        self._scan(None, self._progress_of(done, len(files) - done))

    def _progress_of(self, done: int, size: int) -> Callable[[int, int], None]:
        def note(bytes_done: int, bytes_in_all: int) -> None:
            self.progress = done + size * bytes_done / max(1, bytes_in_all), len(self._files)

        note(0, 1)
        return note

    def _catch_up(self) -> None:
        """Changed files are scored at once. A full scan, which finds copied history, follows less often."""
        files = session_files(self.paths, self.engine.registry)
        changed = [path for path, stamp in files.items() if self._files.get(path) != stamp]
        # A session stops counting as running after some quiet minutes, with no change to its file.
        analyses = [each.analysis for each in self.snapshot.sessions.values()]
        is_any_running = any(each.running and "from_export" not in each.details for each in analyses)
        self._needs_rescan |= files != self._files or is_any_running
        has_lost_files = not self._files.keys() <= files.keys()
        self._files = files
        if has_lost_files or (self._needs_rescan and time.monotonic() >= self._rescan_at):
            self.weighted = self._weighted_engine()
            self._scan(None)
        elif changed:
            self._scan(changed)

    def _scan(self, files: list[str] | None, progress: Callable[[int, int], None] | None = None) -> None:
        """Scans some files, or with None the whole history."""
        begun, is_whole = time.monotonic(), files is None
        with scan(files or self.paths, engine=self.engine, filters=self.filters, progress=progress) as result:
            entries = list(result.entries())
        if result.exported and not is_whole:  # An export may repeat or replace any other file's sessions.
            self._scan(None)
            return
        if is_whole:
            self._unreadable = len(result.problems)
        self._publish(entries, is_whole)
        if is_whole:
            rest = max(_RESCAN_EVERY_S, 2 * _RESTS_PER_WORK * (time.monotonic() - begun))
            self._rescan_at, self._needs_rescan = time.monotonic() + min(rest, 120), False

    def _publish(self, entries: list[Entry], is_whole: bool) -> None:
        before = self.snapshot
        revision = before.revision + 1
        sessions = {} if is_whole else dict(before.sessions)
        states = self._states(entry.analysis for entry in entries)
        for entry in entries:
            analysis, cost, key = entry.analysis, entry.own.cost_usd, key_of(entry.analysis)
            earlier, stamp = before.sessions.get(key), self._files.get(analysis.path or "", "")
            if earlier and not is_whole and earlier.cost is not None and analysis.metrics.cost_usd is not None:
                # Only a full scan sees what was copied from another file, so that part is taken off again.
                cost = max(0.0, earlier.cost + analysis.metrics.cost_usd - (earlier.analysis.metrics.cost_usd or 0))
            copied = earlier.copied if earlier and not is_whole else copied_signals(entry)
            shown = summary(self.weighted.reweigh(analysis), cost, copied) | states.get(key, {}) | {"revision": 0}
            is_same = earlier and earlier.analysis == analysis and earlier.summary | {"revision": 0} == shown
            shown["revision"] = earlier.summary["revision"] if earlier and is_same else revision
            sessions[key] = Known(analysis, cost, copied, stamp, shown, entry)
        described = about([each.analysis for each in sessions.values()], self.weighted, self._unreadable)
        has_news = len(sessions) != len(before.sessions) or described != before.about
        has_news = has_news or any(each.summary["revision"] == revision for each in sessions.values())
        self.snapshot = Snapshot(revision if has_news else before.revision, sessions, described)

    def _states(self, analyses: Iterable[Analysis]) -> dict[str, dict[str, str]]:
        running = sorted(
            (each for each in analyses if each.running and "from_export" not in each.details),
            key=lambda each: -(each.ended_at or 0),
        )
        pairs = sessions_of(running[:_MOST_RUNNING], self.engine.registry)
        return {key_of(analysis): state_of(analysis, session, self.engine) for analysis, session in pairs if session}

    def _weighted_engine(self) -> Engine:
        return Engine(self.engine.registry, self.engine.settings, weights=self._read_weights())
