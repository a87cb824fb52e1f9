"""Run serial kernels side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import islice, pairwise
from typing import TypeVar

import numba

from naivete.kernels.lanes import WIDE

Job = TypeVar("Job")
Result = TypeVar("Result")

_WORTH_SHARING = 300_000  # Cells. Waking a thread takes about as long as counting these.


@cache
def core_count() -> int:
    """Within a container's quota and NUMBA_NUM_THREADS, which joblib sets in its workers."""
    import joblib

    return min(numba.config.NUMBA_NUM_THREADS, joblib.cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core, -2 all but one."""
    if n_jobs is None:
        return core_count()
    return max(1, core_count() + 1 + n_jobs) if n_jobs < 0 else n_jobs


def split_evenly(n_rows: int, longest: int, cost_of_row: int, threads: int) -> list[slice]:
    """Chunks of rows: as many for each thread, unless the work is too small to share."""
    count = -(-n_rows // max(WIDE, longest))
    if n_rows * cost_of_row >= _WORTH_SHARING:
        count = min(n_rows, -(-count // threads) * threads)
    return [slice(n_rows * i // count, n_rows * (i + 1) // count) for i in range(count)]


def share_out(
    work: Callable[[Sequence[Job]], Result], jobs: Sequence[Job], threads: int
) -> list[Result]:
    """Give each thread one run of consecutive jobs. Results, and the first error, keep order."""
    threads = min(threads, len(jobs))
    if threads <= 1:
        return [work(jobs)]
    cuts = [len(jobs) * part // threads for part in range(threads + 1)]
    others = [_pool().submit(work, jobs[start:stop]) for start, stop in pairwise(cuts[1:])]
    try:
        first = work(jobs[: cuts[1]])
    finally:
        wait(others)  # They read the caller's memory, which must outlive them.
    return [first, *(other.result() for other in others)]


def for_each_chunk(
    work: Callable[[slice], None], n_jobs: int, cost_of_job: int, threads: int
) -> None:
    """Give each thread one slice of the jobs. `work` writes its results where it was told to."""
    if n_jobs:
        chunks = split_evenly(n_jobs, n_jobs, cost_of_job, threads)
        share_out(lambda mine: work(slice(mine[0].start, mine[-1].stop)), chunks, threads)


def overlapped(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """map, with up to two jobs under way while the caller uses a result.

    A caller that wants only the first result sets nothing else going.
    """
    jobs, waiting = iter(jobs), deque[Future[Result]]()
    yield from map(work, islice(jobs, 1))
    with ThreadPoolExecutor(2, thread_name_prefix="naivete-reader") as readers:
        for job in jobs:
            waiting.append(readers.submit(work, job))
            if len(waiting) > 2:
                yield waiting.popleft().result()
        yield from (job.result() for job in waiting)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(core_count(), thread_name_prefix="naivete")


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool without its threads, and would wait on them for ever.
    os.register_at_fork(after_in_child=_pool.cache_clear)
