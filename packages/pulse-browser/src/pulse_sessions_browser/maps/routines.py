"""Saved routines: named lists of steps, which refer to values but never hold them."""

import json
from pathlib import Path
from typing import Any

import attrs
from pulse_sessions import PulseError
from pulse_sessions.storage import write_atomic

from pulse_sessions_browser.drivers import Effect
from pulse_sessions_browser.maps.files import locked, read_versioned
from pulse_sessions_browser.maps.model import checked_id

VERSION = 1


@attrs.frozen(kw_only=True)
class Step:
    anchor_id: str
    operation: str
    expected_state: str
    effect: Effect | None = None
    input_ref: str | None = None
    precondition: str | None = None
    postcondition: str | None = None


@attrs.frozen(kw_only=True)
class Routine:
    id: str
    app_id: str
    name: str
    steps: tuple[Step, ...]
    final_state: str
    evidence: str
    status: str = "candidate"
    version: int = VERSION
    created_at: str | float = ""

    def to_json(self) -> dict[str, Any]:
        return attrs.asdict(self, filter=lambda _, value: value is not None)


class RoutineStore:
    def __init__(self, state_folder: Path) -> None:
        self.folder = state_folder / "routines"

    def save(self, routine: Routine) -> None:
        path = self._path(routine.id)
        with locked(path):
            if path.exists():
                self.get(routine.id)  # Refuses to replace a damaged or newer file.
            write_atomic(path, json.dumps(routine.to_json(), indent=2))

    def get(self, routine_id: str) -> Routine:
        path = self._path(routine_id)
        if not path.exists():
            raise PulseError(f"there is no routine '{routine_id}'")
        return read_versioned(path, Routine, "version", VERSION)

    def all(self) -> tuple[list[Routine], list[str]]:
        """The routines that can be read, and what is wrong with the others."""
        routines, problems = [], []
        for path in sorted(self.folder.glob("[!.]*.json")):
            try:
                routines.append(read_versioned(path, Routine, "version", VERSION))
            except PulseError as error:
                problems.append(str(error))
        return routines, problems

    def _path(self, routine_id: str) -> Path:
        return self.folder / f"{checked_id(routine_id, 'a routine id')}.json"
