import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris

from tonari import KNeighborsClassifier
from tonari.prototypes import KMeansPrototypes


def inertia(rows, centres):
    return cdist(rows, centres, "sqeuclidean").min(axis=1).sum()


@pytest.mark.parametrize("seed", range(5))
def test_twelve_prototypes_classify_iris_as_published(seed):
    X, y = load_iris(return_X_y=True)
    model = KNeighborsClassifier(1, reduce=KMeansPrototypes(4, random_state=seed))
    assert model.fit(X[0::2], y[0::2]).n_samples_fit_ == 12
    assert model.score(X[1::2], y[1::2]) >= 73 / 75


@pytest.mark.parametrize(("rows", "columns"), [(150, 2), (1500, 30)])
def test_centres_are_weighted_means_and_as_good_as_scikit_learns(noisy, rows, columns):
    X, y = noisy(rows, columns)
    weights = np.random.default_rng(1).uniform(0.1, 3, rows)
    method = KMeansPrototypes(5, n_init=30, random_state=0).fit(X, y, weights)
    for at, centre in enumerate(method.prototypes_):
        own = method.stand_ins_ == at
        assert set(y[own]) == {method.prototype_labels_[at]}
        np.testing.assert_allclose(centre, np.average(X[own], 0, weights[own]), atol=1e-12)
        assert method.sample_weight_[at] == pytest.approx(weights[own].sum())
    centres, labels = method.fit_resample(X, y)
    ours = sum(inertia(X[y == c], centres[labels == c]) for c in range(3))
    theirs = sum(KMeans(5, n_init=30, random_state=0).fit(X[y == c]).inertia_ for c in range(3))
    assert ours < 1.01 * theirs


def test_restarts_lower_the_inertia(noisy):
    X, y = noisy(300)[0], np.zeros(300)
    one, many = (KMeansPrototypes(12, n_init=n, random_state=0).fit(X, y) for n in (1, 20))
    assert inertia(X, many.prototypes_) < inertia(X, one.prototypes_)


@pytest.mark.parametrize("counts", [{0: 1, 1: 3, 2: 2}, [1, 3, 2], np.array([1, 3, 2])])
def test_each_class_can_have_its_own_count(noisy, counts):
    assert KMeansPrototypes(counts).fit_resample(*noisy())[1].tolist() == [0, 1, 1, 1, 2, 2]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "mahalanobis"])
@pytest.mark.parametrize(("copies", "columns"), [(1, 3), (7, 3), (60, 40), (500, 3)])
def test_a_class_with_too_few_distinct_rows_keeps_them_exactly(metric, copies, columns):
    distinct = np.random.default_rng(0).random((3, columns)) + 0.1
    X = np.tile(distinct, (copies, 1))
    rows, _ = KMeansPrototypes(8, metric=metric).fit_resample(X, np.zeros(len(X)))
    np.testing.assert_array_equal(rows, distinct)


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_fine_clusters_are_found_beside_a_far_one_in_any_unit(offset, unit):
    truth = np.array([0, 10, 20, 1e8, 1e8 + 10]) + offset
    X = np.random.default_rng(0).normal(size=(3000, 4))
    X[:, 0] += np.repeat(truth, 600)
    rows, _ = KMeansPrototypes(5, n_init=3, random_state=0).fit_resample(X * unit, [0] * 3000)
    assert np.abs(rows[:, 0] / unit - truth).max() < 0.3


def test_a_weight_counts_as_copies(noisy):
    X, y = noisy(90)
    copies = np.arange(90) % 4
    weighted = KMeansPrototypes(3, random_state=0).fit(X, y, copies)
    repeated = KMeansPrototypes(3, random_state=0).fit(X.repeat(copies, 0), y.repeat(copies))
    np.testing.assert_allclose(weighted.prototypes_, repeated.prototypes_)


@pytest.mark.parametrize("metric", ["cosine", "correlation", "mahalanobis", "seuclidean"])
@pytest.mark.parametrize("scale", [None, "standard"])
def test_each_row_belongs_to_the_centre_nearest_under_the_metric(noisy, metric, scale):
    X = noisy(80, 4)[0] @ np.triu(np.ones((4, 4))) * [1, 30, 0.1, 5] + 2
    method = KMeansPrototypes(4, metric=metric, scale=scale, random_state=0).fit(X, [0] * 80)
    centre, spread = (X.mean(axis=0), X.std(axis=0)) if scale else (0, 1)
    rows, centres = (X - centre) / spread, (method.prototypes_ - centre) / spread
    learned = {
        "mahalanobis": {"VI": np.linalg.inv(np.cov(rows.T))},
        "seuclidean": {"V": rows.var(axis=0)},
    }
    distances = cdist(rows, centres, metric, **learned.get(metric, {}))
    np.testing.assert_array_equal(distances.argmin(axis=1), method.stand_ins_)


def test_under_cosine_a_long_row_counts_no_more_than_a_short_one():
    rows, _ = KMeansPrototypes(1, metric="cosine").fit_resample([[100, 0], [0, 1]], [0, 0])
    assert rows[0, 0] == pytest.approx(rows[0, 1])


def test_auto_finds_the_number_of_clusters_and_shows_its_curve():
    rng = np.random.default_rng(0)
    stripes = rng.integers(8, size=400)
    X, y = stripes[:, None] + rng.normal(0, 0.05, (400, 2)), stripes % 2
    method = KMeansPrototypes("auto", random_state=0).fit(X, y)
    curve = method.cv_results_
    assert (method.n_prototypes_, len(method.prototypes_)) == (4, 8)
    assert curve["param_n_prototypes"].tolist() == [1, 2, 4, 8, 16, 32, 64]
    assert curve["mean_test_score"][1] < 0.8 < curve["mean_test_score"][2]
    assert not hasattr(method.set_params(n_prototypes=2).fit(X, y), "cv_results_")


def test_auto_never_scores_a_prototype_on_its_own_rows():
    rng = np.random.default_rng(0)
    method = KMeansPrototypes("auto", candidates=[100], random_state=0)
    method.fit(rng.random((200, 3)), rng.integers(2, size=200))
    assert method.cv_results_["mean_test_score"][0] < 0.65  # On its own rows it would be 1.
