"""Seats, weightings, ties, costs and rejection against the oracle."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.agreement import ALGORITHMS, assert_follows_rule, on_a_line, table, uneven_weights
from tonari import KNeighborsClassifier
from tonari.voting.rule import DISTANCE_TIES
from tonari.voting.weightings import WEIGHTINGS


def by_distance(distances):
    return 1 / (1 + distances)


def by_place(distances):
    return np.broadcast_to(1 / np.arange(1, distances.shape[1] + 1), distances.shape)


EVERY_WEIGHTING = [*WEIGHTINGS, by_distance, by_place]
COST = [[0, 1, 4], [2, 0, 1], [1, 3, 0]]


@pytest.mark.parametrize("distance_ties", DISTANCE_TIES)
@pytest.mark.parametrize("weights", EVERY_WEIGHTING)
def test_weightings_with_ties(weights, distance_ties):
    X, y, Q = table(1, rows=30, width=2, levels=5)
    params = {"weights": weights, "distance_ties": distance_ties}
    assert_follows_rule(X, y, Q, n_neighbors=6, **params)
    assert_follows_rule(X, y, Q, uneven_weights(1, 30), n_neighbors=4, **params)


@pytest.mark.parametrize("seed", range(36))
def test_options_drawn_at_random(seed):
    rng = np.random.default_rng(seed)
    choices = {
        "n_neighbors": [1, 2, 4, 9],
        "weights": ["uniform"] * 8 + EVERY_WEIGHTING,
        "distance_ties": DISTANCE_TIES,
        "vote_ties": ["nearest", "lowest", "reject"],
        "class_weight": [None, "balanced", {0: 2, 2: 0}],
        "cost": [None, None, COST],
        "min_confidence": [None, None, 0.5],
        "min_margin": [None, None, 0.1],
        "max_distance": [None, None, 1],
        "reject_label": [None, -1],
    }
    params = {name: options[rng.integers(len(options))] for name, options in choices.items()}
    X, y, Q = table(seed, rows=40, width=3, levels=4)
    weights = uneven_weights(seed, 40) if seed % 2 else None
    assert_follows_rule(X, y, Q, weights, algorithm=ALGORITHMS[seed % 3], **params)


@pytest.mark.parametrize("distance_ties", DISTANCE_TIES)
@pytest.mark.parametrize("weights", ["distance", "rank", by_place])
def test_rows_that_repeat_often(weights, distance_ties):
    X, y, Q = table(2, rows=260, width=2, levels=6)
    params = {"weights": weights, "distance_ties": distance_ties, "n_neighbors": 12}
    assert_follows_rule(X, y, Q, uneven_weights(2, 260), **params)


@pytest.mark.parametrize("weights", EVERY_WEIGHTING)
def test_undefined_distances_among_the_voters(weights):
    X, y, Q = table(3, rows=12, width=3, levels=4)
    X[4:, 0], Q[:6, 1:], Q[0] = np.nan, np.nan, np.nan
    assert_follows_rule(X, y, Q, n_neighbors=6, weights=weights, metric="nan_euclidean")


@pytest.mark.parametrize("weights", ["uniform", "triangular", "optimal"])
def test_k_from_one_to_all_the_other_rows(weights):
    X, y, Q = table(4, rows=9, levels=3)
    for k in (1, 8):
        assert_follows_rule(X, y, Q, n_neighbors=k, weights=weights)
    assert KNeighborsClassifier(9).fit(X, y).votes(Q).tolist() == [[3, 3, 3]] * len(Q)


@pytest.mark.parametrize("distance_ties", DISTANCE_TIES)
@pytest.mark.parametrize("weights", EVERY_WEIGHTING)
def test_every_k_at_once_is_each_k_alone(weights, distance_ties):
    X, y, _ = table(5, rows=40, width=2, levels=5)
    estimator = KNeighborsClassifier(weights=weights, distance_ties=distance_ties)
    model, ks = estimator.fit(X, y, uneven_weights(5, 40)).model_, [1, 2, 3, 5, 8, 13]
    outcome = model.poll(model.queries(None), [model.rule(ks)], confidence=True, truth=y)[0]
    for column, k in enumerate(ks):
        decision = estimator.set_params(n_neighbors=k).decide()
        assert_array_equal(outcome.winners[:, column], decision.labels)
        assert_array_equal(outcome.tied[:, column], decision.tied)
        assert_allclose(outcome.confidence[:, column], decision.confidence)
        assert_allclose(outcome.true_shares[:, column], estimator.predict_proba()[np.arange(40), y])


@pytest.mark.parametrize("weights", EVERY_WEIGHTING)
def test_a_whole_weight_is_that_many_copies(weights):
    X, y, Q = table(6, rows=30, levels=4)
    counts = np.random.default_rng(6).integers(4, size=30)
    model = KNeighborsClassifier(7, weights=weights, scale="standard", class_weight="balanced")
    expected = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).votes(Q)
    assert_allclose(model.fit(X, y, counts).votes(Q), expected, atol=1e-12)


@pytest.mark.parametrize(("temperature", "shares"), [(5e-324, [1, 0]), (1e308, [1 / 3, 2 / 3])])
def test_softmax_at_any_temperature(temperature, shares):
    params = {"weights": "softmax", "weight_params": {"temperature": temperature}}
    model = on_a_line([1e6, 2e6, 3e6], "abb", n_neighbors=3, **params)
    assert_allclose(model.predict_proba([[0]]), [shares])


def test_cost_can_choose_a_class_without_voters():
    model = on_a_line([0, 1, 9], "abc", n_neighbors=2, cost=[[0, 9, 1], [9, 0, 1], [1, 1, 0]])
    assert model.predict([[0]]).tolist() == ["c"]


def test_no_votes_at_all_give_equal_shares():
    model = on_a_line([0, 5, 9], "bac", n_neighbors=1, class_weight={"b": 0})
    assert_allclose(model.predict_proba([[0]]), [[1 / 3] * 3])
    assert model.predict([[0]]).tolist() == ["b"]


def test_random_ties_are_uniform_and_fixed_by_the_seed_and_the_query():
    X, Q = np.array([[0.0], [0], [0], [1e6]]), np.arange(3000.0)[:, None]
    model = KNeighborsClassifier(3, vote_ties="random", random_state=1).fit(X, [0, 1, 3, 2])
    labels = model.predict(Q)
    assert_allclose(np.bincount(labels), [1000, 1000, 0, 1000], rtol=0.1)
    assert_array_equal(model.predict_proba(Q).argmax(axis=1), labels)
    assert_array_equal(model.predict(Q[::-7].astype(np.float32)), labels[::-7])
    assert_array_equal(model.predict(sparse.csr_array(Q[:50])), labels[:50])
    assert_array_equal(model.fit(X, [0, 1, 3, 2]).predict(Q), labels)
    assert (model.set_params(random_state=2).fit(X, [0, 1, 3, 2]).predict(Q) != labels).mean() > 0.6


def test_each_rejection_gives_its_reason():
    limits = {"min_confidence": 0.7, "min_margin": 0.2, "max_distance": 50, "vote_ties": "reject"}
    places, labels = [0, 1, 2, 3, 100, 101, 102, 103, 200, 201, 202, 203], "aaaaaabbaaab"
    decision = on_a_line(places, labels, n_neighbors=4, **limits).decide(
        [[0], [999], [99], [202.5]]
    )
    assert decision.reasons.tolist() == ["", "too far", "tied vote", "close rival"]
    assert decision.to_frame()["rejected"].tolist() == [False, True, True, True]
    weak = on_a_line(places, labels, n_neighbors=4, min_confidence=0.8).decide([[200]])
    assert weak.reasons.tolist() == ["weak vote"]


@pytest.mark.parametrize(
    ("labels", "mark"),
    [
        (np.array([0, 1], np.uint8), -1),
        (np.array([2**63 + 1, 1], np.uint64), -1),
        (np.array([True, False]), -1),
        (np.array([0, 1]), "unsure"),
        (np.array(["a", "b"]), "unsure"),
        (np.array(["a", "b"]), 0),
    ],
)
def test_a_reject_label_changes_no_other_label(labels, mark):
    model = KNeighborsClassifier(1, max_distance=1, reject_label=mark).fit([[0], [5]], labels)
    assert repr(model.predict([[0], [99]]).tolist()) == repr([labels[0].item(), mark])


def test_a_minute_distance_is_not_zero():
    model = KNeighborsClassifier(2, metric="gower", weights="distance")
    model.fit([[1e-20], [3e-20], [1e140]], ["a", "b", "b"])
    np.testing.assert_allclose(model.predict_proba([[0.0]]), [[0.75, 0.25]])
