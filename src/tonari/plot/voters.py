"""One query, and the rows that voted on it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch, PathPatch, Rectangle
from matplotlib.path import Path

from tonari.columns.matrices import dense_floats
from tonari.model import Model
from tonari.plot import scene, style
from tonari.plot.plane import Columns, Frame, Plane, plane_of
from tonari.plot.regions import traced
from tonari.runtime.arrays import Array, Floats, Matrix, frozen
from tonari.search.corpus import Corpus
from tonari.search.neighbors import Request
from tonari.selection.explanation import Explanation, explain, one_query

_BALL: dict[str, Any] = {"fc": "#00000012", "ec": style.INK, "linestyle": "--", "linewidth": 0.9}
# Voters that span less of the frame than this would be a speck in it.
_ZOOM_BELOW = 0.15
_BALL_GRID = 300
_MOST_THUMBNAILS, _THUMBNAILS_ACROSS = 30, 6


def _distances(plane: Plane, centre: Floats, points: Floats) -> Floats:
    """By the plane's own metric: each point's search among one row, the centre."""
    corpus, row = plane.model.corpus, frozen(plane.queries(centre).rows)
    alone = Corpus.of(corpus.space, row, np.zeros(1, np.int32), None, corpus.options)
    return alone.neighbors(plane.queries(points).rows, Request(1)).distances


def _ball(plane: Plane, frame: Frame, centre: Floats, voters: Floats) -> Path | None:
    """The points as near to the centre as the farthest voter, or within the model's radius."""
    radius = plane.model.settings.radius
    if radius is None:
        radius = _distances(plane, centre, voters).max() if len(voters) else 0

    if plane.model.settings.metric != "haversine":  # Beyond a pole there are no places.
        # Where the frame cuts the ball, its outline should run out of sight.
        frame = Frame(frame.low - 0.01 * frame.size, frame.high + 0.01 * frame.size)

    def inside(points: Floats) -> Array:
        return 1 * (_distances(plane, centre, points) <= radius)

    return traced(inside, frame, inside(frame.grid(_BALL_GRID)).reshape(_BALL_GRID, -1)).get(1)


def _view(plane: Plane, limits: Any, centre: Floats, voters: Floats) -> tuple[Frame, bool]:
    """The frame, and whether it was narrowed to the voters' surroundings."""
    whole = plane.frame(limits, centre)
    reach = (np.abs(voters - centre) / whole.size).max(initial=0)
    if limits is not None or not 0 < 2 * reach < _ZOOM_BELOW:
        return whole, False
    half = 2.5 * reach * whole.size
    low, high = np.maximum(centre[0] - half, whole.low), np.minimum(centre[0] + half, whole.high)
    return Frame(low, high), True


def _verdict(why: Explanation) -> str:
    if why.rejected:
        return f"Rejected: {why.reason}"
    return f"Predicted {style.name(why.label)}" + " on a tied vote" * why.tied


def _tally(model: Model, why: Explanation, others: Array) -> list[tuple[Artist, str]]:
    """Each class's votes, most first, and then the names of the other class codes in view."""
    classes = model.classes.tolist()
    lines = {
        classes.index(label): f"{style.name(label)}: {votes:.4g} vote{'s' * (votes != 1)}"
        for label, votes in why.totals.items()
    }
    if len(rest := np.setdiff1d(others, list(lines))) + len(lines) <= style.LEGEND_CLASSES:
        lines |= {code: style.name(classes[code]) for code in rest.tolist()}
    return [(style.class_swatch(code), lines[code]) for code in list(lines)[: style.LEGEND_CLASSES]]


def _on_plane(
    ax: Axes | None, plane: Plane, limits: Any, query: Matrix, rows: Array, why: Explanation
) -> Axes:
    model, centre = plane.source, plane.project(query)
    if np.isnan(centre).any():
        raise ValueError(f"The query lacks {' or '.join(plane.titles)}: draw it on other columns.")
    rows = rows[~np.isnan(plane.points[rows]).any(axis=1)]
    voters, notes = plane.points[rows], plane.notes()
    frame, zoomed = _view(plane, limits, centre, voters)
    if plane.omission:
        notes.append("The voters are nearest in all columns, so other rows may fall in the ball.")
    notes += ["Zoomed in on the query."] * zoomed
    others = np.setdiff1d(plane.shown, rows, assume_unique=True)
    others = others[frame.holds(plane.points[others])]
    area, tags = scene.point_area(len(others) + len(rows)), model.corpus.tags
    tally = _tally(model, why, tags[others])
    ax = scene.stage(ax, plane, frame, [text for _, text in tally], bool(notes))
    scene.scatter(ax, plane.points[others], tags[others], "rows", s=area, alpha=0.55)
    bold = max(1.6 * area, 0.6 * scene.point_area(len(rows)))
    scene.scatter(ax, voters, tags[rows], "voters", s=bold, edgecolors=style.INK, zorder=5)
    spokes = LineCollection(
        [np.array([centre[0], voter]) for voter in voters],
        colors=[style.color(tag) for tag in tags[rows].tolist()],
        linewidths=float(np.clip(4 / math.sqrt(len(rows) + 1), 0.4, 1.1)),
    )
    ax.add_collection(spokes, autolim=False).set(gid="spokes", zorder=4, in_layout=False)
    star: dict[str, Any] = {"marker": "*", "c": style.INK, "edgecolors": "white", "linewidths": 0.6}
    ax.scatter(centre[:, 0], centre[:, 1], s=170, zorder=7, gid="query", **star)
    tally.append((style.swatch("*", style.INK, size=12), "query"))
    if (ball := _ball(plane, frame, centre, voters)) is not None:
        ax.add_artist(PathPatch(ball, gid="ball", in_layout=False, **_BALL))
        tally.append((Patch(**_BALL), "neighbourhood"))
    style.heading(ax, f"{_verdict(why)}\n{scene.rule_title(model)}")
    style.legend(ax, tally)
    scene.caption(ax, notes)
    return ax


def _as_images(rows: Floats, image_shape: tuple[int, ...]) -> Floats:
    """With values from 0 to 1, on one scale for all."""
    channels = tuple(image_shape[2:])
    if (
        len(image_shape) < 2
        or channels not in ((), (3,))
        or math.prod(image_shape) != rows.shape[1]
    ):
        raise ValueError(
            f"image_shape is {image_shape}; it must be (height, width) or (height, width, 3), and "
            f"hold the model's {rows.shape[1]:,} columns."
        )
    low, high = np.nanmin(rows), np.nanmax(rows)
    scaled: Floats = (rows - low) / (high - low or 1)
    return scaled.reshape(-1, *image_shape)


def _thumbnails(ax: Axes | None, model: Model, images: Floats, why: Explanation) -> Axes:
    """The query, and to its right the voters, nearest first. A picture is one unit wide."""
    count, classes = len(images) - 1, model.classes.tolist()
    across = min(max(count, 3), _THUMBNAILS_ACROSS)
    down, tall = max(1, math.ceil(count / across)), images.shape[1] / images.shape[2]
    pitch, size = tall + 0.65, (1.4 + 1.2 * across, 0.1 + down * (tall + 0.65))
    tally = _tally(model, why, np.empty(0, np.int32))
    room = style.legend_inches([text for _, text in tally])
    ax = style.axes(ax, 0.8 * size[0] + room, max(0.8 * size[1], 0.2 * min(len(tally), 17)) + 0.9)
    for at, image in enumerate(images):
        line, place = divmod(at - 1, across)
        left, top = (1.5 + 1.2 * place, line * pitch) if at else (0, 0)
        edge, text = style.INK, "query"
        if at:
            voter = why.voters[at - 1]
            edge = style.color(classes.index(voter.label))
            text = f"{style.name(voter.label, 12)}\nd = {voter.distance:.4g}"
        extent = left, left + 1, top + tall, top
        ax.imshow(image, "gray_r", extent=extent, vmin=0, vmax=1, interpolation="nearest")
        ax.add_patch(Rectangle((left, top), 1, tall, fill=False, edgecolor=edge, linewidth=2.5))
        ax.text(left + 0.5, top + tall + 0.09, text, **style.plain(size=8, ha="center", va="top"))
    ax.set(xlim=(-0.05, size[0] - 0.05), ylim=(size[1] - 0.15, -0.05))
    ax.set_axis_off()
    cut = f"; the nearest {count} of {len(why.voters):,} voters" * (count < len(why.voters))
    style.heading(ax, f"{_verdict(why)}\n{scene.rule_title(model)}{cut}")
    style.legend(ax, tally)
    return ax


def neighbors(
    model: Any,
    q: Any,
    *,
    columns: Columns = None,
    image_shape: tuple[int, ...] | None = None,
    limits: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one query joined to its voters, the ball that holds them, and the votes of each class.

    Parameters
    ----------
    q : one row, in any form that `explain` takes
    image_shape : (height, width) or (height, width, 3), optional
        Show the query and its voters as images instead of points.

    The other parameters are those of `decision_boundary`.
    """
    model = style.model_of(model)
    query = one_query(model, q)
    why = explain(replace(model, sources=None), query)  # Its rows are then the stored ones.
    rows = np.array([voter.row for voter in why.voters], np.int64)
    if image_shape is None:
        return _on_plane(ax, plane_of(model, columns), limits, query.rows, rows, why)
    pixels = map(dense_floats, (query.rows, model.corpus.rows[rows[:_MOST_THUMBNAILS]]))
    return _thumbnails(ax, model, _as_images(np.vstack(list(pixels)), image_shape), why)
