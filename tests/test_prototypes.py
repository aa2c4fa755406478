"""The methods as scikit-learn resamplers, inside the classifier, and side by side."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score

from tonari import KNeighborsClassifier, KNeighborsClassifierCV, load
from tonari.prototypes import (
    LVQ,
    FastCondensing,
    HartCondensing,
    KMeansPrototypes,
    Multiedit,
    TomekLinks,
    WilsonEditing,
    compare,
)

X, y = load_iris(return_X_y=True)
AVERAGING = [KMeansPrototypes(random_state=0), LVQ(random_state=0)]
PICKING = [
    *(WilsonEditing(), TomekLinks(), Multiedit(random_state=0)),
    *(HartCondensing(random_state=0), FastCondensing()),
]


def each(methods):
    return pytest.mark.parametrize("method", methods, ids=lambda method: type(method).__name__)


def meaningless(rows=200):
    rng = np.random.default_rng(0)
    return rng.random((rows, 3)), rng.integers(2, size=rows)


@each(AVERAGING + PICKING)
def test_a_pipeline_and_the_reduce_option_agree(method):
    pipeline = make_pipeline(clone(method), KNeighborsClassifier(1)).fit(X[::2], y[::2])
    model = KNeighborsClassifier(1, reduce=method).fit(X[::2], y[::2])
    np.testing.assert_array_equal(model.model_.corpus.rows, pipeline[-1].model_.corpus.rows)
    assert model.n_samples_fit_ <= 75
    assert model.score(X[1::2], y[1::2]) == pipeline.score(X[1::2], y[1::2]) > 0.9
    assert not hasattr(method, "classes_")


@each(AVERAGING + PICKING)
def test_reducing_follows_scaling_by_all_the_rows(method):
    wild = (X + np.random.default_rng(0).normal(0, 0.01, X.shape)) * [1000, 1, 0.01, 1]
    mean, spread = wild.mean(axis=0), wild.std(axis=0)
    inside = KNeighborsClassifier(1, scale="standard", reduce=method).fit(wild, y)
    outside = KNeighborsClassifier(1, reduce=method).fit((wild - mean) / spread, y)
    distances = inside.kneighbors(wild)[0]
    np.testing.assert_allclose(distances, outside.kneighbors((wild - mean) / spread)[0], atol=1e-3)
    rows, _ = clone(method).set_params(scale="standard").fit_resample(wild, y)
    np.testing.assert_array_equal(rows, inside.model_.corpus.rows)


@pytest.mark.filterwarnings("ignore::tonari.prototypes.ReductionWarning")
@each([KMeansPrototypes(6, n_init=2), LVQ(6, n_init=1, n_epochs=3), Multiedit(), HartCondensing()])
def test_the_classifiers_seed_fixes_the_result_on_any_number_of_threads(method):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=4000)
    rows = rng.normal(size=(4000, 40)) + 3 * np.eye(3, 40)[labels]

    def kept(seed, **options):
        model = KNeighborsClassifier(reduce=method, random_state=seed, **options)
        return model.fit(rows, labels).model_.corpus.rows

    np.testing.assert_array_equal(kept(1, n_jobs=1), kept(1, n_jobs=3, algorithm="brute"))
    assert not np.array_equal(kept(1), kept(2))


@each(AVERAGING + PICKING)
@pytest.mark.parametrize("library", [pd, pl])
def test_frames_come_back_as_frames(method, library):
    frame = library.DataFrame(dict(zip("abcd", X.T, strict=True)))
    labels = library.Series(name="kind", **{"data" if library is pd else "values": y.astype(str)})
    rows, kinds = clone(method).fit_resample(frame, labels)
    assert (type(rows), list(rows.columns)) == (type(frame), list("abcd"))
    assert (type(kinds), kinds.name, kinds.dtype) == (type(labels), "kind", labels.dtype)
    plain = clone(method).fit_resample(X, y.astype(str))
    np.testing.assert_array_equal(rows.to_numpy(), plain[0])
    assert kinds.to_list() == plain[1].tolist()
    assert library is pl or rows.index.equals(kinds.index)


@pytest.mark.filterwarnings("ignore::tonari.prototypes.ReductionWarning")
@each(PICKING)
def test_rows_with_categories_and_gaps_are_picked_as_they_are(method):
    frame = pd.DataFrame({"size": X[:, 2], "band": np.where(X[:, 3] > 1, "wide", "thin")})
    frame.loc[3, "size"], frame.index = np.nan, frame.index + 100
    method = clone(method).set_params(metric="gower")
    rows, _ = method.fit_resample(frame, y)
    pd.testing.assert_frame_equal(rows, frame.iloc[method.sample_indices_])


def test_a_list_is_applied_in_turn_and_rows_keep_their_numbers():
    edited = WilsonEditing().fit(X, y).sample_indices_
    condensed = edited[FastCondensing().fit(X[edited], y[edited]).sample_indices_]
    model = KNeighborsClassifier(1, reduce=[WilsonEditing(), FastCondensing()]).fit(X, y)
    np.testing.assert_array_equal(model.sample_indices_, condensed)
    nearest = model.kneighbors(X[condensed], return_distance=False)[:, 0]
    np.testing.assert_array_equal(model.sample_indices_[nearest], condensed)
    assert model.explain(X[condensed[-1]]).voters[0].row == condensed[-1]


def test_k_counts_the_rows_that_a_prototype_stands_for():
    one, five = (KNeighborsClassifier(k, reduce=KMeansPrototypes(1)).fit(X, y) for k in (1, 5))
    np.testing.assert_array_equal(one.predict(X), five.predict(X))
    assert sorted(one.set_params(n_neighbors=60).votes(X[:1])[0]) == [0, 10, 50]
    with pytest.raises(ValueError, match="n_neighbors is 5, but `reduce` kept only 3 rows"):
        five.kneighbors(X)
    with pytest.raises(ValueError, match=r"151.* stand for 150"):
        five.set_params(n_neighbors=151).predict(X)


@each(AVERAGING + PICKING)
def test_leave_one_out_is_refused(method):
    model = KNeighborsClassifier(reduce=method).fit(X, y)
    for ask in (model.predict, model.kneighbors, model.decide):
        with pytest.raises(ValueError, match="cross-validation"):
            ask(None)


def test_validation_repeats_the_reduction_in_each_fold():
    rows, labels = meaningless()
    model = KNeighborsClassifier(1, reduce=HartCondensing(random_state=0))
    assert model.fit(rows, labels).score(rows, labels) == 1
    assert cross_val_score(model, rows, labels).mean() < 0.65
    assert KNeighborsClassifierCV([1], cv=5, reduce="hart").fit(rows, labels).best_score_ < 0.65
    assert compare(rows, labels, ["hart"])["hart"].accuracy < 0.65


def test_a_grid_search_reaches_the_methods_parameters():
    model = KNeighborsClassifier(1, reduce=KMeansPrototypes(n_init=1, random_state=0))
    search = GridSearchCV(model, {"reduce__n_prototypes": [1, 4]}, cv=3).fit(X, y)
    assert search.best_estimator_.n_samples_fit_ == 12


def test_a_reduced_model_is_saved_without_the_rows_that_it_replaced(tmp_path):
    steps = [WilsonEditing(), LVQ("auto", candidates=range(1, 3), cv=2, random_state=0)]
    model = KNeighborsClassifier(scale="standard", reduce=steps).fit(X, y)
    assert model.reduction_.cv_results["param_n_prototypes"].tolist() == [1, 2]
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    for copy in (loaded, pickle.loads(pickle.dumps(model)), clone(loaded).fit(X, y)):
        np.testing.assert_array_equal(copy.decide(X).margin, model.decide(X).margin)
    assert X[0].tobytes() not in pickle.dumps(model)


@each(AVERAGING)
@pytest.mark.parametrize(
    "metric", ["manhattan", "hamming", "jaccard", "gower", "nan_euclidean", lambda a, b: 0.0]
)
def test_averaging_refuses_a_metric_that_gives_a_mean_no_meaning(method, metric):
    with pytest.raises(ValueError, match="average rows"):
        KNeighborsClassifier(metric=metric, reduce=method).fit(X, y)


@pytest.mark.parametrize(
    ("reduce", "message"),
    [
        (KMeansPrototypes(0), "n_prototypes is 0"),
        (KMeansPrototypes("many"), "'auto'"),
        (KMeansPrototypes([1, 2]), "2 counts for 3 classes"),
        (KMeansPrototypes({0: 1, 1: 1}), "no count for the class 2"),
        (KMeansPrototypes("auto", candidates=[]), "candidates"),
        (KMeansPrototypes("auto", cv=151), "only 150 rows"),
        (LVQ(variant="lvq2"), "lvq2.1"),
        (LVQ(learning_rate=float("nan")), "learning_rate"),
        (LVQ(random_state="x"), "random_state"),
        ({"method": "hart", "random_state": "x"}, "random_state"),
        (WilsonEditing(150), "only 149"),
        (WilsonEditing(repeat="no"), "True or False"),
        (Multiedit(2), "3 or more"),
        (TomekLinks(remove="one"), "both, larger"),
        (WilsonEditing(metric="cosine"), "differs from the classifier's"),
        (WilsonEditing(scale="range"), "differs from the classifier's"),
        (LVQ, r"such as LVQ\(\)"),
        ("smote", "kmeans, lvq"),
        ({"method": "hart", "k": 1}, "no parameter 'k'"),
    ],
)
def test_a_bad_setting_is_named(reduce, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(reduce=reduce).fit(X, y)


def test_rows_that_cannot_be_reduced_are_refused_with_the_reason():
    with pytest.raises(ValueError, match="toarray"):
        LVQ().fit(sparse.csr_array(X), y)
    with pytest.raises(ValueError, match="2 outputs"):
        TomekLinks().fit(X, np.column_stack([y, y]))
    with pytest.raises(ValueError, match="precomputed"):
        KNeighborsClassifier(metric="precomputed", reduce="hart").fit(np.ones((3, 3)), [0, 1, 1])


def test_compare_reports_what_fitting_each_method_gives():
    methods = [KMeansPrototypes(2), [WilsonEditing(repeat=True), FastCondensing()]]
    found = compare(X[::2], y[::2], methods, test=(X[1::2], y[1::2]), scale="standard")
    names = ["all rows", "kmeans:n_prototypes=2", "wilson:repeat=True,fast"]
    assert [result.method for result in found.results] == names
    for result, method in zip(found.results, [None, *methods], strict=True):
        model = KNeighborsClassifier(1, scale="standard", reduce=method, random_state=0)
        assert result.kept_rows == model.fit(X[::2], y[::2]).n_samples_fit_
        assert result.accuracy == model.score(X[1::2], y[1::2])
        assert result.predict_seconds_per_row > 0
        assert result.method in str(found)


def test_compare_tries_every_method_that_suits_the_metric():
    names = {result.method for result in compare(X, y, cv=2).results}
    others = {result.method for result in compare(X, y, cv=2, metric="manhattan").results}
    assert (len(names), names - others) == (9, {"kmeans", "lvq"})


def test_compare_keeps_a_group_in_one_fold():
    rows, labels = (np.repeat(values, 4, axis=0) for values in meaningless(100))
    apart = compare(rows, labels, {"few": "fast"}, groups=np.arange(400) // 4)
    assert apart["few"].accuracy < 0.7 < compare(rows, labels, "fast")["fast"].accuracy
