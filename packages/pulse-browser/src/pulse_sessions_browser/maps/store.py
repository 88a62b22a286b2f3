"""One JSON file for each app's map, shared safely between servers."""

import json
from collections.abc import Callable
from pathlib import Path

import attrs
from pulse_sessions import PulseError
from pulse_sessions.storage import write_atomic

from pulse_sessions_browser.maps.files import converter, locked, read_versioned
from pulse_sessions_browser.maps.model import SCHEMA_VERSION, Edge, ScreenMap, checked_id, scroll_delta


class MapStore:
    def __init__(self, state_folder: Path) -> None:
        self.folder = state_folder / "maps"
        self._cache: dict[str, tuple[tuple[int, int, int], ScreenMap]] = {}

    def app_ids(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("[!.]*.json"))

    def load(self, app_id: str) -> ScreenMap:
        """The app's map, which is empty if nothing was recorded."""
        stamp = self._stamp(app_id)
        if stamp is None:
            return ScreenMap(app_id=app_id)
        if app_id not in self._cache or self._cache[app_id][0] != stamp:
            found = read_versioned(self._path(app_id), ScreenMap, "schema_version", SCHEMA_VERSION)
            transitions = tuple(map(_with_operation, found.transitions))
            self._cache[app_id] = stamp, attrs.evolve(found, app_id=app_id, transitions=transitions)
        return self._cache[app_id][1]

    def existing(self, app_id: str) -> ScreenMap:
        if self._stamp(app_id) is None:
            raise PulseError(f"there is no map '{app_id}'; maps: {', '.join(self.app_ids()) or 'none yet'}")
        return self.load(app_id)

    def update(self, app_id: str, change: Callable[[ScreenMap], ScreenMap]) -> ScreenMap:
        """Applies `change` to the map as it is on disk now, under a lock."""
        path = self._path(app_id)
        with locked(path):
            before = self.load(app_id)
            after = attrs.evolve(change(before), schema_version=SCHEMA_VERSION)
            if before.schema_version < SCHEMA_VERSION:
                write_atomic(path.with_suffix(f".json.v{before.schema_version}"), path.read_bytes())
            write_atomic(path, json.dumps(converter.unstructure(after), separators=(",", ":")))
            if stamp := self._stamp(app_id):
                self._cache[app_id] = stamp, after
        return after

    def _path(self, app_id: str) -> Path:
        return self.folder / f"{checked_id(app_id, 'app_id')}.json"

    def _stamp(self, app_id: str) -> tuple[int, int, int] | None:
        try:
            status = self._path(app_id).stat()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise PulseError(f"cannot read {self._path(app_id)}: {error.strerror}") from None
        return status.st_ino, status.st_mtime_ns, status.st_size


def _with_operation(edge: Edge) -> Edge:
    """Version 1 marks a scroll only by its anchor id."""
    return attrs.evolve(edge, operation="scroll") if scroll_delta(edge.anchor_id) else edge
