"""The engine for sparse rows: only rows that share a column with the query need any arithmetic.

With t the norm's term, a pair's total is Σt(q) + Σt(x) − Σ[t(q) + t(x) − t(q − x)], where the last
sum runs over shared columns alone. That form cancels badly, so it only screens.
"""

import numpy as np

from tonari.metrics.sparse import Compressed, SparseRows
from tonari.runtime.arrays import Floats, round_up
from tonari.runtime.compiler import kernel
from tonari.runtime.vectors import load, lowest_bit, splat, store
from tonari.search.collector import Collector
from tonari.search.engine import Engine


@kernel
def _search(
    gauge: SparseRows,
    postings: Compressed,
    queries: Compressed,
    keep: float,
    shared: Floats,
    found: Collector,
) -> None:
    norm = gauge.norm
    for query in range(len(found.limits)):
        for cell in range(queries.starts[query], queries.starts[query + 1]):
            column, a = queries.columns[cell], queries.values[cell]
            start, stop = np.uint64(postings.starts[column]), np.uint64(postings.starts[column + 1])
            for at in range(start, stop):  # Unsigned positions need no test for wrapping around.
                shared[postings.columns[at]] += norm.overlap(a, postings.values[at])
        own = keep * queries.totals[query]
        ceiling = norm.power(gauge.reach(found.limits[query])) * (1 + 1e-12) + 1e-300
        for first in range(0, len(shared), 16):
            floors = own + keep * load(postings.totals, first, 16) - load(shared, first, 16)
            store(shared, first, splat(0.0, 16))
            near = floors <= ceiling
            while near:
                row, near = first + lowest_bit(near), near & (near - 1)
                if row < len(gauge.rows.totals) and found.wants(query, row):
                    found.offer(query, row, gauge.measure(queries, query, row))
                    ceiling = norm.power(gauge.reach(found.limits[query])) * (1 + 1e-12) + 1e-300
                    near &= floors <= ceiling


class Inverted(Engine):
    def __init__(self, gauge: SparseRows) -> None:
        from scipy.sparse import csr_array

        rows, count = gauge.rows, len(gauge.rows.totals)
        lists = csr_array((rows.values, rows.columns, rows.starts), (count, gauge.columns)).tocsc()
        totals = np.append(rows.totals, np.full(round_up(count, 16) - count, np.inf))
        starts, members = lists.indptr.astype(np.int64), lists.indices.astype(np.uint32)
        self.gauge, self.postings = gauge, Compressed(starts, members, lists.data, totals)
        # Each of the three sums has at most one term per column, and none exceeds the two totals.
        self.keep = 1 - 8 * (gauge.columns + 4) * 2.0**-53
        self.query_ns = 1000 + count / 4 + float(np.sum(np.diff(starts) ** 2.0)) / count

    def search(self, queries: Compressed, found: Collector) -> None:
        shared = np.zeros(len(self.postings.totals))
        _search(self.gauge, self.postings, queries, self.keep, shared, found)
