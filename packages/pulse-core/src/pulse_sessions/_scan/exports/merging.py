"""Keeps one copy of a session that is in several exports, or in an export and a transcript.

An equal id proves little: `session` recurs in many folders, and every run of a task may have the task's id.
"""

import json
import os.path
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path

from pulse_sessions._reading.source import Source
from pulse_sessions._scan.copies import Copy
from pulse_sessions._scan.files import SIDECAR_ENDING
from pulse_sessions._text.sharing import path_id, shared_id

_UUID_LENGTH = 36


def merged(transcripts: list[Copy], exported: list[Copy], analysis_text: Callable[[int], str]) -> list[Copy]:
    """Each run once. The transcripts are already distinct.

    Ids in the summaries become those of an export without text, so that parents and namesakes are found in both.
    """
    exported = _without_outdated_sidecars(transcripts, exported)
    namesakes: dict[Hashable, list[Copy]] = defaultdict(list)
    # Exports with event keys go first, so that one without can find any of them.
    for copy in (*transcripts, *sorted(exported, key=lambda copy: not copy.first_key)):
        summary = copy.summary
        name, parent = shared_id(summary.session_id), summary.parent_id and shared_id(summary.parent_id)
        if (name, parent) != (summary.session_id, summary.parent_id):
            copy = copy._replace(summary=summary._replace(session_id=name, parent_id=parent))
        namesakes[summary.harness, name].append(copy)
    return [copy for group in namesakes.values() for copy in (_runs(group, analysis_text) if group[1:] else group)]


def _without_outdated_sidecars(transcripts: list[Copy], exported: list[Copy]) -> list[Copy]:
    """A sidecar gives way to the transcript beside it that has its name or its session."""
    if not any(copy.path.endswith(SIDECAR_ENDING) for copy in exported):
        return exported
    paths = {Path(path) for path in {copy.path for copy in transcripts}}
    names = {str(path.with_name(Source(path).stem + SIDECAR_ENDING)) for path in paths}
    sessions = {(_folder(copy), copy.summary.session_id) for copy in transcripts}

    def is_outdated(sidecar: Copy) -> bool:
        return sidecar.path in names or (_folder(sidecar), sidecar.summary.session_id) in sessions

    return [copy for copy in exported if not (copy.path.endswith(SIDECAR_ENDING) and is_outdated(copy))]


def _runs(namesakes: list[Copy], analysis_text: Callable[[int], str]) -> list[Copy]:
    """The best copy of each run among records with one id."""
    runs: list[Copy] = []
    run_with_proof: dict[Hashable, int] = {}
    likenesses = _Likenesses()
    for copy, signs in zip(namesakes, _signs(namesakes, analysis_text), strict=True):
        proofs, run = list(_proofs(copy)), None
        if copy.summary.export:
            decisive = proofs[:1] if copy.first_key else proofs  # Event keys settle the matter either way.
            run = next((run_with_proof[proof] for proof in decisive if proof in run_with_proof), None)
            if run is None and not copy.first_key:
                run = likenesses.find(signs, _source(copy))
        if run is None:
            run = len(runs)
            runs.append(copy)
        elif _rank(copy) > _rank(runs[run]):
            runs[run] = copy
        likenesses.add(signs, _source(copy), run)
        for proof in proofs:
            run_with_proof.setdefault(proof, run)
    return runs


class _Likenesses:
    """Pairs records that only look alike. Two such records from one source are reruns, so each run is paired once."""

    def __init__(self) -> None:
        self._runs: dict[Hashable, list[int]] = defaultdict(list)
        self._paired: set[tuple[str, int]] = set()
        self._passed: dict[Hashable, int] = defaultdict(int)
        """For each sign and source, how many runs are known to be paired. It keeps the search linear."""

    def add(self, signs: Iterable[Hashable], source: str, run: int) -> None:
        self._paired.add((source, run))
        for sign in signs:
            self._runs[sign].append(run)

    def find(self, signs: Iterable[Hashable], source: str) -> int | None:
        for sign in signs:
            runs = self._runs[sign]
            while (passed := self._passed[sign, source]) < len(runs):
                if (source, runs[passed]) not in self._paired:
                    return runs[passed]
                self._passed[sign, source] += 1
        return None


def _proofs(copy: Copy) -> Iterator[Hashable]:
    """What shows that two records with one id are of the same run, surest first."""
    summary = copy.summary
    started = _milliseconds(summary.started_at)
    if copy.first_key:
        yield copy.first_key
    if origin := (summary.export[2] if summary.export else path_id(copy.path)):
        yield origin, started
    if started % 1000:  # Parallel runs of one task can start within a second, but hardly within a millisecond.
        yield started


def _signs(namesakes: list[Copy], analysis_text: Callable[[int], str]) -> list[list[Hashable]]:
    """For each record, what only suggests it: equal figures or, if it has grown since, a UUID and an equal opening."""
    if all(copy.first_key for copy in namesakes):
        return [[] for _ in namesakes]
    name = namesakes[0].summary.session_id
    is_uuid = len(name) == _UUID_LENGTH and name.count("-") == 4
    described, engines = [], set()
    for row, summary, _, _ in namesakes:
        analysis = json.loads(analysis_text(row))
        engines.add(analysis["engine"]["fingerprint"])
        opening = _milliseconds(summary.started_at), analysis["prompt_hash"]
        size = _milliseconds(summary.ended_at), summary.length, analysis["metrics"]["total_tokens"], *summary.counts
        described.append((opening, size, summary.score))
    # Another engine may score the same run differently.
    return [
        [(opening, size, score if len(engines) == 1 else None), *[opening] * is_uuid]
        for opening, size, score in described
    ]


def _source(copy: Copy) -> str:
    """The export that a record is part of. All sidecars count as one, since each holds a single session."""
    return SIDECAR_ENDING if copy.path.endswith(SIDECAR_ENDING) else copy.path


def _folder(copy: Copy) -> str:
    return os.path.dirname(copy.path)  # noqa: PTH120 - Path is slow for so many.


def _rank(copy: Copy) -> tuple[float, ...]:
    """The latest copy wins. Among equals it is the transcript, then an export with a ledger, then the newer file."""
    summary = copy.summary
    ended, is_transcript = _milliseconds(summary.ended_at), not summary.export
    quality = is_transcript, bool(copy.first_key)
    # Releases count messages differently, so the length comes first only where no time shows which copy is later.
    ordered = (*quality, summary.length) if ended else (summary.length, *quality)
    return not summary.partial, ended, *ordered, summary.export[0] if summary.export else 0


def _milliseconds(seconds: float | None) -> int:
    """Rounded, because Parquet does not keep every digit of a time."""
    return round((seconds or 0) * 1000)
