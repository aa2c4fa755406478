"""Screens: how a point is encoded, and what lower bound a product of two codes gives.

If q′ and x′ are what the codes of q and x stand for, and e bounds how far encoding moved each,
then by the triangle inequality  d(q, x) ≥ d(q′, x′) − e(q) − e(x).
`floors` is that bound for a panel of rows. `passes` is `floors <= reach`, cheaply.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, aligned_zeros
from tonari.runtime.compiler import borrows, inlined, methods
from tonari.runtime.vectors import (
    Lanes,
    convert,
    count_bits,
    larger,
    largest_of,
    load,
    multiply_add,
    reinterpret,
    smaller,
    splat,
    sqrt,
    store,
    sum_of,
)
from tonari.search.scan.frame import EPSILON, TINY, Placed

# No two points are this far apart, and its square is still a float32.
FARTHEST = 1e18
# Covers the handful of float32 roundings in evaluating a bound.
SLACK = 2e-6
# The dot product of two rows of codes within ±127 fits in an int32 up to twice this many columns.
WIDEST_BYTES = 65536
SCALE, SIZE, ERROR, REACH = range(4)


class Coded(NamedTuple):
    """Encoded points, one to a line: queries, or rows on their way into a panel."""

    words: Array
    offsets: Array  # Added to a query's sums, this takes the rows' bias back out.
    terms: Array  # Shape (4, points). A query's REACH has its own error added already.


def new_coded(count: int, words: int, dtype: Any) -> Coded:
    terms = np.zeros((4, count), np.float32)
    return Coded(aligned_zeros((count, words), dtype), np.zeros(count, np.int32), terms)


@inlined
def _offset(points: Placed, point: int, centre: Array, first: int) -> Lanes:
    return load(points.values, (point, first), 16) - load(centre, first, 16)


@methods
class ByteScreen(NamedTuple):
    """Euclidean, on codes of one byte and a scale for each point: |q′ − x′|² from a dot product."""

    product: Any

    def encode(
        self, points: Placed, point: int, centre: Array, is_row: bool, out: Coded, at: int
    ) -> None:
        extent = splat(np.float32(TINY), 16)
        for first in range(0, len(centre), 16):
            extent = larger(extent, abs(_offset(points, point, centre, first)))
        scale = largest_of(extent) / np.float32(self.product.levels)
        gain, bias = np.float32(1) / scale, self.product.bias * is_row
        total = squares = splat(np.int32(0), 16)
        lost = splat(np.float32(0), 16)
        for first in range(0, len(centre), 16):
            values = _offset(points, point, centre, first) * gain
            codes = convert(values, np.int32)
            store(
                out.words, (at, first // 4), reinterpret(convert(codes + bias, np.int8), np.int32)
            )
            rest = values - convert(codes, np.float32)
            total, squares, lost = (
                total + codes,
                squares + codes * codes,
                multiply_add(rest, rest, lost),
            )
        size = np.float32(sum_of(squares))
        error = scale * (
            np.float32(1.01) * math.sqrt(sum_of(lost)) + np.float32(SLACK) * math.sqrt(size)
        )
        out.offsets[at] = -self.product.bias * sum_of(total)
        out.terms[SCALE, at], out.terms[SIZE, at] = scale, size * scale * scale * (1 - SLACK)
        out.terms[ERROR, at] = error + points.errors[point] * np.float32(1.01)

    def squares(self, sums: Lanes, rows: Array, queries: Coded, at: int) -> Lanes:
        """|x′|² − 2 q′·x′."""
        panel = self.product.panel
        dots = convert(sums + queries.offsets[at], np.float32) * panel.read(rows, (SCALE, 0))
        return multiply_add(
            dots, np.float32(-2) * queries.terms[SCALE, at], panel.read(rows, (SIZE, 0))
        )

    def passes(self, sums: Lanes, rows: Array, queries: Coded, at: int) -> Any:
        reach = self.product.panel.read(rows, (ERROR, 0)) + queries.terms[REACH, at]
        return self.squares(sums, rows, queries, at) <= multiply_add(
            reach, reach, -queries.terms[SIZE, at]
        )

    def floors(self, sums: Lanes, rows: Array, queries: Coded, at: int) -> Lanes:
        distances = sqrt(larger(self.squares(sums, rows, queries, at) + queries.terms[SIZE, at], 0))
        return distances - self.product.panel.read(rows, (ERROR, 0)) - queries.terms[ERROR, at]


@methods
@borrows(ByteScreen.passes, ByteScreen.floors)
class FloatScreen(NamedTuple):
    """Euclidean, on float32 codes. Sizes shrink by `keep` to cover the dot product's rounding."""

    product: Any
    keep: float

    def encode(
        self, points: Placed, point: int, centre: Array, is_row: bool, out: Coded, at: int
    ) -> None:
        squares = splat(np.float32(0), 16)
        for first in range(0, len(centre), 16):
            values = _offset(points, point, centre, first)
            store(out.words, (at, first), values)
            squares = squares + larger(values * values, 0)
        size = sum_of(squares)
        out.terms[SIZE, at] = size * self.keep
        out.terms[ERROR, at] = SLACK * math.sqrt(size) + points.errors[point] * 1.01

    def squares(self, sums: Lanes, rows: Array, queries: Coded, at: int) -> Lanes:
        return multiply_add(sums, -2, self.product.panel.read(rows, (SIZE, 0)))


@methods
@borrows(FloatScreen.encode)
class TermScreen(NamedTuple):
    """Any other norm, summed in float32. Distances shrink by `keep` to cover that sum's rounding."""

    product: Any
    keep: float

    def passes(self, sums: Lanes, rows: Array, queries: Coded, at: int) -> Any:
        return (
            self.floors(sums, rows, queries, at) + queries.terms[ERROR, at]
            <= queries.terms[REACH, at]
        )

    def floors(self, sums: Lanes, rows: Array, queries: Coded, at: int) -> Lanes:
        distances = smaller(self.product.norm.root(sums) * self.keep, FARTHEST)
        return distances - self.product.panel.read(rows, (ERROR, 0)) - queries.terms[ERROR, at]


@methods
@borrows(TermScreen.passes)
class BitScreen(NamedTuple):
    """Hamming and Jaccard, exact but for float32's division. SIZE counts a point's set bits."""

    product: Any
    columns: float
    jaccard: bool

    def encode(
        self, points: Placed, point: int, centre: Array, is_row: bool, out: Coded, at: int
    ) -> None:
        size = 0
        for word in range(points.values.shape[1]):
            out.words[at, word] = points.values[point, word]
            size += count_bits(points.values[point, word])
        out.terms[SIZE, at] = size

    def floors(self, sums: Lanes, rows: Array, queries: Coded, at: int) -> Lanes:
        differing = convert(sums, np.float32)
        if not self.jaccard:
            return differing * (1 / self.columns)
        sizes = self.product.panel.read(rows, (SIZE, 0)) + queries.terms[SIZE, at]
        return differing / larger((sizes + differing) * 0.5, 1)


def kept_share(width: int) -> float:
    """1 less the worst relative error of a float32 sum of this many rounded terms, with room."""
    return max(0.0, 1 - 2 * (width + 16) * EPSILON - SLACK)
