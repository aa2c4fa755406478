"""Every kind of model comes back from its file with the same answers."""

import datetime as dt
import os
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from tonari import KNeighborsClassifier, KNeighborsClassifierCV, RadiusNeighborsClassifier, load
from tonari.files.models import load_model
from tonari.metrics.metric import METRICS
from tonari.prototypes import LVQ, HartCondensing, KMeansPrototypes, WilsonEditing

rng = np.random.default_rng(0)
y = np.arange(36) % 3
X, Q = rng.random((36, 2)) * 0.7 + y[:, None] * 0.3, rng.random((8, 2))


@pytest.fixture
def again(tmp_path):
    """Save and load a model, and compare what the two make of some queries."""

    def again(model, queries=Q):
        model.save(tmp_path / "model")
        loaded = load(tmp_path / "model")
        assert_array_equal(loaded.predict(queries), model.predict(queries), strict=True)
        np.testing.assert_equal(loaded.predict_proba(queries), model.predict_proba(queries))
        return loaded

    return again


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric(metric, again):
    rows, queries = (
        (rng.random((36, 36)), rng.random((8, 36))) if metric == "precomputed" else (X, Q)
    )
    model = KNeighborsClassifier(3, metric=metric, weights="distance").fit(rows, y)
    assert_array_equal(again(model, queries).kneighbors(queries), model.kneighbors(queries))


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "standard"},
        {"scale": "robust", "metric": "mahalanobis"},
        {"metric": "mahalanobis", "metric_params": {"VI": np.array([[2, 1], [1, 3.0]])}},
        {"p": np.inf},
        {"p": 3, "metric_params": {"w": (1, np.float32(0.1))}},
        {"weights": "softmax", "weight_params": {"temperature": 0.5}},
        {"class_weight": {0: 5, 2: 0.5}, "distance_ties": "all"},
        {"cost": [[0, 1, 1], [9, 0, 9], [1, 1, 0]], "algorithm": "brute"},
        {"min_confidence": 0.9, "max_distance": np.inf, "reject_label": -1},
    ],
    ids=str,
)
def test_options(options, again):
    model = KNeighborsClassifier(np.int64(4), **options).fit(X, y)
    np.testing.assert_equal(again(model).get_params(), model.get_params())


@pytest.mark.parametrize("state", [None, 7, np.random.default_rng(1), np.random.RandomState(1)])
def test_random_ties_fall_the_same_way(state, again):
    model = KNeighborsClassifier(36, vote_ties="random", random_state=state).fit(X, y)
    assert len(set(again(model, rng.random((40, 2))).predict(X))) == 3


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.int64, np.float16, ">f4"])
def test_rows_keep_their_stored_type(dtype, again):
    model = KNeighborsClassifier().fit((X * 9 - 2).clip(0).astype(dtype), y)
    assert_array_equal(again(model).model_.corpus.rows, model.model_.corpus.rows, strict=True)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True, True]),
        np.array([0, 2**63, 2**64 - 1], np.uint64),
        np.array([-1, 0, 1], ">i2"),
        np.array([1, 2, 3], np.float32),
        np.array(["", "01", "山\n"]),
        np.array(["a", "b", "c"], np.dtypes.StringDType()),
        np.array([b"a", b"\xff", b"c"]),
        np.array(["2020-01-01", "2021-01-01", "2022-01-01"], "M8[D]"),
        np.array([1, 2, 3], "m8[ns]"),
        *(
            np.fromiter(map(make, (1, 2, 3)), object)
            for make in (
                str,
                Decimal,
                bytes,
                lambda n: 10**30 + n,
                lambda n: (n, "a"),
                lambda n: UUID(int=n),
                lambda n: dt.date(2020, 1, n),
                lambda n: dt.time(n),
                lambda n: dt.timedelta(n, 1, 1),
                lambda n: pd.Timestamp(2020, 1, n, tzinfo=dt.UTC),
            )
        ),
    ],
    ids=lambda classes: f"{classes.dtype}-{type(classes[0]).__name__}",
)
def test_label_types(classes, tmp_path):
    model = KNeighborsClassifier().fit(X, classes[y])
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict(Q).tolist() == model.predict(Q).tolist()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows(metric, again):
    rows = sparse.random_array((36, 50_000), density=1e-3, rng=rng, format="csr")
    loaded = again(KNeighborsClassifier(metric=metric).fit(rows, y), rows[:5])
    assert sparse.issparse(loaded.model_.corpus.rows)


def test_categories_names_and_missing_cells(again):
    frame = pd.DataFrame(
        {"x": np.where(y == 1, np.nan, X[:, 0]), "c": np.array(["r", None, "b"])[y]}
    )
    loaded = again(KNeighborsClassifier(metric="gower").fit(frame, y), frame.assign(c="new"))
    assert loaded.feature_names_in_.tolist() == ["x", "c"]
    assert loaded.model_.schema.categories == {1: ("b", "r")}


def test_weights_and_rows_added_later(again):
    model = KNeighborsClassifier(scale="range").fit(X[:30], y[:30], np.arange(30) % 4)
    loaded = again(model.partial_fit(X[30:], y[30:] + 1))
    assert_array_equal(
        loaded.partial_fit(Q, [9] * 8).votes(X), model.partial_fit(Q, [9] * 8).votes(X)
    )


def test_several_outputs(again):
    model = KNeighborsClassifier(class_weight=[{0: 3}, None]).fit(X, np.c_[y, y % 2])
    assert again(model).predict(Q).shape == (8, 2)


@pytest.mark.parametrize(
    "reduce",
    [KMeansPrototypes(2), LVQ(2, n_epochs=1), [WilsonEditing(), HartCondensing()]],
    ids=str,
)
def test_reduced(reduce, again):
    model = KNeighborsClassifier(1, reduce=reduce, scale="standard", random_state=0).fit(X, y)
    loaded = again(model)
    assert loaded.n_samples_fit_ == model.n_samples_fit_ < len(X)
    assert_array_equal(loaded.model_.sources, model.model_.sources)
    assert_array_equal(loaded.fit(X, y).model_.corpus.rows, model.model_.corpus.rows)


def test_radius(again):
    model = RadiusNeighborsClassifier(0.1, outlier_label=-1).fit(X, y)
    assert again(model).predict([[9, 9]]).tolist() == [-1]


def test_chosen_k_and_tuned_thresholds(again):
    search = KNeighborsClassifierCV(n_neighbors=[3, 7]).fit(X, y).tune_rejection(too_far=0.1)
    loaded = again(search, Q * 2)
    assert loaded.n_neighbors == search.n_neighbors_
    assert loaded.decide([[9, 9]]).reasons.tolist() == ["too far"]


def test_threads_belong_to_the_machine(again, tmp_path):
    assert again(KNeighborsClassifier(n_jobs=64).fit(X, y)).n_jobs is None
    assert load_model(tmp_path / "model", n_jobs=1).model.corpus.options.n_jobs == 1


@pytest.mark.parametrize("name", ["metric", "weights"])
def test_a_function_is_refused_and_the_old_file_stays(name, tmp_path):
    path = tmp_path / "model"
    path.write_text("old")
    model = KNeighborsClassifier(**{name: lambda *_: 1}).fit(X, y)
    with pytest.raises(ValueError, match=f"`{name}` holds a function"):
        model.save(path)
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["model"])


def test_labels_that_would_change_are_refused(tmp_path):
    fine = np.fromiter((pd.Timestamp(n + 1) for n in y), object)
    with pytest.raises(ValueError, match="`classes_` holds a value of type Timestamp"):
        KNeighborsClassifier().fit(X, fine).save(tmp_path / "model")


def test_a_file_of_version_1():
    """Never write this file again: every later version must read it as it is.

    `tonari fit` made it, with -k 1, from the rows (20, red) a and (60, blue) b.
    """
    path = Path(__file__).with_name("version-1.tonari")
    model, query = load(path), pd.DataFrame({"age": [45], "colour": ["red"]})
    assert model.predict(query).tolist() == ["a"]
    assert model.kneighbors(query, 2)[0][0] == pytest.approx([0.3125, 0.6875])
    saved = load_model(path)
    assert (saved.layout.target, saved.row_numbers.tolist()) == ("kind", [2, 3])
