"""The oracle against published results, worked examples, scikit-learn and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import neighbors, preprocessing
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import haversine_distances, nan_euclidean_distances

from tests.oracle import KERNELS, Oracle, RadiusOracle, samworth

TEXTBOOK = {"distance_ties": "first", "vote_ties": "lowest"}
WEIGHTINGS = ["uniform", "distance", "inverse_square", "dudani", "rank", "optimal", "softmax"]
nan = np.nan


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    return rng.normal(size=(80, 4)), rng.integers(3, size=80), rng.normal(size=(30, 4))


def on_a_line(positions, labels, sample_weight=None, **params):
    return Oracle(**params).fit(np.c_[positions], list(labels), sample_weight)


@pytest.mark.parametrize("unit", [1, 10])
def test_jangs_iris_holdout_curve(unit):
    X, y = load_iris(return_X_y=True)
    models = [Oracle(k, **TEXTBOOK).fit(X[1::2] * unit, y[1::2]) for k in range(1, 16)]
    errors = [(model.predict(X[::2] * unit) != y[::2]).sum() for model in models]
    assert errors == [3, 4, 3, 3, 2, 2, 2, 1, 4, 2, 2, 3, 3, 2, 2]


def test_jangs_iris_leave_one_out_curve():
    X, y = load_iris(return_X_y=True)
    errors = [(Oracle(k, **TEXTBOOK).fit(X, y).predict() != y).sum() for k in range(1, 21)]
    assert errors == [6, 8, 6, 6, 5, 7, 5, 6, 5, 4, 5, 5, 5, 4, 4, 5, 4, 4, 4, 5]


def test_jangs_iris_confusion_matrix():
    X, y = load_iris(return_X_y=True)
    predicted = Oracle(1).fit(X[::2], y[::2]).predict(X[1::2])
    assert np.bincount(3 * y[1::2] + predicted).tolist() == [25, 0, 0, 0, 24, 1, 0, 2, 23]


@pytest.mark.parametrize(("k", "votes", "label"), [(10, [8, 0, 2], 1), (150, [44, 69, 37], 2)])
def test_furukawas_three_sectors(k, votes, label):
    x, y = np.random.RandomState(41).normal(size=(2, 150))
    labels = np.where(y <= np.where(x >= 0, -x / 2, 2 * x), 3, np.where(x > 0, 1, 2))
    model, query = Oracle(k).fit(np.c_[x, y], labels), np.random.RandomState(42).normal(size=(1, 2))
    assert_allclose(model.votes(query), [votes])
    assert model.predict(query) == [label]


def test_optdigits_as_its_donors_report(shared_data):
    digits = np.load(shared_data / "optdigits.npz")
    predicted = Oracle(1).fit(digits["X_train"], digits["y_train"]).predict(digits["X_test"])
    assert (predicted == digits["y_test"]).sum() == 1761


@pytest.mark.parametrize(
    ("X", "y", "query", "params", "shares"),
    [
        ([[1, 0], [0, 1]], "ab", [0, 0], {}, [1 / 2, 1 / 2]),
        ([[0.1], [0.3]], "ab", [0.2], {}, [1 / 2, 1 / 2]),
        ([[1.7e9], [1.7e9 + 3], [1.7e9 + 10]], "abc", [1.7e9 + 2.9], {}, [0, 1, 0]),
        ([[0]] * 7, "aaabbbb", [0], {"n_neighbors": 3}, [3 / 7, 4 / 7]),
        ([[0]] * 7, "aaabbbb", [0], {"n_neighbors": 3, "weights": "distance"}, [3 / 7, 4 / 7]),
        (
            [[1, 0, 1], [3, 0, 3]],
            "ab",
            [1, 0, 1],
            {"n_neighbors": 2, "metric": "cosine", "weights": "distance"},
            [1 / 2, 1 / 2],
        ),
        ([[1, 0], [0, 1]], "ab", [0, 0], {"metric": "cosine"}, [1 / 2, 1 / 2]),
    ],
)
def test_small_inputs_with_known_shares(X, y, query, params, shares):
    model = Oracle(**{"n_neighbors": 1, **params}).fit(X, list(y))
    assert_allclose(model.predict_proba([query]), [shares])


@pytest.mark.parametrize("weights", [*WEIGHTINGS, *KERNELS])
def test_undefined_distances_give_the_class_shares(weights):
    model = Oracle(1, weights, "nan_euclidean").fit([[0, 0], [1, 1], [2, 2]], list("abb"))
    assert_allclose(model.predict_proba([[nan, nan]]), [[1 / 3, 2 / 3]])
    assert model.margin([[nan, nan]]) == [0]


@pytest.mark.parametrize(
    ("ties", "votes"), [("share", [1, 0.25, 0.75]), ("all", [1, 1, 3]), ("first", [1, 1, 0])]
)
def test_distance_ties(ties, votes):
    model = on_a_line([2, -2, 1], "bca", [1, 3, 1], n_neighbors=2, distance_ties=ties)
    assert_allclose(model.votes([[0]]), [votes])


@pytest.mark.parametrize(("ties", "label"), [("nearest", "b"), ("lowest", "a"), ("reject", "?")])
def test_vote_ties(ties, label):
    model = on_a_line([1, 3, 9], "bac", n_neighbors=2, vote_ties=ties, reject_label="?")
    assert model.predict([[0]]) == [label]
    assert model.tied_classes([[0]]).tolist() == [[True, True, False]]


@pytest.mark.parametrize(
    ("weights", "votes"),
    [
        ("inverse_square", [1, 1 / 4, 1 / 16]),
        ("dudani", [1, 2 / 3, 0]),
        ("triangular", [0.8, 0.6, 0.2]),
        ("epanechnikov", [0.96, 0.84, 0.36]),
        ("biweight", np.array([0.96, 0.84, 0.36]) ** 2),
        ("triweight", np.array([0.96, 0.84, 0.36]) ** 3),
        ("cosine", np.cos(np.radians([18, 36, 72]))),
        ("gaussian", np.exp(-((np.array([0.2, 0.4, 0.8]) * 1.15034938) ** 2) / 2)),
        ("rank", [3, 2, 1]),
        ("optimal", np.array([26, 20, 8]) / 54),
        ("softmax", np.exp(np.array([0, -1, -3]) / 0.07)),
        (lambda distances: 10 - distances, [9, 8, 6]),
    ],
)
def test_weightings_worked_by_formula(weights, votes):
    model = on_a_line([1, 2, 4, 5], "abcd", n_neighbors=3, weights=weights)
    assert_allclose(model.votes([[0]]), [[*votes, 0]])


def test_tied_rows_take_the_mean_weight_of_their_seats():
    model = on_a_line([1, -1, 2, -2], "abcd", n_neighbors=3, weights="rank")
    assert_allclose(model.votes([[0]]), [[2.5, 2.5, 0.5, 0.5]])


@pytest.mark.parametrize("dimension", [1, 2, 50])
def test_samworths_weights_fall_and_sum_to_one(dimension):
    weights = samworth(9, dimension)
    assert_allclose(weights.sum(), 1)
    assert (np.diff([*weights, 0]) < 0).all()


@pytest.mark.parametrize(
    "params",
    [
        *({"weights": name} for name in [*WEIGHTINGS, *KERNELS]),
        *({"distance_ties": name, "weights": "rank"} for name in ["all", "first"]),
        *({"scale": name, "weights": "distance"} for name in ["standard", "range", "robust"]),
        *(
            {"metric": name, "weights": "distance"}
            for name in ["seuclidean", "mahalanobis", "gower"]
        ),
        {"class_weight": "balanced"},
    ],
    ids=str,
)
def test_a_weight_is_that_many_copies(data, params):
    X, y, Q = np.round(2 * data[0]), data[1], np.round(2 * data[2])
    copies = np.random.default_rng(1).integers(4, size=len(X))
    repeated = Oracle(**params).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(Oracle(**params).fit(X, y, copies).votes(Q), repeated.votes(Q))


def test_the_last_seat_is_filled_despite_rounding():
    model = on_a_line(np.arange(11), "a" * 10 + "b", np.full(11, 0.1), n_neighbors=1)
    assert model.votes([[0]])[0, 1] == 0


def test_too_few_rows_is_an_error():
    with pytest.raises(ValueError, match=r"3 seats .* 2"):
        on_a_line([0, 1], "ab", n_neighbors=3).predict([[0]])


def test_kneighbors_lists_ties_in_row_order_and_skips_absent_rows():
    model = on_a_line([0.2, 0.1, 0.3, 0.25], "abcd", [0, 5, 1, 1], n_neighbors=3)
    assert model.kneighbors([[0.2]])[1].tolist() == [[3, 1, 2]]


def test_leave_one_out_keeps_a_rows_duplicate():
    assert on_a_line([0, 0, 5], "abb", n_neighbors=1).predict().tolist() == ["b", "a", "a"]


def test_class_weight_and_cost_move_the_winner():
    weighted = on_a_line([1, 2, 3], "aab", n_neighbors=3, class_weight={"b": 3})
    assert_allclose(weighted.votes([[0]]), [[2, 3]])
    costly = on_a_line([1, 2, 3], "aab", n_neighbors=3, cost=[[0, 1], [3, 0]])
    assert costly.predict([[0]]) == ["b"]
    assert_allclose(costly.confidence([[0]]), 1 / 3)
    assert_allclose(costly.margin([[0]]), -1 / 2)


@pytest.mark.parametrize(
    ("params", "rejected"),
    [
        ({"max_distance": 5}, [False, False, True]),
        ({"min_margin": 0.5}, [False, True, True]),
        ({"min_confidence": 1}, [False, True, False]),
    ],
)
def test_rejection(params, rejected):
    model = on_a_line([0, 1], "ab", n_neighbors=1, **params)
    assert model.rejected([[0.01], [0.5], [1000]]).tolist() == rejected


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *((name, {}) for name in ["euclidean", "chebyshev", "cosine", "correlation"]),
        ("cosine", {"w": np.array([1, 0, 2, 0.5])}),
        ("minkowski", {"p": 1}),
        ("minkowski", {"p": 3.5, "w": [1, 0, 2, 0.5]}),
        ("seuclidean", {"V": [1, 2, 3, 4]}),
        ("mahalanobis", {"VI": np.eye(4) + 1}),
        (lambda a, b: np.abs(a - 2 * b).sum(), {}),
    ],
)
def test_distances_equal_scipys(data, name, params):
    X, y, Q = data
    model = Oracle(metric=name, metric_params=params).fit(X, y)
    assert_allclose(model.distances(Q), cdist(Q, X, name, **params))


@pytest.mark.parametrize("name", ["seuclidean", "mahalanobis"])
def test_estimated_spreads_equal_scipys(data, name):
    X, y, Q = data
    params = {"V": X.var(0, ddof=1)} if name == "seuclidean" else {"VI": np.linalg.inv(np.cov(X.T))}
    assert_allclose(Oracle(metric=name).fit(X, y).distances(Q), cdist(Q, X, name, **params))


@pytest.mark.parametrize("name", ["hamming", "jaccard"])
def test_bit_distances_equal_scipys(name):
    bits, y = np.random.default_rng(2).random((40, 16)) < 0.1, np.arange(40)
    packed = Oracle(metric=name, metric_params={"packed": True}).fit(np.packbits(bits, axis=1), y)
    assert_allclose(Oracle(metric=name).fit(bits, y).distances(), cdist(bits, bits, name))
    assert_allclose(packed.distances(), cdist(bits, bits, name))


def test_haversine_and_nan_euclidean_equal_scikit_learns(data):
    X, y, _ = data
    places, holed = np.tanh(X[:, :2]), np.where(X > 0.3, nan, X)
    assert_allclose(
        Oracle(metric="haversine").fit(places, y).distances(), haversine_distances(places)
    )
    expected = np.nan_to_num(nan_euclidean_distances(holed), nan=np.inf)
    assert_allclose(Oracle(metric="nan_euclidean").fit(holed, y).distances(), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("query", "params", "distances"),
    [
        ([45, 0], {}, [0.3125, 0.6875]),
        ([100, 7], {}, [1.5, 1]),
        ([30, nan], {}, [0.375, 0.625]),
        ([30, nan], {"missing": "skip"}, [0.25, 0.75]),
        ([nan, nan], {"missing": "skip"}, [np.inf, np.inf]),
    ],
)
def test_gower_worked_by_formula(query, params, distances):
    model = Oracle(metric="gower", metric_params={"categorical": [1], **params})
    assert_allclose(model.fit([[20, 0], [60, 3]], ["a", "b"]).distances([query]), [distances])


@pytest.mark.parametrize(
    ("scale", "scaler"),
    [
        ("standard", preprocessing.StandardScaler()),
        ("range", preprocessing.MinMaxScaler()),
        ("robust", preprocessing.RobustScaler()),
    ],
)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_scaling_equals_scikit_learns(data, scale, scaler, metric):
    X, y, Q = data
    X[:, 0] = 7
    expected = cdist(scaler.fit(X).transform(Q), scaler.transform(X), metric)
    assert_allclose(Oracle(metric=metric, scale=scale).fit(X, y).distances(Q), expected)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
@pytest.mark.parametrize("leave_one_out", [False, True])
def test_answers_equal_scikit_learns_without_ties(data, weights, metric, leave_one_out):
    X, y, Q = data
    if metric == "precomputed":
        X, Q = cdist(X, X), cdist(Q, X)
    Q = None if leave_one_out else Q
    ours = Oracle(6, weights, metric, vote_ties="lowest").fit(X, y)
    theirs = neighbors.KNeighborsClassifier(6, weights=weights, metric=metric).fit(X, y)
    assert_allclose(ours.kneighbors(Q), theirs.kneighbors(Q))
    assert_allclose(ours.predict_proba(Q), theirs.predict_proba(Q))
    assert_array_equal(ours.predict(Q), theirs.predict(Q))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.filterwarnings("ignore:Outlier label")
def test_radius_answers_equal_scikit_learns(data, weights):
    X, y, Q = data
    ours = RadiusOracle(radius=1, weights=weights, vote_ties="lowest", reject_label=-1).fit(X, y)
    theirs = neighbors.RadiusNeighborsClassifier(1, weights=weights, outlier_label=-1).fit(X, y)
    assert ours.rejected(Q).any()
    assert_array_equal(ours.predict(Q), theirs.predict(Q))
    assert_allclose(ours.predict_proba(Q), theirs.predict_proba(Q))
    expected = theirs.radius_neighbors(Q, sort_results=True)[1]
    assert_array_equal(np.concatenate(ours.radius_neighbors(Q)[1]), np.concatenate(expected))
