"""Distances between a prepared query and a stored dense row.

Every gauge here has a floor: `norm` over `factors * (query − coordinates)`, where `place` gives a
row's coordinates from its first `len(factors)` stored values. `refine` is `measure` for a caller
that has already summed the floor in column order, and so may not need the row again.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tonari.metrics.norms import Largest, Powers
from tonari.runtime.arrays import Array, Floats
from tonari.runtime.compiler import borrows, inlined, methods
from tonari.runtime.vectors import Lanes, convert, first_lanes, load, splat, where

# Up to this many columns are summed in order, as the tree's leaves sum them. More are summed in
# 16 lanes. The order depends on nothing else, so every engine and CPU gets the same bits.
NARROW = 24
# Unit vectors that differ only by their own rounding are this close.
_SAME_DIRECTION = 1e-28


@inlined
def _differences(gauge: Any, queries: Floats, query: int, row: int, first: int) -> Lanes:
    cells = gauge.place(convert(load(gauge.rows, (row, first), 16), np.float64), row)
    return (load(queries, (query, first), 16) - cells) * load(gauge.factors, first, 16)


@inlined
def fold(norm: Any, gauge: Any, queries: Floats, query: int, row: int) -> Any:
    """The norm's total over the columns of one pair."""
    width, total = len(gauge.factors), 0.0
    if width > NARROW:
        totals = splat(0.0, 16)
        for first in range(0, width - 16, 16):
            totals = norm.add(totals, _differences(gauge, queries, query, row, first), first)
        last = _differences(gauge, queries, query, row, width - 16)
        fresh = where(first_lanes(-width % 16), 0.0, last)  # It may overlap the one before.
        return norm.across(norm.add(totals, fresh, width - 16))
    for column in range(width):
        cell = gauge.place(np.float64(gauge.rows[row, column]), row)
        total = norm.add(total, (queries[query, column] - cell) * gauge.factors[column], column)
    return total


@methods
class Normed(NamedTuple):
    """A distance that is its own floor: Euclidean, Manhattan, Chebyshev, Hamming."""

    norm: Any
    rows: Array
    factors: Floats

    def place(self, values: Lanes, row: int) -> Lanes:
        return values

    def measure(self, queries: Floats, query: int, row: int) -> Any:
        return self.norm.root(fold(self.norm, self, queries, query, row))

    def refine(self, total: float, queries: Floats, query: int, row: int) -> Any:
        return self.norm.root(total)

    def reach(self, limit: float) -> float:
        return limit


@methods
@borrows(Normed.place)
class Minkowski(NamedTuple):
    """Any other p. By Hölder's inequality the floor is at most `stretch` times the distance."""

    norm: Any
    rows: Array
    factors: Floats
    p: float
    stretch: float

    def measure(self, queries: Floats, query: int, row: int) -> Any:
        largest = fold(Largest(True), self, queries, query, row)
        if largest < 1e-300 or largest == np.inf:
            return largest
        powers = Powers(self.p, largest)
        return powers.root(fold(powers, self, queries, query, row))

    def refine(self, total: float, queries: Floats, query: int, row: int) -> Any:
        return self.measure(queries, query, row)

    def reach(self, limit: float) -> float:
        return limit * self.stretch


@inlined
def angular_distance(squares: float, either_is_zero: bool) -> float:
    """Cosine distance from the squared distance between unit vectors."""
    if either_is_zero:
        return 1.0
    return squares / 2 if squares / 2 >= _SAME_DIRECTION else 0.0


@methods
class Angular(NamedTuple):
    """Cosine and correlation. A query is a unit vector, then 1 if it had no direction, else 0."""

    norm: Any
    rows: Array
    factors: Floats
    shifts: Floats
    gains: Floats  # Zero for a row with no direction, whose floor of at most ½ is still a floor.

    def place(self, values: Lanes, row: int) -> Lanes:
        return (values - self.shifts[row]) * self.gains[row]

    def measure(self, queries: Floats, query: int, row: int) -> Any:
        return self.refine(fold(self.norm, self, queries, query, row), queries, query, row)

    def refine(self, total: float, queries: Floats, query: int, row: int) -> Any:
        blank = self.gains[row] == 0 or queries[query, len(self.factors)] != 0
        return angular_distance(total, blank)

    def reach(self, limit: float) -> float:
        return math.sqrt(2 * (limit + _SAME_DIRECTION))


@methods
@borrows(Normed.place, Minkowski.refine)
class Haversine(NamedTuple):
    """Rows and queries are (x, y, z, latitude, longitude, cos latitude). The floor is the chord."""

    norm: Any
    rows: Array
    factors: Floats

    def measure(self, queries: Floats, query: int, row: int) -> Any:
        north = math.sin((queries[query, 3] - self.rows[row, 3]) / 2)
        east = math.sin((queries[query, 4] - self.rows[row, 4]) / 2)
        half_chord_squared = north * north + queries[query, 5] * self.rows[row, 5] * east * east
        return 2 * math.asin(math.sqrt(min(max(half_chord_squared, 0.0), 1.0)))

    def reach(self, limit: float) -> float:
        return limit + 1e-14  # A chord is shorter than its arc; the rest covers rounding x, y, z.


@methods
@borrows(Normed.place, Normed.reach)
class Gappy(NamedTuple):
    """Gower and `nan_euclidean`, where cells may be missing.

    If gaps are skipped, the total is scaled up to all columns, so the floor stays below it.
    """

    norm: Any
    rows: Array
    factors: Floats
    skips_gaps: bool

    def measure(self, queries: Floats, query: int, row: int) -> Any:
        width, total, present = len(self.factors), 0.0, 0
        for column in range(width):
            difference = (queries[query, column] - self.rows[row, column]) * self.factors[column]
            total = self.norm.add(total, difference, column)
            present += difference == difference
        if not self.skips_gaps:
            return self.norm.root(total)
        return self.norm.root(total * (width / present)) if present else np.inf

    def refine(self, total: float, queries: Floats, query: int, row: int) -> Any:
        return self.measure(queries, query, row) if self.skips_gaps else self.norm.root(total)
