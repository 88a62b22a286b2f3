"""Recognises a file's format and loads it."""

import time
from collections import Counter
from collections.abc import Iterator

import attrs

from pulse_sessions._errors import PulseError
from pulse_sessions._model.session import Session
from pulse_sessions._plugins import extras
from pulse_sessions._plugins.descriptors import Loader, resolve
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._reading.gaps import listed, unpaired_calls
from pulse_sessions._reading.source import SQLITE_MARK, Source
from pulse_sessions._text.suggesting import did_you_mean

RUNNING_WINDOW_S = 600
"""A session that was active this recently may still be running."""
_KINDS_KEPT = 20
_EXPORT_OPENINGS = (b'{"session_id"', b'[{"session_id"', b'{"sessions": [', b'{\n "format_version"', b"PAR1")


class NotATranscript(PulseError):
    """No loader knows the file. A scan passes over such files inside a folder."""


class IsAnExport(NotATranscript):
    """The file holds Pulse's own results, which a scan merges instead of scoring them."""


def named_loader(name: str, registry: Registry) -> Loader:
    """The loader for `--format NAME`. Raises `PulseError` with a hint if there is none."""
    if name in registry.loaders:
        return registry.loaders[name]
    if name in extras.FORMATS:
        raise PulseError(extras.install_hint(f"the {name} format", extras.FORMATS[name]))
    hint = did_you_mean(name, registry.loaders) or f"; choose from {', '.join(sorted(registry.loaders))}"
    raise PulseError(f"no format is named '{name}'{hint}")


def recognise(source: Source, registry: Registry) -> Loader:
    """The loader that claims the file by its first bytes. Raises `NotATranscript` if none does."""
    head, loaders = source.head, registry.loaders
    if not head.strip():
        raise NotATranscript("the file is empty")
    if ".jsonl" in source.path.suffixes and not head.lstrip().startswith((b"{", b"[")):
        head = head.partition(b"\n")[2] or head  # A damaged first line must not hide the rest.
    if head.startswith(_EXPORT_OPENINGS):
        _refuse_export(source)
    if loader := _first_match([loader for loader in loaders.values() if not loader.fallback], head, registry):
        return loader
    _refuse_export(source)  # Another program may have laid it out anew.
    if (name := extras.known_format(head)) and name not in loaders:
        return named_loader(name, registry)
    if loader := _first_match([loader for loader in loaders.values() if loader.fallback], head, registry):
        return loader
    if head.startswith(SQLITE_MARK):
        raise NotATranscript("a SQLite database, but of no harness that Pulse knows")
    if b"\x00" in head:
        raise NotATranscript("a binary file, not a transcript")
    raise NotATranscript("not in a format that Pulse knows; `pulse plugins` lists the loaders, and --format picks one")


def read_sessions(source: Source, registry: Registry, format: str | None = None) -> Iterator[Session]:
    """The sessions in a file. Raises `PulseError`, whose text leaves the path to the caller."""
    try:
        if source.path.is_dir():
            raise PulseError("a folder, not a file; `pulse scan` reads folders")
        loader = named_loader(format, registry) if format else recognise(source, registry)
        try:
            uses: Counter[str] = Counter()
            skipped_earlier: Counter[str] = Counter()
            for session in resolve(loader.load)(source):
                uses[session.id] += 1
                if source.tail_bytes is None:  # The end of a file may open with results whose calls came before.
                    source.skipped.update(unpaired_calls(session))
                if source.skipped != skipped_earlier and session.harness_version:
                    source.written_by = f"{session.harness} {session.harness_version}"
                skipped, skipped_earlier = source.skipped - skipped_earlier, source.skipped.copy()
                yield _complete(session, source, uses[session.id], skipped)
            if not uses and source.skipped and not source.session_prefix:
                raise PulseError(f"no session could be read; {skipped_summary(source)}")
        except (PulseError, OSError):
            raise
        except Exception as error:
            raise PulseError(f"the {loader.name} loader failed: {type(error).__name__}: {error}") from error
    except OSError as error:
        raise PulseError(error.strerror or str(error)) from None


def skipped_summary(source: Source) -> str | None:
    """What a loader left out of a file, in one line."""
    if not source.skipped:
        return None
    return f"skipped: {listed(source.skipped)}" + (f" [written by {source.written_by}]" if source.written_by else "")


def _refuse_export(source: Source) -> None:
    if source.head.startswith(b"PAR1") or b'"fingerprint"' in source.head:
        from pulse_sessions._reading.exports import is_export

        if is_export(source):
            raise IsAnExport("an export, which holds no transcript; `pulse scan` and `pulse report` read it")


def _first_match(loaders: list[Loader], head: bytes, registry: Registry) -> Loader | None:
    for loader in sorted(loaders, key=lambda loader: -loader.priority):
        try:
            if resolve(loader.sniff)(head):
                return loader
        except Exception as error:
            plugin = registry.owners("pulse_loaders", Loader)[loader.name]
            registry.failures[plugin] = f"its {loader.name} loader cannot sniff: {error}"
    return None


def _complete(session: Session, source: Source, use_of_id: int, skipped: Counter[str]) -> Session:
    """Fills in what every loader would otherwise work out for itself."""
    times = [message.timestamp for message in session.messages if message.timestamp]
    ended_at = session.ended_at or max(times, default=None)
    return attrs.evolve(
        session,
        id=session.id if use_of_id == 1 else f"{session.id}#{use_of_id}",
        path=session.path or str(source.path.absolute()),
        started_at=session.started_at or min(times, default=None),
        ended_at=ended_at,
        running=session.running or (ended_at is not None and abs(time.time() - ended_at) < RUNNING_WINDOW_S),
        not_understood=dict((skipped | Counter(session.not_understood)).most_common(_KINDS_KEPT)),
    )
