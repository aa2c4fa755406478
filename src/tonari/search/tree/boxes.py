"""Building the tree: the rows' coordinates, sorted into leaves, and a box around every part."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats, aligned_empty
from tonari.runtime.compiler import inlined, kernel
from tonari.runtime.threads import in_blocks
from tonari.runtime.vectors import (
    first_lanes,
    larger,
    largest_of,
    load,
    smaller,
    smallest_of,
    splat,
    where,
)
from tonari.search.tree.splitting import FAN, Points, split_levels

LEAF = -1
MIXED = -1
# Most leaves hold up to this many rows, one vector; none holds over twice as many.
LEAF_ROWS = 32


class Nodes(NamedTuple):
    """Node 0 is the root, and a child comes after its parent."""

    cuts: Array  # Part p of a node holds the points cuts[node, p] .. cuts[node, p + 1].
    children: Array  # The node that divides that part further, or LEAF.
    boxes: Floats  # Shape (nodes, columns, low and high, FAN).


@kernel
def _read_columns(gauge: Any, columns: Floats, start: int, stop: int) -> None:
    for row in range(start, stop):
        for column in range(len(columns)):
            columns[column, row] = gauge.place(np.float64(gauge.rows[row, column]), row)


def read_points(gauge: Any, n_jobs: int | None) -> Points:
    count, width = len(gauge.rows), len(gauge.factors)
    columns = np.empty((width, count + LEAF_ROWS))  # A leaf's last vector may run past the end.
    columns[:, count:] = 0
    in_blocks(partial(_read_columns, gauge, columns), count, 3 * width, n_jobs)
    return Points(gauge.norm, gauge.factors, columns, np.arange(count, dtype=np.int32))


@inlined
def _extent(values: Floats, start: int, stop: int) -> tuple[float, float]:
    """The least and greatest value. A missing cell could be anything."""
    low, high, gaps = splat(np.inf, 16), splat(-np.inf, 16), 0
    for first in range(start, stop, 16):
        cells = where(first_lanes(stop - first), load(values, first, 16), values[start])
        low, high, gaps = smaller(low, cells), larger(high, cells), gaps | (cells != cells)
    return (-np.inf, np.inf) if gaps else (smallest_of(low), largest_of(high))


@kernel
def _fit_boxes(columns: Floats, nodes: Nodes, start: int, stop: int) -> None:
    for node in range(start, stop):
        for part in range(FAN):
            first, last, child = (
                nodes.cuts[node, part],
                nodes.cuts[node, part + 1],
                nodes.children[node, part],
            )
            for column in range(len(columns)):
                low, high = np.inf, -np.inf
                if child != LEAF:
                    low = smallest_of(load(nodes.boxes, (child, column, 0, 0), FAN))
                    high = largest_of(load(nodes.boxes, (child, column, 1, 0), FAN))
                elif first < last:
                    low, high = _extent(columns[column], first, last)
                nodes.boxes[node, column, 0, part], nodes.boxes[node, column, 1, part] = low, high


def build_nodes(points: Points, n_jobs: int | None) -> tuple[Nodes, int]:
    """The nodes, and how many levels they form."""
    cuts, inner = zip(*split_levels(points, LEAF_ROWS, n_jobs), strict=True)
    divided = np.concatenate(inner)
    children = np.where(divided, np.cumsum(divided).reshape(divided.shape), LEAF)
    boxes = aligned_empty((len(divided), len(points.factors), 2, FAN), np.float64)
    nodes = Nodes(np.concatenate(cuts).astype(np.int32), children.astype(np.int32), boxes)
    ends = np.cumsum([len(level) for level in cuts]).tolist()
    levels = [range(end - len(level), end) for level, end in zip(cuts, ends, strict=True)][::-1]
    for level in levels:

        def work(start: int, stop: int, first: int = level.start) -> None:
            _fit_boxes(points.columns, nodes, first + start, first + stop)

        in_blocks(work, len(level), 200 * len(points.factors), n_jobs)
    return nodes, len(levels)


def sole_tags(nodes: Nodes, tags_in_order: Array) -> Array:
    """For each part of each node, the tag that all of its rows have, or MIXED."""
    changes = np.append(0, np.cumsum(np.diff(tags_in_order) != 0))
    first, last = np.minimum(nodes.cuts[:, :-1], len(changes) - 1), nodes.cuts[:, 1:] - 1
    return np.where(changes[first] == changes[last], tags_in_order[first], MIXED)
