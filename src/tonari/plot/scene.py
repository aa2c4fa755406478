"""The layers that the pictures of a plane share: axes, points and the names of regions."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tonari.model import Model
from tonari.plot import style
from tonari.plot.plane import Frame, Plane
from tonari.runtime.arrays import Array, Floats

# Beyond this many marks, a vector file holds them as an image.
RASTER_FROM = 5000
# Beyond this many classes the eye needs more than a colour to find a region.
FEW_CLASSES = 8
_WIDTH, _HEIGHT = 4.6, 4.1
_NORMS = {1.0: "Manhattan", 2.0: "Euclidean", math.inf: "Chebyshev"}


def rule_title(model: Model) -> str:
    settings, metric = model.settings, model.settings.distance
    size = (
        f"k = {settings.n_neighbors}" if settings.radius is None else f"radius {settings.radius:g}"
    )
    distance = "custom" if callable(metric.name) else metric.name.replace("_", " ")
    if distance == "minkowski":
        distance = _NORMS.get(metric.p, f"Minkowski (p = {metric.p:g})")
    elif distance in ("gower", "hamming", "jaccard", "mahalanobis"):
        distance = distance.title()
    weights = "custom" if callable(settings.weights) else settings.weights
    weighted = "" if weights in ("uniform", None) else f", {weights.replace('_', ' ')} weights"
    return f"{size}, {'scaled ' * bool(metric.scale)}{distance} distance{weighted}"


def _aspect(plane: Plane, frame: Frame) -> float | None:
    """The aspect under which equal distances look equal, unless it would make a sliver."""
    factors = plane.source.corpus.space.factors[list(plane.columns)] if plane.columns else (1, 1)
    width, height = frame.size * factors
    fits = not plane.categories and 0 < 0.4 * width <= height <= 1.5 * width
    return float(factors[1] / factors[0]) if fits else None


def shape_of(plane: Plane, frame: Frame) -> float:
    """The height of the axes over their width."""
    aspect = _aspect(plane, frame)
    return _HEIGHT / _WIDTH if aspect is None else float(aspect * frame.size[1] / frame.size[0])


def stage(ax: Axes | None, plane: Plane, frame: Frame, labels: Any, noted: bool) -> Axes:
    """Axes that show the frame. A new figure has room for a legend of `labels` and a caption."""
    height = min(
        max(shape_of(plane, frame) * _WIDTH, 0.21 * min(len(labels) + 3, style.LEGEND_ROWS)), _WIDTH
    )
    width = _WIDTH + 0.8 + style.legend_inches(labels)
    ax = style.axes(ax, width, height + 0.9 + 0.5 * noted)
    dress(ax, plane, frame)
    return ax


def dress(ax: Axes, plane: Plane, frame: Frame) -> None:
    ax.set(xlim=(frame.low[0], frame.high[0]), ylim=(frame.low[1], frame.high[1]))
    if ax.name != "3d" and (aspect := _aspect(plane, frame)):
        ax.set_aspect(aspect)
    for number, axis in enumerate((ax.xaxis, ax.yaxis)):
        axis.set_label_text(plane.titles[number], **style.plain())
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        if known := plane.categories.get(number):
            ticks = range(0, len(known), math.ceil(len(known) / 20))
            turn = {"rotation": 90} if number == 0 and len(known) > 4 else {}
            axis.set_ticks(ticks, [style.name(known[i], 14) for i in ticks], **style.plain(**turn))
    ax.tick_params(labelsize=9)


def caption(ax: Axes, notes: list[str]) -> None:
    style.caption(ax, notes, min(style.inches(ax)[0] + 0.4, _WIDTH + 0.4))


def point_area(count: int) -> float:
    """In square points: smaller as there are more, so that the regions still show."""
    return float(np.clip(700 / max(count, 1) ** 0.65, 0.5, 30))


def scatter(ax: Axes, points: Floats, codes: Array, gid: str, **look: Any) -> None:
    """Points in their classes' colours and shapes, the rarest class on top."""
    area = look.pop("s", point_area(len(points)))
    codes = np.fmod(codes, len(style.COLORS) * len(style.MARKERS))  # One artist for each look.
    present, counts = np.unique(codes, return_counts=True)
    for code in present[np.argsort(-counts, kind="stable")].tolist():
        usual: dict[str, Any] = {
            "facecolors": style.color(code),
            "edgecolors": style.shade(code),
            "linewidths": min(0.45, area / 25) if area > 2 else 0,
            "rasterized": len(points) > RASTER_FROM,
            "snap": False,  # Snapped to pixels, a tiny square has no size at all.
            "zorder": 3,
        }
        own = usual | look
        if own["edgecolors"] == "class":
            own["edgecolors"] = style.color(code)
        xs, ys = points[codes == code].T
        shape = style.marker(code) if area > 2 else "o"
        ax.scatter(xs, ys, area, marker=shape, gid=f"{gid}-{code}", **own)


def scatter_rows(ax: Axes, plane: Plane, **look: Any) -> None:
    scatter(ax, plane.points[plane.shown], plane.source.corpus.tags[plane.shown], "rows", **look)


def name_regions(ax: Axes, plane: Plane, frame: Frame) -> None:
    """With many classes, write each name where its region is widest, if no other is in the way."""
    from scipy.ndimage import distance_transform_edt

    if len(plane.source.classes) <= FEW_CLASSES:
        return
    side, points = 120, frame.grid(120)
    grid = plane.classify(points).reshape(side, side)
    rows = plane.points[plane.shown]
    across, up = np.rint((rows[frame.holds(rows)] - frame.low) / frame.size * (side - 1)).T
    bare = np.ones((side, side), bool)
    bare[up.astype(int), across.astype(int)] = False
    clearance, places = distance_transform_edt(bare), []
    for code in np.unique(grid[grid >= 0]).tolist():
        depth = distance_transform_edt(np.pad(grid == code, 1))[1:-1, 1:-1]
        room = np.minimum(depth, clearance)  # Off the rows too, if that leaves enough.
        places.append((depth.max(), int((room if room.max() >= 3 else depth).argmax()), code))
    # Each name's box, in points, on axes that the layout may yet shrink.
    extent, taken = 0.8 * 72 * min(style.inches(ax)), list[tuple[Floats, Floats]]()
    for depth, at, code in sorted(places, reverse=True):
        text = style.name(plane.source.classes[code], 16)
        centre = (points[at] - frame.low) / frame.size * extent
        half = np.array([style.ems(text) * 4.5 + 1.5, 5.5])
        clashes = any((np.abs(centre - c) < half + h).all() for c, h in taken)
        if depth < 2 or clashes or not half[0] / 2 < centre[0] < extent - half[0] / 2:
            continue
        taken.append((centre, half))
        card = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.75}
        look = style.plain(fontsize=8.5, ha="center", va="center", color=style.INK)
        x, y = points[at]
        ax.text(x, y, text, bbox=card, zorder=8, gid=f"name-{code}", **look)
