"""Reads a corpus for every command of the lab.

The core's scan reads transcripts, exports and sidecars. This adds the sidecars of hermes-pulse, and the judge's
verdicts from a sidecar whose transcript is here too.
"""

import functools
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path

import attrs
from pulse_sessions import Analysis, PulseError, Session
from pulse_sessions.cli import app, notice, scanned
from pulse_sessions.scanning import Filters, sessions_of
from pulse_sessions.text import counted, quote

from pulse_sessions_lab import documents
from pulse_sessions_lab.corpus import sidecars
from pulse_sessions_lab.snapshots.index import INDEX_NAME, superseded_files

_PASSED_FOLDERS = frozenset({".git", "node_modules", "__pycache__", ".venv"})
_PROBLEMS_SHOWN = 5


@attrs.frozen
class Member:
    """One session of a corpus."""

    analysis: Analysis
    cost_usd: float | None
    """Leaves out history copied from another member, so that costs can be added up."""
    file: Path
    """Its transcript, or else its sidecar, or its export with `#` and its number there."""

    @property
    def has_transcript(self) -> bool:
        return not self.file.name.endswith(sidecars.ENDING) and "from_export" not in self.analysis.details

    @property
    def engine(self) -> str:
        """Scores are comparable only where this is equal."""
        return self.analysis.engine.fingerprint + "+judge" * ("deep" in self.analysis.details)

    @property
    def faults(self) -> set[str]:
        """The names of its signals that warn or cost points."""
        return {signal.name for signal in self.analysis.signals if signal.severity != "info" or signal.penalty}


@attrs.frozen
class Corpus:
    """The sessions under some paths."""

    members: tuple[Member, ...]
    """Worst first, then the unscored."""
    problems: int
    """Files that were skipped, whole or in part, and detectors or plugins that failed."""


def read_corpus(paths: Sequence[Path], filters: Filters | None = None, *, finished: bool = False) -> Corpus:
    """Every session under `paths`, or in the harnesses' own folders without any, and never with learned weights.

    `finished` says that the runs are over, however recent. Otherwise one from the last ten minutes counts as still
    running, and loses no points for unfinished work.
    """
    if missing := [path for path in paths if not path.exists()]:
        raise PulseError(f"{missing[0]}: no such file or folder")
    filters = filters or Filters()
    files = list(_stored_files(paths))
    stored, unreadable = _read_sidecars(file for file in files if file.name != INDEX_NAME)
    not_for_scan = {member.file for member in stored if _is_from_hermes_pulse(member)} | unreadable.keys()
    members: list[Member] = []
    problems = 0
    if (to_scan := [path for path in paths if _absolute(path) not in not_for_scan]) or not paths:
        # Filter afterwards if there are sidecars, or that of a filtered-out transcript would count in its place.
        with scanned(to_scan, None if stored else filters) as scan:
            if fatal := next((problem for problem in scan.problems if problem.fatal), None):
                raise PulseError(f"{fatal.path} cannot be used")
            problems = len(scan.problems) + len(scan.failures)
            for problem in scan.problems:
                unreadable.pop(Path(problem.path), None)
            members = [Member(e.analysis, e.own.cost_usd, Path(e.analysis.path or "")) for e in scan.entries()]
    problems += len(unreadable)
    _say_skipped(unreadable)
    left_out = {file for index in files if index.name == INDEX_NAME for file in superseded_files(index)}
    left_out |= _nested_exports(members, paths)
    members = _merged(_as_finished(members) if finished else members, stored)
    kept = (_with_safe_names(m) for m in members if m.file not in left_out and filters.matches(m.analysis))
    return Corpus(tuple(sorted(kept, key=worst_first)), problems)


def read_members(paths: Sequence[Path], filters: Filters, *, finished: bool = False) -> tuple[Member, ...]:
    """For a command that reports on one corpus: an empty one is an error, and mixed engines are said on stderr."""
    members = read_corpus(paths, filters, finished=finished).members
    if not members:
        where = ", ".join(map(str, paths)) or "the harnesses' own folders"
        raise PulseError(f"no session in {where}{' passes these filters' * (filters != Filters())}")
    # Where there are exports, the scan has already listed the engines that it knows of.
    is_said = any("from_export" in member.analysis.details for member in members) and not any(
        _is_from_hermes_pulse(member) or "deep" in member.analysis.details for member in members
    )
    if not is_said and (warning := mixed_engines(members)):
        notice(warning)
    return members


def mixed_engines(members: Iterable[Member]) -> str | None:
    """A warning, if the members were not all scored by one engine."""
    engines = Counter(member.engine for member in members if member.analysis.score is not None)
    if len(engines) < 2:
        return None
    listed = ", ".join(f"{quote(name, 40)} ({counted(count, 'session')})" for name, count in engines.most_common())
    return f"scores with different engine fingerprints are not comparable: {listed}; keep transcripts to rescore them"


def with_sessions(members: Iterable[Member]) -> Iterator[tuple[Member, Session | None]]:
    """The conversation of each member, or None where there is no readable transcript. The order may change."""
    readable = {}
    for member in members:
        if member.has_transcript:
            readable[id(member.analysis)] = member
        else:
            yield member, None
    for analysis, session in sessions_of((member.analysis for member in readable.values()), app().registry):
        yield readable[id(analysis)], session


def with_roots(members: Sequence[Member]) -> Iterator[tuple[Member, Member]]:
    """Each member with the session that started it all: itself, unless it is a sub-agent whose parent is here."""
    by_id = {(member.analysis.harness, member.analysis.session_id): member for member in members}
    for member in members:
        root, seen = member, {id(member)}
        while parent := by_id.get((root.analysis.harness, root.analysis.parent_id or "")):
            if id(parent) in seen:
                root = member
                break
            seen.add(id(root := parent))
        yield member, root


def worst_first(member: Member) -> tuple[bool, int, str, Path]:
    return member.analysis.score is None, member.analysis.score or 0, member.analysis.session_id, member.file


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _is_from_hermes_pulse(member: Member) -> bool:
    return member.analysis.engine.fingerprint == sidecars.HERMES_PULSE


def _stored_files(paths: Iterable[Path]) -> Iterator[Path]:
    """The sidecars and snapshot indexes under the paths."""
    seen: set[str] = set()
    for root in (str(_absolute(path)) for path in paths):
        if root.endswith(sidecars.ENDING):
            yield Path(root)
        for folder, folders, names in os.walk(root, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(set(folders) - _PASSED_FOLDERS)
            wanted = (Path(folder, name) for name in names if name.endswith(sidecars.ENDING) or name == INDEX_NAME)
            yield from sorted(filter(Path.is_file, wanted))


def _nested_exports(members: Iterable[Member], paths: Sequence[Path]) -> set[Path]:
    """Training examples that were exported into the corpus. They would count its best sessions a second time."""
    named = {path.resolve() for path in paths}
    files = {member.file for member in members if member.file.name == "sft.jsonl"}
    return {
        file
        for file in files
        if named.isdisjoint((file.resolve(), file.parent.resolve()))
        and "min_score" in documents.existing_document(file.with_name("manifest.json"))
    }


def _read_sidecars(files: Iterable[Path]) -> tuple[list[Member], dict[Path, str]]:
    """Those that can be read, and for each other the reason."""
    stored, unreadable = [], {}
    for file in files:
        try:
            analysis = sidecars.read_sidecar(file)
        except (PulseError, OSError) as error:
            unreadable[file] = str(getattr(error, "strerror", None) or error)
        else:
            stored.append(Member(analysis, analysis.metrics.cost_usd, file))
    return stored, unreadable


def _say_skipped(unreadable: dict[Path, str]) -> None:
    for file, reason in list(unreadable.items())[:_PROBLEMS_SHOWN]:
        notice(f"{file}: skipped: {reason}")
    if len(unreadable) > _PROBLEMS_SHOWN:
        notice(f"{len(unreadable) - _PROBLEMS_SHOWN} more sidecars were skipped")


def _as_finished(members: list[Member]) -> list[Member]:
    """Scores the sessions that seem to be running again, as ended. Those without a transcript stay as they are."""
    engine = app().engine()
    settled = [member for member in members if not member.analysis.running]
    for member, session in with_sessions(member for member in members if member.analysis.running):
        analysis = engine.analyse(attrs.evolve(session, running=False)) if session else member.analysis
        settled.append(attrs.evolve(member, analysis=analysis))
    return settled


def _merged(scanned_members: list[Member], stored: list[Member]) -> list[Member]:
    """The scan's sessions with their sidecars' verdicts, and the sessions that only hermes-pulse's sidecars have.

    The path that a sidecar records is never opened, since a later run may be there by now.
    """
    if not stored:
        return scanned_members
    members = list(scanned_members)
    places: dict[Hashable, int] = {}
    for place, member in enumerate(members):
        analysis = member.analysis
        keys = (sidecars.sidecar_of(member.file), analysis.session_id, *_match_keys(member), _identity(member))
        places.update(dict.fromkeys(keys, place))
    seen = {member.analysis.session_id for member in members if not member.has_transcript}
    # The verdicts on the longest version of a conversation come first, and are the ones that stay.
    for member in sorted(stored, key=lambda each: -each.analysis.metrics.total_turns):
        identity = _identity(member)
        found = next((places[key] for key in (*_match_keys(member), identity, member.file) if key in places), None)
        if found is not None:
            if members[found].has_transcript:
                members[found] = _with_verdicts(members[found], member.analysis)
        elif _is_from_hermes_pulse(member) and member.analysis.session_id not in seen:
            seen.add(member.analysis.session_id)
            members.append(member)
    return members


def _match_keys(member: Member) -> tuple[Hashable, ...]:
    """Keys that pair a sidecar with its transcript. An id alone is not enough: `session` recurs in other folders."""
    analysis = member.analysis
    return (analysis.session_id, member.file.parent), (analysis.session_id, analysis.path)


def _identity(member: Member) -> Hashable:
    analysis = member.analysis
    if _is_from_hermes_pulse(member):
        return analysis.session_id
    return analysis.session_id, analysis.started_at or (analysis.path, analysis.score, analysis.metrics)


def _with_verdicts(member: Member, stored: Analysis) -> Member:
    """Keeps a sidecar's judge verdicts, which cost money, for as long as the conversation is unchanged."""
    fresh = member.analysis
    if "deep" not in stored.details or stored.session_id != fresh.session_id:
        return member
    if (stored.engine.fingerprint, stored.metrics) == (fresh.engine.fingerprint, fresh.metrics):
        return attrs.evolve(member, analysis=attrs.evolve(stored, path=fresh.path))
    if _extent(stored) != _extent(fresh):
        return member
    return attrs.evolve(member, analysis=app().engine().with_verdicts(fresh, stored))


def _extent(analysis: Analysis) -> Hashable:
    """How far a conversation had got. It leaves out costs and error counts, which a newer Pulse may correct."""
    metrics = analysis.metrics
    return metrics.agent_turns, metrics.tool_call_count, analysis.ended_at or metrics.total_tokens


def _with_safe_names(member: Member) -> Member:
    analysis = member.analysis
    names = _safe(analysis.model), tuple(map(_safe, analysis.skills)), tuple(map(_safe, analysis.tags))
    if names == (analysis.model, analysis.skills, analysis.tags):
        return member
    return attrs.evolve(member, analysis=attrs.evolve(analysis, model=names[0], skills=names[1], tags=names[2]))


_safe = functools.lru_cache(maxsize=4096)(quote)
