"""Euclidean, Manhattan and cosine distance between sparse rows."""

from typing import Any, NamedTuple

import numpy as np

from tonari.metrics.gauges import angular_distance
from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.runtime.compiler import methods


class Compressed(NamedTuple):
    """Compressed rows, scaled already, with each one's total under the norm."""

    starts: Array
    columns: Array
    values: Floats
    totals: Floats


def compress(X: Matrix, norm: Any, factors: Floats, angular: bool) -> Compressed:
    values, counts = X.data * factors[X.indices], np.diff(X.indptr)
    owners = np.repeat(np.arange(len(counts)), counts)

    def totals() -> Floats:
        return np.bincount(owners, norm.add(0.0, values, 0), len(counts)).astype(np.float64)

    if angular:
        lengths = np.sqrt(totals())
        values /= np.where(lengths > 1e-152, lengths, np.inf)[owners]
    return Compressed(X.indptr.astype(np.int64), X.indices.astype(np.int64), values, totals())


@methods
class SparseRows(NamedTuple):
    norm: Any
    rows: Compressed
    columns: int
    angular: bool

    def measure(self, queries: Compressed, query: int, row: int) -> Any:
        rows, total = self.rows, 0.0
        a, a_stop = queries.starts[query], queries.starts[query + 1]
        b, b_stop = rows.starts[row], rows.starts[row + 1]
        while a < a_stop or b < b_stop:
            a_column = queries.columns[a] if a < a_stop else self.columns
            b_column = rows.columns[b] if b < b_stop else self.columns
            a_value = queries.values[a] if a_column <= b_column else 0.0
            b_value = rows.values[b] if b_column <= a_column else 0.0
            total = self.norm.add(total, a_value - b_value, 0)
            a, b = a + (a_column <= b_column), b + (b_column <= a_column)
        if self.angular:
            return angular_distance(total, queries.totals[query] == 0 or rows.totals[row] == 0)
        return self.norm.root(total)

    def reach(self, limit: float) -> Any:
        return np.sqrt(2 * limit + 1e-27) if self.angular else limit
