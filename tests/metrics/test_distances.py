"""Each metric against the oracle, on every engine."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from tests.agreement import ALGORITHMS, assert_follows_rule, table, uneven_weights
from tonari import KNeighborsClassifier
from tonari.metrics.pairwise import SCIPY_NAMES

every_engine = pytest.mark.parametrize("algorithm", ALGORITHMS)
W = [2, 0, 0.5, 1]
SPREAD = np.array([[2, 0.5, 0, 0], [0.5, 1, 0, 0], [0, 0, 3, 1], [0, 0, 1, 1]])
ANY_WIDTH = [
    *({"metric": name} for name in ("euclidean", "manhattan", "chebyshev", "seuclidean")),
    *({"metric": name} for name in ("cosine", "correlation", "mahalanobis", "nan_euclidean")),
    *({"metric": name} for name in ("hamming", "jaccard", "gower")),
    *({"p": p} for p in (0.5, 1.5, 3, 40)),
]
WITH_PARAMETERS = [
    *({"p": p, "metric_params": {"w": W}} for p in (1, 2, 3, np.inf)),
    {"metric": "cosine", "metric_params": {"w": W}},
    {"metric": "seuclidean", "metric_params": {"V": [1, 4, 0.5, 9]}},
    {"metric": "mahalanobis", "metric_params": {"V": SPREAD}},
    {"metric": "mahalanobis", "metric_params": {"VI": SPREAD}},
]


def named(params):
    return "-".join(
        map(str, [params.get("metric", params.get("p")), *params.get("metric_params", ())])
    )


def with_gaps(seed, *matrices):
    rng = np.random.default_rng(seed)
    for matrix in matrices:
        matrix[rng.random(matrix.shape) < 0.3] = np.nan
        matrix[3] = np.nan


@every_engine
@pytest.mark.parametrize("params", ANY_WIDTH + WITH_PARAMETERS, ids=named)
def test_narrow_rows_with_ties(params, algorithm):
    X, y, Q = table(1, rows=45, levels=4)
    X[5], Q[0] = 0, 0
    assert_follows_rule(X, y, Q, uneven_weights(1, 45), algorithm=algorithm, **params)


@pytest.mark.parametrize("algorithm", ["auto", "brute"])
@pytest.mark.parametrize("params", ANY_WIDTH, ids=named)
def test_wide_rows(params, algorithm):
    X, y, Q = table(2, rows=60, width=37)
    for cells in (X, Q):
        cells[cells < -0.5] = 0
    assert_follows_rule(X, y, Q, weights="distance", algorithm=algorithm, **params)


@every_engine
@pytest.mark.parametrize("scale", ["standard", "range", "robust"])
@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "cosine", "seuclidean", "mahalanobis"]
)
def test_scaling(metric, scale, algorithm):
    X, y, Q = table(3, rows=30)
    units = [1, 100, 0.1, 0]  # The last column is constant.
    params = {"metric": metric, "scale": scale, "algorithm": algorithm}
    assert_follows_rule(X * units + 7, y, Q * units + 7, uneven_weights(3, 30), **params)


@every_engine
@pytest.mark.parametrize("unit", [1e-140, 1e140])
@pytest.mark.parametrize("params", [{"p": 2}, {"p": 3}, {"metric": "cosine"}], ids=named)
def test_extreme_magnitudes(params, unit, algorithm):
    X, y, Q = table(4, rows=30)
    assert_follows_rule(X * unit, y, Q * unit, algorithm=algorithm, **params)


@every_engine
@pytest.mark.parametrize(
    "params",
    [
        {"metric": "nan_euclidean"},
        {"metric": "nan_euclidean", "scale": "standard", "max_distance": 2},
        {"metric": "gower", "metric_params": {"categorical": [1, 3]}},
        {"metric": "gower", "metric_params": {"categorical": [0], "missing": "skip"}},
    ],
    ids=named,
)
def test_missing_cells(params, algorithm):
    X, y, Q = table(5, rows=50, levels=5)
    with_gaps(5, X, Q)
    assert_follows_rule(X, y, Q, uneven_weights(5, 50), algorithm=algorithm, **params)


@every_engine
def test_haversine_over_the_poles_and_the_date_line(algorithm):
    rng = np.random.default_rng(6)
    places = np.radians(rng.uniform([-90, -180], [90, 180], (80, 2)))
    places[:4] = np.radians([[90, 0], [-90, 10], [5, 179.9], [5, -179.9]])
    X, Q = places[:60], places[58:]
    assert_follows_rule(X, np.arange(60) % 3, Q, metric="haversine", algorithm=algorithm)


@pytest.mark.parametrize("algorithm", ["auto", "brute"])
@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
@pytest.mark.parametrize("width", [8, 40, 256])
def test_bits_plain_and_packed(width, metric, algorithm):
    X, y, Q = table(7, rows=50, width=width, levels=2)
    params = {"metric": metric, "algorithm": algorithm, "weights": "optimal"}
    packed = [np.packbits(cells > 0, axis=1) for cells in (X, Q)]
    assert_follows_rule(packed[0], y, packed[1], metric_params={"packed": True}, **params)
    Q[0, :3] = 2, -1, 0.5  # These match neither kind of bit.
    assert_follows_rule(X > 0, y, Q, **params)


@every_engine
def test_mahalanobis_with_a_singular_covariance(algorithm):
    X, y, Q = table(8, rows=30)
    X[:, 3] = X[:, 0] - 2 * X[:, 1]
    assert_follows_rule(X, y, Q[:-2], metric="mahalanobis", algorithm=algorithm)


def test_mahalanobis_is_the_same_in_any_units():
    X, y, Q = table(9)
    units, model = np.array([1e-9, 1, 1e9, 5]), KNeighborsClassifier(metric="mahalanobis")
    expected = model.fit(X, y).kneighbors(Q)[0]
    assert_allclose(model.fit(X * units, y).kneighbors(Q * units)[0], expected, rtol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("forms", ["csr csr", "csc dense", "dense coo"])
def test_sparse_rows(forms, metric):
    X, y, Q = table(10, rows=50, width=12, levels=12)
    X, Q = (np.where(cells > 3, 0, cells - 1) for cells in (X, Q))
    X[4], Q[0] = 0, 0
    X, Q = (
        cells if form == "dense" else sparse.coo_array(cells).asformat(form)
        for cells, form in zip((X, Q), forms.split(), strict=True)
    )
    assert_follows_rule(X, y, Q, uneven_weights(10, 50), metric=metric, min_confidence=0.4)
    assert_follows_rule(X, y, Q, metric=metric, metric_params={"w": np.arange(12)})


@pytest.mark.parametrize("scale", ["standard", "range"])
def test_sparse_rows_are_scaled_without_centring(scale):
    X, y, Q = table(11, rows=40, levels=3)
    X[:, 2] = 0.1
    assert_follows_rule(sparse.csr_matrix(X), y, Q, uneven_weights(11, 40), scale=scale)


def test_sparse_rows_are_never_made_dense():
    X = sparse.csr_array((np.arange(1.0, 2001), np.arange(2000) // 2 * 5000, np.arange(2001)))
    model = KNeighborsClassifier(1, metric="cosine").fit(X, np.arange(2000) // 2)
    assert_array_equal(model.decide(X).labels, np.arange(2000) // 2)


@pytest.mark.parametrize(
    "params", [{"metric": "correlation"}, {"metric": "cosine", "scale": "range"}]
)
def test_a_sparse_query_lacks_direction_when_its_dense_form_does(params):
    model = KNeighborsClassifier(1, **params).fit([[2, 3], [4, 2]], [0, 1])
    assert model.decide(sparse.csr_array([[2, 2], [1, 2]])).reasons.tolist() == ["undefined", ""]


@pytest.mark.parametrize("metric", SCIPY_NAMES)
def test_scipy_names(metric):
    X, y, Q = table(12, width=9, levels=3)
    on_numbers = metric in ("braycurtis", "canberra", "jensenshannon", "sqeuclidean")
    expected = cdist(*((Q, X) if on_numbers else (Q > 0, X > 0)), metric)
    distances, rows = KNeighborsClassifier(metric=metric).fit(X, y).kneighbors(Q)
    assert_allclose(distances, np.sort(expected)[:, :5])
    assert_allclose(distances, np.take_along_axis(expected, rows, axis=1))


def test_a_callable_gets_the_query_first_and_its_parameters():
    def lopsided(query, row, factor):
        return np.abs(query - factor * row).sum()

    X, y, Q = table(13, rows=25, levels=3)
    assert_follows_rule(X, y, Q, metric=lopsided, metric_params={"factor": 2})


def test_precomputed():
    X, y, Q = table(14, rows=40, levels=3)
    assert_follows_rule(cdist(X, X), y, cdist(Q, X), uneven_weights(14, 40), metric="precomputed")


def test_a_sparse_graph_keeps_its_explicit_zeros():
    X, y, Q = table(15)
    direct = KNeighborsClassifier(weights="distance").fit(X, y)
    given = KNeighborsClassifier(weights="distance", metric="precomputed")
    given.fit(direct.kneighbors_graph(X, 8, "distance"), y)
    assert_allclose(given.votes(direct.kneighbors_graph(Q, 8, "distance")), direct.votes(Q))
    assert_allclose(given.votes(), direct.votes())
