"""Engines that measure every row: nothing to build, and the only way for outside distances."""

import math
from typing import Any

import numpy as np

from tonari.metrics.bits import Bits
from tonari.metrics.gauges import NARROW
from tonari.metrics.pairwise import Pairwise
from tonari.runtime.arrays import Floats, Matrix
from tonari.runtime.compiler import kernel
from tonari.search.collector import Collector
from tonari.search.engine import Engine

_MATRIX_CELLS = 1 << 18


@kernel
def _measure_all(gauge: Any, queries: Any, stride: int, found: Collector) -> None:
    rows = len(gauge.rows)
    for first in range(0, rows, stride):  # A stretch of rows stays in cache for all the queries.
        for query in range(len(found.limits)):
            for row in range(first, min(rows, first + stride)):
                distance = gauge.measure(queries, query, row)
                if distance <= found.limits[query] and found.wants(query, row):
                    found.offer(query, row, distance)


def pair_ns(width: int) -> float:
    """A rough time for one exact distance."""
    return 2 + 0.5 * width if width <= NARROW else 10 + 0.12 * width


class Exhaustive(Engine):
    def __init__(self, gauge: Any) -> None:
        self.gauge = gauge
        rows, width = gauge.rows.shape
        self.query_ns = 300 + rows * pair_ns(width)
        self.stride = max(16, 16384 // width)
        needs_compiling = width > NARROW or isinstance(gauge, Bits)
        self.query_steps = math.inf if needs_compiling else rows * max(width, 4)

    def search(self, queries: Any, found: Collector) -> None:
        _measure_all.sized(len(queries) * self.query_steps)(self.gauge, queries, self.stride, found)


@kernel
def _offer_matrix(distances: Floats, first_row: int, found: Collector) -> None:
    for query in range(len(distances)):
        for column in range(distances.shape[1]):
            distance = distances[query, column]
            distance = distance if distance == distance else np.inf
            if distance <= found.limits[query] and found.wants(query, first_row + column):
                found.offer(query, first_row + column, distance)


class Blockwise(Engine):
    """Asks for one bounded block of the distance matrix at a time."""

    def __init__(self, gauge: Pairwise) -> None:
        self.gauge = gauge
        rows, width = gauge.rows.shape
        self.query_ns = rows * (5 + width)
        self.most_queries = max(1, min(256, 8 * _MATRIX_CELLS // max(width, gauge.query_width)))

    def search(self, queries: Matrix, found: Collector) -> None:
        rows, width = self.gauge.rows.shape
        stride = max(1, _MATRIX_CELLS // max(queries.shape[0], width))
        for first in range(0, rows, stride):
            distances = self.gauge.between(queries, self.gauge.rows[first : first + stride])
            if (distances < -1e-12).any():
                raise ValueError("Negative values in the distances: none may be below zero.")
            _offer_matrix.sized(distances.size)(np.maximum(distances, 0, order="C"), first, found)
