"""The app's search, which answers from what is indexed while the rest is being indexed."""

import threading
import time
from collections.abc import Collection
from typing import Any

from pulse_sessions import PulseError

from pulse_sessions_explore.conversation.listing import key_of
from pulse_sessions_explore.search.hits import find
from pulse_sessions_explore.search.store import open_index
from pulse_sessions_explore.search.update import Scope, update
from pulse_sessions_explore.web.history import History

_RECHECK_AFTER_S = 60
"""Another process may have changed the index, as `pulse search --restore` does."""


class Searcher:
    """Builds the index when the first search comes, and keeps it up with the history."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._scope: Scope = {}
        self._keys: dict[int, str] = {}
        self._progress: tuple[int, int] | None = None
        self._revision, self._checked_at = -1, 0.0
        self._error: Exception | None = None
        self._lock = threading.Lock()

    def search(self, query: str, keys: Collection[str] | None, limit: int) -> dict[str, Any]:
        """The `hits` in the sessions named by `keys`, or in all. While `indexing` is set, there may be more later."""
        scope, key_by_number, progress = self._current()
        if keys is not None:
            scope = {number: analysis for number, analysis in scope.items() if key_by_number[number] in keys}
        with open_index() as index:
            hits = find(index, query, scope, limit)
        shown = [
            {"key": key_of(hit.analysis), "position": hit.position, "kind": hit.kind, "parts": hit.parts()}
            for hit in hits
        ]
        return {"hits": shown, "indexing": progress}

    def _current(self) -> tuple[Scope, dict[int, str], tuple[int, int] | None]:
        with self._lock:
            if error := self._error:
                self._error, self._revision = None, -1
                raise PulseError(f"the search index could not be updated: {error}")
            snapshot = self._history.snapshot
            is_old = self._revision != snapshot.revision or time.monotonic() > self._checked_at + _RECHECK_AFTER_S
            if is_old and self._progress is None:
                self._revision, self._progress = snapshot.revision, (len(self._scope), len(snapshot.sessions))
                threading.Thread(target=self._update, name="index", daemon=True).start()
            return self._scope, self._keys, self._progress

    def _update(self) -> None:
        sessions = self._history.snapshot.sessions
        keys = {id(known.analysis): key for key, known in sessions.items()}

        def publish(scope: Scope, total: int) -> None:
            by_number = {number: keys[id(analysis)] for number, analysis in scope.items()}
            with self._lock:
                self._scope, self._keys, self._progress = dict(scope), by_number, (len(scope), total)

        try:
            with open_index() as index:
                publish(update(index, [known.analysis for known in sessions.values()], publish), len(sessions))
        except Exception as error:  # The next search reports it.
            self._error = error
        finally:
            with self._lock:
                self._checked_at, self._progress = time.monotonic(), None
