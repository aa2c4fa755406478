"""The part of a frame that each class owns, as one path per class."""

from collections.abc import Callable
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.path import Path

from tonari.plot.geometry import Diagram, distinct_points
from tonari.plot.plane import Frame, Plane
from tonari.runtime.arrays import Array, Floats

# Each halving asks once more for every corner of an outline. Three hide the grid's staircase.
_HALVINGS = 3


def _exact(plane: Plane, frame: Frame) -> dict[int, Path] | None:
    """Unions of Voronoi cells, where the nearest site alone settles the answer."""
    settings = plane.model.settings
    nearest_only = (
        settings.n_neighbors == 1
        and (settings.radius, settings.min_margin, settings.max_distance) == (None, None, None)
        and plane.model.corpus.census.lightest >= 1
        and not callable(settings.weights)
    )
    if not nearest_only or plane.stretch is None:
        return None
    sites = distinct_points(plane.points[plane.shown])
    if settings.vote_ties == "random" and len(sites) < len(plane.shown):
        return None  # A draw between rows at one site differs from query to query.
    diagram = Diagram.of(sites, frame, plane.stretch)
    return diagram.regions(plane.classify(sites)) if diagram.faithful else None


def _outline(inside: Array) -> tuple[Floats, Array]:
    """Corners, in grid steps, and path codes of the outline of a mask's true points."""
    rows, columns = (np.flatnonzero(inside.any(axis=axis))[[0, -1]] for axis in (1, 0))
    top, left = max(rows[0] - 1, 0), max(columns[0] - 1, 0)
    part = inside[top : rows[1] + 2, left : columns[1] + 2]
    filled: Any = contour_generator(z=part, fill_type="ChunkCombinedCode").filled(0.5, 2)
    return filled[0][0] + [left, top], filled[1][0]


def traced(classify: Callable[[Floats], Array], frame: Frame, resolution: int) -> dict[int, Path]:
    """Classify a grid, outline each answer, and move each corner onto the boundary by bisection."""
    grid = classify(frame.grid(resolution)).reshape(resolution, resolution)
    present = (np.flatnonzero(np.bincount(grid.ravel() + 1)) - 1).tolist()
    outlines, steps = zip(*(_outline(grid == code) for code in present), strict=True)
    corners, counts = np.concatenate(outlines), [len(outline) for outline in outlines]
    own, step = np.repeat(present, counts), frame.size / (resolution - 1)
    # A corner lies midway between a grid point of its class and one of another, or on the frame.
    low = np.floor(corners).astype(np.intp)
    outward = (corners - low) * np.where(grid[low[:, 1], low[:, 0]] == own, 1, -1)[:, None]
    for _ in range(_HALVINGS if len(corners) < max(grid.size // 3, 20_000) else 0):
        outward /= 2
        inside = classify(frame.low + corners * step) == own
        corners += np.where(inside[:, None], outward, -outward)
    parts = np.split(frame.low + corners * step, np.cumsum(counts)[:-1])
    return {code: Path(*path) for code, *path in zip(present, parts, steps, strict=True)}


def regions(plane: Plane, frame: Frame, resolution: int) -> dict[int, Path]:
    """By class code, or REJECTED. Holes wind the other way."""
    return _exact(plane, frame) or traced(plane.classify, frame, resolution)
