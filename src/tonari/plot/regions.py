"""The part of a frame that each class owns, as one path per class."""

from collections.abc import Callable
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.path import Path

from tonari.model import Model
from tonari.plot.geometry import Diagram, distinct_points
from tonari.plot.plane import Frame, Plane
from tonari.runtime.arrays import Array, Floats

# Each halving asks once more for every corner of an outline. Two hide the grid's staircase.
_HALVINGS = 2
# Sides of the blocks of grid points to prove at once, each dividing the one before. A proof costs
# about three answers, so a smaller block would not repay it. It also holds k neighbours a block.
_BLOCKS, _LARGEST_PROVEN_K = (20, 5), 200
_OPEN = -2


def _seats_decide(model: Model) -> bool:
    """Whether the k nearest rows are all that matters, and not how far they or a rival may be."""
    settings = model.settings
    return (
        (settings.radius, settings.min_margin, settings.max_distance) == (None, None, None)
        and model.corpus.census.lightest >= 1
        and not callable(settings.weights)
    )


def _exact(plane: Plane, frame: Frame) -> dict[int, Path] | None:
    """Unions of Voronoi cells, where the nearest site alone settles the answer."""
    settings = plane.model.settings
    if settings.n_neighbors > 1 or not _seats_decide(plane.model) or plane.stretch is None:
        return None
    sites = distinct_points(plane.points[plane.shown])
    if (diagram := Diagram.of(sites, frame, plane.stretch)) is None:
        return None
    if settings.vote_ties == "random" and len(diagram) < len(plane.shown):
        return None  # A draw between rows at one site differs from query to query.
    return diagram.regions(plane.classify(diagram.insides()))


def _settled(plane: Plane, centres: Floats, half: Floats) -> Array:
    """Which of the rectangles `centres ± half` are sure to have one answer throughout.

    Let r be the distance from centre to corner, a that from the centre to its k-th row, and b that
    to the nearest row of another class than its nearest. Any point of the rectangle has k rows
    within a + r and no rival within b − r. So if b > a + 2r, one class takes all its seats.
    """
    model, queries = plane.model, plane.queries(centres)
    space = model.corpus.space
    reach = np.linalg.norm(half * space.factors[plane.order], space.metric.p)
    distances, rows = model.kneighbors(queries, model.settings.n_neighbors)
    rival = model.class_distances(queries, model.corpus.tags[rows[:, 0]], only=False)
    return np.asarray(rival > (distances[:, -1] + 2 * reach) * (1 + 1e-6))


def classify_grid(plane: Plane, frame: Frame, resolution: int) -> Array:
    """The answer at every point of the frame's grid, asked only where it is not already proven."""
    points, model = frame.grid(resolution), plane.model
    settings, metric = model.settings, model.settings.distance
    provable = (
        _seats_decide(model)
        and metric.name in ("minkowski", "seuclidean")
        and metric.p >= 1  # Below 1 the triangle inequality fails.
        and settings.vote_ties != "random"
        and settings.n_neighbors <= min(model.corpus.census.rows, _LARGEST_PROVEN_K)
    )
    step, count = frame.size / (resolution - 1), -(-resolution // _BLOCKS[0])
    known, side = np.full((count, count), _OPEN, np.int32), _BLOCKS[0]
    for size in _BLOCKS:
        known, side = known.repeat(side // size, 0).repeat(side // size, 1), size
        if provable:
            blocks, half = np.argwhere(known == _OPEN), (size - 1) / 2 * step
            centres = frame.low + blocks[:, ::-1] * size * step + half
            if len(blocks) and (sure := _settled(plane, centres, half)).any():
                known[tuple(blocks[sure].T)] = plane.classify(centres[sure])
    grid = known.repeat(side, 0).repeat(side, 1)[:resolution, :resolution].ravel()
    if len(asked := np.flatnonzero(grid == _OPEN)):
        grid[asked] = plane.classify(points.take(asked, axis=0))
    return grid.reshape(resolution, resolution)


def _outline(inside: Array) -> tuple[Floats, Array]:
    """Corners, in grid steps, and path codes of the outline of a mask's true points."""
    rows, columns = (np.flatnonzero(inside.any(axis=axis))[[0, -1]] for axis in (1, 0))
    top, left = max(rows[0] - 1, 0), max(columns[0] - 1, 0)
    part = inside[top : rows[1] + 2, left : columns[1] + 2]
    filled: Any = contour_generator(z=part, fill_type="ChunkCombinedCode").filled(0.5, 2)
    return filled[0][0] + [left, top], filled[1][0]


def traced(classify: Callable[[Floats], Array], frame: Frame, grid: Array) -> dict[int, Path]:
    """Outline each answer in a grid, and move each corner onto the boundary by bisection."""
    present = (np.flatnonzero(np.bincount(grid.ravel() + 1)) - 1).tolist()
    outlines, steps = zip(*(_outline(grid == code) for code in present), strict=True)
    corners, counts = np.concatenate(outlines), [len(outline) for outline in outlines]
    own, step = np.repeat(present, counts), frame.size / (len(grid) - 1)
    # A corner lies midway between a grid point of its class and one of another, or on the frame.
    low = np.floor(corners).astype(np.intp)
    outward = (corners - low) * np.where(grid[low[:, 1], low[:, 0]] == own, 1, -1)[:, None]
    for _ in range(_HALVINGS if len(corners) < max(grid.size // 3, 20_000) else 0):
        outward /= 2
        inside = classify(frame.low + corners * step) == own
        corners += np.where(inside[:, None], outward, -outward)
    parts = np.split(frame.low + corners * step, np.cumsum(counts)[:-1])
    return dict(zip(present, map(Path, parts, steps), strict=True))


def regions(plane: Plane, frame: Frame, resolution: int) -> dict[int, Path]:
    """By class code, or REJECTED. Holes wind the other way."""
    return _exact(plane, frame) or traced(
        plane.classify, frame, classify_grid(plane, frame, resolution)
    )
