"""Published results, and small inputs that other libraries get wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix

from tests.agreement import ALGORITHMS, on_a_line
from tonari import KNeighborsClassifier

TEXTBOOK = {"distance_ties": "first", "vote_ties": "lowest"}
IRIS, SPECIES = load_iris(return_X_y=True)


def errors_by_k(model, ks, X, y):
    return [int((model.set_params(n_neighbors=k).predict(X) != y).sum()) for k in ks]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("unit", [1, 10], ids=["cm", "mm"])
def test_jang_iris_halves(unit, algorithm):
    X = IRIS * unit
    model = KNeighborsClassifier(algorithm=algorithm, **TEXTBOOK).fit(X[1::2], SPECIES[1::2])
    errors = errors_by_k(model, range(1, 16), X[::2], SPECIES[::2])
    assert errors == [3, 4, 3, 3, 2, 2, 2, 1, 4, 2, 2, 3, 3, 2, 2]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_jang_iris_leave_one_out(algorithm):
    model = KNeighborsClassifier(algorithm=algorithm, **TEXTBOOK).fit(IRIS, SPECIES)
    errors = errors_by_k(model, range(1, 21), None, SPECIES)
    assert errors == [6, 8, 6, 6, 5, 7, 5, 6, 5, 4, 5, 5, 5, 4, 4, 5, 4, 4, 4, 5]


def test_jang_iris_confusion():
    model = KNeighborsClassifier(1).fit(IRIS[::2], SPECIES[::2])
    assert model.score(IRIS[1::2], SPECIES[1::2]) == 0.96
    confusion = confusion_matrix(SPECIES[1::2], model.predict(IRIS[1::2]))
    assert confusion.tolist() == [[25, 0, 0], [0, 24, 1], [0, 2, 23]]


@pytest.mark.parametrize(("k", "votes", "label"), [(10, [8, 0, 2], 1), (150, [44, 69, 37], 2)])
def test_furukawa_three_sectors(k, votes, label):
    x, y = np.random.RandomState(41).normal(size=(2, 150))
    sectors = np.where(y <= np.where(x >= 0, -x / 2, 2 * x), 3, np.where(x > 0, 1, 2))
    model = KNeighborsClassifier(k).fit(np.column_stack([x, y]), sectors)
    query = np.random.RandomState(42).normal(size=(1, 2))
    assert model.votes(query).tolist() == [votes]
    assert model.predict(query).tolist() == [label]


def test_optdigits_as_its_donors_report(shared_data):
    data = np.load(shared_data / "optdigits.npz")
    model = KNeighborsClassifier(1).fit(data["X_train"], data["y_train"])
    assert (model.predict(data["X_test"]) == data["y_test"]).sum() == 1761


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_timestamps_keep_their_small_differences(algorithm):
    X, Q = np.zeros((3, 16)), np.zeros((2, 16))
    X[:, 0], Q[:, 0] = 1.7e9 + np.array([0, 3, 10]), 1.7e9 + np.array([2.9, 9])
    model = KNeighborsClassifier(1, algorithm=algorithm).fit(X, list("abc"))
    assert model.predict(Q).tolist() == ["b", "c"]


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_rows_equally_far_share_the_seat(order):
    model = KNeighborsClassifier(1).fit(np.eye(2)[order], np.array(["a", "b"])[order])
    assert model.predict_proba([[0, 0]]).tolist() == [[0.5, 0.5]]
    assert model.set_params(vote_ties="reject").predict([[0, 0]]).tolist() == [None]


@pytest.mark.parametrize("labels", ["bc", "ba"])
def test_a_tied_vote_goes_to_the_nearest_whatever_the_names(labels):
    assert on_a_line([1, 3], labels, n_neighbors=2).predict([[0]]).tolist() == ["b"]


def test_decimals_tie_despite_rounding():
    model = on_a_line([0.1, 0.3], "ab", n_neighbors=1)
    assert model.predict_proba([[0.2]]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(
    ("labels", "winner", "share"),
    [("aaabbbb", "b", 4 / 7), ("a" * 700 + "b" * 500, "a", 7 / 12)],
    ids=["7", "1200"],
)
def test_equal_rows_all_vote(labels, winner, share, weights):
    model = on_a_line([0] * len(labels), labels, n_neighbors=3, weights=weights)
    assert model.predict([[0]]).tolist() == [winner]
    assert_allclose(model.predict_proba([[0]]).max(), share)


def test_parallel_rows_are_at_cosine_distance_zero():
    model = KNeighborsClassifier(2, metric="cosine", weights="distance")
    model.fit([[1, 0, 1], [3, 0, 3]], list("ab"))
    assert model.predict_proba([[1, 0, 1]]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("weights", ["uniform", "distance", "softmax", lambda d: np.exp(-d)])
@pytest.mark.parametrize(
    ("metric", "X", "query"),
    [("cosine", np.eye(2), [[0, 0]]), ("nan_euclidean", [[0, 0], [1, 1]], [[np.nan, np.nan]])],
)
def test_a_query_that_says_nothing_gets_the_class_shares(metric, X, query, weights):
    model = KNeighborsClassifier(1, metric=metric, weights=weights).fit(X, list("ab"))
    assert model.predict_proba(query).tolist() == [[0.5, 0.5]]
    decision = model.decide(query)
    assert (decision.reasons[0], decision.rejected[0]) == ("undefined", False)
    assert (decision.confidence[0], decision.margin[0]) == (0.5, 0)
    assert model.set_params(min_confidence=0.1).decide(query).rejected.all()


def test_too_few_rows_names_both_numbers():
    with pytest.raises(ValueError, match="n_neighbors is 3, but there are only 2 training rows"):
        on_a_line([0, 1], "ab", n_neighbors=3).predict([[0]])


def test_gower_on_numbers_and_categories():
    model = KNeighborsClassifier(1, metric="gower").fit([[20, "red"], [60, "blue"]], list("ab"))
    assert model.predict([[45, "red"]]).tolist() == ["a"]
    assert_allclose(model.kneighbors([[45, "red"]], 2)[0], [[0.3125, 0.6875]])


def test_margins_tell_a_clear_case_from_a_close_one():
    decision = on_a_line([0, 1], "ab", n_neighbors=1).decide([[0.01], [0.49]])
    assert decision.labels.tolist() == ["a", "a"]
    assert_allclose(decision.margin, [0.98, 0.02])


def test_a_far_query_is_rejected():
    decision = on_a_line([0, 0, 1, 1], "aabb", n_neighbors=1, max_distance=5).decide([[1000], [1]])
    assert decision.labels.tolist() == [None, "b"]
    assert decision.reasons.tolist() == ["too far", ""]


def test_partial_fit_with_a_new_class():
    grown = on_a_line([0, 1], "bc", n_neighbors=2).partial_fit([[2]], ["a"])
    whole, Q = on_a_line([0, 1, 2], "bca", n_neighbors=2), np.linspace(-1, 3, 17)[:, None]
    assert_array_equal(grown.predict(Q), whole.predict(Q))
    assert_array_equal(grown.predict_proba(Q), whole.predict_proba(Q))
