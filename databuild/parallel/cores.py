"""Running work in this process or, once that is worth it, on every core."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Protocol, TypeVar

from databuild.collector import OBJECTS_PER_COLLECTION
from databuild.errors import DatabuildError

Item = TypeVar("Item")
Result = TypeVar("Result")

WORTH_A_POOL_MS = 2_000
"""About what it costs to start workers and load the rules in them."""
_MAX_WORKERS = 16


class Map(Protocol):
    """Keeps order. The function and the items must be picklable."""

    def __call__(self, function: Callable[[Item], Result], items: Sequence[Item], /) -> Iterable[Result]: ...


def usable_cpus() -> int:
    """The CPUs that this process may use, which `taskset` and containers can make fewer than there are."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def machine() -> Iterator[Map]:
    cores = _Cores(min(usable_cpus(), _MAX_WORKERS))
    try:
        yield cores.map
    except BrokenExecutor:
        raise DatabuildError(
            "A worker process died, perhaps for lack of memory. Nothing was stored."
        ) from None
    finally:
        cores.close()


class _Cores:
    """Works in this process until a function has used as much time as a pool costs, and then starts one.

    So a small job never pays for workers, and no size has to be guessed from bytes or rows.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool: Executor | None = None
        self._spent_ms: Counter[object] = Counter()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        for done, item in enumerate(items):
            if self._count > 1 and self._spent_ms[function] >= WORTH_A_POOL_MS and len(items) - done > 1:
                yield from in_order(self._started(), 2 * self._count, function, items[done:])
                return
            start = time.process_time()
            result = function(item)
            # The first item pays for imports, which says nothing about the rest.
            spent = round(1000 * (time.process_time() - start)) if function in self._spent_ms else 0
            self._spent_ms[function] += spent
            yield result

    def _started(self) -> Executor:
        # Forking is unsafe once threads run, and is not there on Windows.
        spawn = multiprocessing.get_context("spawn")
        self._pool = self._pool or ProcessPoolExecutor(self._count, spawn, initializer=_start_worker)
        return self._pool

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(OBJECTS_PER_COLLECTION)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def in_order(
    executor: Executor, ahead: int, function: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """Unlike `Executor.map`, runs only `ahead` items ahead of the caller, so results can't pile up."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        # As a partial, the item is opaque: Dask would otherwise search it for tasks and rebuild it.
        pending.append(executor.submit(partial(function, item)))
        if len(pending) >= ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
