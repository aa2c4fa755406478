"""The engine for sparse rows: only rows that share a column with the query need any arithmetic.

With t the norm's term, a pair's total is Σt(q) + Σt(x) − Σ[t(q) + t(x) − t(q − x)], where the last
sum runs over shared columns alone. That form cancels badly, so it only screens.
"""

from typing import Any, NamedTuple

import numpy as np

from tonari.metrics.sparse import Compressed, SparseRows
from tonari.runtime.arrays import Array, Floats, round_up
from tonari.runtime.compiler import inlined, kernel
from tonari.runtime.ranking import nth_least
from tonari.runtime.vectors import Lanes, load, lowest_bit, smaller, splat, store
from tonari.search.collector import Collector
from tonari.search.engine import Engine

# A column that this share of the rows use is stored in full, and read a vector at a time.
_COMMON = 1 / 6


class Postings(NamedTuple):
    lists: Compressed  # By column, for the rare ones. Its totals are the rows', padded to 16s.
    common: Floats  # Shape (common columns, rows).
    place: Array  # Each column's line in `common`, or -1.
    keep: float  # Totals shrink to this share, to cover rounding.


class Scratch(NamedTuple):
    shared: Floats  # Each row's sum over the columns that it shares, and then its floor.
    places: Array  # The query's common columns,
    values: Floats  # and its values there.


@inlined
def _spread(
    norm: Any, postings: Postings, queries: Compressed, query: int, scratch: Scratch
) -> int:
    """Add up the query's rare columns, and note its common ones. Returns how many those are."""
    lists, count = postings.lists, 0
    for cell in range(queries.starts[query], queries.starts[query + 1]):
        column, value = queries.columns[cell], queries.values[cell]
        scratch.places[count], scratch.values[count] = postings.place[column], value
        count += postings.place[column] >= 0
        # Unsigned positions need no test for wrapping around.
        for at in range(np.uint64(lists.starts[column]), np.uint64(lists.starts[column + 1])):
            scratch.shared[lists.columns[at]] += norm.overlap(value, lists.values[at])
    return count


@inlined
def _ceiling(gauge: SparseRows, limit: float) -> Any:
    return gauge.norm.power(gauge.reach(limit)) * (1 + 1e-12) + 1e-300


@inlined
def _turn_into_floors(
    norm: Any, postings: Postings, own: float, count: int, scratch: Scratch
) -> Lanes:
    """Finish `shared` with the query's common columns. Returns each lane's least floor."""
    least = splat(np.inf, 16)
    for first in range(0, len(scratch.shared), 16):
        shared = load(scratch.shared, first, 16)
        for at in range(count):
            cells = load(postings.common, (scratch.places[at], first), 16)
            shared = shared + norm.overlap(scratch.values[at], cells)
        floors = (load(postings.lists.totals, first, 16) + own) * postings.keep - shared
        store(scratch.shared, first, floors)
        least = smaller(least, floors)
    return least


@kernel
def _search(
    gauge: SparseRows, postings: Postings, queries: Compressed, scratch: Scratch, found: Collector
) -> None:
    for query in range(len(found.limits)):
        count = _spread(gauge.norm, postings, queries, query, scratch)
        least = _turn_into_floors(gauge.norm, postings, queries.totals[query], count, scratch)
        # The rows up to this floor go first: they leave few of the others to measure.
        cut = nth_least(least, int(min(found.seats + 1, 16)))
        for low, high in ((-np.inf, cut), (cut, np.inf)):
            ceiling = min(high, _ceiling(gauge, found.limits[query]))
            for first in range(0, len(scratch.shared), 16):
                floors = load(scratch.shared, first, 16)
                near = (floors <= ceiling) & (low < floors)
                while near:
                    row, near = first + lowest_bit(near), near & (near - 1)
                    if row < len(gauge.rows.totals) and found.wants(query, row):
                        found.offer(query, row, gauge.measure(queries, query, row))
                        ceiling = min(high, _ceiling(gauge, found.limits[query]))
        for row in range(len(scratch.shared)):
            scratch.shared[row] = 0.0


class Inverted(Engine):
    def __init__(self, gauge: SparseRows) -> None:
        from scipy.sparse import csr_array

        rows, count = gauge.rows, len(gauge.rows.totals)
        padding = round_up(count, 16) - count
        row_starts = np.append(rows.starts, np.full(padding, rows.starts[-1]))
        shape = count + padding, gauge.columns
        lists = csr_array((rows.values, rows.columns, row_starts), shape).tocsc()
        sizes = np.diff(lists.indptr)
        is_common = sizes >= _COMMON * count
        common = np.ascontiguousarray(lists[:, np.flatnonzero(is_common)].T.toarray())
        rare, starts = ~np.repeat(is_common, sizes), np.append(0, np.cumsum(sizes * ~is_common))
        totals = np.append(rows.totals, np.full(padding, np.inf))
        self.gauge = gauge
        self.postings = Postings(
            Compressed(starts, lists.indices[rare].astype(np.uint32), lists.data[rare], totals),
            common,
            np.where(is_common, np.cumsum(is_common) - 1, -1),
            # Each of the three sums has at most one term per column, none above the two totals.
            1 - 8 * (gauge.columns + 4) * 2.0**-53,
        )
        self.query_ns = (
            5000 + count / 4 + float(np.sum(np.minimum(sizes, _COMMON * count) * sizes)) / count
        )

    def search(self, queries: Compressed, found: Collector) -> None:
        lines, rows = self.postings.common.shape
        scratch = Scratch(np.zeros(rows), np.empty(lines + 1, np.int64), np.empty(lines + 1))
        _search(self.gauge, self.postings, queries, scratch, found)
