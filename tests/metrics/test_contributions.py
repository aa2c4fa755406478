import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tonari.metrics.contributions import column_shares
from tonari.model import Settings, fit

rng = np.random.default_rng(0)
ROWS = rng.uniform(0.1, 1, (12, 4)) * [1, 10, 3, 1]
GAPPY = np.where(rng.random(ROWS.shape) < 0.2, np.nan, np.rint(ROWS))
BITS = rng.integers(2, size=(12, 4))


def shares_and_distances(rows, query, **options):
    model = fit(Settings(**options), rows, np.zeros(len(rows), int))
    distances, order = model.kneighbors(query, len(rows))
    return column_shares(model.corpus.space, query, rows), distances[0][order[0].argsort()]


@pytest.mark.parametrize(
    ("rows", "power", "options"),
    [
        (ROWS, 2, {"scale": "standard"}),
        (ROWS, 1, {"metric": "manhattan", "metric_params": {"w": [1, 0, 2, 3]}}),
        (ROWS, 3, {"p": 3}),
        (ROWS, 2, {"metric": "seuclidean"}),
        (ROWS, 1, {"metric": "sqeuclidean", "scale": "range"}),
        (ROWS, 1, {"metric": "canberra", "scale": "standard"}),
        (GAPPY, 1, {"metric": "gower", "metric_params": {"categorical": [2]}}),
        (BITS, 1, {"metric": "hamming"}),
        (BITS.astype(np.uint8) * 37, 1, {"metric": "hamming", "metric_params": {"packed": True}}),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_share_is_what_the_distance_loses_when_that_column_agrees(rows, power, options):
    query = np.nan_to_num(rows[:1], nan=1)
    model = fit(Settings(**options), rows, np.zeros(len(rows), int))
    shares, distances = shares_and_distances(rows, query, **options)
    np.testing.assert_allclose(shares.sum(axis=1), distances > 0)
    for row, column in np.argwhere(~np.isnan(rows) & (distances > 0)[:, None]):
        moved = query.copy()
        moved[0, column] = rows[row, column]
        after, order = model.kneighbors(moved, len(rows))
        lost = 1 - (after[order == row][0] / distances[row]) ** power
        assert shares[row, column] == pytest.approx(lost, abs=1e-9)


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_angles_split_by_the_unit_vectors_differences(metric):
    shares, distances = shares_and_distances(ROWS[1:], ROWS[:1], metric=metric)
    units = ROWS - ROWS.mean(axis=1, keepdims=True) * (metric == "correlation")
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    np.testing.assert_allclose(shares * distances[:, None], (units[1:] - units[0]) ** 2 / 2)


def test_mahalanobis_splits_its_quadratic_form():
    shares, distances = shares_and_distances(ROWS[1:], ROWS[:1], metric="mahalanobis")
    steps = ROWS[1:] - ROWS[0]
    expected = steps * np.linalg.solve(np.cov(ROWS[1:].T), steps.T).T
    np.testing.assert_allclose(shares * distances[:, None] ** 2, expected)


@pytest.mark.parametrize(
    ("metric", "query", "row", "expected"),
    [
        ("chebyshev", [0, 0, 0], [3, -3, 2], [0.5, 0.5, 0]),
        ("nan_euclidean", [0, np.nan, 0], [3, 7, 4], [0.36, 0, 0.64]),
        ("jaccard", [1, 5, 0, 0], [1, 0, 2, 0], [0, 0.5, 0.5, 0]),
        ("braycurtis", [1, 1], [2, 4], [0.25, 0.75]),
        ("haversine", [np.pi / 3, 0], [np.pi / 3 + 1e-7, 2e-7], [0.5, 0.5]),
        ("cosine", [0, 0], [1, 2], [0, 0]),
        ("euclidean", [0, 0], [3e149, 4e149], [0.36, 0.64]),
    ],
)
def test_worked_examples(metric, query, row, expected):
    shares, _ = shares_and_distances(
        np.array([row], float), np.array([query], float), metric=metric
    )
    np.testing.assert_allclose(shares[0], expected, atol=1e-6)


def test_a_function_or_given_distances_have_no_shares():
    assert shares_and_distances(ROWS, ROWS[:1], metric=lambda a, b: abs(a - b).sum())[0] is None
    given = cdist(ROWS, ROWS)
    assert shares_and_distances(given, given[:1], metric="precomputed")[0] is None
