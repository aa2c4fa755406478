import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tonari import KNeighborsClassifier, RadiusNeighborsClassifier, plot


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, "euclidean"),
        ({"metric": "manhattan"}, "cityblock"),
        ({"metric": "chebyshev"}, "chebyshev"),
        ({"metric": "mahalanobis"}, "mahalanobis"),
        ({"scale": "standard"}, "seuclidean"),
    ],
)
@pytest.mark.parametrize("rows", [60, 5000])
def test_the_ball_is_the_metrics_own_and_holds_the_voters(blobs, drawn, options, name, rows):
    X, y = blobs(3, rows)
    X = X * [1, 2]
    q = X[:3].mean(axis=0)
    learned = {"mahalanobis": {"VI": np.linalg.inv(np.cov(X.T))}, "seuclidean": {"V": X.var(0)}}
    distances = cdist([q], X, name, **learned.get(name, {}))[0]
    nearest = np.argsort(distances)[:9]
    ax = plot.neighbors(KNeighborsClassifier(9, **options).fit(X, y), q)

    spokes = np.array(drawn(ax)["spokes"].get_segments())
    assert (spokes[:, 0] == q).all()
    assert np.array_equal(spokes[:, 1], X[nearest])
    rim = drawn(ax)["ball"].get_path().vertices
    rim = rim[[ax.viewLim.shrunk(0.999, 0.999).fully_contains(*point) for point in rim]]
    assert len(rim) > 100
    reach = cdist([q], rim, name, **learned.get(name, {}))
    np.testing.assert_allclose(reach, distances[nearest[-1]], rtol=0.01)
    top, votes = max(
        zip(*np.unique(y[nearest], return_counts=True), strict=True), key=lambda p: p[1]
    )
    assert f"{top}: {votes} votes" in legend(ax)


def test_voters_come_from_all_columns(iris, drawn):
    X, y = iris
    model, q = KNeighborsClassifier(3).fit(X, y), X[70:71] + 0.013
    ax = plot.neighbors(model, q, columns=[0, 1])
    ends = np.array(drawn(ax)["spokes"].get_segments())[:, 1]
    assert np.array_equal(ends, X.iloc[model.kneighbors(q)[1][0], :2])


def test_rows_tied_for_the_last_seat_are_all_joined(drawn):
    model = KNeighborsClassifier(1, vote_ties="reject").fit([[1, 0], [0, 1], [5, 5]], list("abc"))
    ax = plot.neighbors(model, [0, 0])
    assert len(drawn(ax)["spokes"].get_segments()) == 2
    assert legend(ax)[:3] == ["a: 0.5 votes", "b: 0.5 votes", "c"]
    assert ax.get_title().startswith("Rejected: tied vote")


def test_an_empty_radius_is_drawn(drawn):
    ax = plot.neighbors(RadiusNeighborsClassifier(1).fit([[0, 0], [6, 6]], list("ab")), [3, 3])
    np.testing.assert_allclose(np.hypot(*(drawn(ax)["ball"].get_path().vertices - 3).T), 1, 0.01)
    assert ax.get_title().startswith("Rejected: too far")


@pytest.mark.parametrize("shape", [(4, 6), (2, 4, 3)])
def test_thumbnails_are_the_query_and_its_voters(shape, assert_legible):
    X = np.random.default_rng(0).integers(0, 2, (50, 24)) * np.linspace(200, 255, 24)
    model = KNeighborsClassifier(8, distance_ties="first").fit(X[1:], np.arange(49) % 4)
    ax = plot.neighbors(model, X[0], image_shape=shape)
    expected = np.vstack([X[0], X[1:][model.kneighbors(X[:1])[1][0]]]) / 255
    np.testing.assert_allclose([i.get_array() for i in ax.images], expected.reshape(-1, *shape))
    assert_legible(ax.figure)
    with pytest.raises(ValueError, match="24 columns"):
        plot.neighbors(model, X[0], image_shape=(5, 5))
