from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial import Delaunay, KDTree

from tonari.plot import triangulation
from tonari.plot.triangulation import GUARDS, triangulate

RANDOM = np.random.default_rng(0)
STEPS = np.linspace(-0.7, 0.7, 150)
SCATTER = RANDOM.uniform(-0.7, 0.7, (150, 2))
SHAPES = {
    "scatter": SCATTER,
    "lattice": np.indices((12, 12)).reshape(2, -1).T / 16,
    "rounded lattice": np.indices((12, 12)).reshape(2, -1).T * 0.06,
    "level line": np.column_stack([STEPS, 0 * STEPS]),
    "slanted line": np.column_stack([STEPS, 0.3 * STEPS]),
    "circle": np.column_stack([np.cos(4 * STEPS), np.sin(4 * STEPS)]),
    "sliver": SCATTER * [1, 1e-8],
    "near copies": np.vstack([SCATTER + RANDOM.normal(0, s, (150, 2)) for s in (0, 1e-15, 1e-11)]),
}


def mesh_of(sites):
    return triangulate(sites, KDTree(sites).indices)


@pytest.fixture(autouse=True, params=["compiled", "source"])
def form(request, monkeypatch):
    insert = getattr(triangulation._insert, request.param)
    monkeypatch.setattr(triangulation._insert, "sized", lambda _: np.errstate(all="ignore")(insert))


def test_triangles_equal_those_of_qhull():
    sites = RANDOM.uniform(-0.7, 0.7, (1000, 2))
    mesh, theirs = mesh_of(sites), Delaunay(np.vstack([sites, GUARDS])).simplices
    assert set(map(frozenset, mesh.starts.reshape(-1, 3))) == set(map(frozenset, theirs))


@pytest.mark.parametrize("shape", SHAPES)
def test_awkward_sites_give_a_tiling_whose_circles_are_empty(shape):
    mesh = mesh_of(SHAPES[shape])
    corners = mesh.points[mesh.starts.reshape(-1, 3)]
    exact = np.vectorize(Fraction)(corners)
    b, c = exact[:, 1] - exact[:, 0], exact[:, 2] - exact[:, 0]
    areas = (b[:, 0] * c[:, 1] - b[:, 1] * c[:, 0]) / 2
    assert (areas > 0).all()
    assert areas.sum() == 32  # That of the guards' triangle.
    turned = (b * b).sum(axis=1)[:, None] * c - (c * c).sum(axis=1)[:, None] * b
    radii = (turned[:, ::-1] * [1, -1] / (4 * areas[:, None])).astype(float)
    nearest = KDTree(mesh.points).query(corners[:, 0] + radii)[0]
    np.testing.assert_allclose(nearest, np.hypot(*radii.T), atol=1e-11, rtol=1e-11)
    assert KDTree(mesh.points[mesh.starts]).query(SHAPES[shape])[0].max() < 1e-11
