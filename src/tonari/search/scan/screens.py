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
# A point's terms. SIZE is |x′|², LENGTH at least |x′| and LEAN at most x′·(x − x′). Only a query
# has a REACH, to which its own error is already added.
SCALE, SIZE, ERROR, LENGTH, LEAN, REACH = range(6)


class Coded(NamedTuple):
    """Encoded points, one to a line: queries, or rows on their way into a panel."""

    words: Array
    offsets: Array  # Added to a query's sums, this takes the rows' bias back out.
    terms: Array  # Shape (terms, points).


def new_coded(count: int, words: int, dtype: Any) -> Coded:
    terms = np.zeros((REACH + 1, count), np.float32)
    return Coded(aligned_zeros((count, words), dtype), np.zeros(count, np.int32), terms)


@inlined
def _offset(points: Placed, point: int, centre: Array, first: int) -> Lanes:
    return load(points.values, (point, first), 16) - load(centre, first, 16)


@inlined
def _store_bytes(out: Coded, at: int, first: int, codes: Lanes) -> None:
    store(out.words, (at, first // 4), reinterpret(convert(codes, np.int8), np.int32))


@inlined
def _by_triangle(screen: Any, squares: Lanes, rows: Array, queries: Coded, at: int) -> Lanes:
    errors = screen.product.panel.read(rows, (ERROR, 0)) + queries.terms[ERROR, at]
    return sqrt(larger(squares, 0)) - errors


@methods
class ByteScreen(NamedTuple):
    """Euclidean, on codes of one byte and a scale for each point: |q′ − x′|² from a dot product."""

    product: Any

    def code_unit(self, points: Placed, point: int, centre: Array) -> Any:
        extent = splat(np.float32(TINY), 16)
        for first in range(0, len(centre), 16):
            extent = larger(extent, abs(_offset(points, point, centre, first)))
        return largest_of(extent) / np.float32(self.product.levels)

    def store_codes(self, out: Coded, at: int, first: int, codes: Lanes) -> None:
        _store_bytes(out, at, first, codes)

    def encode(
        self, points: Placed, point: int, centre: Array, is_row: bool, out: Coded, at: int
    ) -> None:
        scale = self.code_unit(points, point, centre)
        gain = np.float32(1) / scale
        total = squares = splat(np.int32(0), 16)
        lost = lean = splat(np.float32(0), 16)
        for first in range(0, len(centre), 16):
            values = _offset(points, point, centre, first) * gain
            codes = convert(values, np.int32)
            self.store_codes(out, at, first, codes + self.product.bias * is_row)
            rounded = convert(codes, np.float32)
            rest = values - rounded
            total, squares = total + codes, squares + codes * codes
            lost, lean = multiply_add(rest, rest, lost), multiply_add(rest, rounded, lean)
        length = scale * math.sqrt(np.float32(sum_of(squares)))
        rounding = scale * math.sqrt(sum_of(lost))
        # All that `rest` misses: the point's own error, and the float32 steps here.
        unseen = 0.002 * rounding + SLACK * length + 1.01 * points.errors[point]
        out.offsets[at] = -self.product.bias * sum_of(total)
        out.terms[SCALE, at], out.terms[SIZE, at] = scale, length * length * (1 - SLACK)
        out.terms[ERROR, at], out.terms[LENGTH, at] = rounding + unseen, length * 1.001
        out.terms[LEAN, at] = sum_of(lean) * scale * scale - length * unseen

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
        """The better of two bounds. Writing q = q′ + u and x = x′ + v,

        |q − x|² ≥ |q′ − x′|² + 2(q′ − x′)·(u − v)
                 ≥ |q′ − x′|² + 2(q′·u + x′·v − |q′||v| − |x′||u|),
        which wins where neighbours are farther from each other than from the centre.
        """
        panel, own = self.product.panel, queries.terms[:, at]
        squares = self.squares(sums, rows, queries, at) + own[SIZE]
        if len(queries.words[at]) <= 16:  # Measuring such short rows costs less than the second.
            return _by_triangle(self, squares, rows, queries, at)
        leans = panel.read(rows, (LEAN, 0)) + own[LEAN]
        worst = (
            panel.read(rows, (ERROR, 0)) * own[LENGTH] + panel.read(rows, (LENGTH, 0)) * own[ERROR]
        )
        by_parts = sqrt(larger(squares + 2 * (leans - worst), 0))
        return larger(by_parts, _by_triangle(self, squares, rows, queries, at))


@methods
@borrows(ByteScreen.passes)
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

    def floors(self, sums: Lanes, rows: Array, queries: Coded, at: int) -> Lanes:
        squares = self.squares(sums, rows, queries, at) + queries.terms[SIZE, at]
        return _by_triangle(self, squares, rows, queries, at)


@methods
@borrows(ByteScreen.encode, ByteScreen.squares, ByteScreen.passes, FloatScreen.floors)
class ShortScreen(NamedTuple):
    """Euclidean, on codes of two bytes: half as fast as bytes, and almost no row passes in vain."""

    product: Any

    def code_unit(self, points: Placed, point: int, centre: Array) -> Any:
        """By Cauchy–Schwarz, codes no longer than √2³¹ = 46,341 have dot products that fit."""
        extent, squares = splat(np.float32(TINY), 16), splat(np.float32(0), 16)
        for first in range(0, len(centre), 16):
            values = _offset(points, point, centre, first)
            extent, squares = larger(extent, abs(values)), multiply_add(values, values, squares)
        # Rounding lengthens the codes by up to ½√WIDEST_BYTES = 128.
        by_length = np.float32(math.sqrt(sum_of(squares)) / 46_000)
        return max(by_length, largest_of(extent) / np.float32(self.product.levels))

    def store_codes(self, out: Coded, at: int, first: int, codes: Lanes) -> None:
        store(out.words, (at, first // 2), reinterpret(convert(codes, np.int16), np.int32))


@methods
@borrows(FloatScreen.encode)
class TermScreen(NamedTuple):
    """Any other norm, summed in float32. Distances shrink by `keep` to cover its rounding."""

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
class GridScreen(NamedTuple):
    """Manhattan, on one grid of bytes for all points: Σ|a − b| = Σa + Σb − 2 Σ min(a, b).

    A point beyond the grid is clamped to its edge, which only shrinks distances. SIZE is Σa.
    """

    product: Any
    step: float

    def encode(
        self, points: Placed, point: int, centre: Array, is_row: bool, out: Coded, at: int
    ) -> None:
        total, lost = splat(np.int32(0), 16), splat(np.float32(0), 16)
        for first in range(0, len(centre), 16):
            values = _offset(points, point, centre, first) * (1 / self.step)
            values = smaller(255, larger(0, values))
            codes = convert(values, np.int32)
            _store_bytes(out, at, first, codes)
            total, lost = total + codes, lost + abs(values - convert(codes, np.float32))
        out.terms[SIZE, at] = sum_of(total)
        steps = 1.002 * sum_of(lost) + SLACK * sum_of(total)
        out.terms[ERROR, at] = self.step * steps + 1.01 * points.errors[point]

    def floors(self, sums: Lanes, rows: Array, queries: Coded, at: int) -> Lanes:
        panel, shared = self.product.panel, convert(sums, np.float32)
        steps = (panel.read(rows, (SIZE, 0)) - shared) + (queries.terms[SIZE, at] - shared)
        return steps * self.step - panel.read(rows, (ERROR, 0)) - queries.terms[ERROR, at]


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
