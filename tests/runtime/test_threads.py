import signal
import threading

import joblib
import pytest

from tonari.runtime import threads
from tonari.runtime.compiler import kernel
from tonari.runtime.threads import in_blocks, thread_count

SLOW = 1e8  # Nanoseconds: so long that each item is a block of its own.
PATIENCE = 60  # Seconds. Only a failing test waits this long.


@pytest.mark.parametrize("count", [0, 1, 2, 7, 1000, 100_003])
@pytest.mark.parametrize("item_ns", [0, 1, 1e3, 1e5])
@pytest.mark.parametrize("n_jobs", [None, 1, 5])
def test_blocks_cover_every_item_once(count, item_ns, n_jobs):
    for limits in ({}, {"at_most": 333}, {"at_least": 500, "at_most": 64}):
        blocks = []
        in_blocks(lambda *block, note=blocks.append: note(block), count, item_ns, n_jobs, **limits)
        blocks.sort()
        assert [start for start, _ in blocks] + [count] == [0] + [stop for _, stop in blocks]
        assert all(0 < stop - start <= limits.get("at_most", count) for start, stop in blocks)


def threads_used(count, item_ns, n_jobs):
    seen = set()
    in_blocks(lambda *_: seen.add(threading.get_ident()), count, item_ns, n_jobs)
    return seen


def test_small_work_stays_on_the_calling_thread():
    assert threads_used(100, 10, 8) == {threading.get_ident()}


def test_as_many_threads_run_at_once_as_were_asked_for_and_no_more():
    together = threading.Barrier(5, timeout=PATIENCE)
    in_blocks(lambda *_: together.wait(), 5, SLOW, 5)
    assert len(threads_used(500, SLOW, 1)) == 1


def test_work_inside_work_stays_on_its_thread():
    stayed = []
    in_blocks(
        lambda *_: stayed.append(threads_used(9, SLOW, 4) == {threading.get_ident()}), 4, SLOW, 2
    )
    assert stayed == [True] * 4


def test_no_block_is_left_running_when_a_thread_cannot_start(monkeypatch):
    """Python's pool queues a job before it fails, so a thread that comes free may still run it."""
    pool, caller = threads._pool(), threading.get_ident()
    taken, returned, finished = threading.Event(), threading.Event(), []

    class Full:
        def submit(self, *job):
            pool.submit(*job)
            raise RuntimeError("can't start new thread")

    def work(start, stop):
        if threading.get_ident() == caller:
            taken.wait(0.2)
        else:
            taken.set()
            returned.wait(1)
        finished.append(start)

    monkeypatch.setattr(threads, "_pool", Full)
    in_blocks(work, 4, SLOW, 2)
    assert len(finished) == 4
    returned.set()


def _stopped_by(error, trigger):
    """How many of 1,000 blocks begin, if the first sets off an error while the others are stuck."""
    begun, released = [], threading.Event()

    def work(start, stop):
        begun.append(start)
        if start == 0:
            trigger()
        released.wait(1)

    with pytest.raises(error):
        in_blocks(work, 1000, SLOW, 2)
    released.set()
    assert threads_used(9, SLOW, 2)
    return len(begun)


def test_an_error_reaches_the_caller_and_ends_the_work():
    assert _stopped_by(ZeroDivisionError, lambda: 1 / 0) < 20


def test_ctrl_c_reaches_the_caller_and_ends_the_work():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert _stopped_by(KeyboardInterrupt, lambda: signal.raise_signal(signal.SIGINT)) < 20
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(
    ("setting", "expected"), [("1", 1), (" 1,4", 1), ("9999", None), ("0", None), ("x", None)]
)
def test_omp_num_threads_caps_the_default(monkeypatch, setting, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert thread_count() == (expected or joblib.cpu_count())
    assert thread_count(3) == 3


def test_negative_counts_are_read_as_in_scikit_learn():
    cores = joblib.cpu_count()
    assert [thread_count(n) for n in (-1, -2, -9999)] == [cores, max(1, cores - 1), 1]


def test_a_small_block_of_a_large_job_is_not_interpreted():
    fresh, chosen = kernel(lambda: None), []
    in_blocks(lambda start, stop: chosen.append(fresh.sized(1)), 100, 1e6, 2)
    assert set(chosen) == {fresh.compiled}
    assert fresh.sized(1) is not fresh.compiled
