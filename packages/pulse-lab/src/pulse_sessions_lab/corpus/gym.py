"""The session gym: a folder of the worst sessions, each with a sidecar.

Every step leaves a usable folder, so a kill loses nothing: files are written atomically, new members before old ones
go, and a member goes only while its whole conversation is still among the sources.
"""

import tempfile
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import attrs
from pulse_sessions import PulseError, Session, load, resolve
from pulse_sessions.cli import app, notice
from pulse_sessions.loading import Source
from pulse_sessions.scanning import Filters
from pulse_sessions.storage import write_atomic
from pulse_sessions.text import decode_text, redact_session

from pulse_sessions_lab import documents
from pulse_sessions_lab.corpus import sidecars
from pulse_sessions_lab.corpus.reader import Member, read_corpus, with_sessions, worst_first
from pulse_sessions_lab.redaction import has_credentials
from pulse_sessions_lab.snapshots.codec import write_snapshot

_LARGEST_COPY = 256 << 20


def build_gym(traces: Sequence[Path], out: Path, keep: int, filters: Filters) -> Sequence[Member]:
    """Brings `out` up to date, and gives what it then holds."""
    found = read_corpus(traces, filters).members
    if not any(member.has_transcript and member.analysis.score is not None for member in found):
        where = ", ".join(map(str, traces)) or "the harnesses' own folders"
        raise PulseError(f"no transcript in {where} is long enough to score")
    home = out.resolve()
    sources = [
        member
        for member in found
        if member.has_transcript and member.analysis.score is not None and home not in member.file.resolve().parents
    ]
    held = _held(out)
    copies = set(_copies(held, sources))
    only_here = [member for member in held if member.file not in copies and member.analysis.score is not None]
    worst = {id(member) for member in sorted([*sources, *only_here], key=worst_first)[:keep]}
    stored: set[Path] = set()
    for member, session in with_sessions(member for member in sources if id(member) in worst):
        if session is None:
            raise PulseError(f"{member.file} can no longer be read")
        own_copies = [m.file for m in held if m.file in copies and m.analysis.session_id == member.analysis.session_id]
        stored.add(_store(member, session, out, replaceable=set(own_copies) - stored).resolve())
    for file in copies:
        # A file without a sidecar is not part of the gym, so leave it: --out may be the wrong folder.
        if file.resolve() not in stored and sidecars.sidecar_of(file).exists():
            _keep_verdicts(sidecars.sidecar_of(file))
            sidecars.sidecar_of(file).unlink(missing_ok=True)
            file.unlink(missing_ok=True)
    members = read_corpus([out]).members
    _write_sidecars([member for member in members if member.has_transcript])
    return members


def _held(out: Path) -> list[Member]:
    return [member for member in read_corpus([out]).members if member.has_transcript] if out.exists() else []


def _copies(held: Sequence[Member], sources: Iterable[Member]) -> Iterator[Path]:
    """Files of the gym that hold one session, all of which a source still has."""
    per_file, ids = Counter(member.file for member in held), {member.analysis.session_id for member in held}
    originals = [
        redact_session(session, personal=False)
        for _, session in with_sessions(member for member in sources if member.analysis.session_id in ids)
        if session
    ]
    wanted = {session.id for session in originals}
    for member, session in with_sessions(m for m in held if per_file[m.file] == 1 and m.analysis.session_id in wanted):
        words = _words(redact_session(session, personal=False)) if session else None
        if words and any(o.id == member.analysis.session_id and _words(o)[: len(words)] == words for o in originals):
            yield member.file


def _words(session: Session) -> list[object]:
    return [(message.role, message.text, message.calls) for message in session.messages]


def _store(member: Member, session: Session, out: Path, replaceable: set[Path]) -> Path:
    """The file as it is, which keeps a trace replayable, unless that would bring a secret or other sessions along."""
    target = out / member.file.name
    is_free = not target.exists() and not sidecars.sidecar_of(target).exists()
    clean = redact_session(session, personal=False)
    content = _standalone(member.file, session) if _words(clean) == _words(session) else None
    if content and (is_free or target.resolve() in {file.resolve() for file in replaceable}):
        write_atomic(target, content)
        return target
    if session.recorded_trace:
        notice(f"{member.file} is kept as a redacted snapshot, which cannot be replayed")
    return write_snapshot(out, clean, member.analysis.task_type)[0]


def _standalone(file: Path, session: Session) -> bytes | None:
    """The file's bytes, if they hold no credential and load elsewhere as just this session."""
    source = Source(file)
    if not file.is_file() or file.stat().st_size > _LARGEST_COPY or source.head.startswith(b"SQLite format 3"):
        return None
    content = file.read_bytes()
    with tempfile.TemporaryDirectory(prefix="pulse-") as folder, warnings.catch_warnings(action="ignore"):
        (trial := Path(folder, file.name)).write_bytes(content)
        try:
            loaded = [attrs.evolve(each, path=session.path) for each in load(trial, registry=app().registry)]
            is_clean = loaded == [session] and not has_credentials(decode_text(Source(trial).content()))
        except PulseError:
            return None
    return content if is_clean else None


def _write_sidecars(members: Sequence[Member]) -> None:
    for member in members:
        if "deep" not in member.analysis.details:
            _keep_verdicts(sidecars.sidecar_of(member.file))
    resolve(app().registry.sinks["sidecar"].write)((member.analysis for member in members), None)


def _keep_verdicts(sidecar: Path) -> None:
    """A judge's verdicts were paid for, and rescoring cannot bring them back."""
    if documents.existing_document(sidecar).get("deep"):
        notice(f"the judge's earlier verdicts are kept in {documents.set_aside(sidecar)}")
