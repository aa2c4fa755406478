"""K-means cells: small offsets to encode, and whole cells to skip.

With s(p, c) = |c|² − 2 p·c, the function g(p) = s(p, b) − s(p, a) is affine with slope 2|a − b|.
If no row of cell b has g above G, each is at least (g(q) − G) / 2|a − b| from a query q. That holds
for any centre a; the query's nearest gives the best bound.
"""

from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import Array
from tonari.runtime.compiler import inlined, kernel
from tonari.runtime.vectors import larger, load, lowest_bit, smaller, smallest_of, splat, store
from tonari.search.scan.frame import EPSILON, Placed
from tonari.search.scan.products import Multiplier


@inlined
def _least_of(values: Array, count: int) -> int:
    """Where the least of the first `count` float32 values is. Infinity pads them to 16s."""
    least = splat(np.float32(np.inf), 16)
    for first in range(0, count, 16):
        least = smaller(least, load(values, first, 16))
    value = smallest_of(least)
    for first in range(0, count, 16):
        equal = load(values, first, 16) == value
        if equal != 0:
            return first + lowest_bit(equal)  # type: ignore[no-any-return]
    return 0


@kernel
def _find_homes(dots: Array, sizes: Array, homes: Array) -> None:
    """Turn dot products into scores s, and note each point's least."""
    for point in range(len(dots)):
        for first in range(0, len(sizes), 16):
            store(dots, (point, first), load(sizes, first, 16) - 2 * load(dots, (point, first), 16))
        homes[point] = _least_of(dots[point], len(sizes))


@kernel
def widen_extents(scores: Array, homes: Array, extents: Array) -> None:
    """extents[b, a] becomes the largest s(x, b) − s(x, a) over the rows x of cell b."""
    for point in range(len(scores)):
        home = homes[point]
        for first in range(0, scores.shape[1], 16):
            lead = scores[point, home] - load(scores, (point, first), 16)
            store(extents, (home, first), larger(lead, load(extents, (home, first), 16)))


@kernel
def _sum_by_home(values: Array, homes: Array, sums: Array) -> None:
    for point in range(len(values)):
        for first in range(0, values.shape[1], 16):
            total = load(sums, (homes[point], first), 16) + load(values, (point, first), 16)
            store(sums, (homes[point], first), total)


class Centres:
    def __init__(self, values: Array, width: int) -> None:
        self.values, self.multiply = values, Multiplier(values[:, :width])
        self.sizes = np.full(self.multiply.padded_count, np.inf, np.float32)
        self.sizes[: len(values)] = np.einsum("ij,ij->i", values, values)

    def scores(self, points: Array) -> tuple[Array, Array]:
        """s for every point and centre, and the nearest centre of each point."""
        scores, homes = self.multiply(points), np.empty(len(points), np.int64)
        _find_homes(scores, self.sizes, homes)
        return scores, homes


def seed_centres(sample: Array, width: int, count: int) -> Array:
    """Sample points, drawn in rounds with far ones favoured so that no cluster is missed."""
    random, chosen = np.random.default_rng(0), [sample[:1]]
    sizes = np.einsum("ij,ij->i", sample, sample)
    nearest = np.maximum(sizes + sizes[0] - 2 * np.einsum("ij,j->i", sample, sample[0]), 0)
    rounds = max(2, min(4, count // 32))
    for size in np.diff(np.linspace(1, count, rounds + 1).astype(int)):
        draws = nearest / random.exponential(size=len(sample))
        chosen.append(sample[np.argpartition(-draws, size)[:size]])
        scores, homes = Centres(chosen[-1], width).scores(sample)
        nearest = np.minimum(nearest, np.maximum(sizes + scores[np.arange(len(sample)), homes], 0))
    return np.concatenate(chosen)


def improve_centres(sample: Array, width: int, centres: Array) -> Array:
    """One step of Lloyd's algorithm. A centre that no point chooses is dropped."""
    homes, sums = Centres(centres, width).scores(sample)[1], np.zeros_like(centres)
    _sum_by_home(sample, homes, sums)
    counts = np.bincount(homes, minlength=len(centres)).astype(np.float32)
    return sums[counts > 0] / counts[counts > 0, None]


class Walls(NamedTuple):
    """For home a and cell b, the floor is (s(q, b) − s(q, a)) × slopes − margins − |q| × noise."""

    slopes: Array
    margins: Array
    noise: Array


def build_walls(centres: Centres, extents: Array, lengths: Array, errors: Array) -> Walls:
    """From the extents of each cell, and the greatest length and error among its points."""
    from scipy.spatial.distance import cdist

    values, count = centres.values.astype(np.float64), len(centres.values)
    gaps = 2 * cdist(values, values)
    slopes = (1 - 1e-5) / np.where(gaps > 1e-12, gaps, np.inf)
    # A float32 score is within γ(2|p| + |c|)|c| of the true one, and g takes two of them.
    radii = np.linalg.norm(values, axis=1)
    both = radii[:, None] + radii
    noise = (centres.multiply.width + 16) * EPSILON * both * slopes
    reached = np.where(np.isfinite(extents[:, :count].T), extents[:, :count].T, 0)
    margins = reached * slopes + noise * (2 * lengths + 2 * both) + errors * 1.01
    padding = ((0, 0), (0, len(centres.sizes) - count))
    return Walls(*(np.pad(a, padding).astype(np.float32) for a in (slopes, margins, 2 * noise)))


@kernel
def cell_floors(walls: Walls, points: Placed, homes: Array, scores: Array) -> None:
    """Replace each query's scores by lower bounds on its distance to the rows of each cell."""
    for query in range(len(homes)):
        home = homes[query]
        own = scores[query, home]
        for first in range(0, scores.shape[1], 16):
            lead = (load(scores, (query, first), 16) - own) * load(walls.slopes, (home, first), 16)
            doubt = (
                load(walls.noise, (home, first), 16) * points.lengths[query] + points.errors[query]
            )
            store(scores, (query, first), lead - load(walls.margins, (home, first), 16) - doubt)
