"""The two calls that most programs need."""

import os
import warnings
from pathlib import Path

from pulse_sessions._engine.engine import Engine
from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._model.session import Session
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._settings import Settings


def load(path: str | os.PathLike[str], *, format: str | None = None, registry: Registry | None = None) -> list[Session]:
    """The sessions in a file of any installed format.

    Raises `PulseError` when the file cannot be used, and warns when parts of it were skipped.
    """
    from pulse_sessions._reading.formats import read_sessions, skipped_summary
    from pulse_sessions._reading.source import Source

    source = Source(Path(path))
    try:
        sessions = list(read_sessions(source, registry or Registry.discover(), format))
    except PulseError as error:
        raise PulseError(f"{source.path}: {error}") from error
    if summary := skipped_summary(source):
        warnings.warn(f"{source.path}: {summary}", stacklevel=2)
    return sessions


def analyse(session: Session, *, task_type: str | None = None, settings: Settings | None = None) -> Analysis:
    """Scores a session with every installed detector. For many sessions, build one `Engine` and reuse it."""
    return Engine(settings=settings, task_type=task_type).analyse(session)
