"""What the engines that the library picks by itself do, on data large enough to need them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.search import paths
from tests.search.checks import Truth, check_path, corpus_of, every_distance
from tests.search.samples import KINDS, seeded
from tonari.search.neighbors import Request, nearest_rows


def _data(kind, rows, queries, width):
    values = KINDS[kind](seeded(kind, width), (rows + queries, width))
    return values[:rows], values[rows:]


def _check_some(corpus, X, Q):
    Truth(every_distance(X, Q[:8])).check(corpus, Q[:8], Request(5))


@pytest.mark.parametrize(
    ("kind", "shape", "expected"),
    [
        ("normal", (50, 1, 3), "exhaustive"),
        ("normal", (20_000, 3000, 3), "tree"),
        ("few directions", (50_000, 20_000, 16), "tree"),
        ("normal", (8000, 1000, 100), "scan"),
        ("clusters", (20_000, 2000, 100), "cells"),
        ("fading columns", (16_000, 16_000, 768), "axes"),
    ],
)
def test_the_choice_follows_the_data(kind, shape, expected):
    X, Q = _data(kind, *shape)
    corpus = corpus_of(X)
    corpus.neighbors(Q, Request(5))
    assert expected in paths.taken(corpus)[0].split()
    _check_some(corpus, X, Q)


@pytest.mark.skipif(not paths.BYTE_SETS, reason="This CPU has no integer products.")
@pytest.mark.parametrize(
    ("kind", "shape", "expected"),
    [
        ("normal", (100, 20_000, 20), "scan shorts"),
        ("normal", (1500, 300, 3000), "scan shorts"),
        ("normal", (20_000, 300, 100), "scan bytes"),
        ("few directions", (20_000, 200, 100), "scan bytes"),
    ],
)
def test_few_rows_or_few_queries_get_what_repays_its_cost(kind, shape, expected):
    X, Q = _data(kind, *shape)
    corpus = corpus_of(X)
    corpus.neighbors(Q, Request(10))
    assert paths.taken(corpus) == [expected]
    _check_some(corpus, X, Q)


def test_an_outlier_does_not_pass_for_clusters():
    X, Q = _data("normal", 20_000, 2000, 100)
    X[0] = 1e4
    corpus = corpus_of(X)
    corpus.neighbors(Q, Request(5))
    assert paths.taken(corpus) == [paths.EUCLIDEAN_SCAN]


def test_one_query_shares_many_rows_between_threads():
    X, Q = _data("normal", 300_000, 1, 4)
    X[[0, 150_000, -1]] = Q + 1e-3
    corpus = corpus_of(X)
    Truth(every_distance(X, Q)).check(corpus, Q, Request(2))
    assert paths.taken(corpus) == ["exhaustive"]


def test_single_queries_earn_an_index_and_keep_their_answers():
    X, Q = _data("normal", 20_000, 400, 3)
    corpus, seen, answers = corpus_of(X), [], []
    for query in Q:
        answers.append(nearest_rows(corpus.neighbors(query[None], Request(5)), 5))
        seen += paths.taken(corpus)
    assert (seen[0], seen[-1]) == ("exhaustive", "tree")
    together = nearest_rows(corpus.neighbors(Q, Request(5)), 5)
    assert_array_equal(np.concatenate(answers, axis=1), together)


@pytest.mark.parametrize("kind", ["normal", "outliers", "log-normal", "distant clusters"])
def test_the_screen_spares_nearly_every_row(kind):
    X, Q = _data(kind, 20_000, 1000, 64)
    corpus = corpus_of(X)
    with paths.counting_work() as work:
        corpus.neighbors(Q, Request(5))
    assert paths.taken(corpus)[0].startswith("scan")
    assert 5 <= sum(work) / len(Q) < len(X) / 50
    _check_some(corpus, X, Q)


@pytest.mark.parametrize(
    ("path", "shape"),
    [("tree", (70_000, 6000, 3)), (f"{paths.EUCLIDEAN_SCAN} cells", (9000, 3000, 40))],
)
def test_threads_and_batches_change_no_bit(path, shape):
    X, Q = _data("log-normal", *shape)
    results = []
    for n_jobs, batch in [(1, len(Q)), (2, len(Q)), (7, len(Q)), (3, 997), (2, 31)]:
        corpus = corpus_of(X, n_jobs=n_jobs)
        with paths.forced(path):
            found = [
                corpus.neighbors(Q[i : i + batch], Request(4)) for i in range(0, len(Q), batch)
            ]
        results.append(np.concatenate([nearest_rows(each, 4) for each in found], axis=1))
    assert paths.reorders_queries(corpus, Q) == (path == "tree")
    for result in results[1:]:
        assert_array_equal(result, results[0])
    assert_array_equal(results[0][0, -8:], np.sort(every_distance(X, Q[-8:]))[:, :4])


def test_reordered_queries_keep_their_own_left_out_rows_and_classes():
    X = _data("normal", 60_000, 0, 3)[0]
    tags, own = np.arange(len(X)) % 3, np.arange(5000)
    corpus, request = corpus_of(X, tags), Request(1, leave_out=own, tags=tags[own], only=True)
    with paths.forced("tree"):
        found = corpus.neighbors(X[own], request)
    assert paths.reorders_queries(corpus, X[own])
    assert_array_equal(found.tags, tags[found.owners()])
    assert (found.distances > 0).all()


@pytest.mark.parametrize("path", ["tree", paths.EUCLIDEAN_SCAN, f"{paths.EUCLIDEAN_SCAN} cells"])
@pytest.mark.parametrize("kind", ["normal", "decimal ties"])
def test_limits_guessed_from_a_misleading_sample(path, kind):
    X, Q = _data(kind, 4000, 64, 12)
    sample = paths.guessing_sample(len(X))
    X[sample[:40]] += 50  # A clump that lies wholly in the sample, and cannot fill the seats.
    Q[::2] += 50
    own = np.resize(sample, len(Q))
    with paths.counting_bad_guesses() as counts:
        check_path(path, X, Q, [48, 250, Request(100, leave_out=own)])
    assert sum(counts) >= len(Q)
    assert max(counts) < len(Q)
