"""Grades shards in this process or in a process pool. Every runner gives the same batches in order."""

import gc
import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

from rubric.scoring.job import Batch, Job
from rubric.support.errors import RubricError
from rubric.transcripts.shards import Shard

Batches = Generator[Batch, None, None]
Engine = Callable[[Job, Iterable[Shard]], Batches]
# Starts grading a shard, and returns a function that waits for its batches.
Submit = Callable[[Shard], Callable[[], list[Batch]]]

# Below this, starting processes costs more than it saves.
_MIN_BYTES_FOR_POOL = 8 * 2**20
_MAX_DEFAULT_JOBS = 16
_worker_job: Job | None = None


def grade_in_process(job: Job, shards: Iterable[Shard], limit: int | None = None) -> Batches:
    """Grade in this process, and stop after `limit` episodes."""
    for shard in shards:
        for batch in job.batches(shard, limit):
            yield batch
            if limit is not None and (limit := limit - len(batch.results)) <= 0:
                return


def grade_in_order(job: Job, shards: Iterable[Shard], submit: Submit, max_pending: int) -> Batches:
    """Keep up to `max_pending` shards on workers. A shard that is not portable is graded here, in order."""
    pending: deque[Callable[[], list[Batch]]] = deque()
    for shard in shards:
        if shard.portable:
            pending.append(submit(shard))
        while len(pending) > (max_pending if shard.portable else 0):
            yield from pending.popleft()()
        if not shard.portable:
            yield from job.batches(shard)
    for wait in pending:
        yield from wait()


def grade_in_pool(job: Job, shards: Iterable[Shard], jobs: int | None = None) -> Batches:
    """Use `jobs` processes. The default is one for each core, or only this one for a small input."""
    workers, shards = jobs or min(_cores(), _MAX_DEFAULT_JOBS), iter(shards)
    head: list[Shard] = []
    if jobs is None:
        size = 0
        for shard in shards:
            head.append(shard)
            if (size := size + shard.work * shard.portable) >= _MIN_BYTES_FOR_POOL:
                break
        else:
            workers = 1
    if workers == 1:
        yield from grade_in_process(job, chain(head, shards))
    else:
        with _pool(job, workers) as submit:
            yield from grade_in_order(job, chain(head, shards), submit, 2 * workers)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _pool(job: Job, workers: int) -> Iterator[Submit]:
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # A forked worker inherits the compiled rubric. Forking is safe only on Linux.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    job.prepare()
    pool = ProcessPoolExecutor(workers, context, _start_worker, (job,))
    try:
        # Workers start on first use, which has to come before the judge or the progress bar has a thread.
        pool.submit(int)
        yield lambda shard: pool.submit(_grade_shard, shard).result
    except BrokenProcessPool:
        raise RubricError("a worker process died", "if memory ran out, try a lower `--jobs`") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(job: Job) -> None:
    import multiprocessing
    import signal
    import threading

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _worker_job
    _worker_job = job
    # Scanning what a fork inherited would free nothing, and copy every page of it.
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _grade_shard(shard: Shard) -> list[Batch]:
    assert _worker_job is not None
    return list(_worker_job.batches(shard))
