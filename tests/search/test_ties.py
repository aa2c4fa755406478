"""Ties of every size."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.search import paths
from tests.search.checks import check_path, corpus_of
from tests.search.samples import seeded
from tonari.search.neighbors import Request, nearest_rows

PATHS = ["exhaustive", "tree", paths.EUCLIDEAN_SCAN, f"{paths.EUCLIDEAN_SCAN} cells"]


def corners(width):
    """Distinct rows that are all equally far from the origin."""
    return (np.arange(2**width)[:, None] >> np.arange(width) & 1) * 2.0 - 1


@pytest.mark.parametrize("path", PATHS)
def test_distances_spaced_finer_than_the_tolerance(path):
    random = seeded(path)
    directions = random.normal(size=(600, 6))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    X = directions * (1 + random.permutation(600)[:, None] * 1.3e-11)
    check_path(path, X, np.zeros((1, 6)), [1, 2, 17, 31, 32, 33, 300])


@pytest.mark.parametrize("path", PATHS)
def test_thousands_of_distinct_rows_tie_for_some_queries(path):
    X, Q = corners(14), seeded(path).normal(size=(70, 14))
    Q[::3], Q[1::6, 2:] = 0, 0
    check_path(path, X, Q, [1, 100])


@pytest.mark.parametrize("path", PATHS[:3])
def test_a_tie_larger_than_any_block_is_listed_in_row_order(path):
    X = np.zeros((600_000, 2))
    X[:, 0] = seeded(path).random(len(X))
    with paths.forced(path):
        found = corpus_of(X).neighbors(np.array([[0, 1e9], [2, 0], [1e20, 0]]), Request(3))
    assert_array_equal(np.diff(found.starts)[[0, 2]], len(X))
    assert_array_equal(nearest_rows(found, 3)[1], [[0, 1, 2], np.argsort(-X[:, 0])[:3], [0, 1, 2]])


def test_equal_rows_cost_one_entry_for_each_class():
    X, tags = np.ones((200_000, 3)), np.arange(200_000) % 2
    found = corpus_of(X, tags).neighbors(X, Request(5, leave_out=np.arange(len(X))))
    assert_array_equal(np.diff(found.starts), 2)
    assert_array_equal(found.weights.reshape(-1, 2).sum(axis=1), len(X) - 1)


def test_one_hugely_tied_query_does_not_shrink_later_blocks():
    random = seeded()
    X, Q = random.normal(size=(300_000, 3)), random.normal(size=(4000, 3))
    Q[0], blocks = -1e15, []
    with paths.forced("tree"):
        corpus_of(X, n_jobs=1).search(Q, Request(5), lambda block, _: blocks.append(len(block)))
    assert sum(blocks) == len(Q)
    assert len(blocks) < 100
