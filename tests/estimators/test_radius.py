import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.agreement import ALGORITHMS, assert_same_answers, table, uneven_weights
from tests.oracle import RadiusOracle
from tonari import RadiusNeighborsClassifier


def assert_follows_rule(X, y, Q, sample_weight=None, **params):
    model = RadiusNeighborsClassifier(reject_label=-1, **params).fit(X, y, sample_weight)
    oracle = RadiusOracle(reject_label=-1, **params).fit(X, y, sample_weight)
    for queries in (Q, None):
        assert_same_answers(model, oracle, queries)
        lists = zip(model.radius_neighbors(queries), oracle.radius_neighbors(queries), strict=True)
        for found, expected in lists:
            assert list(map(len, found)) == list(map(len, expected))
            assert_allclose(np.concatenate(found), np.concatenate(expected))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "params",
    [
        {"radius": 0},
        {"radius": 0.1, "weights": "distance"},  # Rows at the radius lie on both sides of it.
        {"radius": 0.2, "weights": "softmax", "class_weight": "balanced", "min_margin": 0.1},
        {"radius": 0.2, "weights": lambda d: 1 - d, "metric": "manhattan", "vote_ties": "reject"},
        {"radius": 0.05, "metric": "cosine", "cost": [[0, 1, 4], [2, 0, 1], [1, 3, 0]]},
        {"radius": np.inf, "weights": "inverse_square", "min_confidence": 0.5},
    ],
)
def test_against_the_oracle(params, algorithm):
    X, y, Q = table(0, rows=50, width=3, levels=5)
    assert_follows_rule(X * 0.1, y, Q * 0.1, uneven_weights(0, 50), algorithm=algorithm, **params)


def test_sparse_rows_and_rows_that_repeat_often():
    X, y, Q = table(1, rows=260, width=2, levels=4)
    for rows in (X, sparse.csr_array(X)):
        assert_follows_rule(rows, y, Q)


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_an_outlier_without_a_label_is_an_error(method):
    model = RadiusNeighborsClassifier().fit([[0], [5]], [0, 1])
    with pytest.raises(ValueError, match=r"No neighbors found for test samples \[1\]"):
        getattr(model, method)([[0], [50]])


def test_decide_explains_an_outlier():
    model = RadiusNeighborsClassifier(outlier_label="?", vote_ties="reject", reject_label="tie")
    decision = model.fit([[0], [1], [5]], list("abb")).decide([[0.5], [5], [50]])
    assert decision.labels.tolist() == ["tie", "b", "?"]
    assert decision.reasons.tolist() == ["tied vote", "", "too far"]
    assert decision.distance.tolist() == [0.5, 0, 45]


@pytest.mark.parametrize(("class_weight", "label"), [(None, 1), ("balanced", 1), ({0: 3}, 0)])
def test_the_most_frequent_class_heeds_class_weight(class_weight, label):
    model = RadiusNeighborsClassifier(outlier_label=["most_frequent"], class_weight=class_weight)
    assert model.fit([[0], [5], [6]], [0, 1, 1]).predict([[50]]).tolist() == [label]


def test_an_outlier_label_for_each_output():
    model = RadiusNeighborsClassifier(outlier_label=[-1, "most_frequent"])
    model.fit([[0], [5], [6]], [[0, 7], [1, 8], [1, 8]])
    assert_array_equal(model.predict([[0], [50]]), [[0, 7], [-1, 8]])
