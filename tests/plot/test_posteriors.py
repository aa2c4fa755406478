import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

from tonari import KNeighborsClassifier, plot


def pixel_centres(image):
    left, right, bottom, top = image.get_extent()
    steps = (np.arange(len(image.get_array())) + 0.5) / len(image.get_array())
    xs, ys = np.meshgrid(left + steps * (right - left), bottom + steps * (top - bottom))
    assert image.origin == "lower"
    return np.column_stack([xs.ravel(), ys.ravel()])


def shown(panels):
    return np.column_stack([ax.images[0].get_array().ravel() for ax in panels])


def test_heat_maps_hold_predict_proba(blobs):
    X, y = blobs(3)
    model = KNeighborsClassifier(7, weights="distance", scale="standard").fit(X * [1, 50], y)
    panels = plot.posterior(model, resolution=30)
    assert [ax.get_title() for ax in panels] == ["a", "b", "c"]
    points = pixel_centres(panels[0].images[0])
    np.testing.assert_allclose(shown(panels), model.predict_proba(points), atol=1e-9)


def test_the_distance_score_is_smooth_where_votes_are_flat(blobs):
    X, y = blobs(3)
    model = KNeighborsClassifier(1).fit(X, y)
    assert set(shown(plot.posterior(model, resolution=30)).ravel()) == {0, 1}
    panels = plot.posterior(model, score="distance", resolution=30)
    points = pixel_centres(panels[0].images[0])
    pulls = np.column_stack([cdist(points, X[y == c]).min(axis=1) ** -2 for c in "abc"])
    np.testing.assert_allclose(shown(panels), pulls / pulls.sum(axis=1, keepdims=True))


def test_the_distance_score_is_one_on_a_row_and_shared_on_a_conflict():
    model = KNeighborsClassifier(1).fit([[0, 0], [1, 1], [1, 1]], list("aab"))
    panels = plot.posterior(model, score="distance", limits=((0, 1), (0, 1)), resolution=2)
    assert shown(panels)[[0, 3]].tolist() == [[1, 0], [0.5, 0.5]]


def test_a_surface_is_as_high_as_the_share(blobs):
    model = KNeighborsClassifier(9).fit(*blobs(3))
    given = Figure().add_subplot(projection="3d")
    (ax,) = plot.posterior(model, kind="surface", classes=["b"], resolution=12, ax=[given])
    assert ax is given
    xs, ys = np.meshgrid(np.linspace(*ax.get_xlim(), 12), np.linspace(*ax.get_ylim(), 12))
    z = model.predict_proba(np.column_stack([xs.ravel(), ys.ravel()]))[:, 1].reshape(12, 12)
    faces = (z[1:, 1:] + z[1:, :-1] + z[:-1, 1:] + z[:-1, :-1]) / 4
    np.testing.assert_allclose(ax.collections[0].get_array(), faces.ravel())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "odds"}, "votes, distance"),
        ({"kind": "contour"}, "heatmap, surface"),
        ({"classes": ["z"]}, "'z'"),
        ({"resolution": 0}, "resolution"),
        ({"ax": Figure().subplots(2)}, "each of the 3"),
        ({"ax": Figure().subplots(3), "kind": "surface"}, "3-D"),
    ],
)
def test_bad_arguments_are_named(blobs, options, message):
    with pytest.raises(ValueError, match=message):
        plot.posterior(KNeighborsClassifier().fit(*blobs(3)), **options)
