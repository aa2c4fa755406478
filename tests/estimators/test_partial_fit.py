import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from tests.agreement import table, uneven_weights
from tonari import KNeighborsClassifier, RadiusNeighborsClassifier, load
from tonari.model.targets import Targets
from tonari.search import corpus

BATCHES = np.split(np.arange(90), [40, 41, 55, 60, 85, 88])


def assert_grows_into_one_fit(model, X, y, Q, weights=None):
    for batch in BATCHES:
        so_far = slice(batch[-1] + 1)
        rows = X.iloc if isinstance(X, pd.DataFrame) else X
        own, every = (None, None) if weights is None else (weights[batch], weights[so_far])
        model.partial_fit(rows[batch], y[batch], sample_weight=own)
        whole = clone(model).fit(rows[so_far], y[so_far], every)
        for queries in (Q, None):
            assert_array_equal(model.predict(queries), whole.predict(queries))
            for grown, expected in zip(model.votes(queries), whole.votes(queries), strict=True):
                assert_allclose(grown, expected, rtol=1e-10)
            if isinstance(model, KNeighborsClassifier):
                assert_allclose(model.kneighbors(queries), whole.kneighbors(queries), rtol=1e-10)
        model = pickle.loads(pickle.dumps(model))


def growing_table():
    """Classes that sort first, between and last arrive late; so do values beyond 0 and 1."""
    X, y, Q = table(0, rows=90, levels=3)
    X[:55] %= 2
    y = np.array(["b", "d", "f"], object)[y]
    y[[40, 57, 86]] = "a", "coral", "z"
    return X, y, Q


@pytest.mark.parametrize(
    "params",
    [
        {"algorithm": "kd_tree", "weights": "triangular"},
        {"algorithm": "brute", "distance_ties": "first"},
        {"class_weight": "balanced", "min_margin": 0.1},
        {"vote_ties": "random", "random_state": 0},
        *({"scale": scale} for scale in ("standard", "range", "robust")),
        *({"metric": name} for name in ("cosine", "mahalanobis", "hamming", "gower", "canberra")),
    ],
    ids=str,
)
def test_answers_are_those_of_one_fit(params):
    assert_grows_into_one_fit(
        KNeighborsClassifier(**params), *growing_table(), uneven_weights(0, 90)
    )


def test_radius():
    model = RadiusNeighborsClassifier(1.2, outlier_label="most_frequent")
    assert_grows_into_one_fit(model, *growing_table())


def test_sparse_rows():
    X, y, Q = growing_table()
    assert_grows_into_one_fit(KNeighborsClassifier(metric="cosine"), sparse.csr_array(X), y, Q)


def test_several_outputs():
    X, y, Q = growing_table()
    assert_grows_into_one_fit(KNeighborsClassifier(), X, np.column_stack([y, y[::-1]]), Q)


@pytest.mark.parametrize("metric", ["gower", "hamming"])
def test_new_categories(metric):
    X, y, Q = growing_table()
    names = np.array(["red", "white", "blue"])
    X, Q = (pd.DataFrame({"size": m[:, 0], "colour": names[m[:, 1].astype(int)]}) for m in (X, Q))
    assert_grows_into_one_fit(KNeighborsClassifier(metric=metric), X, y, Q)


@pytest.mark.parametrize("blank", [None, np.nan])
@pytest.mark.parametrize("later", [["red", "blue", "green"], [1.0, 2.0, 9.0]], ids=str)
def test_a_column_that_is_empty_at_first(later, blank, tmp_path):
    first = pd.DataFrame({"size": [0, 1], "late": [blank, blank]})
    second = pd.DataFrame({"size": [2, 3, 4], "late": later})
    KNeighborsClassifier(2, metric="gower").fit(first, [0, 1]).save(tmp_path / "model")
    grown = load(tmp_path / "model")
    assert grown.kneighbors(second)[0][0].tolist() == [0.5, 1]
    grown.partial_fit(second, [0, 1, 0])
    whole = clone(grown).fit([*first.to_numpy().tolist(), *second.to_numpy().tolist()], [0] * 5)
    assert_allclose(grown.kneighbors(None, 4), whole.kneighbors(None, 4))


@pytest.mark.parametrize(
    ("first", "later"),
    [(np.uint8(1), 300), (np.uint64(2**63 + 1), -1), (np.str_("a"), "apple"), (np.True_, 2)],
)
def test_later_labels_keep_their_values(first, later):
    grown = KNeighborsClassifier().fit([[0]], np.array([first])).partial_fit([[1]], [later])
    declared = KNeighborsClassifier().partial_fit([[0]], np.array([first]), classes=[later])
    assert grown.classes_.tolist() == declared.classes_.tolist() == sorted([first.item(), later])


def test_classes_declared_for_each_output():
    model = KNeighborsClassifier(1).partial_fit([[0]], [[0, 5]], classes=[[0, 1, 2], [4, 5]])
    assert [shares.tolist() for shares in model.predict_proba([[0]])] == [[[1, 0, 0]], [[0, 1]]]


def test_later_rows_are_not_rounded_to_the_type_of_the_first():
    model = KNeighborsClassifier(2).fit(np.array([[3]], np.uint8), [0])
    assert model.partial_fit([[-0.1]], [1]).kneighbors([[0]])[0].tolist() == [[0.1, 3]]


def test_classes_may_be_declared_ahead():
    model = KNeighborsClassifier(1).partial_fit([[0]], ["b"], classes=["apple", "b"])
    assert model.classes_.tolist() == ["apple", "b"]
    assert model.predict_proba([[0]]).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [([[np.nan]], [1], "NaN"), ([[1, 2]], [1], "2 features"), ([[1]], ["a"], "mixes int and str")],
)
def test_a_refused_batch_leaves_the_model_as_it_was(X, y, message):
    model = KNeighborsClassifier(1).fit([[0]], [0])
    with pytest.raises(ValueError, match=message):
        model.partial_fit(X, y)
    assert (model.n_samples_fit_, model.predict([[1]]).tolist()) == (1, [0])


@pytest.mark.parametrize("params", [{}, {"scale": "standard", "class_weight": "balanced"}], ids=str)
def test_added_rows_do_not_copy_the_first_ones(params, monkeypatch):
    X, y, _ = table(1, rows=20_000)
    model, copied, stack = KNeighborsClassifier(**params).fit(X, y), [], corpus.stack

    def counting(parts):
        copied.append(sum(map(len, parts)))
        return stack(parts)

    monkeypatch.setattr(corpus, "stack", counting)
    for row in range(256):
        model.partial_fit(X[[row]], y[[row]])
    assert 256 < sum(copied) < 2 * 256 * np.log2(256)


def test_random_ties_are_drawn_alike_whichever_categories_came_first():
    X = np.array([[kind, 0.0] for kind in "zzyyxxww"], object)
    y, Q = [0, 1] * 4, np.array([[kind, at] for kind in "wxyz" for at in range(20)], object)
    options = {"metric": "gower", "vote_ties": "random", "random_state": 0}
    whole, grown = KNeighborsClassifier(2, **options).fit(X, y), KNeighborsClassifier(2, **options)
    for at in range(0, 8, 2):
        grown.partial_fit(X[at : at + 2], y[at : at + 2])
    assert 20 < whole.predict(Q).sum() < 60
    assert grown.predict(Q).tolist() == whole.predict(Q).tolist()


def test_known_labels_leave_a_tables_class_order_alone():
    fitted = KNeighborsClassifier(1).fit([[0], [1]], ["a", "b"]).model_
    in_table_order = replace(fitted, targets=Targets.single(np.array(["9.5", "10.5"])))
    model = KNeighborsClassifier.from_model(in_table_order).partial_fit([[5]], ["9.5"])
    assert model.classes_.tolist() == ["9.5", "10.5"]
    assert model.predict([[0], [1], [5]]).tolist() == ["9.5", "10.5", "9.5"]
