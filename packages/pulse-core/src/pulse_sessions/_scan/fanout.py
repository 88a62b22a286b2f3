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

_SMALLEST_BATCH, _LARGEST_BATCH = 512 << 10, 8 << 20
_BYTES_PER_FILE = 64 << 10
"""Opening and scoring a file of any size takes about as long as this many more bytes do."""
_BATCHES_PER_WORKER = 3
_CONNECT_TIMEOUT_S = 10


def score_all(
    job: Job, files: Sequence[Candidate], jobs: int | None, scheduler: str | None
) -> Generator[list[FileResult], None, None]:
    """Results in batches, as they finish."""
    workers = jobs or _cores()
    batches = list(_batches(files, workers))
    workers = min(workers, len(batches))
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


def _batches(files: Sequence[Candidate], workers: int) -> Iterator[list[str]]:
    """The largest files first, in batches that shrink towards the end, so that all workers finish together."""
    left = sum(file.size + _BYTES_PER_FILE for file in files)
    # Starting workers takes longer than scoring a single batch.
    smallest = _SMALLEST_BATCH if left > _LARGEST_BATCH else left
    batch: list[str] = []
    size = 0
    for file in sorted(files, key=lambda file: -file.size):
        batch.append(file.path)
        size += file.size + _BYTES_PER_FILE
        if size >= min(_LARGEST_BATCH, max(smallest, left // (_BATCHES_PER_WORKER * workers))):
            yield batch
            batch, size, left = [], 0, left - size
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
            while waiting and len(running) < _BATCHES_PER_WORKER * workers:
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
