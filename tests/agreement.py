"""Seeded tables, and the comparison of a classifier's every answer with the oracle's."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tests.oracle import Oracle
from tonari import KNeighborsClassifier

ALGORITHMS = ["auto", "kd_tree", "brute"]


def table(seed, rows=70, width=4, queries=12, levels=None, classes=3):
    """X, y and queries, two of which are training rows. Few `levels` give many ties."""
    rng = np.random.default_rng(seed)
    shape = rows + queries, width
    cells = rng.normal(size=shape) if levels is None else rng.integers(levels, size=shape) * 1.0
    cells[-2:] = cells[:2]
    return cells[:rows], rng.permutation(rows) % classes, cells[rows:]


def uneven_weights(seed, rows):
    return np.random.default_rng(seed).choice([0, 0.1, 0.5, 1, 2, 3.5], rows)


def assert_same_answers(model, oracle, Q):
    expected = oracle.decisions(Q)
    shares, decision, labels = model.predict_proba(Q), model.decide(Q), model.predict(Q)
    assert_allclose(model.votes(Q), [each.votes for each in expected], rtol=1e-8, atol=1e-12)
    assert_allclose(shares, [each.shares for each in expected], rtol=1e-8, atol=1e-12)
    assert_array_equal(decision.rejected, [each.rejected for each in expected])
    assert_array_equal(decision.labels, labels)
    answered = ~decision.rejected
    winners = np.array([each.winner for each in expected])
    assert_array_equal(labels[answered], oracle.classes_[winners[answered]])
    if oracle.cost is None:
        assert_array_equal(shares.argmax(axis=1)[answered], winners[answered])
    for at in np.flatnonzero(shares.any(axis=1)):
        each = expected[at]
        assert decision.tied[at] == (each.tied.sum() > 1)
        figures = decision.confidence[at], decision.margin[at]
        assert_allclose(figures, [each.shares[each.winner], each.margin], atol=1e-9)


def assert_follows_rule(X, y, Q, sample_weight=None, **params):
    """For the queries and for leave-one-out."""
    model = KNeighborsClassifier(**params).fit(X, y, sample_weight)
    oracle = Oracle(**params).fit(X, y, sample_weight)
    for queries in (Q, None):
        distances, rows = model.kneighbors(queries)
        expected_distances, expected_rows = oracle.kneighbors(queries)
        assert_allclose(distances, expected_distances, rtol=1e-9)
        assert_array_equal(rows, expected_rows)
        assert_same_answers(model, oracle, queries)


def on_a_line(places, labels, sample_weight=None, **params):
    X = np.array(places, float)[:, None]
    return KNeighborsClassifier(**params).fit(X, list(labels), sample_weight)
