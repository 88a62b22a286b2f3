"""Spreads files over the cores of this machine, or over a Dask cluster."""

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TYPE_CHECKING

from pulse_sessions._errors import PulseError
from pulse_sessions._plugins import extras
from pulse_sessions._scan.files import Candidate
from pulse_sessions._scan.index import FileResult
from pulse_sessions._scan.work import Job, score_files

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_BATCH_BYTES = 4 << 20
_BATCH_FILES = 200
_CONNECT_TIMEOUT_S = 10


def score_all(
    job: Job, files: Sequence[Candidate], jobs: int | None, scheduler: str | None
) -> Generator[list[FileResult], None, None]:
    """Results in batches, as they finish."""
    batches = list(_batches(files))
    workers = min(jobs or _cores(), len(batches))
    if scheduler and batches:
        with _cluster(scheduler) as (executor, threads):
            yield from _gather(executor, score_files, job, batches, threads)
    elif workers > 1:
        with _local_pool(workers) as executor:
            yield from _gather(executor, _score_until_interrupted, job, batches, workers)
    else:
        for batch in batches:
            yield score_files(job, batch)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _batches(files: Sequence[Candidate]) -> Iterator[list[str]]:
    """Largest first, so that no worker is left with a big file at the end."""
    batch: list[str] = []
    size = 0
    for file in sorted(files, key=lambda file: -file.size):
        batch.append(file.path)
        size += file.size
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_FILES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _gather(
    executor: "Executor",
    score: Callable[[Job, list[str]], list[FileResult]],
    job: Job,
    batches: list[list[str]],
    workers: int,
) -> Iterator[list[FileResult]]:
    from concurrent.futures import FIRST_COMPLETED, wait

    waiting = batches[::-1]
    running: set[Future[list[FileResult]]] = set()
    try:
        while waiting or running:
            # A short queue keeps every worker busy without holding every result in memory.
            while waiting and len(running) < 3 * workers:
                running.add(executor.submit(score, job, waiting.pop()))
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in done:
                yield future.result()
    except PulseError:
        raise
    except Exception as error:
        raise PulseError(f"a worker failed ({type(error).__name__}: {error}); what was scored is kept") from error
    finally:
        for future in running:
            future.cancel()


@contextlib.contextmanager
def _local_pool(workers: int) -> "Iterator[Executor]":
    import multiprocessing
    import threading
    from concurrent.futures import ProcessPoolExecutor

    # A fork starts at once with the engine already built, but is safe only on Linux and without other threads.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork" if can_fork else "spawn"), _prepare_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


class _Interruption:
    """Ctrl-C in a worker. It stops scoring, but never the sending of a result, which would hang the pool."""

    has_come = False
    is_scoring = False

    @classmethod
    def note(cls, *_: object) -> None:
        cls.has_come = True
        if cls.is_scoring:
            cls.is_scoring = False
            raise KeyboardInterrupt


def _score_until_interrupted(job: Job, paths: list[str]) -> list[FileResult]:
    try:
        _Interruption.is_scoring = True
        if _Interruption.has_come:
            raise KeyboardInterrupt
        return score_files(job, paths)
    finally:
        _Interruption.is_scoring = False


def _prepare_worker() -> None:
    import multiprocessing
    import threading

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    is_default = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    signal.signal(signal.SIGINT, _Interruption.note if is_default else signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    # Parsing allocates many objects and few cycles: frequent collections would only walk them again and again.
    gc.freeze()
    gc.set_threshold(50_000, 2, 2)


@contextlib.contextmanager
def _cluster(address: str) -> "Iterator[tuple[Executor, int]]":
    import importlib

    try:
        distributed = importlib.import_module("distributed")
    except ImportError:
        raise PulseError(extras.install_hint("--scheduler", "dask")) from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PulseError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT_S)
        except TimeoutError:
            raise PulseError(f"the Dask scheduler at {address} has no workers") from None
        yield client.get_executor(pure=False), max(1, sum(client.nthreads().values()))
