"""Engines that measure every row: nothing to build, and the only way for outside distances."""

import math
from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np

from tonari.metrics.bits import Bits
from tonari.metrics.gauges import NARROW
from tonari.metrics.pairwise import Pairwise
from tonari.runtime.arrays import Floats, Matrix
from tonari.runtime.compiler import branchy_kernel
from tonari.runtime.threads import in_blocks, worth_threads
from tonari.search.collector import Collector
from tonari.search.engine import Engine

_MATRIX_CELLS = 1 << 18


def _pair_ns(width: int) -> float:
    """A rough time for one exact distance."""
    return 2 + 0.5 * width if width <= NARROW else 10 + 0.12 * width


@branchy_kernel
def _offer_matrix(distances: Floats, first_row: int, found: Collector) -> None:
    for query in range(len(distances)):
        for column in range(distances.shape[1]):
            distance = distances[query, column]
            if not distance > found.limits[query] and found.wants(query, first_row + column):
                found.offer(query, first_row + column, distance if distance >= 0 else np.inf)


class _ByMatrix(Engine):
    """Goes through the distance matrix one bounded block at a time."""

    gauge: Any
    seat_ns = 0  # Every row is measured, however many seats there are.

    @abstractmethod
    def _distances(self, queries: Any, rows: range) -> Floats:
        """Shape (queries, rows), with NaN where undefined."""

    def _stride(self, queries: int) -> int:
        return max(1, _MATRIX_CELLS // queries)

    def search(self, queries: Any, found: Collector) -> None:
        rows, stride = range(self.gauge.rows.shape[0]), self._stride(len(found.limits))
        for first in rows[::stride]:
            distances = self._distances(queries, rows[first : first + stride])
            _offer_matrix.sized(distances.size)(distances, first, found)


@branchy_kernel
def _measure(gauge: Any, queries: Any, first_row: int, out: Floats, start: int, stop: int) -> None:
    stride = max(16, 8192 // gauge.rows.shape[1])  # These rows stay in cache for all the queries.
    for first in range(start, stop, stride):
        for query in range(len(out)):
            for at in range(first, min(stop, first + stride)):
                out[query, at] = gauge.measure(queries, query, first_row + at)


class Exhaustive(_ByMatrix):
    """Threads share out a large table's rows, so even one query uses them all."""

    def __init__(self, gauge: Any, n_jobs: int | None) -> None:
        self.gauge, self.n_jobs = gauge, n_jobs
        rows, width = gauge.rows.shape
        self.query_ns = 300 + rows * _pair_ns(width)
        self.uses_threads = worth_threads(self.query_ns)
        needs_compiling = width > NARROW or isinstance(gauge, Bits)
        self.pair_steps = math.inf if needs_compiling else max(width, 4)

    def _distances(self, queries: Any, rows: range) -> Floats:
        out = np.empty((len(queries), len(rows)))
        measure = _measure.sized(out.size * self.pair_steps)
        row_ns = len(queries) * _pair_ns(self.gauge.rows.shape[1])
        in_blocks(
            partial(measure, self.gauge, queries, rows.start, out), len(rows), row_ns, self.n_jobs
        )
        return out


class Blockwise(_ByMatrix):
    """For distances that come from outside."""

    def __init__(self, gauge: Pairwise) -> None:
        self.gauge = gauge
        rows, width = gauge.rows.shape
        self.query_ns = rows * (5 + width)
        self.most_queries = max(1, min(256, 8 * _MATRIX_CELLS // max(width, gauge.query_width)))

    def _stride(self, queries: int) -> int:
        return super()._stride(max(queries, self.gauge.rows.shape[1]))

    def _distances(self, queries: Matrix, rows: range) -> Floats:
        distances: Floats = self.gauge.between(queries, self.gauge.rows[rows.start : rows.stop])
        if (distances < -1e-12).any():
            raise ValueError("Negative values in the distances: none may be below zero.")
        return np.asarray(np.maximum(distances, 0, order="C"))
