"""What holds for every picture."""

import io
import subprocess
import sys
import warnings

import matplotlib as mpl
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.spatial.distance import pdist

from tonari import KNeighborsClassifier, KNeighborsClassifierCV, evaluate, plot
from tonari.plot import style

PICTURES = {
    "boundary": lambda model, X, y, **ax: plot.decision_boundary(
        model, test=(X[:40] + 0.2, y[:40]), resolution=60, **ax
    ),
    "voronoi": lambda model, X, y, **ax: plot.voronoi(model, delaunay=True, **ax),
    "neighbors": lambda model, X, y, **ax: plot.neighbors(
        model, X[:1] + 0.1, limits=[(-9, 19)] * 2, **ax
    ),
    "posterior": lambda model, X, y: plot.posterior(model, resolution=20),
    "surface": lambda model, X, y: plot.posterior(model, kind="surface", resolution=8),
    "confusion": lambda model, X, y: plot.confusion_matrix(evaluate(model)),
    "reject": lambda model, X, y, **ax: plot.reject_curve(evaluate(model), **ax),
    "k": lambda model, X, y, **ax: plot.k_curve(KNeighborsClassifierCV().fit(X, y), **ax),
}
WITH_CLASSES = list(PICTURES)[:6]


def draw(picture, X, y, **ax):
    model = KNeighborsClassifier(5, min_confidence=0.7, weights="distance", scale="standard")
    return np.ravel(PICTURES[picture](model.fit(X, y), X, y, **ax))[0]


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize(("classes", "suffix"), [(3, ""), (26, ""), (26, " with a long name" * 3)])
def test_no_text_overlaps_or_is_cut_off(blobs, assert_legible, picture, classes, suffix):
    X, y = blobs(classes)
    X = np.column_stack([X, X[::-1, 0] / 4])
    assert_legible(draw(picture, X, np.char.add(y, suffix)).figure)


@pytest.mark.parametrize("picture", ["boundary", "voronoi", "neighbors", "reject", "k"])
def test_given_axes_are_used_and_no_setting_changes(blobs, picture):
    before, (ax, other) = dict(mpl.rcParams), Figure().subplots(2)
    assert draw(picture, *blobs(3), ax=ax) is ax
    assert ax.has_data()
    assert not other.has_data()
    assert dict(mpl.rcParams) == before


def test_drawing_a_model_needs_neither_pyplot_nor_scikit_learn():
    program = """
import sys
import tonari.plot.report
from tonari import plot
from tonari.model import Settings, fit
ax = plot.decision_boundary(fit(Settings(1), [[0, 0], [1, 1]], ["a", "b"]))
print(ax.figure._repr_png_()[1:4], {"matplotlib.pyplot", "sklearn"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "b'PNG' set()\n"


@pytest.mark.parametrize("picture", WITH_CLASSES)
def test_users_text_is_drawn_as_typed(blobs, picture):
    X, y = blobs(3)
    labels = [r"$\oops{$", "_private", "犬と猫 鸢尾" if style._cjk_families() else "dog"]
    X = pd.DataFrame(X, columns=[r"$\bad{$", labels[2]])
    figure = draw(picture, X, np.array(labels)[np.unique(y, return_inverse=True)[1]]).figure
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # Matplotlib warns of each glyph that it lacks.
        for form in ("png", "pdf"):
            figure.savefig(io.BytesIO(), format=form)
    texts = {text.get_text().partition(":")[0] for text in figure.findobj(Text)}
    assert texts.issuperset(labels)


def test_a_class_has_one_colour_in_every_picture(blobs, drawn):
    X, y = blobs(26)
    wanted = plot.class_color(17)
    for picture in ("boundary", "voronoi", "neighbors"):
        assert to_hex(drawn(draw(picture, X, y))["rows-17"].get_facecolor()[0], False) == wanted
    assert drawn(draw("confusion", X, y))["class-17"].get_markerfacecolor() == wanted
    (panel,) = plot.posterior(KNeighborsClassifier().fit(X, y), classes=["r"], resolution=9)
    assert to_hex(panel.images[0].cmap(1.0)) == wanted


# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]])


@pytest.mark.parametrize("vision", VISIONS)
def test_26_colours_stay_apart_in_cielab(vision):
    rgb = np.array([to_rgb(plot.class_color(code)) for code in range(26)])
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    x, y, z = np.cbrt(TO_XYZ @ np.clip(VISIONS[vision] @ linear.T, 0, 1))
    assert pdist(np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])).min() > 12


def test_numbers_written_as_text_are_listed_as_numbers():
    model = KNeighborsClassifier(1).fit([[0, 0], [1, 2], [2, 1]], ["1", "2", "10"])
    legend = plot.decision_boundary(model).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["1", "2", "10"]
    colours = [handle.get_markerfacecolor() for handle in legend.legend_handles]
    assert colours == [plot.class_color(code) for code in (0, 2, 1)]
    assert [ax.get_title() for ax in plot.posterior(model, resolution=5).flat] == ["1", "2", "10"]


@pytest.mark.parametrize("names", [["size", "x"], ["size", "x", "other"]])
def test_an_axis_of_numeric_categories_is_in_numeric_order(names):
    sizes = ["1", "2", "10", "3"]
    X = pl.DataFrame({"size": sizes * 2, "x": [0.0] * 4 + [1.0] * 4, "other": range(8)})
    model = KNeighborsClassifier(1, metric="gower").fit(X[names], [0, 1, 3, 2] * 2)
    ax = plot.decision_boundary(model, columns=["size", "x"], resolution=40)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["1", "2", "3", "10"]
    parts = {part.get_gid(): part for part in ax.get_children()}
    for code in range(4):
        assert set(parts[f"rows-{code}"].get_offsets()[:, 0]) == {code}
        assert parts[f"region-{code}"].get_path().contains_point((code, 0.5))
