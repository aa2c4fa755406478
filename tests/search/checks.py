"""Searching a corpus by a given path, and checking the lists that come back."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import issparse

from tests.oracle import TOLERANCE, Oracle, tied
from tests.search import paths
from tonari.model import Settings, fitting
from tonari.search.neighbors import EVERY_ROW, Request


def corpus_of(X, tags=None, weights=None, cuts=(), **parameters):
    """A corpus of the rows. Those from each of the `cuts` on are added later."""
    tags = np.zeros(X.shape[0], int) if tags is None else tags
    first, *later = (slice(a, b) for a, b in zip([0, *cuts], [*cuts, X.shape[0]], strict=True))

    def part(rows):
        return X[rows], tags[rows], None if weights is None else weights[rows]

    model = fitting.fit(Settings(**parameters), *part(first), classes=np.arange(tags.max() + 1))
    for rows in later:
        model = fitting.extend(model, *part(rows))
    return model.corpus


def skip_unless_runnable(path, isa=None):
    if paths.needs_bytes(path) and (isa or paths.INSTRUCTION_SETS[0]) == "portable":
        pytest.skip("the portable set has no byte screen")


def every_distance(X, Q, noise=0.0, **parameters):
    """The matrix of distances with nothing discarded, once it has agreed with the oracle's."""
    with paths.forced("inverted" if issparse(X) else "exhaustive"):
        found = corpus_of(X, **parameters).neighbors(Q, Request(math.inf, copies=EVERY_ROW))
    distances = np.full((Q.shape[0], X.shape[0]), np.nan)
    distances[found.owners(), found.rows] = found.distances
    expected = Oracle(**parameters).fit(X, np.zeros(X.shape[0])).distances(Q)
    assert_close(distances, expected, noise)
    return distances


def assert_close(distances, expected, noise):
    finite = np.isfinite(expected)
    assert_array_equal(distances[~finite], expected[~finite])
    got, wanted = distances[finite], expected[finite]
    wrong = ~(np.abs(got - wanted) <= 1e-12 * wanted + noise * (np.sqrt(wanted) + noise))
    assert not wrong.any(), f"distances {got[wrong][:3]} should be {wanted[wrong][:3]}"


def _needed(distances, weights, request):
    """The rows that fill the seats or lie within the radius, and those that tie with them."""
    rows = np.flatnonzero(weights > 0)
    rows = rows[np.argsort(distances[rows])]
    filling = rows[np.cumsum(weights[rows]) >= request.seats * (1 - TOLERANCE)]
    edge = min(request.radius, distances[filling[0]] if len(filling) else math.inf)
    return rows[(distances[rows] <= edge) | tied(distances[rows], edge)]


@dataclass
class Truth:
    """What every search of some rows must find."""

    distances: np.ndarray
    tags: np.ndarray | None = None
    weights: np.ndarray | None = None

    def present(self, query, request):
        """The weight that each row has for one query."""
        weights = np.ones(self.distances.shape[1]) if self.weights is None else self.weights.copy()
        if request.leave_out is not None and request.leave_out[query] >= 0:
            weights[request.leave_out[query]] = 0
        if request.tags is not None:
            weights[(self.tags == request.tags[query]) != request.only] = 0
        return weights

    def check(self, corpus, Q, request):
        """Search with equal rows listed one by one, and compare distances bit for bit."""
        found = corpus.neighbors(Q, request._replace(copies=EVERY_ROW))
        assert len(found.starts) == Q.shape[0] + 1
        assert_array_equal(found.distances, self.distances[found.owners(), found.rows])
        if self.tags is not None:
            assert_array_equal(found.tags, self.tags[found.rows])
        if self.weights is not None and not request.unweighted:
            assert_array_equal(found.weights, self.weights[found.rows])
        for query, distances in enumerate(self.distances):
            rows = found.rows[found.starts[query] : found.starts[query + 1]]
            weights, where = self.present(query, request), f"query {query} of {request.seats} seats"
            needed = _needed(distances, weights > 0 if request.unweighted else weights, request)
            listed = np.bincount(rows, minlength=len(distances))
            assert listed[needed].all(), f"{where} lacks rows {needed[listed[needed] == 0]}"
            assert listed.max() <= 1, f"{where} lists a row twice"
            assert weights[rows].all(), f"{where} lists an absent row"
            assert (distances[rows[1:]] >= distances[rows[:-1]]).all(), f"{where} is out of order"
        return found


def check_path(path, X, Q, requests, isa=None, tags=None, weights=None, noise=0.0, **parameters):
    """Check one path's answers to some requests. A number stands for that many seats."""
    skip_unless_runnable(path, isa)
    truth = Truth(every_distance(X, Q, noise, **parameters), tags, weights)
    corpus = corpus_of(X, tags, weights, **parameters)
    with paths.forced(path, isa):
        for request in requests(truth) if callable(requests) else requests:
            truth.check(corpus, Q, request if isinstance(request, Request) else Request(request))
    return corpus
