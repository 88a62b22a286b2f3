"""Scores every session under some paths."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from pulse_sessions._engine.engine import Engine
from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._model.session import Session
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._reading.formats import named_loader, read_sessions
from pulse_sessions._reading.source import Source
from pulse_sessions._scan.fanout import score_all
from pulse_sessions._scan.files import Candidate, Problem, default_places, list_files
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
    """
    engine = engine or Engine()
    if format:
        named_loader(format, engine.registry)
    # The index holds unweighted analyses, so that a new rating does not make it stale.
    unweighted = Engine(engine.registry, engine.settings, task_type=engine.task_type) if engine.weights else engine
    job = make_job(unweighted, format)
    problems: list[Problem] = []
    roots = [Path(path) for path in paths] or default_places(engine.registry)
    files = {file.path: file for file in list_files(roots, problems, named=bool(paths))}
    with _open_index(use_index, problems) as index:
        stamps, known = {path: f"{job.key} {file.stamp}" for path, file in files.items()}, index.stamps()
        stale = [file for path, file in files.items() if known.get(path) != stamps[path]]
        done, total = 0, sum(file.size for file in stale)
        failures: dict[str, str] = {}
        for results in score_all(job, stale, jobs, scheduler):
            index.save(results, stamps)
            failures.update(failure for result in results for failure in result.failures)
            done += sum(files[result.path].size for result in results)
            if progress:
                progress(done, total)
        index.freeze()
        problems += _file_problems(index, files)
        deleted = None if paths else [path for path in known if path not in files and _is_under(path, roots)]
        yield Scan(index, files, deleted, engine, filters or Filters(), problems, failures)


def sessions_of(
    analyses: Iterable[Analysis], registry: Registry, format: str | None = None
) -> Iterator[tuple[Analysis, Session | None]]:
    """The session behind each analysis, or None where it can no longer be read. Each file is read once."""
    by_path: dict[str | None, dict[str, Analysis]] = defaultdict(dict)
    for analysis in analyses:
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


@contextlib.contextmanager
def _open_index(use_index: bool, problems: list[Problem]) -> Iterator[Index]:
    with contextlib.ExitStack() as stack:
        connection = None
        if use_index:
            try:
                connection = stack.enter_context(open_store())
            except PulseError as error:
                problems.append(Problem(str(store_path()), f"scanning without the index: {error}"))
        if connection is None:
            import tempfile

            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="pulse-"))
            connection = stack.enter_context(open_store(Path(folder, "index.db")))
        yield Index(connection)


def _file_problems(index: Index, files: dict[str, Candidate]) -> Iterator[Problem]:
    for path, verdict, reason in index.remarks():
        if (file := files.get(path)) is None:
            continue
        # Folders hold all sorts of files; only one that is named like a transcript is worth a word.
        if verdict != "foreign" or file.named or (file.size and path.endswith(_TRANSCRIPT_ENDINGS)):
            yield Problem(path, reason, file.named and verdict != "read")


def _is_under(path: str, roots: Iterable[Path]) -> bool:
    return any(f"{path}{os.sep}".startswith(f"{root.absolute()}{os.sep}") for root in roots)
