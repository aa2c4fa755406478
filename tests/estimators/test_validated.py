import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    cross_val_score,
)
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.oracle import Oracle
from tonari import KNeighborsClassifier, KNeighborsClassifierCV, evaluate, load
from tonari.files.models import save_model
from tonari.model import Settings
from tonari.search.corpus import Corpus
from tonari.selection.tuning import tune

TEXTBOOK = {"distance_ties": "first", "vote_ties": "lowest"}
KS = [1, 2, 4, 7]


def table(rows=90, levels=4, seed=0):
    """Few distinct values, so that distances and votes often tie."""
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(rows, 3)) * np.array([1.0, 1.0, 5.0])
    return X, np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=rows), [levels - 2, levels + 1])


def scores(search):
    return search.cv_results_["mean_test_score"]


@pytest.fixture
def searches(monkeypatch):
    """The requests that reach the training rows."""
    seen, search = [], Corpus.search

    def counted(self, queries, request, consume):
        seen.append(request)
        search(self, queries, request, consume)

    monkeypatch.setattr(Corpus, "search", counted)
    return seen


@parametrize_with_checks([KNeighborsClassifierCV()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("unit", [1, 10])
def test_jangs_hold_out_curve(unit):
    X, y = load_iris(return_X_y=True)
    halves = PredefinedSplit(np.tile([0, -1], 75))
    search = KNeighborsClassifierCV(range(1, 16), cv=halves, **TEXTBOOK).fit(X * unit, y)
    errors = [3, 4, 3, 3, 2, 2, 2, 1, 4, 2, 2, 3, 3, 2, 2]
    assert np.rint(75 * (1 - scores(search))).tolist() == errors
    assert search.n_neighbors_ == 8


def test_jangs_leave_one_out_curve_and_the_smallest_of_equal_ks_wins():
    search = KNeighborsClassifierCV(range(20, 0, -1), **TEXTBOOK).fit(*load_iris(return_X_y=True))
    errors = [6, 8, 6, 6, 5, 7, 5, 6, 5, 4, 5, 5, 5, 4, 4, 5, 4, 4, 4, 5]
    assert np.rint(150 * (1 - scores(search))).tolist() == errors
    assert search.best_params_ == {"n_neighbors": 10}


OPTIONS = [
    {},
    TEXTBOOK,
    {"distance_ties": "all", "class_weight": "balanced"},
    {"vote_ties": "reject", "reject_label": -1},
    {"min_margin": 0.1, "reject_label": -1},
    {"min_margin": -0.2, "min_confidence": 0.55, "max_distance": 2, "reject_label": -1},
    {"cost": [[0, 1, 5], [1, 0, 1], [5, 1, 0]], "scale": "robust"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("weighted", [False, True])
def test_leave_one_out_scores_are_the_oracles(options, weighted):
    X, y = table(60, levels=6)
    w = np.random.default_rng(1).choice([0, 0.5, 1, 3], len(y)) if weighted else None
    weightings = ["uniform", "distance", "triangular"]
    search = KNeighborsClassifierCV(KS, weights=weightings, scoring="accuracy", **options)
    search.fit(X, y, w)
    expected = [
        np.average(Oracle(**params, **options).fit(X, y, w).predict(None) == y, weights=w)
        for params in search.cv_results_["params"]
    ]
    np.testing.assert_allclose(scores(search), expected, rtol=1e-13)


@pytest.mark.parametrize(
    "scoring", ["accuracy", "balanced_accuracy", "f1_macro", "neg_log_loss", "roc_auc_ovr"]
)
def test_results_are_those_of_a_grid_search(scoring):
    X, y = table()
    lists = {
        "n_neighbors": [1, 4],
        "weights": ["uniform", lambda d: 1 / (1 + d)],
        "metric": ["euclidean", "manhattan"],
        "scale": [None, "standard"],
    }
    fixed = {"vote_ties": "random", "random_state": 3}
    ours = KNeighborsClassifierCV(**lists, **fixed, cv=3, scoring=scoring).fit(X, y)
    grid = GridSearchCV(KNeighborsClassifier(**fixed), lists, cv=3, scoring=scoring).fit(X, y)
    assert list(ours.cv_results_) == list(grid.cv_results_)
    assert ours.cv_results_["params"] == grid.cv_results_["params"]
    for key in filter(lambda key: key.endswith("test_score"), grid.cv_results_):
        if key != "rank_test_score":  # A grid search ranks scores that differ only by rounding.
            np.testing.assert_allclose(ours.cv_results_[key], grid.cv_results_[key], atol=1e-12)
    assert ours.best_params_ == grid.best_params_
    assert ours.best_score_ == pytest.approx(grid.best_score_)
    np.testing.assert_array_equal(ours.predict_proba(X + 0.3), grid.predict_proba(X + 0.3))
    np.testing.assert_array_equal(ours.best_estimator_.predict(X + 0.3), grid.predict(X + 0.3))


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy", "f1_macro", "neg_log_loss"])
def test_built_in_scores_equal_scikit_learns_scorers_under_weights(scoring):
    X, y = table()
    w = np.random.default_rng(0).uniform(0.2, 2, len(y))
    fast, slow = (
        KNeighborsClassifierCV(KS, scoring=scorer).fit(X, y, w)
        for scorer in (scoring, metrics.get_scorer(scoring))
    )
    np.testing.assert_allclose(scores(fast), scores(slow), rtol=1e-12)


@pytest.mark.parametrize(
    "scoring", ["accuracy", "neg_log_loss", "matthews_corrcoef", "roc_auc_ovo"]
)
@pytest.mark.parametrize(("cv", "expected"), [(None, 1), (3, 3)])
def test_all_ks_and_weightings_share_one_search_per_split(searches, scoring, cv, expected):
    KNeighborsClassifierCV(KS, weights=["uniform", "gaussian"], cv=cv, scoring=scoring).fit(
        *table()
    )
    assert len(searches) == expected


def test_class_weights_and_costs_count_in_the_default_score():
    X, y = table(levels=6)
    factors, cost = np.array([1, 4, 2]), np.array([[0, 1, 5], [2, 0, 1], [7, 1, 0]])
    options = {"class_weight": dict(enumerate(factors))}
    right = [Oracle(k, **options).fit(X, y).predict(None) == y for k in KS]
    search = KNeighborsClassifierCV(KS, **options).fit(X, y)
    np.testing.assert_allclose(scores(search), np.average(right, axis=1, weights=factors[y]))
    options = {"cost": cost, "min_confidence": 0.5, "reject_label": 3}
    given = [Oracle(k, **options).fit(X, y).predict(None).astype(int) for k in KS]
    search = KNeighborsClassifierCV(KS, **options).fit(X, y)
    np.testing.assert_allclose(scores(search), -np.c_[cost, [5, 2, 7]][y, given].mean(axis=1))


def test_a_scorer_cannot_let_left_out_rows_vote_for_themselves():
    search = KNeighborsClassifierCV(KS, scoring=lambda model, X, y: model.score(X.copy(), y))
    with pytest.raises(ValueError, match="vote for itself"):
        search.fit(*table())
    assert 0.5 < search.set_params(cv=3).fit(*table()).best_score_ < 1


@pytest.mark.parametrize("cv", [None, 4, 0.3, GroupKFold(3)], ids=repr)
def test_groups_stay_out_of_their_own_training_rows(cv):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 4)
    X = rng.normal(size=(60, 3))[groups] + 1e-3 * rng.normal(size=(240, 3))
    y = rng.integers(2, size=60)[groups]
    assert KNeighborsClassifierCV([1]).fit(X, y).best_score_ == 1
    names = [f"patient {group}" for group in groups]
    assert KNeighborsClassifierCV([1], cv=cv).fit(X, y, groups=names).best_score_ < 0.75


def test_a_share_is_one_repeatable_hold_out():
    first, second = (KNeighborsClassifierCV(KS, cv=0.2).fit(*table(100)) for _ in range(2))
    assert first.n_splits_ == 1
    np.testing.assert_array_equal(scores(first), scores(second))
    np.testing.assert_allclose(scores(first) * 20, np.rint(scores(first) * 20))


def test_ks_that_the_rows_cannot_fill():
    X, y = table(12)
    assert KNeighborsClassifierCV().fit(X, y).cv_results_["param_n_neighbors"].max() == 11
    assert len(scores(KNeighborsClassifierCV(cv=KFold(3)).fit(X, y))) == 8
    with pytest.warns(FitFailedWarning, match="above 11"):
        search = KNeighborsClassifierCV([11, 12]).fit(X, y)
    assert np.isnan(scores(search)).tolist() == [False, True]
    assert search.cv_results_["rank_test_score"].tolist() == [1, 2]
    with pytest.raises(ValueError, match=r"at least 12.*only 11"):
        KNeighborsClassifierCV([12, 13]).fit(X, y)


def test_a_scale_that_a_metric_cannot_use_does_not_spoil_the_grid(searches):
    X, y = table()
    lists = {"metric": ["jaccard", "gower", "euclidean"], "scale": [None, "range"]}
    found = scores(KNeighborsClassifierCV([3], **lists).fit(X, y))
    assert np.isnan(found).tolist() == [False, True, False, False, False, False]
    assert found[2] == found[3]
    assert len(searches) == 4
    found = scores(KNeighborsClassifierCV([3], scale=["robust", None]).fit(sparse.csr_array(X), y))
    assert np.isnan(found).tolist() == [True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "jaccard", "scale": "range"}, "no meaning"),
        ({"scale": [None, "standrad"]}, "standrad"),
        ({"metric": ["euclidean", "manhatan"]}, "manhatan"),
        ({"metric": ["euclidean", "precomputed"]}, "precomputed"),
        ({"weights": ["uniform", "near"]}, "near"),
        ({"weights": []}, "empty"),
        ({"n_neighbors": [0, 1]}, "whole number"),
        ({"scoring": "best"}, "best"),
        ({"scoring": ["accuracy"]}, "one scorer"),
        ({"scoring": lambda model, X, y: np.nan}, "NaN for every"),
        ({"cv": [([0, 1], [])]}, "test rows"),
        ({"scoring": "neg_cost"}, "cost` matrix"),
        ({"cv": []}, "no split"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifierCV(**options).fit(*table())


def test_precomputed_distances_are_cut_to_each_fold():
    X, y = table()
    given = KNeighborsClassifierCV(KS, metric="precomputed", cv=3).fit(cdist(X, X), y)
    np.testing.assert_array_equal(scores(given), scores(KNeighborsClassifierCV(KS, cv=3).fit(X, y)))


def test_frames_with_categories_and_a_class_that_a_fold_lacks():
    X, y = table()
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": [f"kind {v}" for v in X[:, 2]]})
    frame.loc[0, "c"], frame.loc[5, "a"] = "only here", np.nan
    labels = np.array(["x", "y", "z"], object)[y]
    labels[3] = "lonely"
    search = KNeighborsClassifierCV(KS, metric="gower", cv=KFold(3)).fit(frame, labels)
    separate = [KNeighborsClassifier(k, metric="gower") for k in KS]
    expected = [cross_val_score(model, frame, labels, cv=KFold(3)).mean() for model in separate]
    np.testing.assert_array_equal(scores(search), expected)
    assert search.feature_names_in_.tolist() == ["a", "b", "c"]
    assert (pickle.loads(pickle.dumps(search)).predict(frame) == search.predict(frame)).all()


def test_a_reduction_is_repeated_inside_each_fold():
    from tonari.prototypes import WilsonEditing

    X, y = table(levels=6)
    options = {"reduce": WilsonEditing(), "scale": "standard"}
    search = KNeighborsClassifierCV(KS, cv=3, **options).fit(X, y)
    expected = [cross_val_score(KNeighborsClassifier(k, **options), X, y, cv=3).mean() for k in KS]
    np.testing.assert_array_equal(scores(search), expected)
    assert search.n_samples_fit_ < len(X)
    with pytest.raises(ValueError, match="inside each fold"):
        KNeighborsClassifierCV(KS, **options).fit(X, y)


def test_memory_is_in_proportion_to_rows_times_k():
    rng, rows, k = np.random.default_rng(0), 30_000, 50
    X, y = rng.normal(size=(rows, 3)), rng.integers(10, size=rows)
    search = KNeighborsClassifierCV(range(1, k + 1), n_jobs=1)
    search.fit(X, y)  # Compiles.
    tracemalloc.start()
    search.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24 * rows * k


def test_thresholds_respect_the_groups_that_fit_was_given():
    rng = np.random.default_rng(0)
    X, groups = rng.normal(size=(1300, 2)), np.repeat(np.arange(300), 2)
    search = KNeighborsClassifierCV([1, 3]).fit(X[groups], X[groups, 0] > 0, groups=groups)
    assert 0.02 < search.tune_rejection(too_far=0.05).decide(X[300:]).rejected.mean() < 0.08


def test_a_model_of_grouped_rows_never_falls_back_on_leave_one_out(tmp_path):
    X, y = table()
    groups = np.arange(len(y)) // 2
    search = KNeighborsClassifierCV([1, 3]).fit(X, y, groups=groups)
    search.save(tmp_path / "search")
    save_model(tune(X, y, Settings(), groups=groups)[0], tmp_path / "tuned")
    for plain in (search.best_estimator_, load(tmp_path / "search"), load(tmp_path / "tuned")):
        with pytest.raises(ValueError, match="came in groups"):
            plain.tune_rejection(too_far=0.05)
        assert plain.fit(X, y).tune_rejection(too_far=0.05).max_distance > 0
    with pytest.raises(ValueError, match="came in groups"):
        evaluate(search)
    assert evaluate(search.fit(X, y)).accuracy == pytest.approx(search.best_score_)


@pytest.mark.parametrize("scoring", [None, "recall_macro"])
def test_random_ties_fall_as_in_a_plain_fit_where_a_fold_lacks_a_category(scoring):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": rng.choice(list("pqrs"), 90), "size": rng.integers(3, size=90)})
    X.loc[::3, "kind"], X.loc[::10, "kind"] = [f"rare {at}" for at in range(30)], None
    y, ks = rng.integers(3, size=90), {"n_neighbors": [2, 4, 6]}
    fixed = {"metric": "gower", "vote_ties": "random", "random_state": 1, "distance_ties": "first"}
    ours = KNeighborsClassifierCV(**ks, **fixed, cv=3, scoring=scoring).fit(X, y)
    grid = GridSearchCV(KNeighborsClassifier(**fixed), ks, cv=3, scoring=scoring).fit(X, y)
    np.testing.assert_allclose(*(one.cv_results_["mean_test_score"] for one in (ours, grid)))


@pytest.mark.parametrize("metrics", [["gower", "euclidean"], ["euclidean", "gower"]])
def test_metrics_that_read_a_column_differently_are_not_scored_on_one_reading(metrics):
    X = pd.DataFrame({"grade": pd.Categorical([1, 2, 30] * 4), "size": np.arange(12)})
    with pytest.raises(ValueError, match="as categories"):
        KNeighborsClassifierCV([1], metric=metrics).fit(X, [0, 1] * 6)


def test_a_scorer_that_cannot_read_rejections_is_explained():
    X, y = np.arange(20)[:, None], list("aabb") * 5
    search = KNeighborsClassifierCV([2], scoring="recall_macro", min_confidence=0.9)
    with pytest.raises(ValueError, match="give a `reject_label`"):
        search.fit(X, y)
