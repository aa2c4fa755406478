import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from tonari import KNeighborsClassifier
from tonari.prototypes import FastCondensing, HartCondensing, ReductionWarning
from tonari.reduction import sieve

both = pytest.mark.parametrize("kind", [HartCondensing, FastCondensing])


def condenser(kind, **options):
    return kind(**options, **{"random_state": 0} if kind is HartCondensing else {})


def naive_hart(distances, y):
    kept, grew = [], True
    while grew:
        grew = False
        for row in range(len(y)):
            near, own = distances[row, kept], y[kept] == y[row]
            if near[own].min(initial=np.inf) >= near[~own].min(initial=np.inf):
                kept.append(row)
                grew = True
    return sorted(kept)


def naive_fcnn(X, y):
    distances = cdist(X, X)
    from_means = cdist([X[y == label].mean(axis=0) for label in range(3)], X)
    kept = [np.where(y == label, from_means[label], np.inf).argmin() for label in range(3)]
    while True:
        cells = np.array(kept)[distances[:, kept].argmin(axis=1)]
        wrong = y[cells] != y
        if not wrong.any():
            return sorted(kept)
        for cell in set(cells[wrong]):
            kept.append(np.where(wrong & (cells == cell), distances[cell], np.inf).argmin())


@pytest.mark.parametrize(
    ("rows", "columns", "metric"),
    [(60, 2, "euclidean"), (1500, 3, "euclidean"), (700, 30, "cosine"), (300, 4, "canberra")],
)
def test_hart_in_blocks_keeps_what_one_row_at_a_time_would(noisy, rows, columns, metric):
    X, y = noisy(rows, columns)
    kept = HartCondensing(shuffle=False, metric=metric).fit(X, y).sample_indices_
    assert kept.tolist() == naive_hart(cdist(X, X, metric), y)


def test_hart_keeps_a_row_that_only_a_tie_would_get_right(noisy):
    X, y = noisy(900, 3, levels=12)
    distinct = np.sort(np.unique(X, axis=0, return_index=True)[1])
    X, y = X[distinct], y[distinct]
    kept = HartCondensing(shuffle=False).fit(X / 10, y).sample_indices_
    assert kept.tolist() == naive_hart(cdist(X, X, "sqeuclidean"), y)


@pytest.mark.parametrize(("rows", "columns"), [(60, 2), (500, 3)])
def test_fast_condensing_matches_a_naive_fcnn(noisy, rows, columns):
    X, y = noisy(rows, columns)
    assert FastCondensing().fit(X, y).sample_indices_.tolist() == naive_fcnn(X, y)


@both
def test_sixty_noisy_points_are_all_classified_correctly(noisy, kind):
    X, y = noisy(60)
    rows, labels = condenser(kind).fit_resample(X, y)
    assert len(rows) < 60
    assert KNeighborsClassifier(1).fit(rows, labels).score(X, y) == 1


@both
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "hamming", "gower", "cosine"])
def test_only_reported_rows_can_be_wrong_under_any_tie_rule(noisy, kind, metric):
    X, y = noisy(500, 3, levels=5)
    if metric == "gower":
        X[::17, 0] = np.nan
    with pytest.warns(ReductionWarning, match="another label"):
        model = KNeighborsClassifier(1, metric=metric, reduce=condenser(kind)).fit(X, y)
    promised = np.setdiff1d(np.arange(len(y)), model.reduction_.conflicts)
    assert len(promised) > 20
    for ties in ("share", "all", "first"):
        model.set_params(distance_ties=ties, vote_ties="reject", reject_label=-1)
        assert model.score(X[promised], y[promised]) == 1
    if metric in ("euclidean", "manhattan", "hamming"):
        clash = ((cdist(X, X) == 0) & (y[:, None] != y)).any(axis=1)
        np.testing.assert_array_equal(model.reduction_.conflicts, np.flatnonzero(clash))


@both
def test_among_equal_rows_the_commonest_label_is_kept(kind):
    X, y = [[0]] * 1200 + [[9]], ["a"] * 500 + ["b"] * 700 + ["a"]
    method = condenser(kind)
    with pytest.warns(ReductionWarning, match="1,200"):
        rows, labels = method.fit_resample(X, y)
    assert (rows.tolist(), labels.tolist()) == ([[0], [9]], ["b", "a"])
    assert method.conflicts_.tolist() == list(range(1200))


@both
def test_a_class_that_is_outvoted_everywhere_keeps_a_row(kind):
    with pytest.warns(ReductionWarning):
        _, labels = condenser(kind).fit_resample([[0]] * 4, list("aaab"))
    assert labels.tolist() == ["a", "b"]


@both
def test_one_class_needs_one_row(kind):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(condenser(kind).fit_resample([[0], [1], [1]], [7, 7, 7])[0]) == 1


@both
def test_sparse_rows_stay_sparse_and_consistent(noisy, kind):
    X, y = noisy(300, 6)
    X = sparse.csr_array(X * (np.abs(X) > 0.2))
    rows, labels = condenser(kind, metric="cosine").fit_resample(X, y)
    assert sparse.issparse(rows)
    assert rows.shape[0] < 300
    assert KNeighborsClassifier(1, metric="cosine").fit(rows, labels).score(X, y) == 1


@both
def test_a_kept_row_carries_the_weight_of_those_that_it_is_nearest_to(noisy, kind):
    X, y = noisy(200)
    weights = np.arange(1.0, 201)
    method = condenser(kind).fit(X, y, weights)
    nearest = cdist(X, X[method.sample_indices_]).argmin(axis=1)
    np.testing.assert_array_equal(method.stand_ins_, nearest)
    np.testing.assert_allclose(method.sample_weight_, np.bincount(nearest, weights))


@both
def test_memory_is_linear_in_the_rows(noisy, kind):
    X, y = noisy(20_000, 3)
    condenser(kind).fit(X, y)  # Compiling allocates too.
    tracemalloc.start()
    kept = condenser(kind, n_jobs=2).fit(X, y).sample_indices_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(kept) > 5_000  # So a table of rows by kept rows would take 800 MB.
    assert peak < 20e6


@both
@pytest.mark.filterwarnings("ignore::tonari.prototypes.ReductionWarning")
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "mahalanobis"])
@pytest.mark.parametrize("shape", ["grid", "offset", "outlier", "two clouds", "tiny"])
def test_the_sieve_changes_nothing(noisy, monkeypatch, kind, metric, shape):
    X, y = noisy(1100, 4, levels=12 if shape == "grid" else None)
    X = {"offset": X + 1e9, "tiny": X * 1e-80}.get(shape, X)
    if shape in ("outlier", "two clouds"):
        X[: 1 if shape == "outlier" else 500, 0] += 1e25 if shape == "outlier" else 1e7
    reduce = condenser(kind, metric=metric).recipe()

    def kept():
        model = KNeighborsClassifier(1, metric=metric, reduce=reduce).fit(X, y)
        return model.sample_indices_.tolist(), model.model_.corpus.weights.tolist()

    sifted = kept()
    monkeypatch.setattr(sieve, "_FEWEST_ROWS", len(X) + 1)
    assert sifted == kept()
