import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.path import Path
from scipy.sparse import csr_array
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from tonari import KNeighborsClassifier, RadiusNeighborsClassifier, plot
from tonari.plot import style


def random_points(ax, count=3000):
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    return np.random.default_rng(1).uniform(low, high, (count, 2))


def winding(path, points):
    """Matplotlib's own test knows nothing of holes."""
    total = np.zeros(len(points), int)
    for ring in path.to_polygons():
        x, y = (ring - ring[0]).T
        total += int(np.sign(x[:-1] @ y[1:] - x[1:] @ y[:-1])) * Path(ring).contains_points(points)
    return total


def regions(ax):
    paths = {int(p.get_gid().removeprefix("region-")): p.get_path() for p in ax.patches}
    return {code: Path(path.vertices, path.codes) for code, path in paths.items()}


def disagreement(ax, model, as_rows=lambda points: points):
    """The share of random points that are not in the region of their prediction, and no other."""
    points = random_points(ax)
    decision = model.decide(as_rows(points))
    wrong, covered = np.zeros((2, len(points)), bool)
    for code, path in regions(ax).items():
        path.should_simplify = False
        own = decision.rejected if code < 0 else decision.labels == model.classes_[code]
        inside = winding(path, points) != 0
        wrong |= inside != own
        covered |= inside
    return np.mean(wrong | ~covered)


LATTICE = np.indices((6, 6)).reshape(2, -1).T
TURNS = np.arange(24) * np.pi / 12
AWKWARD = {
    "one": [[2.0, 3.0]],
    "two": [[0, 0], [1, 2]],
    "three": [[0, 0], [1, 2], [3, 1]],
    "one place": [[1, 1]] * 4,
    "level line": [[x, 5] for x in range(6)],
    "slanted line": [[x / 10, 0.3 * x] for x in range(7)],
    "duplicates": [[0, 0], [0, 0], [0, 0], [1, 0], [1, 0], [0, 1], [2, 2]],
    "lattice": LATTICE / 10,
    "circle": np.column_stack([np.cos(TURNS), np.sin(TURNS)]),
    "far from the origin": LATTICE + 1.7e9,
    "tiny": LATTICE * 1e-9,
}


@pytest.mark.parametrize("classes", [3, 26])
@pytest.mark.parametrize(
    "options",
    [{}, {"scale": "standard"}, {"metric": "mahalanobis"}, {"metric_params": {"w": [9, 0.01]}}],
    ids=str,
)
def test_nearest_neighbour_regions_are_exact(blobs, classes, options):
    X, y = blobs(classes)
    model = KNeighborsClassifier(1, **options).fit(X @ [[1, 5], [0, 20]], y)
    # A grid this coarse could not pass.
    assert disagreement(plot.decision_boundary(model, resolution=2), model) == 0


def test_exact_outlines_lie_midway_between_two_classes(blobs):
    X, y = blobs(3)
    ax = plot.decision_boundary(KNeighborsClassifier(1).fit(X, y))
    for code, path in regions(ax).items():
        x, v = path.vertices.T
        corners = path.vertices[~np.isin(x, ax.get_xlim()) & ~np.isin(v, ax.get_ylim())]
        own = y == "abc"[code]
        assert len(corners) > 10
        np.testing.assert_allclose(cdist(corners, X[own]).min(1), cdist(corners, X[~own]).min(1))


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("vote_ties", ["nearest", "reject"])
def test_awkward_rows_give_exact_regions_and_cells(case, vote_ties, drawn):
    X = np.array(AWKWARD[case], float)
    model = KNeighborsClassifier(1, vote_ties=vote_ties, reject_label=-1)
    model.fit(X, np.arange(len(X)) % 5 % 3)
    assert disagreement(plot.decision_boundary(model, resolution=2), model) == 0

    ax = plot.voronoi(model, delaunay=True)
    cells, points = drawn(ax)["cells"], random_points(ax, 500)
    inside = np.array([path.contains_points(points) for path in cells.get_paths()])
    assert len(inside) == len(np.unique(X, axis=0))
    assert (inside.sum(axis=0) == 1).all()
    colors = [to_hex(face) for face in cells.get_facecolors()[inside.argmax(axis=0)]]
    assert colors == [style.tint(c) if c >= 0 else "#ffffff" for c in model.predict(points)]
    corners = np.concatenate([path.vertices for path in cells.get_paths()])
    assert np.array_equal([corners.min(0), corners.max(0)], ax.viewLim.get_points())


@pytest.mark.parametrize("labels", ["abbc", "baac"])
def test_rows_that_differ_only_by_rounding_vote_together(labels):
    X = [[0.3, 0], [0.1 + 0.2, 0], [0.1 + 0.2, 0], [1, 1]]
    for rows in (X, np.negative(X), np.fliplr(X)):
        model = KNeighborsClassifier(1).fit(rows, list(labels))
        assert disagreement(plot.decision_boundary(model, resolution=2), model) == 0


def test_each_cell_holds_the_points_nearest_to_its_row(blobs, drawn):
    X, y = blobs(3, 80)
    ax = plot.voronoi(KNeighborsClassifier(7).fit(X, y), delaunay=True)
    points = random_points(ax)
    nearest = cdist(points, X).argmin(axis=1)
    for path in drawn(ax)["cells"].get_paths():
        (row,) = np.flatnonzero(path.contains_points(X))
        assert np.array_equal(path.contains_points(points), nearest == row)
    assert 2 * len(drawn(ax)["delaunay"].get_segments()) == len(
        Delaunay(X).vertex_neighbor_vertices[1]
    )


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsClassifier(7),
        KNeighborsClassifier(1, metric="manhattan"),
        KNeighborsClassifier(1, metric="cosine"),
        KNeighborsClassifier(1, min_margin=0.3),
        KNeighborsClassifier(1, max_distance=0.4),
        KNeighborsClassifier(4, vote_ties="reject"),
        KNeighborsClassifier(9, weights="distance", scale="range", min_confidence=0.7),
        KNeighborsClassifier(9, cost=[[0, 1, 1], [9, 0, 9], [1, 1, 0]]),
        RadiusNeighborsClassifier(0.5),
    ],
    ids=repr,
)
def test_traced_regions_agree_with_predict(blobs, model):
    ax = plot.decision_boundary(model.fit(*blobs(3, 120)))
    assert disagreement(ax, model) < 0.005  # Slivers thinner than the grid.
    hatched = [patch.get_gid() for patch in ax.patches if patch.get_hatch()]
    assert hatched == ["region--1"] * int(model.decide(random_points(ax)).rejected.any())


def test_light_and_absent_rows_are_not_taken_for_cells(blobs):
    X, y = blobs(3, 60)
    for weights, allowed in (([0, 1, 1, 3], 0), ([0.2, 0.4, 1, 0], 0.002)):
        model = KNeighborsClassifier(1).fit(X, y, np.tile(weights, 15))
        assert disagreement(plot.decision_boundary(model), model) <= allowed


@pytest.mark.parametrize("ratio", [1e5, 1e6, 1e9])
def test_columns_too_unlike_for_cells_fall_back_to_the_grid(ratio):
    model = KNeighborsClassifier(1).fit(LATTICE * [ratio, 1], np.arange(36) % 5 % 3)
    assert disagreement(plot.decision_boundary(model), model) < 0.005
    with pytest.raises(ValueError, match="scale"):
        plot.voronoi(model)


def test_limits_zoom_in_and_columns_swap_the_axes(blobs):
    X, y = blobs(3)
    model = KNeighborsClassifier(1, scale="range").fit(X * [1, 9], y)
    ax = plot.decision_boundary(model, columns=[1, 0], limits=((3, 12), (0.5, 2)))
    assert (ax.get_xlim(), ax.get_xlabel()) == ((3, 12), "column 1")
    assert disagreement(ax, model, lambda points: points[:, ::-1]) == 0


def test_set_params_after_fit_is_drawn(blobs):
    model = KNeighborsClassifier(1).fit(*blobs(3)).set_params(n_neighbors=25)
    assert disagreement(plot.decision_boundary(model), model) < 0.002


def test_two_named_columns_keep_their_units_under_scaling(iris, drawn):
    X, y = iris
    pair, X = ["petal_width", "sepal_length"], X * [1000, 1, 1, 1]
    ax = plot.decision_boundary(KNeighborsClassifier(7, scale="standard").fit(X, y), columns=pair)
    assert [ax.get_xlabel(), ax.get_ylabel()] == pair
    assert np.array_equal(drawn(ax)["rows-0"].get_offsets(), X[pair][:50])
    assert "leaves out sepal_width, petal_length" in drawn(ax)["caption"].get_text()
    alone = KNeighborsClassifier(7, scale="standard").fit(X[pair].to_numpy(), y)
    assert disagreement(ax, alone) < 0.002


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_the_default_plane_is_that_of_pca(form, drawn):
    rng = np.random.default_rng(0)
    X, y = rng.normal(5, 1, (200, 40)) * 0.85 ** np.arange(40), np.arange(200) // 100
    ax, pca = plot.decision_boundary(KNeighborsClassifier(1).fit(form(X), y)), PCA(2).fit(X)
    points = np.concatenate([drawn(ax)[f"rows-{code}"].get_offsets() for code in (0, 1)])
    np.testing.assert_allclose(points, pca.transform(X), atol=1e-6)
    assert ax.get_xlabel() == f"PC1 ({pca.explained_variance_ratio_[0]:.1%} of variance)"
    lost = 1 - pca.explained_variance_ratio_.sum()
    assert f"leaves out {lost:.1%}" in drawn(ax)["caption"].get_text()
    assert disagreement(ax, KNeighborsClassifier(1).fit(np.asarray(points), y)) == 0


def test_categories_and_missing_cells(iris, drawn):
    X, y = iris
    X = X.assign(size=np.where(X.sepal_length > 5.8, "big", "$mall$"))
    X.loc[:4, "petal_width"] = np.nan
    model = KNeighborsClassifier(3, metric="gower").fit(X, y)
    assert len(drawn(plot.decision_boundary(model))["rows-0"].get_offsets()) == 50
    ax = plot.decision_boundary(model, columns=["size", "petal_width"])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["$mall$", "big"]
    assert "missing cell: 5." in drawn(ax)["caption"].get_text().replace("\n", " ")
    alone = KNeighborsClassifier(3, metric="gower").fit(X[["size", "petal_width"]][5:], y[5:])

    def as_rows(points):
        sizes = np.where(points[:, 0] > 0.5, "big", "$mall$")
        return pd.DataFrame({"size": sizes, "petal_width": points[:, 1]})

    assert disagreement(ax, alone, as_rows) < 0.005


def test_a_table_with_gaps_has_cells_on_range_scaled_columns(blobs, drawn):
    X, y = blobs(3, 30)
    X = X * [1, 100]
    ax = plot.voronoi(KNeighborsClassifier(metric="gower").fit([*X, [np.nan, X[0, 1]]], [*y, "a"]))
    points, ranges = random_points(ax), np.ptp(X, axis=0)
    nearest = cdist(points / ranges, X / ranges).argmin(axis=1)
    (cell,) = (path for path in drawn(ax)["cells"].get_paths() if path.contains_point(X[7]))
    assert np.array_equal(cell.contains_points(points), nearest == 7)


def test_a_map_has_longitude_across_and_stops_at_the_poles():
    places = np.radians([[89, 10], [-89, 170], [0, -170], [40, 60]])
    model = KNeighborsClassifier(1, metric="haversine").fit(places, list("abcd"))
    ax = plot.decision_boundary(model, resolution=200)
    assert ax.get_ylim() == (-np.pi / 2, np.pi / 2)
    assert disagreement(ax, model, lambda points: points[:, ::-1]) < 0.002


def test_the_ringed_test_rows_are_the_full_models_mistakes(iris, drawn):
    X, y = iris
    model = KNeighborsClassifier(1).fit(X[::2], y[::2])
    ax = plot.decision_boundary(model, columns=[0, 1], test=(X[1::2], y[1::2]))
    wrong = X[1::2][model.predict(X[1::2]) != y[1::2]]
    assert len(wrong) == 3
    assert np.array_equal(drawn(ax)["mistake"].get_offsets(), wrong.iloc[:, :2])


def test_prototypes_lie_over_the_rows_that_they_replace(blobs, drawn):
    X, y = blobs(3)
    ax = plot.decision_boundary(KNeighborsClassifier(1).fit(X[:6], y[:6]), replaced=(X, y))
    over, under = drawn(ax)["rows-1"], drawn(ax)["replaced-1"]
    assert np.array_equal(over.get_offsets(), X[[1, 4]])
    assert np.array_equal(under.get_offsets(), X[y == "b"])
    assert over.zorder > under.zorder


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["sepal_length", "stem"]}, "no column 'stem'"),
        ({"columns": [0, 4]}, "no column 4"),
        ({"columns": [1, "sepal_width"]}, "two different"),
        ({"limits": ((1, 0), (0, 1))}, "limits"),
        ({"resolution": 10**6}, "resolution"),
        ({"test": np.zeros((3, 4))}, "pair"),
        ({"test": (np.zeros((1, 4)), ["rose"])}, "No label"),
    ],
)
def test_bad_arguments_are_named(iris, options, message):
    with pytest.raises(ValueError, match=message):
        plot.decision_boundary(KNeighborsClassifier().fit(*iris), **options)


def test_models_that_cannot_be_drawn_say_why(blobs):
    X, y = blobs(3, 20)
    for model, message in (
        (KNeighborsClassifier(), "not fitted"),
        (KNeighborsClassifier().fit(X[:, :1], y), "only one"),
        (KNeighborsClassifier(metric="precomputed").fit(cdist(X, X), y), "precomputed"),
        (KNeighborsClassifier().fit(X, np.column_stack([y, y])), "one output"),
        (KNeighborsClassifier(metric="manhattan").fit(X, y), "Manhattan"),
    ):
        with pytest.raises(ValueError, match=message):
            plot.voronoi(model)
