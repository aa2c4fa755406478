"""Who owns which part of the plane: decision regions and Voronoi cells."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from tonari.model import Model, Queries
from tonari.plot import scene, style
from tonari.plot.geometry import Diagram, distinct_points
from tonari.plot.plane import REJECTED, Columns, Plane, answers, plane_of
from tonari.plot.regions import regions
from tonari.runtime.arrays import Array, Matrix
from tonari.selection.evaluation import label_codes

_HATCHED: dict[str, Any] = {"facecolor": "white", "edgecolor": "#777777", "hatch": "/////"}
_UNKNOWN = -2
_Labelled = tuple[Matrix, Array]


def _labelled(model: Model, pair: Any, argument: str) -> _Labelled:
    """Encoded rows and class codes, _UNKNOWN for a label that the model does not know."""
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        raise ValueError(f"{argument} must be a pair (X, y).")
    rows = model.schema.encode(pair[0])
    codes = label_codes(model.classes, pair[1], rows.shape[0])[1]
    codes[codes >= len(model.classes)] = _UNKNOWN
    if (codes < 0).all():
        raise ValueError(f"No label in {argument} is one of the model's classes.")
    return rows, codes


def _fill(ax: Axes, paths: dict[int, Path]) -> None:
    corners = sum(map(len, paths.values()))
    # A maze of outlines would hide the colours.
    width = float(np.clip(60 / np.sqrt(corners), 0.15, 0.7)) * (corners < 300_000)
    for code, path in paths.items():
        look = _HATCHED if code == REJECTED else {"fc": style.tint(code), "ec": "#444444"}
        patch = PathPatch(path, linewidth=width, joinstyle="round", snap=False, **look)
        patch.set(gid=f"region-{code}", rasterized=corners > 100_000, in_layout=False)
        patch.set_hatch_linewidth(0.5)
        ax.add_artist(patch)  # Unlike add_patch, this does not walk the path to find its extent.


def _draw_test(ax: Axes, plane: Plane, rows: Matrix, truth: Array) -> list[tuple[Artist, str]]:
    points, given = plane.project(rows), answers(plane.source, Queries(rows))
    area = scene.point_area(len(points) + len(plane.shown))
    hollow = {"facecolors": "white", "edgecolors": "class", "linewidths": min(1.1, area / 12)}
    scene.scatter(ax, points, truth, "test", s=0.8 * area, zorder=4, **hollow)
    entries: list[tuple[Artist, str]] = [(style.swatch("o", "white", style.INK, 5), "test row")]
    wrong = (given != truth) & (given != REJECTED)
    for where, shape, edge, word in (
        (wrong, "o", style.ALERT, "mistake"),
        (given == REJECTED, "s", style.INK, "unanswered"),
    ):
        if where.any():
            ring: dict[str, Any] = {"fc": "none", "ec": edge, "lw": min(1.2, area / 8)}
            xs, ys = points[where].T
            ax.scatter(xs, ys, 4.5 * area, marker=shape, zorder=6, gid=word, **ring)
            entries.append((style.swatch(shape, "none", edge, 10), f"{word} ({where.sum():,})"))
    return entries


def draw_boundary(
    plane: Plane,
    resolution: int,
    tested: _Labelled | None = None,
    originals: _Labelled | None = None,
    limits: Any = None,
    ax: Axes | None = None,
) -> Axes:
    frame = plane.frame(limits, *(plane.project(own[0]) for own in (tested, originals) if own))
    notes = plane.notes("Regions")
    notes += ["Mistakes are those of the full model."] * bool(tested and plane.omission)
    ax = scene.stage(ax, plane, frame, plane.source.classes, bool(notes))
    paths = regions(plane, frame, resolution)
    _fill(ax, paths)
    scene.name_regions(ax, plane, frame)
    entries = style.class_entries(plane.source.classes.tolist())
    entries += [(Patch(linewidth=0.6, **_HATCHED), "rejected")] * (REJECTED in paths)
    if originals:
        points, area = plane.project(originals[0]), scene.point_area(len(originals[1]))
        scene.scatter(ax, points, originals[1], "replaced", s=0.6 * area, alpha=0.55, linewidths=0)
        area = 2.8 * scene.point_area(len(plane.shown))
        scene.scatter_rows(ax, plane, s=area, edgecolors=style.INK, linewidths=0.9, zorder=5)
        entries.append((style.swatch("o", "#bbbbbb", style.INK, 9), "prototype"))
        entries.append((style.swatch("o", "#bbbbbb", "#bbbbbb", 4), "replaced row"))
    else:
        scene.scatter_rows(ax, plane)
    if tested:
        entries += _draw_test(ax, plane, *tested)
    style.heading(ax, scene.rule_title(plane.model))
    style.legend(ax, entries)
    scene.caption(ax, notes)
    return ax


def decision_boundary(
    model: Any,
    *,
    columns: Columns = None,
    test: Any = None,
    replaced: Any = None,
    limits: Any = None,
    resolution: int = 500,
    ax: Axes | None = None,
) -> Axes:
    """Draw each class's region under the training rows. Rejected regions are hatched.

    For Euclidean 1-NN the outlines are Voronoi edges, and exact. Otherwise they are traced on a
    grid of the classifier's answers.

    Parameters
    ----------
    model : a fitted classifier
    columns : two names or positions, optional
        Without them, a model of more than two columns is drawn on its PCA plane.
    test : (X, y), optional
        Drawn hollow. Those that the model gets wrong, using all its columns, are ringed.
    replaced : (X, y), optional
        The rows that the model's prototypes stand for, drawn faintly under them.
    limits : ((left, right), (bottom, top)), optional
    resolution : the number of grid points along each axis
    ax : the axes to draw on, by default those of a new figure
    """
    model = style.model_of(model)
    tested = None if test is None else _labelled(model, test, "test")
    originals = None if replaced is None else _labelled(model, replaced, "replaced")
    plane = plane_of(model, columns, originals[0] if originals else None)
    return draw_boundary(plane, resolution, tested, originals, limits, ax)


def voronoi(
    model: Any,
    *,
    columns: Columns = None,
    delaunay: bool = False,
    limits: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the cell of each training row, which is the part of the plane nearest to it.

    Rows at one place share a cell, in the colour that 1-NN gives it. `delaunay` joins the rows
    whose cells touch. The other parameters are those of `decision_boundary`.
    """
    model = style.model_of(model)
    plain_vote = dict.fromkeys(("radius", "min_confidence", "min_margin", "max_distance", "cost"))
    plane = plane_of(model.changed(n_neighbors=1, weights="uniform", **plain_vote), columns)
    # These two are chosen for a table's gaps, which a drawn row does not have.
    if model.settings.metric in ("gower", "nan_euclidean") and not plane.categories:
        plane = replace(plane, euclidean=bool(plane.columns))
    frame, notes = plane.frame(limits), plane.notes("Cells")
    if plane.stretch is None:
        raise ValueError(
            "Voronoi cells need a Euclidean distance in which both columns count; this model has "
            f"{scene.rule_title(plane.model).partition(', ')[2]}. Draw its boundary at k = 1."
        )
    diagram = Diagram.of(distinct_points(plane.points[plane.shown]), frame, plane.stretch)
    if diagram is None:
        raise ValueError("The two columns differ too much in size to draw cells: set `scale`.")
    polygons, sites = diagram.cells()
    codes = plane.classify(diagram.insides())[sites]
    ax = scene.stage(ax, plane, frame, model.classes, bool(notes))
    tints = to_rgba_array([*map(style.tint, range(len(model.classes))), "white"])
    width = float(np.clip(12 / np.sqrt(len(sites)), 0.05, 0.6))
    look: dict[str, Any] = {"linewidths": width, "rasterized": len(sites) > scene.RASTER_FROM}
    cells = PolyCollection(polygons, facecolors=tints[codes], edgecolors="#555555", **look)
    ax.add_collection(cells, autolim=False).set(gid="cells", in_layout=False)
    entries = style.class_entries(model.classes.tolist())
    if delaunay:
        links = LineCollection(list(diagram.links()), colors=style.ALERT, alpha=0.6, **look)
        ax.add_collection(links, autolim=False).set(gid="delaunay", in_layout=False)
        entries.append((Line2D([], [], color=style.ALERT, alpha=0.6, linewidth=0.8), "Delaunay"))
    scene.scatter_rows(ax, plane, s=0.7 * scene.point_area(len(plane.shown)))
    scene.name_regions(ax, plane, frame)
    style.heading(ax, f"Voronoi cells of {len(plane.shown):,} row{'s' * (len(plane.shown) > 1)}")
    style.legend(ax, entries)
    scene.caption(ax, notes)
    return ax
