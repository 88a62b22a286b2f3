"""Scores every session under some paths."""

import contextlib
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from pulse_sessions._engine.engine import Engine
from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._model.session import Session
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._reading.formats import named_loader, read_sessions
from pulse_sessions._reading.places import default_places
from pulse_sessions._reading.source import Source
from pulse_sessions._scan.fanout import score_all
from pulse_sessions._scan.files import Candidate, Problem, list_files, with_companions
from pulse_sessions._scan.filters import Filters
from pulse_sessions._scan.index import Index
from pulse_sessions._scan.result import Scan
from pulse_sessions._scan.work import make_job
from pulse_sessions._store.schema import open_store, store_path

_TRANSCRIPT_ENDINGS = (".jsonl", ".jsonl.gz", ".jsonl.zst")


@contextlib.contextmanager
def scan(
    paths: Sequence[str | os.PathLike[str]] = (),
    *,
    engine: Engine | None = None,
    filters: Filters | None = None,
    format: str | None = None,
    use_index: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Iterator[Scan]:
    """Scores what changed under `paths` and gives every session there.

    Without paths it reads each harness's own folders, and includes the sessions that were indexed there and have since
    been deleted. `progress` gets the bytes done and the bytes to do. What is scored is kept if the scan is interrupted.

    Pulse's own exports and sidecars are merged in, unless a `format` is given. Their analyses have `from_export` in
    `details`.
    """
    engine = engine or Engine()
    if format:
        named_loader(format, engine.registry)
    # The index holds unweighted analyses, so that a new rating does not make it stale.
    unweighted = Engine(engine.registry, engine.settings, task_type=engine.task_type) if engine.weights else engine
    job = make_job(unweighted, format)
    problems: list[Problem] = []
    roots = [Path(path) for path in paths] or default_places(engine.registry)
    listed = list_files(roots, problems, named=bool(paths), sidecars=bool(paths) and not format)
    files = {file.path: file for file in with_companions(listed, engine.registry)}
    stamps = {path: f"{job.key} {file.stamp}" for path, file in files.items()}
    failures: dict[str, str] = {}

    def update(index: Index, stale: list[Candidate]) -> None:
        done, total = 0, sum(file.size for file in stale)
        with contextlib.closing(score_all(job, stale, jobs, scheduler)) as batches:
            for results in batches:
                index.save((result for result in results if result.verdict != "large export"), stamps)
                for path in (result.path for result in results if result.verdict == "large export"):
                    from pulse_sessions._scan.exports.importing import Export

                    export = Export(path, engine.registry)
                    index.save_export(export.rows(), export.result, stamps)
                failures.update(failure for result in results for failure in result.failures)
                done += sum(files[result.path].size for result in results)
                if progress:
                    progress(done, total)

    def run(index: Index) -> Scan:
        known = index.stamps()
        update(index, [file for path, file in files.items() if known.get(path) != stamps[path]])
        index.freeze()
        known = index.stamps()
        # A scan under other settings may have replaced some results in the meantime.
        if replaced := [file for path, file in files.items() if not known.get(path, "").startswith(job.key)]:
            index = stack.enter_context(index.private_copy())
            make_job(unweighted, format)  # If that scan ran in this process, its engine has displaced ours.
            update(index, replaced)
        deleted = None if paths else [path for path in known if path not in files and _is_under(path, roots)]
        found = [*problems, *_file_problems(index, files)]
        result = Scan(index, files, deleted, engine, filters or Filters(), found, failures)
        result.empty_folders = tuple(_empty_folders(index, files, roots if paths else ()))
        return result

    with contextlib.ExitStack() as stack:
        result = _on_stored_index(run, stack, problems) if use_index else None
        yield result or run(stack.enter_context(_temporary_index()))


def session_files(paths: Sequence[str | os.PathLike[str]], registry: Registry) -> dict[str, str]:
    """The files that a scan of `paths` would look at, newest first, each with a stamp that changes when it does.

    Nothing is scored, so a program that watches a history can call this often and scan only after a change.
    """
    roots = [Path(path) for path in paths] or default_places(registry)
    files = with_companions(list_files(roots, [], named=bool(paths), sidecars=bool(paths)), registry)
    return {file.path: file.stamp for file in sorted(files, key=lambda file: -file.modified)}


def sessions_of(
    analyses: Iterable[Analysis], registry: Registry, format: str | None = None
) -> Iterator[tuple[Analysis, Session | None]]:
    """The session behind each analysis, or None for an export and for a transcript that is gone.

    Each file is read once.
    """
    by_path: dict[str | None, dict[str, Analysis]] = defaultdict(dict)
    for analysis in analyses:
        if "from_export" in analysis.details:
            yield analysis, None
        else:
            by_path[analysis.path][analysis.session_id] = analysis
    for path, wanted in by_path.items():
        prefix = next(iter(wanted)).partition("#")[0] if len(wanted) == 1 else None
        with contextlib.suppress(PulseError):
            for session in read_sessions(Source(Path(path), session_prefix=prefix), registry, format) if path else ():
                if session.id in wanted:
                    yield wanted.pop(session.id), session
                if not wanted:
                    break
        for analysis in wanted.values():
            yield analysis, None


def _on_stored_index(run: Callable[[Index], Scan], stack: contextlib.ExitStack, problems: list[Problem]) -> Scan | None:
    """None, and a problem, if the index cannot be opened or turns out to be damaged, full or read-only."""
    try:
        connection = stack.enter_context(open_store())
    except PulseError as error:
        reason = str(error)
    else:
        try:
            return run(Index(connection))
        except sqlite3.DatabaseError as error:
            reason = f"{error}. It was left as it is"
    problems.append(Problem(str(store_path()), f"scanning without the index: {reason}"))
    return None


@contextlib.contextmanager
def _temporary_index() -> Iterator[Index]:
    import tempfile

    with tempfile.TemporaryDirectory(prefix="pulse-") as folder, open_store(Path(folder, "index.db")) as connection:
        yield Index(connection)


def _file_problems(index: Index, files: dict[str, Candidate]) -> Iterator[Problem]:
    for path, verdict, reason in index.remarks():
        if (file := files.get(path)) is None:
            continue
        # Folders hold all sorts of files; only one that is named like a transcript is worth a word.
        if verdict != "foreign" or file.named or (file.size and path.endswith(_TRANSCRIPT_ENDINGS)):
            yield Problem(path, reason, file.named and verdict != "read")


def _empty_folders(index: Index, files: dict[str, Candidate], named: Iterable[Path]) -> Iterator[Path]:
    """The named folders in which no file holds a session."""
    folders = [Path(os.path.normpath(root.absolute())) for root in named if root.is_dir()]
    read = [path for path in index.paths_with_sessions() if path in files] if folders else []
    for folder in folders:
        if any(_is_under(path, [folder]) for path in read):
            continue
        # A file that links lead to is listed under only one of its paths.
        real = {os.path.realpath(path) for path in read}
        if not any(os.path.realpath(file.path) in real for file in list_files([folder], [], named=False)):
            yield folder


def _is_under(path: str, roots: Iterable[Path]) -> bool:
    return any(f"{path}{os.sep}".startswith(f"{root.absolute()}{os.sep}") for root in roots)
