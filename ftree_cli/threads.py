"""Run `nogil` kernels side by side, with results that do not depend on the number of threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from numpy.typing import NDArray

CACHED_VALUES = 2**15


def map_in_order[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], jobs: int
) -> Iterator[Result]:
    """Yield each task's result in order. Only a few tasks run ahead, which bounds memory."""
    if jobs == 1:
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(jobs)
    running: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(work, task))
            if len(running) > 2 * jobs:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_all[Task](work: Callable[[Task], object], tasks: Iterable[Task], jobs: int) -> None:
    """Run tasks that write their results in place."""
    deque(map_in_order(work, tasks, jobs), maxlen=0)


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def cached_rows(table: NDArray[Any]) -> list[slice]:
    """Blocks of rows whose temporary arrays stay in the processor's cache."""
    return blocks(len(table), max(CACHED_VALUES // max(table[:1].size, 1), 1))
