"""Working memory, beyond the inputs, the model and the outputs, stays under 256 MB."""

import tracemalloc

import numpy as np
import pytest

from tests.search import paths
from tests.search.checks import corpus_of
from tests.search.samples import seeded
from tonari import KNeighborsClassifier, RadiusNeighborsClassifier
from tonari.search.neighbors import Request


def working_megabytes(model, X, Q):
    """The most that predicting held at once, less the index and the labels that it leaves."""
    model.set_params(n_jobs=2).fit(X, np.arange(len(X)) % 3)
    tracemalloc.start()
    try:
        labels = model.predict(Q)
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(labels) == len(Q)
    return (peak - kept) / 2**20


def _warm(model, X, Q):
    """Compiling is several times slower while memory is traced."""
    return model.fit(X[:9000], np.arange(len(X[:9000])) % 3).predict(Q[:2000])


@pytest.mark.parametrize(
    ("k", "rows", "queries", "width"),
    [(5, 60_000, 20_000, 64), (5, 50_000, 1_000_000, 3), (4000, 8000, 5000, 3)],
)
def test_many_pairs(k, rows, queries, width):
    X, Q = (seeded(count).normal(size=(count, width)) for count in (rows, queries))
    model = KNeighborsClassifier(k)
    _warm(model, X, Q)
    assert working_megabytes(model, X, Q) < 256


@pytest.mark.parametrize(
    "model", [KNeighborsClassifier(), RadiusNeighborsClassifier(1e30)], ids=str
)
def test_every_row_votes_for_every_query(model):
    X, Q = seeded().normal(size=(10_000, 3)), np.full((2000, 3), 1e20)
    assert working_megabytes(model, X, Q) < 256  # All the lists at once would take 690 MB.


def test_column_major_queries_are_not_copied_whole():
    X, Q = (seeded(count).normal(size=(count, 3)) for count in (50_000, 300_000))
    taken = []

    class Watched(np.ndarray):
        def take(self, *args, **kwargs):
            taken.append(self.flags.c_contiguous)  # NumPy copies any other source first.
            return np.asarray(self).take(*args, **kwargs)

    corpus = corpus_of(X)
    corpus.neighbors(np.asfortranarray(Q).view(Watched), Request(1))
    assert paths.reorders_queries(corpus, Q)
    assert all(taken)
