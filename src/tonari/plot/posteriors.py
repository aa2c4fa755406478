"""How strongly each class holds each point of the plane."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from tonari.plot import scene, style
from tonari.plot.plane import Columns, Frame, Plane, plane_of
from tonari.runtime.arguments import option_number
from tonari.runtime.arrays import Array, Floats

SCORES = {
    "votes": "the class's share of the vote",
    "distance": "the class's share of 1/d², where d is the distance to each class's nearest row",
}
KINDS = ("heatmap", "surface")
MOST_PANELS = 48


def _nearness(plane: Plane, points: Floats) -> Floats:
    """Shape (points, classes). Continuous, 1 at a class's rows, and greatest for 1-NN's class."""
    model, queries = plane.model, plane.queries(points)
    distances = np.column_stack(
        [
            model.class_distances(queries, np.full(len(points), code, np.int32), only=True)
            for code in range(len(model.classes))
        ]
    )
    nearest = distances.min(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        pulls = np.where(distances == nearest, 1.0, (nearest / distances) ** 2)
    shares: Floats = pulls / pulls.sum(axis=1, keepdims=True)
    return shares


def _codes(known: list[Any], classes: Sequence[Any] | None) -> list[int]:
    if strays := [label for label in (() if classes is None else classes) if label not in known]:
        raise ValueError(f"classes names {strays[0]!r}, which is not one of the model's classes.")
    codes = style.reading_order(known) if classes is None else [known.index(c) for c in classes]
    if not 0 < len(codes) <= MOST_PANELS:
        raise ValueError(f"Choose 1 to {MOST_PANELS} classes to draw; there are {len(codes):,}.")
    return codes


def _panels(count: int, surface: bool, shape: float, notes: list[str]) -> list[Axes]:
    across = count if count <= 4 else math.ceil(math.sqrt(1.4 * count))
    down, side = math.ceil(count / across), 3.1 if count <= 6 else 2.1 if surface else 1.6
    width = max(across * side + 0.6, 4.6)
    figure = style.sheet(width, down * (side if surface else 0.85 * side * shape + 0.3) + 0.9)
    figure.supxlabel(
        "\n" + style.wrapped(notes, width - 0.4), **style.plain(size=8, color=style.FAINT)
    )
    if surface:  # The layout does not see the labels of 3-D axes.
        figure.set_layout_engine("constrained", rect=(0, 0, 1 - 0.4 / width, 1))
    grid = figure.add_gridspec(down, across)
    return [figure.add_subplot(grid[i], projection="3d" if surface else None) for i in range(count)]


def _shades(code: int, palest: str) -> LinearSegmentedColormap:
    return LinearSegmentedColormap.from_list("share", [palest, style.color(code)])


def _heatmap(ax: Axes, plane: Plane, frame: Frame, code: int, values: Floats, small: bool) -> None:
    half_step = frame.size / (len(values) - 1) / 2
    (left, bottom), (right, top) = frame.low - half_step, frame.high + half_step
    image = ax.imshow(
        values,
        _shades(code, "white"),
        aspect="auto",
        origin="lower",
        extent=(left, right, bottom, top),
        vmin=0,
        vmax=1,
    )
    if not small:
        own = plane.shown[plane.source.corpus.tags[plane.shown] == code]
        area = 0.3 * scene.point_area(len(plane.shown))
        look = {"facecolors": style.INK, "linewidths": 0}
        scene.scatter(ax, plane.points[own], np.full(len(own), code), "rows", s=area, **look)
        inset = ax.inset_axes((1.03, 0, 0.04, 1))
        style.figure_of(ax).colorbar(image, inset, ticks=[0, 0.5, 1], format="%g")
        inset.tick_params(labelsize=8, length=2)


def _surface(ax: Any, points: Floats, code: int, values: Floats, small: bool) -> None:
    xs, ys = points.T.reshape(2, *values.shape)
    look = {"linewidth": 0, "antialiased": False, "rasterized": True, "gid": "surface"}
    shades = _shades(code, style.tint(code, 0.12))
    ax.plot_surface(xs, ys, values, rstride=1, cstride=1, cmap=shades, vmin=0, vmax=1, **look)
    ax.set(zlim=(-0.04, 1), zticks=[0, 1] if small else [0, 0.5, 1])
    ax.set_box_aspect((1, 1, 0.55), zoom=1 if small else 0.88)
    ax.view_init(38, -60)
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_pane_color("white")
        axis.labelpad = -3
    ax.tick_params(pad=-2, grid_color=style.RULE, grid_linewidth=0.5)


def posterior(
    model: Any,
    *,
    score: str = "votes",
    kind: str = "heatmap",
    classes: Sequence[Any] | None = None,
    columns: Columns = None,
    limits: Any = None,
    resolution: int | None = None,
    ax: Any = None,
) -> Array:
    """Draw one panel per class, and return the panels' axes as a flat array.

    Parameters
    ----------
    score : "votes" or "distance"
        Vote shares are `predict_proba`, and all 0 or 1 at k = 1. "distance" is smooth: a class's
        share of 1/d², where d is the distance to each class's nearest row.
    kind : "heatmap" or "surface"
    classes : the labels to draw, by default all
    ax : one axes for each class, made with `projection="3d"` for surfaces

    The other parameters are those of `decision_boundary`.
    """
    model = style.model_of(model)
    option_number("score", score, list(SCORES))
    surface = option_number("kind", kind, KINDS) == 1
    codes, plane = _codes(model.classes.tolist(), classes), plane_of(model, columns)
    small, frame = len(codes) > 6, plane.frame(limits)
    usual = (40 if small else 90) * (1 if surface else 4)
    side = usual if resolution is None else resolution
    points = frame.grid(side)
    shares = (
        plane.model.shares(plane.queries(points))[0]
        if score == "votes"
        else _nearness(plane, points)
    )
    measure = "Height" if surface else "Shading from white (0) to full colour (1)"
    rule = f" ({scene.rule_title(plane.model)})" * (score == "votes")
    notes = [f"{measure} is {SCORES[score]}{rule}.", *plane.notes("Scores")]
    if small and surface:
        notes.append(f"Across: {plane.titles[0]}. In depth: {plane.titles[1]}.")
    shape = scene.shape_of(plane, frame)
    panels = _panels(len(codes), surface, shape, notes) if ax is None else list(np.ravel(ax))
    if len(panels) != len(codes) or any((panel.name == "3d") != surface for panel in panels):
        need = "3-D" if surface else "2-D"
        raise ValueError(f"ax must hold one {need} axes for each of the {len(codes)} classes.")
    for number, (panel, code) in enumerate(zip(panels, codes, strict=True)):
        values = shares[:, code].reshape(side, side)
        if surface:
            _surface(panel, points, code, values, small)
        else:
            _heatmap(panel, plane, frame, code, values, small)
        scene.dress(panel, plane, frame)
        _tidy(panel, plane, small)
        if ax is None and not surface:
            _keep_outer_labels(panel, number, len(panels))
        title = style.name(model.classes[code], 16 if small else 24)
        panel.set_title(title, pad=3, **style.plain(fontsize=9 if small else 10))
    if ax is not None:
        style.caption(panels[-1], plane.notes("Scores"))
    return np.array(panels, object)


def _tidy(panel: Axes, plane: Plane, small: bool) -> None:
    panel.tick_params(labelsize=7 if small else 8)
    for number, axis in enumerate((panel.xaxis, panel.yaxis)):
        axis.label.set_fontsize(7 if small else 9)
        if small and panel.name == "3d":
            axis.set_ticks([])
            axis.set_label_text("")
        elif number not in plane.categories:
            axis.set_major_locator(MaxNLocator(4 if small else 5, steps=[1, 2, 5, 10]))


def _keep_outer_labels(panel: Any, number: int, count: int) -> None:
    across = panel.get_gridspec().ncols
    if number % across:
        panel.set_ylabel("")
        panel.tick_params(labelleft=False)
    if number + across < count:
        panel.set_xlabel("")
        panel.tick_params(labelbottom=False)
