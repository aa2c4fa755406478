"""Leave-one-out, class filters, weights and radii, over groups of equal rows and several parts."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from tests.search import paths
from tests.search.checks import Truth, corpus_of, every_distance
from tests.search.samples import KINDS, seeded
from tonari.search.neighbors import EVERY_ROW, Request

ROWS = 900
PATHS = ["exhaustive", "tree", paths.EUCLIDEAN_SCAN, f"{paths.EUCLIDEAN_SCAN} cells", "inverted"]
WEIGHTS = {
    "none": lambda random: None,
    "copies": lambda random: random.integers(0, 4, ROWS).astype(float),
    "tenths": lambda random: np.full(ROWS, 0.1),
    "uneven": lambda random: 10.0 ** random.integers(-9, 3, ROWS) * (random.random(ROWS) < 0.9),
}


def _requests(random, own, distances):
    count = len(own)
    own = np.where(random.random(count) < 0.8, own, -1)
    filters = [{}, *({"tags": random.integers(4, size=count), "only": b} for b in (False, True))]
    sizes = [(1,), (7,), (60,), (math.inf, 0.0), (math.inf, np.quantile(distances, 0.05))]
    for leave_out, wanted, size in itertools.product([None, own], filters, sizes):
        yield Request(*size, leave_out=leave_out, unweighted=random.random() < 0.3, **wanted)


def _case(kind, weighting):
    random = seeded(kind, weighting)
    X = KINDS[kind](random, (ROWS, 3))
    # Classes that fill whole regions let the tree skip nodes; class 3 has a single row.
    tags = np.where(X[:, 0] > np.median(X[:, 0]), 2, random.integers(2, size=ROWS))
    tags[5] = 3
    own = np.r_[0, 5, ROWS - 1, random.integers(ROWS, size=7)]
    return random, X, tags, WEIGHTS[weighting](random), own


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("kind", ["clusters", "duplicates"])
@pytest.mark.parametrize("cuts", [(), (620, 890, 899)], ids=["whole", "four parts"])
def test_every_combination(path, kind, cuts):
    for weighting in WEIGHTS:
        random, X, tags, weights, own = _case(kind, weighting)
        X = csr_array(X) if path == "inverted" else X
        truth = Truth(every_distance(X, X[own]), tags, weights)
        corpus = corpus_of(X, tags, weights, cuts)
        with paths.forced(path):
            for request in _requests(random, own, truth.distances):
                truth.check(corpus, X[own], request)
        assert len(paths.taken(corpus)) == len(cuts) + 1
        assert paths.grouped(corpus)[0] == (kind == "duplicates" and path != "inverted")


def _weight_by_tag(found, query, edge):
    entries = slice(*found.starts[query : query + 2])
    near = found.distances[entries] <= edge
    return np.bincount(found.tags[entries][near], found.weights[entries][near], 4)


@pytest.mark.parametrize("weighting", WEIGHTS)
def test_a_group_weighs_as_much_as_the_rows_that_it_stands_for(weighting):
    random, X, tags, weights, own = _case("duplicates", weighting)
    corpus = corpus_of(X, tags, weights)
    for request in _requests(random, own, every_distance(X, X[own])):
        request = request._replace(unweighted=False)
        groups = corpus.neighbors(X[own], request)
        rows = corpus.neighbors(X[own], request._replace(copies=EVERY_ROW))
        assert len(groups.rows) < len(rows.rows) or len(rows.rows) < 20
        for query in range(len(own)):
            expected = _weight_by_tag(rows, query, np.inf)
            assert_allclose(_weight_by_tag(groups, query, np.inf), expected, rtol=1e-12)


def test_a_group_lists_its_first_rows_but_not_the_one_left_out():
    X = np.repeat([[0.0], [1.0]], 500, axis=0)
    corpus = corpus_of(X)
    found = corpus.neighbors(X[:3], Request(3, leave_out=np.array([1, 3, 499]), copies=3))
    assert paths.grouped(corpus) == [True]
    firsts = [found.rows[start : start + 3] for start in found.starts[:-1]]
    assert_array_equal(firsts, [[0, 2, 3], [0, 1, 2], [0, 1, 2]])
    assert len(found.rows) <= 12


def test_rows_added_one_at_a_time_stay_in_few_parts():
    X = seeded().normal(size=(200, 2))
    corpus = corpus_of(X, cuts=range(1, 200))
    Truth(every_distance(X, X[:9])).check(corpus, X[:9], Request(5, leave_out=np.arange(9)))
    assert 1 < len(paths.taken(corpus)) <= 8
