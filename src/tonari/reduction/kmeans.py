"""k-means within each class: greedy k-means++ seeding, then Lloyd's steps, with restarts."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tonari.columns.matrices import dense_floats, take_rows
from tonari.reduction.coordinates import Coordinates, unit_length
from tonari.reduction.outcome import (
    NO_ROW,
    Reduction,
    alike,
    class_members,
    inherited_weights,
    row_weights,
)
from tonari.runtime.arrays import Array, Floats, frozen
from tonari.runtime.compiler import kernel
from tonari.runtime.threads import in_blocks
from tonari.search.corpus import Corpus
from tonari.search.groups import Groups, repeats_often
from tonari.search.scan.products import Multiplier

# Lloyd's steps end once one gains less than this share of the inertia. The steps that it saves,
# about half of all, would together gain a few parts in a thousand.
_TOLERANCE = 1e-4
_MOST_STEPS = 300
# Float32 products misjudge a squared distance by about 1e-6 of the squared lengths, so an inertia
# below this share of those lengths is found again by direct float64 differences.
_RESOLVED = 1e-3
# Direct differences also serve where one pass has fewer terms than this: they need no compiling.
_FEW_TERMS = 20_000
_TABLE_CELLS = 1 << 21
_SAME_DIRECTION = 2e-28


class _Partition(NamedTuple):
    inertia: float
    centres: Floats
    owners: Array


class _Cloud:
    """Weighted points, and their squared distances to centres by direct differences."""

    def __init__(self, points: Floats, weights: Floats, angular: bool) -> None:
        self.points, self.weights, self.angular = points, weights, angular

    def squares(self, centres: Floats) -> Array:
        """Shape (centres, points)."""
        from scipy.spatial.distance import cdist

        squares: Floats = cdist(centres, self.points, "sqeuclidean")
        return squares * (squares > _SAME_DIRECTION) if self.angular else squares


class _QuickCloud(_Cloud):
    """The same by float32 products, measured from the mean to keep the lengths small."""

    def __init__(self, points: Floats, weights: Floats, angular: bool) -> None:
        super().__init__(points, weights, angular)
        self.mean = points.mean(axis=0)
        centred = np.subtract(points, self.mean, out=np.empty(points.shape, np.float32))
        self.lengths, self.multiply = np.einsum("ij,ij->i", centred, centred), Multiplier(centred)

    def squares(self, centres: Floats) -> Array:
        centred = (centres - self.mean).astype(np.float32)
        squares = self.multiply(-2 * centred)[:, : len(self.points)] + self.lengths
        squares += np.einsum("ij,ij->i", centred, centred)[:, None]
        return np.maximum(squares, 0, out=squares)  # type: ignore[no-any-return]


def _seeds(cloud: _Cloud, count: int, random: np.random.Generator) -> Floats:
    """Each is the best of a few points drawn by squared distance. Fewer if the points run out."""
    trials, chosen = 2 + int(math.log(count)), list[int]()
    nearest, chances = np.full(len(cloud.points), np.inf), cloud.weights
    while len(chosen) < count and (reached := np.cumsum(chances))[-1] > 0:
        draws = random.random(trials if chosen else 1) * reached[-1]
        tried = np.searchsorted(reached[:-1], draws, side="right")
        squares = np.minimum(cloud.squares(cloud.points[tried]), nearest)
        best = np.einsum("ij,j->i", squares, cloud.weights).argmin()
        chosen.append(tried[best])
        nearest, chances = squares[best], squares[best] * cloud.weights
    return cloud.points[chosen]


@kernel
def _take_nearer(squares: Array, first: int, nearest: Array, owners: Array) -> None:
    for centre in range(len(squares)):
        for point in range(len(nearest)):
            nearer = squares[centre, point] < nearest[point]
            owners[point] = first + centre if nearer else owners[point]
            nearest[point] = min(squares[centre, point], nearest[point])


@kernel
def _add_up(points: Array, weights: Floats, owners: Array, origins: Floats, sums: Floats) -> None:
    """Sum the weighted offsets of points from their owners' origins. NO_ROW owns nothing."""
    for point in range(len(points)):
        owner, weight, values = owners[point], weights[point], points[point]
        if owner != NO_ROW:
            origin, total = origins[owner], sums[owner]
            for column in range(len(values)):
                total[column] += weight * (values[column] - origin[column])


def _assign(cloud: _Cloud, centres: Floats) -> tuple[Floats, Array]:
    count = len(cloud.points)
    nearest, owners = np.full(count, np.inf), np.zeros(count, np.int64)
    size = max(4, _TABLE_CELLS // count)
    for first in range(0, len(centres), size):
        squares = cloud.squares(centres[first : first + size])
        _take_nearer.sized(squares.size)(squares, first, nearest, owners)
    return nearest * cloud.weights, owners


def _fill_empty(owners: Array, costs: Floats, count: int) -> None:
    """Give each centre without points the worst served point that another can spare."""
    sizes = np.bincount(owners, minlength=count)
    for empty in np.flatnonzero(sizes == 0):
        point = np.where(sizes[owners] > 1, costs, -1).argmax()
        sizes[owners[point]] -= 1
        owners[point] = empty


def _lloyd(cloud: _Cloud, seeds: Floats) -> _Partition:
    points, weights, count = cloud.points, cloud.weights, len(seeds)
    centres, sums = seeds, np.zeros(seeds.shape)
    owners, inertia, add_up = np.full(len(points), NO_ROW), math.inf, _add_up.sized(points.size)
    for _ in range(_MOST_STEPS):
        before, (costs, now) = inertia, _assign(cloud, centres)
        _fill_empty(now, costs, count)
        inertia, stays = float(costs.sum()), now == owners
        # Few points change hands, so the sums are corrected and not made again.
        add_up(points, -weights, np.where(stays, NO_ROW, owners), seeds, sums)
        add_up(points, weights, np.where(stays, NO_ROW, now), seeds, sums)
        owners, centres = now, seeds + sums / np.bincount(now, weights)[:, None]
        centres = unit_length(centres) if cloud.angular else centres
        if stays.all() or inertia >= before * (1 - _TOLERANCE):
            break
    return _Partition(inertia, centres, owners)


def _best_partition(cloud: _Cloud, count: int, restarts: int, seed: list[int]) -> _Partition:
    random = np.random.default_rng(seed)
    runs = (
        _lloyd(cloud, _seeds(cloud, count, random)) for _ in range(restarts if count > 1 else 1)
    )
    return min(runs, key=lambda run: run.inertia)


def _partition(cloud: _Cloud, count: int, restarts: int, seed: list[int]) -> _Partition:
    if cloud.points.size * count >= _FEW_TERMS and count < len(cloud.points):
        quick = _QuickCloud(cloud.points, cloud.weights, cloud.angular)
        best = _best_partition(quick, count, restarts, seed)
        if best.inertia > max(_RESOLVED * np.sum(quick.lengths * quick.weights), 1e-20):
            return best
    return _best_partition(cloud, count, 1 if count >= len(cloud.points) else restarts, seed)


def _centres_of(
    rows: Array, weights: Floats, frame: Coordinates, count: int, restarts: int, seed: list[int]
) -> tuple[Floats, Array]:
    """One class's centres in the units of its rows, and the centre of each row."""
    weights, copies = weights / weights.max(), np.arange(len(rows))
    if repeats_often(rows):
        groups = Groups(rows, np.zeros(len(rows), np.int32), weights)
        rows, weights, copies = take_rows(rows, groups.firsts), groups.weights, groups.group_of
    best = _partition(_Cloud(frame.of(rows), weights, frame.angular), count, restarts, seed)
    # Measured from one of its rows, the mean of equal rows is that row to the last bit.
    _, firsts = np.unique(best.owners, return_index=True)
    origins, sums = dense_floats(rows[firsts]), np.zeros((len(firsts), rows.shape[1]))
    _add_up.sized(rows.size)(rows, weights, best.owners, origins, sums)
    means = origins + sums / np.bincount(best.owners, weights)[:, None]
    if frame.angular:  # Here every row counts alike, however long it is.
        shifts = best.centres - frame.of(means)
        means = frame.moved(means, shifts * (np.abs(shifts) > 1e-14))
    order = np.argsort(firsts)
    return means[order], np.argsort(order)[best.owners[copies]]


def kmeans(corpus: Corpus, counts: Mapping[int, int], restarts: int, seed: int) -> Reduction:
    """Up to `counts[tag]` centres for each class, in order of class."""
    frame, members, weights = Coordinates(corpus), class_members(corpus), row_weights(corpus)
    codes, found = list(members), dict[int, tuple[Floats, Array]]()

    def work(start: int, stop: int) -> None:
        for code in codes[start:stop]:
            own = members[code]
            rows, count = take_rows(corpus.rows, own), min(counts[code], len(own))
            found[code] = _centres_of(rows, weights[own], frame, count, restarts, [seed, code])

    class_ns = corpus.rows.size / len(codes) * max(counts.values()) * restarts
    # Small classes spend their time in Python, where threads only get in each other's way.
    n_jobs = corpus.options.n_jobs if corpus.rows.size > 50_000 * len(codes) else 1
    in_blocks(work, len(codes), class_ns, n_jobs, name="Clustering")
    sizes = [len(found[code][0]) for code in codes]
    stand_ins = np.empty(len(corpus), np.int64)
    for code, first in zip(codes, np.cumsum([0, *sizes]), strict=False):
        stand_ins[members[code]] = first + found[code][1]
    centres = frozen(np.concatenate([found[code][0] for code in codes]))
    tags = np.repeat(np.array(codes, np.int32), sizes)
    reduced = alike(corpus, centres, tags, inherited_weights(corpus, stand_ins, len(tags)))
    return Reduction(reduced, np.full(len(tags), NO_ROW), stand_ins)
