"""The one check that an output path does not replace something that the user cannot get back."""

from pathlib import Path

from pulse_sessions._errors import PulseError
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._reading.formats import NotATranscript, read_sessions, recognise
from pulse_sessions._reading.places import harness_folder_of
from pulse_sessions._reading.source import SQLITE_MARK, Source
from pulse_sessions._settings import config_folder, data_folder
from pulse_sessions._store.schema import store_path

_DATABASE_COMPANIONS = ("-wal", "-shm", "-journal")
# How the files that output options write begin or are named. One of these may be written again anywhere.
_RESULT_OPENINGS = (b'[{"session_id"', b'{"session_id"', b"[]")
_RESULT_ENDINGS = (".csv", ".html", ".md", ".parquet", ".xml")


def check_output(path: Path, registry: Registry | None = None) -> None:
    """Raises `PulseError` if writing `path` would replace a transcript, a database or one of Pulse's stores.

    Call it on every path that the user names for output, before the work starts. A transcript is recognised by its
    content, so it is safe whether or not the command reads it. Links are followed.
    """
    try:
        what = _precious_content(path.resolve(), registry or Registry.discover())
    except OSError as error:
        raise PulseError(f"cannot write {path}: {error.strerror or error}") from None
    except RuntimeError:  # How `resolve` reports a loop before Python 3.13.
        raise PulseError(f"cannot write {path}: its links form a loop") from None
    if what:
        raise PulseError(f"{path} is {what}, and was left as it is; choose another path for the output")


def is_database(path: Path) -> bool:
    """Whether the path is a SQLite file."""
    return path.is_file() and _first_bytes(path).startswith(SQLITE_MARK)


def _precious_content(path: Path, registry: Registry) -> str | None:
    """What would be lost, in words, or None if the file is free to be written."""
    database = next(
        (Path(str(path).removesuffix(end)) for end in _DATABASE_COMPANIONS if path.name.endswith(end)), path
    )
    if database == store_path().resolve():
        return "Pulse's own store"
    if database != path and is_database(database):
        return "part of a database"
    if not path.is_file() or not (opening := _first_bytes(path)):
        return None
    if _is_transcript(Source(path), registry):
        return "a transcript"
    if opening.startswith(SQLITE_MARK):
        return "a database"
    if path.name.endswith(".score.json"):
        return "a sidecar"
    if opening.startswith(_RESULT_OPENINGS) or path.name.endswith(_RESULT_ENDINGS):
        return None
    if any(path.is_relative_to(folder.resolve()) for folder in (data_folder(), config_folder())):
        return "one of Pulse's own files"
    return "one of a harness's own files" if harness_folder_of(path, registry) else None


def _is_transcript(source: Source, registry: Registry) -> bool:
    try:
        loader = recognise(source, registry)
    except NotATranscript:
        return False
    except PulseError:  # A damaged archive, or a format whose package is not installed.
        return True
    if not loader.fallback:
        return True
    # A fallback loader accepts nearly any JSON, so only a conversation in the file proves anything.
    try:
        return any(session.messages for session in read_sessions(source, registry))
    except PulseError:
        return b'"role"' in source.head  # A conversation that is cut off or still being written.


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(SQLITE_MARK))
