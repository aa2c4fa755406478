"""The estimators inside scikit-learn, and beside its own."""

import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from tests.agreement import table
from tonari import KNeighborsClassifier, RadiusNeighborsClassifier

X, y, Q = table(0, rows=90)
Q = Q[:-2]
METRICS = sorted({name for names in neighbors.VALID_METRICS.values() for name in names})
ON_BITS = [
    "hamming",
    "jaccard",
    "dice",
    "rogerstanimoto",
    "russellrao",
    "sokalmichener",
    "sokalsneath",
    "yule",
]
PARAMETERS = {
    "seuclidean": {"V": np.arange(1.0, 5)},
    "mahalanobis": {"VI": np.linalg.inv(np.cov(X.T))},
    "pyfunc": {"func": lambda a, b: np.abs(a - b).sum()},
}


@parametrize_with_checks(
    [KNeighborsClassifier(), RadiusNeighborsClassifier(outlier_label="most_frequent")]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [KNeighborsClassifier, RadiusNeighborsClassifier])
def test_checks_on_column_names(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


def both(kind="KNeighborsClassifier", **params):
    return globals()[kind](**params), getattr(neighbors, kind)(**deepcopy(params))


def assert_alike(models, X, y, Q):
    ours, theirs = (model.fit(X, y) for model in models)
    assert_array_equal(ours.classes_, theirs.classes_)
    assert_allclose(ours.predict_proba(Q), theirs.predict_proba(Q), atol=1e-7)
    assert_array_equal(ours.set_params(vote_ties="lowest").predict(Q), theirs.predict(Q))


@pytest.mark.parametrize("metric", [name for name in METRICS if name not in ON_BITS])
def test_every_metric_name(metric):
    rows, queries = {
        "haversine": (X[:, :2] / 4, Q[:, :2] / 4),
        "precomputed": (cdist(X, X), cdist(Q, X)),
        "braycurtis": (np.abs(X), np.abs(Q)),
        "canberra": (np.abs(X), np.abs(Q)),
    }.get(metric, (X, Q))
    models = both(metric=metric, metric_params=PARAMETERS.get(metric), weights="distance")
    assert_alike(models, rows, y, queries)


@pytest.mark.parametrize("metric", ON_BITS)
def test_every_metric_name_for_bits(metric):
    rows, labels, queries = table(1, width=30, levels=2)
    models = both(metric=metric, algorithm="ball_tree" if metric == "sokalmichener" else "auto")
    ours, theirs = (model.fit(rows > 0, labels).kneighbors(queries > 0)[0] for model in models)
    assert_allclose(ours, theirs)


@pytest.mark.parametrize("weights", ["uniform", None, "distance", lambda d: np.exp(-d)])
@pytest.mark.parametrize(
    "params",
    [
        {"n_neighbors": 4, "n_jobs": -1},
        {"p": 1, "algorithm": "ball_tree", "leaf_size": 3},
        {"p": np.inf, "algorithm": "kd_tree"},
        {"p": 3, "algorithm": "brute", "metric_params": {"w": np.arange(1.0, 5)}},
        {"p": None, "metric_params": {"p": 1.5, "w": None}},
    ],
)
def test_every_shared_option(params, weights):
    models = both(weights=weights, **params)
    assert_alike(models, X, y, Q)
    assert models[0].effective_metric_ == models[1].effective_metric_


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_sparse_rows(metric):
    assert_alike(both(metric=metric), sparse.csr_matrix(X), y, sparse.csr_matrix(Q))


@pytest.mark.parametrize("queries", [Q, None], ids=["queries", "leave-one-out"])
def test_neighbour_lists_and_graphs(queries):
    ours, theirs = (model.fit(X, y) for model in both())
    assert_allclose(ours.kneighbors(queries, 3), theirs.kneighbors(queries, 3))
    assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
    for mode in ("connectivity", "distance"):
        graphs = [model.kneighbors_graph(queries, mode=mode) for model in (ours, theirs)]
        assert_allclose(graphs[0].toarray(), graphs[1].toarray())


@pytest.mark.filterwarnings("ignore:Outlier label")
@pytest.mark.parametrize("outlier_label", ["most_frequent", 1, -1])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_radius(weights, outlier_label):
    models = both("RadiusNeighborsClassifier", weights=weights, outlier_label=outlier_label)
    assert_alike(models, X, y, np.vstack([Q, Q[0] + 99]))
    graphs = [model.radius_neighbors_graph(Q, 1.5, "distance").toarray() for model in models]
    assert_allclose(*graphs)


@pytest.mark.parametrize("kind", ["KNeighborsClassifier", "RadiusNeighborsClassifier"])
def test_several_outputs(kind):
    Y = np.column_stack([y, (y + np.arange(90)) % 3]).astype(str)
    models = both(kind, weights="distance", **({"radius": 3} if "Radius" in kind else {}))
    assert_alike(models, X, Y, Q)


def test_pipeline_and_grid_search():
    searches = [
        GridSearchCV(
            make_pipeline(StandardScaler(), model),
            {"kneighborsclassifier__n_neighbors": [1, 4, 9], "kneighborsclassifier__p": [1, 2]},
        ).fit(X, y)
        for model in both(weights="distance")
    ]
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches))


def test_cross_validation_slices_a_precomputed_matrix():
    given = cross_val_score(KNeighborsClassifier(metric="precomputed"), cdist(X, X), y)
    assert_array_equal(given, cross_val_score(KNeighborsClassifier(), X, y))


@pytest.mark.parametrize(
    "wrap", [CalibratedClassifierCV, lambda model: BaggingClassifier(model, 4, random_state=0)]
)
def test_meta_estimators(wrap):
    ours, theirs = (wrap(model).fit(X, y).predict_proba(Q) for model in both(weights="distance"))
    assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "mahalanobis", "gower", "canberra"])
def test_clone_and_pickle_after_use(metric):
    model = KNeighborsClassifier(metric=metric, class_weight={0: 2}, vote_ties="random")
    votes, labels = model.fit(X, y).votes(Q), model.predict(Q)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(Q), labels)
    assert_array_equal(clone(model).fit(X, y).votes(Q), votes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_feature_names(make):
    def frame(cells, names):
        return make(dict(zip(names, cells.T, strict=True)))

    model = KNeighborsClassifier().fit(frame(X, "abcd"), y)
    assert model.feature_names_in_.tolist() == list("abcd")
    assert_array_equal(model.votes(frame(Q, "abcd")), KNeighborsClassifier().fit(X, y).votes(Q))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame(Q, "abdc"))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(Q)
    assert not hasattr(model.fit(X, y), "feature_names_in_")
