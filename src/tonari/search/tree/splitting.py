"""Sorting points into nested runs of near ones, in place. Points are stored by column."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats
from tonari.runtime.compiler import inlined, kernel
from tonari.runtime.threads import in_blocks

FAN = 16
# A partition notes the misplaced points among this many at a time, without branching on them.
_BATCH = 128
_LARGEST_SAMPLE = 63


class Points(NamedTuple):
    norm: Any
    factors: Floats
    columns: Floats  # Shape (columns, points and some padding).
    ids: Array


@inlined
def _choose_cut(points: Points, start: int, stop: int, sample: Floats) -> tuple[int, float]:
    """The column in which a sample is most spread, and a value near its median; or column -1."""
    size = 7 if stop - start < 256 else 15 if stop - start < 8192 else _LARGEST_SAMPLE
    step, best, widest = (stop - start) // size, -1, 0.0
    for column in range(len(points.factors)):
        spread, previous = 0.0, points.columns[column, start]
        for i in range(1, size):
            value = points.columns[column, start + i * step]
            if abs(value - previous) > 0:
                difference = (value - previous) * points.factors[column]
                spread = points.norm.add(spread, difference, column)
            previous = value if value == value else previous
        if spread > widest:
            best, widest = column, spread
    for i in range(size):
        sample[i] = points.columns[max(best, 0), start + i * step]
    # Equal values stay on one side, so that boxes do not overlap there.
    cut, imbalance = 0.0, 2 * size
    for i in range(size):
        below = 0
        for j in range(size):
            below += sample[j] < sample[i]
        off = abs(2 * below - size) if below else 2 * size
        cut, imbalance = (sample[i], off) if off < imbalance else (cut, imbalance)
    return best, cut


@inlined
def _swap(values: Array, lefts: Array, rights: Array, count: int) -> None:
    for i in range(count):
        a, b = lefts[i], rights[i]
        values[a], values[b] = values[b], values[a]


@inlined
def _swap_points(points: Points, lefts: Array, rights: Array, count: int) -> None:
    for column in range(len(points.factors)):
        _swap(points.columns[column], lefts, rights, count)
    _swap(points.ids, lefts, rights, count)


@inlined
def _partition(points: Points, start: int, stop: int, column: int, cut: float, spots: Array) -> int:
    """Move the points below the cut to the front, and return where the others begin."""
    keys, lefts, rights = points.columns[column], spots[0], spots[1]
    middle = start
    for at in range(np.uint64(start), np.uint64(stop)):
        middle += keys[at] < cut
    left, right, one = np.uint64(start), np.uint64(middle), np.uint64(1)
    lefts_noted = lefts_done = rights_noted = rights_done = np.uint64(0)
    while left < middle or lefts_done < lefts_noted:
        if lefts_done == lefts_noted:
            lefts_noted = lefts_done = np.uint64(0)
            for at in range(left, np.uint64(min(middle, int(np.int64(left)) + _BATCH))):
                lefts[lefts_noted], left = at, at + one
                lefts_noted += np.uint64(not keys[at] < cut)
        if rights_done == rights_noted:
            rights_noted = rights_done = np.uint64(0)
            for at in range(right, np.uint64(min(stop, int(np.int64(right)) + _BATCH))):
                rights[rights_noted], right = at, at + one
                rights_noted += np.uint64(keys[at] < cut)
        count = min(lefts_noted - lefts_done, rights_noted - rights_done)
        _swap_points(points, lefts[lefts_done:], rights[rights_done:], int(np.int64(count)))
        lefts_done, rights_done = lefts_done + count, rights_done + count
    return middle


@kernel
def _split(points: Points, cuts: Array, fan: int, small: int, sample: Floats, spots: Array) -> None:
    """Halve the largest part of each line of `cuts` until it has `fan`, or all are small."""
    for node in range(len(cuts)):
        edges = cuts[node]
        for parts in range(1, fan):
            largest = 0
            for part in range(1, parts):
                if edges[part + 1] - edges[part] > edges[largest + 1] - edges[largest]:
                    largest = part
            start, stop = edges[largest], edges[largest + 1]
            if stop - start <= small:
                break
            column, cut = _choose_cut(points, start, stop, sample)
            middle = _partition(points, start, stop, column, cut, spots) if column >= 0 else start
            if min(middle - start, stop - middle) <= (stop - start) // 64:
                middle = (start + stop) // 2  # Any cut is correct, and this one bounds the depth.
            for part in range(parts, largest, -1):
                edges[part + 1] = edges[part]
            edges[largest + 1] = middle


def split_levels(points: Points, small: int, n_jobs: int | None) -> Iterator[tuple[Array, Array]]:
    """Split runs until none exceeds `2 * small`, a level at a time.

    Yields each level's cuts, of shape (nodes, FAN + 1), and which parts are the next level's nodes.
    """
    starts, stops = np.array([0]), np.array([len(points.ids)])
    while len(starts):
        cuts = np.repeat(stops[:, None], FAN + 1, axis=1)
        cuts[:, 0] = starts
        mean_size = float(np.mean(stops - starts))
        # One thread must split the root, so a large one hands over after a single cut.
        fan = 2 if len(cuts) == 1 and mean_size > 50_000 else FAN

        def work(start: int, stop: int, cuts: Array = cuts, fan: int = fan) -> None:
            scratch = np.empty(_LARGEST_SAMPLE), np.empty((2, _BATCH + 1), np.uint64)
            _split(points, cuts[start:stop], fan, small, *scratch)

        in_blocks(work, len(cuts), mean_size * (6 + len(points.factors)), n_jobs, name="Indexing")
        inner = np.diff(cuts) > 2 * small
        yield cuts, inner
        starts, stops = cuts[:, :-1][inner], cuts[:, 1:][inner]
