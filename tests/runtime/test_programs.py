"""A model inside real programs: threads, forks, worker processes and Ctrl-C."""

import multiprocessing
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tonari import KNeighborsClassifier

# A tree and a scan, each large enough to have used the thread pool.
USED_MODELS = """
    import numpy as np
    from tonari import KNeighborsClassifier

    def used(width):
        X = np.random.default_rng(0).normal(size=(9000, width))
        model = KNeighborsClassifier(n_jobs=2).fit(X, np.arange(9000) % 5)
        return model, X[:4000], model.predict(X[:4000])

    def agrees(model, queries, expected):
        return bool((model.predict(queries) == expected).all())
"""


@pytest.mark.parametrize("width", [3, 40])
def test_eight_threads_share_a_model_from_its_first_query(width):
    random = np.random.default_rng(width)
    X, y = random.normal(size=(9000, width)).round(1), random.integers(5, size=9000)
    batches = [random.normal(size=(count, width)) for count in (1, 1, 3, 40, 700, 700, 2000, 5000)]
    together = threading.Barrier(8, timeout=600)

    def answers(model, Q):
        return model.predict_proba(Q), model.kneighbors(Q)[1], model.decide(Q).margin

    def at_once(Q):
        together.wait()
        return answers(shared, Q)

    alone = KNeighborsClassifier(n_jobs=1).fit(X, y)
    expected = [np.column_stack(answers(alone, Q)) for Q in batches]
    for _ in range(3):
        shared = KNeighborsClassifier().fit(X, y)
        with ThreadPoolExecutor(8) as pool:
            for got, wanted in zip(pool.map(at_once, batches), expected, strict=True):
                assert_array_equal(np.column_stack(got), wanted)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="cannot fork")
def test_a_forked_child_uses_its_parents_index(run_python):
    script = """
    import multiprocessing
    cases = [used(3), used(40)]

    def check(number):
        return agrees(*cases[number]) and agrees(*used(3))

    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(pool.map(check, [0, 1]), check(1))
    """
    assert run_python(USED_MODELS + script, PYTHONWARNINGS="ignore") == "[True, True] True"


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="cannot fork")
def test_a_fork_while_another_thread_prepares_a_model(run_python):
    script = """
    import multiprocessing, threading
    from tonari.metrics.spaces import Space

    used(3)
    inside, forked, bind = threading.Event(), threading.Event(), Space.bind

    def slow_bind(*args):
        Space.bind = bind
        inside.set(), forked.wait()
        return bind(*args)

    Space.bind = slow_bind
    threading.Thread(target=used, args=[3], daemon=True).start()
    inside.wait()
    child = multiprocessing.get_context("fork").Process(target=used, args=[3], daemon=True)
    child.start()
    child.join(30)
    print(child.exitcode)
    """
    assert run_python(USED_MODELS + script, PYTHONWARNINGS="ignore") == "0"


def test_spawned_and_joblib_workers_get_a_used_model(run_python):
    script = """
    if __name__ == "__main__":
        import multiprocessing, joblib

        cases = [used(3), used(40)]
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.starmap(agrees, cases))
        # These workers get every array as a read-only memory map.
        print(joblib.Parallel(2, max_nbytes=1)(joblib.delayed(agrees)(*case) for case in cases))
    """
    assert run_python(USED_MODELS + script).splitlines() == ["[True, True]"] * 2


def test_a_thread_that_outlives_main(run_python):
    script = """
    import threading
    from tonari.runtime.threads import in_blocks

    def serve():
        threading.main_thread().join()
        sizes = []
        in_blocks(lambda start, stop: sizes.append(stop - start), 1000, 1e6, 2)
        print(sum(sizes))

    threading.Thread(target=serve).start()
    """
    assert run_python(script) == "1000"


@pytest.mark.skipif(sys.platform == "win32", reason="cannot send SIGINT")
def test_ctrl_c_ends_a_long_prediction_and_leaves_the_model_usable(start_python):
    script = """
    import signal, threading
    signal.signal(signal.SIGINT, signal.default_int_handler)
    model, queries, expected = used(40)
    endless = np.broadcast_to(queries[0], (50_000_000, 40))
    blocks = []

    def note(*block):
        blocks.append(len(block[0]))
        if len(blocks) == 1:
            print("searching", flush=True)

    try:
        model.model_.corpus.search(endless, Request(5), note)
    except KeyboardInterrupt:
        print(sum(blocks) < len(endless) / 10, agrees(model, queries, expected))
    """
    process = start_python(USED_MODELS + "    from tonari.search.neighbors import Request" + script)
    assert process.stdout.readline() == "searching\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=600) == ("True True\n", "")


def test_the_engines_pass_with_bounds_checking_on(run_python):
    tests = Path(__file__).parents[1] / "search"
    chosen = [
        "test_engines.py and (each_boundary or k_from) and (tree or cells)",
        "test_engines.py and each_word and None",
        "test_every_combination and duplicates and (tree or inverted)",
        "thousands_of_distinct and (tree or cells)",
    ]
    script = "import sys, numba, pytest; assert numba.config.BOUNDSCHECK; sys.exit(pytest.main())"
    options = "-q", "-p", "no:cacheprovider", "-k", " or ".join(f"({each})" for each in chosen)
    assert " passed" in run_python(script, tests, *options, NUMBA_BOUNDSCHECK=1)
