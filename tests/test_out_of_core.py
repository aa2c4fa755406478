"""Training rows and queries in read-only memory maps: the same answers, in little memory."""

import tracemalloc

import numpy as np
import pytest

from tonari import KNeighborsClassifier
from tonari.runtime.cpu import instruction_set


def mapped(path, values):
    np.save(path, values)
    return np.load(path, mmap_mode="r")


def peak_bytes(work):
    """The most that `work` allocates at once. Pages of a mapped file do not count."""
    work()  # Compiling kernels allocates too.
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """100 MB of training rows on disk, their labels, and queries."""
    random, path = np.random.default_rng(8), tmp_path_factory.mktemp("mapped") / "rows.npy"
    X = mapped(path, random.standard_normal((100_000, 256), np.float32))
    yield X, random.integers(0, 5, len(X)), random.standard_normal((300, 256), np.float32)
    del X
    path.unlink()


SCREENED = [{}, {"scale": "standard"}, {"scale": "robust"}, {"metric": "cosine"}]


@pytest.mark.parametrize("params", [*SCREENED, {"metric": "cosine", "scale": "range"}], ids=str)
def test_a_map_gives_the_answers_of_an_array(table, params):
    X, y, Q = table
    on_disk, in_memory = (
        KNeighborsClassifier(**params).fit(rows, y[:8000]) for rows in (X[:8000], X[:8000].copy())
    )
    assert np.shares_memory(on_disk.model_.corpus.rows, X)
    np.testing.assert_array_equal(on_disk.kneighbors(Q), in_memory.kneighbors(Q))
    np.testing.assert_array_equal(on_disk.decide(Q).margin, in_memory.decide(Q).margin)


@pytest.mark.skipif(instruction_set() == "portable", reason="this CPU has no screen in bytes")
@pytest.mark.parametrize("params", SCREENED, ids=str)
def test_memory_stays_under_two_fifths_of_the_rows(table, params):
    X, y, Q = table
    model = KNeighborsClassifier(n_jobs=2, **params)
    assert peak_bytes(lambda: model.fit(X, y).predict(Q)) < 0.4 * X.nbytes


def test_mapped_queries_stream_in_blocks(table):
    Q, y, X = table
    model = KNeighborsClassifier(n_jobs=1).fit(X, y[: len(X)])
    assert peak_bytes(lambda: model.predict(Q)) < 0.3 * Q.nbytes
    np.testing.assert_array_equal(model.predict(Q)[-500:], model.predict(Q[-500:].copy()))


def test_a_writable_map_is_copied(tmp_path):
    np.save(tmp_path / "rows.npy", [[0.0], [1.0]])
    X = np.load(tmp_path / "rows.npy", mmap_mode="r+")
    model = KNeighborsClassifier(1).fit(X, ["a", "b"])
    X[0] = 5
    assert model.predict([[0.1]]).tolist() == ["a"]
