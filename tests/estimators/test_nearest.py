"""Several outputs, scoring, and the error for each kind of bad input."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from tests.agreement import on_a_line, table
from tonari import KNeighborsClassifier, RadiusNeighborsClassifier

X, y, Q = table(0, rows=60, levels=3)


@pytest.mark.parametrize("shared", [{}, {"distance_ties": "first"}, {"min_margin": 0.1}], ids=str)
def test_each_output_is_answered_as_if_alone(shared):
    Y = np.column_stack([y, np.arange(60) % 2 + 5])
    own = {"class_weight": ["balanced", {5: 2}], "cost": [None, [[0, 1], [3, 0]]]}
    model = KNeighborsClassifier(**shared, **own).fit(X, Y)
    for output, labels in enumerate(Y.T):
        alone = KNeighborsClassifier(**shared, **{name: own[name][output] for name in own})
        alone.fit(X, labels)
        for queries in (Q, None):
            assert_array_equal(model.predict(queries)[:, output], alone.predict(queries))
            assert_array_equal(model.votes(queries)[output], alone.votes(queries))
            assert_array_equal(model.decide(queries)[output].margin, alone.decide(queries).margin)


@pytest.mark.parametrize("mark", [None, "?", pd.NA])
def test_score_counts_a_rejected_row_as_wrong(mark):
    model = on_a_line([0, 1, 5], "aab", n_neighbors=1, max_distance=2, reject_label=mark)
    assert model.score([[0], [99]], ["a", "b"], sample_weight=[3, 1]) == 0.75
    assert model.score(None, list("aab")) == 2 / 3
    with pytest.raises(ValueError, match="string and number"):
        model.score([[0]], [0])


@pytest.mark.parametrize(
    ("truth", "weights", "message"),
    [(y + 0.5, None, "continuous"), (y * np.nan, None, "NaN"), (y, y * 0, "nothing to score")],
)
def test_what_cannot_be_scored(truth, weights, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier().fit(X, y).score(X, truth, weights)


def test_voting_parameters_change_without_a_refit():
    model = KNeighborsClassifier(class_weight={0: 2}).fit(X, y)
    changes = {"n_neighbors": 8, "weights": "rank", "class_weight": {1: 3}}
    expected = KNeighborsClassifier(**changes).fit(X, y).votes(Q)
    assert_array_equal(model.set_params(**changes).votes(Q), expected)


def spoilt(value):
    cells = X.copy()
    cells[-1, 2] = value
    return cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (spoilt(np.nan), "NaN.*nan_euclidean"),
        (spoilt(np.nan).astype(np.float16), "NaN"),
        (sparse.csr_array(spoilt(np.nan)), "NaN"),
        (np.ma.masked_equal(spoilt(9), 9), "NaN"),
        (spoilt(-np.inf), "infinity"),
        (spoilt(1e151), r"beyond ±1e\+150"),
        (X[:0], "0 sample"),
        (X[:, :0], "0 feature"),
        (X[0], "Expected 2D array"),
        (X[None], "Expected 2D array"),
        (X * 1j, "Complex"),
        (X.astype("i8").astype("M8[s]"), "convert them to numbers"),
        ([[1, 2, "three", 4]] * 60, "Column 2 holds text.*gower"),
    ],
)
def test_bad_rows_and_queries(cells, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier().fit(cells, y)
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier().fit(X, y).predict(cells)


@pytest.mark.parametrize("queries", [Q[:, :3], Q[:, :3].tolist(), sparse.csr_array(Q[:, :3])])
def test_the_wrong_number_of_columns(queries):
    with pytest.raises(ValueError, match=r"X has 3 features, but .* is expecting 4"):
        KNeighborsClassifier().fit(X, y).predict(queries)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        *(({"n_neighbors": k}, "n_neighbors is") for k in (0, -1, 2.0, "5", True, None)),
        ({"weights": "near"}, "weights is 'near'.*uniform, distance"),
        ({"algorithm": "fast"}, "algorithm is 'fast'.*kd_tree"),
        ({"distance_ties": "some"}, "distance_ties is 'some'.*share, all, first"),
        ({"vote_ties": None}, "vote_ties is None.*nearest"),
        ({"metric": "euclidian"}, "metric is 'euclidian'.*euclidean"),
        ({"scale": True}, "scale is True"),
        ({"leaf_size": 0}, "leaf_size is 0"),
        ({"n_jobs": 0}, "n_jobs is 0"),
        ({"random_state": "x"}, "random_state is"),
        *(({"p": p}, "p is") for p in (0, np.nan, None)),
        ({"min_confidence": 90}, "min_confidence is 90"),
        ({"min_margin": np.nan}, "min_margin is nan"),
        ({"max_distance": -1}, "max_distance is -1"),
        ({"reject_label": 1}, "one of the classes"),
        ({"weight_params": {"heat": 1}}, "only key is 'temperature'"),
        ({"weight_params": {"temperature": 0}}, "temperature is 0"),
        ({"class_weight": "even"}, "class_weight is 'even'"),
        ({"class_weight": {"0": 2}}, "not among the classes"),
        ({"class_weight": {0: -1}}, "none negative"),
        *(({"class_weight": {0: value}}, "up to 1e100") for value in (1e308, "heavy")),
        *(({"cost": cost}, "3 × 3") for cost in (np.ones((2, 2)), {0: 1}, -np.eye(3))),
        ({"reject_label": [7, 8]}, "one value"),
        ({"n_neighbors": 2**64}, "too large"),
        ({"p": 0.001}, "overflow"),
        ({"metric": np.eye(2)}, "must be a callable or one of"),
        ({"metric_params": [1]}, "must be a dict"),
        ({"metric_params": {"V": 1}}, "Unknown metric_params.*takes p, w"),
        ({"metric_params": {"w": [1, 2]}}, r"shape \(4,\)"),
        ({"metric_params": {"w": [1, 2, 3, -1]}}, "not be negative"),
        ({"metric": "euclidean", "metric_params": {"p": 3}}, "fixes p"),
        ({"metric": "canberra", "metric_params": {"V": 3}}, "Unknown metric_params"),
        ({"metric": "mahalanobis", "metric_params": {"VI": -np.eye(4)}}, "semi-definite"),
        ({"metric": "mahalanobis", "metric_params": {"V": 1, "VI": 1}}, "not both"),
        ({"metric": "gower", "metric_params": {"missing": "zero"}}, "'mean' or 'skip'"),
        *(
            ({"metric": "gower", "metric_params": {"categorical": marks}}, "positions below 4")
            for marks in ([4], [-1], [True], ["a"], 1)
        ),
        ({"metric": "jaccard", "scale": "range"}, "no meaning"),
        ({"metric": "haversine"}, "needs 2 columns"),
        ({"metric": "precomputed"}, "must be square"),
    ],
    ids=str,
)
def test_bad_options_are_refused_by_fit(params, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(**params).fit(X, y)


@pytest.mark.parametrize(
    ("params", "good", "bad", "message"),
    [
        ({"metric": "haversine"}, [[0.6, 2.4]], [[35.7, 139.7]], "must be degrees"),
        ({"metric": "precomputed"}, [[0]], [[-1]], "Negative"),
        ({"metric": "hamming", "metric_params": {"packed": True}}, [[255]], [[256]], "bytes"),
        ({"metric": "gower"}, [[np.nan]], [[np.inf]], "infinity"),
    ],
)
def test_values_that_a_metric_cannot_measure(params, good, bad, message):
    model = KNeighborsClassifier(1, **params)
    with pytest.raises(ValueError, match=message):
        model.fit(bad, [0])
    model.fit(good, [0])
    with pytest.raises(ValueError, match=message):
        model.predict(bad)


@pytest.mark.parametrize(
    "params", [{"metric": "chebyshev"}, {"scale": "robust"}, {"metric": "cosine", "scale": "range"}]
)
def test_what_sparse_rows_cannot_do(params):
    with pytest.raises(ValueError, match=r"[Ss]parse|dense"):
        KNeighborsClassifier(**params).fit(sparse.csr_array(X), y)


def test_too_little_weight_for_k():
    model = on_a_line([0, 1, 2], "abc", [0.5, 1.5, 0], n_neighbors=3)
    with pytest.raises(ValueError, match=r"is 3, but sample_weight counts copies.*total only 2"):
        model.predict([[0]])
    with pytest.raises(ValueError, match="only 2 training rows have a sample_weight above zero"):
        model.kneighbors([[0]])
    with pytest.raises(ValueError, match=r"or 0\.5 with one row left out"):
        model.set_params(n_neighbors=1).predict()


@pytest.mark.parametrize("function", [np.negative, np.zeros_like, np.sum, lambda d: d + np.inf])
def test_a_weighting_function_that_gives_no_weights(function):
    with pytest.raises(ValueError, match="`weights` function"):
        KNeighborsClassifier(weights=function).fit(X, y).predict(Q)


@pytest.mark.parametrize(
    ("params", "message"),
    [({"radius": -1}, "radius is"), ({"radius": None}, "radius is"), ({"weights": "rank"}, "on k")],
)
def test_bad_radius_options(params, message):
    with pytest.raises(ValueError, match=message):
        RadiusNeighborsClassifier(**params).fit(X, y)


@pytest.mark.parametrize(("weights", "share"), [("distance", 2 / 3), ("inverse_square", 0.8)])
@pytest.mark.parametrize(("unit", "weight"), [(1e-149, 1e100), (1e149, 1e-100)])
def test_inverse_votes_neither_overflow_nor_vanish(weights, share, unit, weight):
    model = KNeighborsClassifier(2, weights=weights, class_weight={0: weight, 1: weight})
    model.fit([[2 * unit], [unit]], [0, 1])
    np.testing.assert_allclose(model.predict_proba([[0]]), [[1 - share, share]])
