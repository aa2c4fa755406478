"""Searching the tree, nearest box first.

A box's floor sums, in column order, terms that are no larger than any of its rows' terms. Rounding
keeps order, so the computed floor is no larger than any row's computed total.
"""

from typing import Any, NamedTuple

import numpy as np

from tonari.metrics.gauges import Normed
from tonari.runtime.arrays import Array, Floats, frozen
from tonari.runtime.compiler import branchy_kernel, inlined
from tonari.runtime.ranking import keys_of, least_above, position_of
from tonari.runtime.vectors import (
    Lanes,
    first_lanes,
    larger,
    load,
    lowest_bit,
    smaller,
    smallest_of,
    splat,
    store,
    where,
)
from tonari.search.collector import SHORT, Collector
from tonari.search.engine import Engine
from tonari.search.tree.boxes import (
    LEAF,
    LEAF_ROWS,
    MIXED,
    Nodes,
    build_nodes,
    read_points,
    sole_tags,
)
from tonari.search.tree.splitting import FAN, Points, split_levels

# Below this a tree stays in cache whatever the order of the queries.
_CACHED_BYTES = 1 << 20
_NO_TAGS = np.empty((0, FAN), np.int32)


class Path(NamedTuple):
    """From the root down: each node, the keys of its parts' floors, and the last key taken."""

    nodes: Array
    taken: Floats
    keys: Floats
    totals: Floats  # Of the rows being scanned.


@inlined
def _ceiling(gauge: Any, limit: float) -> Any:
    """Above the key of any total that a row within the limit can have."""
    return gauge.norm.power(gauge.reach(limit)) * (1 + 1e-12) + 1e-307 if limit >= 0 else -1.0


@inlined
def _keys(totals: Lanes, present: int) -> Lanes:
    return where(present, keys_of(smaller(totals, 1e308), 0), np.inf)


@inlined
def _box_floors(gauge: Any, nodes: Nodes, node: int, queries: Floats, query: int) -> Lanes:
    floors = splat(0.0, FAN)
    for column in range(len(gauge.factors)):
        below = load(nodes.boxes, (node, column, 0, 0), FAN) - queries[query, column]
        above = queries[query, column] - load(nodes.boxes, (node, column, 1, 0), FAN)
        gaps = larger(0.0, larger(below, above))  # NaN if the query's cell is missing.
        floors = gauge.norm.add(floors, gaps * gauge.factors[column], column)
    return floors


@inlined
def _row_totals(gauge: Any, points: Points, first: int, queries: Floats, query: int) -> Lanes:
    totals = splat(0.0, LEAF_ROWS)
    for column in range(len(gauge.factors)):
        differences = queries[query, column] - load(points.columns, (column, first), LEAF_ROWS)
        totals = gauge.norm.add(totals, differences * gauge.factors[column], column)
    return totals


@inlined
def _scan_rows(
    gauge: Any,
    points: Points,
    first: int,
    stop: int,
    queries: Floats,
    query: int,
    path: Path,
    found: Collector,
) -> Any:
    """Offer the near ones among one vector of a leaf's rows, and return the new ceiling."""
    totals, ceiling = (
        _row_totals(gauge, points, first, queries, query),
        _ceiling(gauge, found.limits[query]),
    )
    present = first_lanes(stop - first)
    near = present & (totals <= ceiling)
    if not near:
        return ceiling
    store(path.totals, 0, totals)
    keys = _keys(totals, present)
    best_first, key = found.seats < SHORT, smallest_of(keys)  # That suits a list kept in order.
    while key < ceiling if best_first else near != 0:
        if best_first:
            lane, key = position_of(key), least_above(keys, key)
        else:
            lane, near = lowest_bit(near), near & (near - 1)
        row = points.ids[first + lane]
        if found.wants(query, row):
            found.offer(query, row, gauge.refine(path.totals[lane], queries, query, row))
            ceiling = _ceiling(gauge, found.limits[query])
    return ceiling


@branchy_kernel
def _search(
    gauge: Any,
    points: Points,
    nodes: Nodes,
    tags: Array,
    queries: Floats,
    path: Path,
    found: Collector,
) -> None:
    for query in range(len(queries)):
        ceiling, depth, node = _ceiling(gauge, found.limits[query]), -1, 0
        while True:
            if node != LEAF:
                depth += 1
                filled = load(nodes.cuts, (node, 0), FAN) < load(nodes.cuts, (node, 1), FAN)
                keys = _keys(_box_floors(gauge, nodes, node, queries, query), filled)
                store(path.keys, (depth, 0), keys)
                parent, key = node, smallest_of(keys)
                path.nodes[depth] = node
                found.note_work(2 * FAN)
            else:
                parent = path.nodes[depth]
                key = least_above(load(path.keys, (depth, 0), FAN), path.taken[depth])
            node = LEAF
            if not key < ceiling:
                depth -= 1
                if depth < 0:
                    break
                continue
            part, path.taken[depth] = position_of(key), key
            if (
                len(tags)
                and tags[parent, part] != MIXED
                and not found.wants_tag(query, tags[parent, part])
            ):
                continue
            node = nodes.children[parent, part]
            if node != LEAF:
                continue
            stop = nodes.cuts[parent, part + 1]
            found.note_work(stop - nodes.cuts[parent, part])
            for first in range(nodes.cuts[parent, part], stop, LEAF_ROWS):
                ceiling = _scan_rows(gauge, points, first, stop, queries, query, path, found)


class Tree(Engine):
    def __init__(self, gauge: Any, n_jobs: int | None) -> None:
        self.gauge, self.n_jobs = gauge, n_jobs
        self.points = read_points(gauge, n_jobs)
        self.nodes, self.depth = build_nodes(self.points, n_jobs)
        self.query_ns = 50 * min(1.8 ** len(gauge.factors), len(gauge.rows) / 50)
        self._sole_tags: Array | None = None

    def search(self, queries: Floats, found: Collector) -> None:
        tags = _NO_TAGS
        if len(found.exceptions.tags):
            if self._sole_tags is None:
                self._sole_tags = sole_tags(self.nodes, found.entries.tags[self.points.ids])
            tags = self._sole_tags
        depth = self.depth
        path = Path(
            np.empty(depth, np.int64),
            np.empty(depth),
            np.empty((depth, FAN)),
            np.empty(LEAF_ROWS),
        )
        _search(self.gauge, self.points, self.nodes, tags, queries, path, found)

    def orders(self, count: int) -> bool:
        return count >= 4096 and self.points.columns.nbytes >= _CACHED_BYTES

    def visiting_order(self, queries: Floats) -> Array:
        """Near queries one after another, so that each finds its leaves in cache."""
        points = read_points(
            Normed(self.gauge.norm, frozen(queries), self.gauge.factors), self.n_jobs
        )
        for _ in split_levels(points, 128, self.n_jobs):
            pass
        return points.ids
