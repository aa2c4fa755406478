"""The thread pool."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache

import numpy as np

from tonari.runtime import progress

# Handing work to the pool costs about 0.1 ms, so smaller blocks than this are not worth it.
# Larger ones than the second figure delay Ctrl-C and leave threads idle at the end.
_SHORTEST_BLOCK_NS, _LONGEST_BLOCK_NS = 150e3, 20e6
_inside = threading.local()


@cache
def _pool() -> ThreadPoolExecutor:
    """Its threads start on demand, and know that they are in the pool."""
    # Once glibc has seen a block this large freed, it reuses smaller ones. Until then it returns
    # each block's scratch arrays to the system, and faulting them back costs a tenth of the time.
    np.empty(30 << 20, np.uint8)
    return ThreadPoolExecutor(1024, "tonari", lambda: setattr(_inside, "pool", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child inherits no threads.


def on_pool_thread() -> bool:
    return getattr(_inside, "pool", False)


@cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())  # Honours affinity and container quotas.


def thread_count(n_jobs: int | None = None) -> int:
    """Threads for scikit-learn's `n_jobs`; None is every core, up to OMP_NUM_THREADS."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(_cores(), int(cap)) if cap.isdigit() and int(cap) > 0 else _cores()


def worth_threads(job_ns: float) -> bool:
    return job_ns >= 2 * _SHORTEST_BLOCK_NS


def in_blocks(
    work: Callable[[int, int], object],
    count: int,
    item_ns: float,
    n_jobs: int | None,
    *,
    at_least: int = 1,
    at_most: int = 1 << 62,
    name: str = "Working",
) -> None:
    """Call `work(start, stop)` on blocks that cover `range(count)`, on several threads if it pays.

    `item_ns` is a rough guess at one item's time in nanoseconds. Blocks hold `at_most` items, and
    `at_least` unless that would leave a thread without work. The calling thread only waits, which
    keeps it free for Ctrl-C. Calls from inside `work` stay on their thread.
    """
    if not worth_threads(count * item_ns) or on_pool_thread():
        for start in range(0, count, at_most):
            work(start, min(count, start + at_most))
        return
    threads = max(1, min(thread_count(n_jobs), count, int(count * item_ns / _SHORTEST_BLOCK_NS)))
    balanced = max(count / (4 * threads), 10 * _SHORTEST_BLOCK_NS / item_ns)
    size = min(at_most, max(at_least, int(min(balanced, _LONGEST_BLOCK_NS / item_ns))))
    rounds = -(-count // (size * threads))
    size = -(-count // (rounds * threads))
    pending, finished = list(range(0, count, size))[::-1], []

    def drain() -> None:
        while True:
            try:
                start = pending.pop()
            except IndexError:
                return
            work(start, min(count, start + size))
            finished.append(start)

    def assist(number: int) -> None:
        with roll_call:  # A failed `submit` still queues its task, and nobody would wait for it.
            awaited = number < len(helpers)
        if awaited:
            drain()

    helpers: list[Future[None]] = []
    roll_call = threading.Lock()
    with progress.step(name, len(pending)) as report:
        try:
            # If Python is shutting down or no thread can start, this thread does the work.
            with roll_call, suppress(RuntimeError):
                for number in range(threads):
                    helpers.append(_pool().submit(assist, number))
            running = set(helpers)
            while running:
                done, running = wait(running, timeout=0.05, return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
                report(len(finished))
            drain()
        finally:
            pending.clear()
