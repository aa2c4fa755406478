"""Ways to fold the differences of columns into one figure.

`add` takes in one column's difference, `root` turns the total into a distance and `power` is its
inverse. All take numbers or vectors. `add` never falls as |difference| grows, which is what lets a
bounding box or a rounded row give a lower bound. In a homogeneous norm, scaling every difference
scales the distance.
"""

from typing import NamedTuple

from tonari.runtime.arrays import Array
from tonari.runtime.compiler import borrows, methods
from tonari.runtime.vectors import Lanes, larger, largest_of, sqrt, sum_of, where


@methods
class Squares(NamedTuple):
    homogeneous: bool = True

    def add(self, total: Lanes, difference: Lanes, column: int) -> Lanes:
        return total + difference * difference

    def across(self, totals: Lanes) -> Lanes:
        return sum_of(totals)

    def root(self, total: Lanes) -> Lanes:
        return sqrt(total)

    def power(self, distance: float) -> float:
        return distance * distance

    def overlap(self, a: float, b: float) -> float:
        """How much less a column adds when it holds a and b than if each faced a zero."""
        return 2 * a * b


@methods
@borrows(Squares.root, Squares.power)
class PresentSquares(NamedTuple):
    """Squares over the columns where both cells are present."""

    homogeneous: bool = True

    def add(self, total: Lanes, difference: Lanes, column: int) -> Lanes:
        return total + larger(difference * difference, 0.0)


@methods
@borrows(Squares.across)
class Absolutes(NamedTuple):
    homogeneous: bool = True

    def add(self, total: Lanes, difference: Lanes, column: int) -> Lanes:
        return total + abs(difference)

    def root(self, total: Lanes) -> Lanes:
        return total

    def power(self, distance: float) -> float:
        return distance

    def overlap(self, a: float, b: float) -> float:
        return abs(a) + abs(b) - abs(a - b)


@methods
@borrows(Absolutes.root, Absolutes.power)
class Largest(NamedTuple):
    homogeneous: bool = True

    def add(self, total: Lanes, difference: Lanes, column: int) -> Lanes:
        return larger(total, abs(difference))

    def across(self, totals: Lanes) -> Lanes:
        return largest_of(totals)


@methods
@borrows(Squares.across)
class Powers(NamedTuple):
    """The p-th powers of differences as shares of the largest, so that none overflows."""

    p: float
    largest: float

    def add(self, total: Lanes, difference: Lanes, column: int) -> Lanes:
        share = abs(difference) * (1 / self.largest)
        if self.p > 16 or self.p != int(self.p):
            return total + share**self.p
        term = share
        for _ in range(int(self.p) - 1):
            term = term * share
        return total + term

    def root(self, total: Lanes) -> Lanes:
        return self.largest * total ** (1 / self.p)


@methods
@borrows(Squares.across)
class Mismatches(NamedTuple):
    """The share of columns that differ."""

    columns: float
    homogeneous: bool = False

    def add(self, total: Lanes, difference: Lanes, column: int) -> Lanes:
        return where(difference != 0, total + 1, total)

    def root(self, total: Lanes) -> Lanes:
        return total / self.columns

    def power(self, distance: float) -> float:
        return distance * self.columns


@methods
@borrows(Mismatches.root, Mismatches.power)
class GowerTerms(NamedTuple):
    """The mean over columns of |difference|, of a category's mismatch, or of a gap's charge."""

    columns: float
    is_category: Array
    gap_charges: Array
    homogeneous: bool = False

    def add(self, total: Lanes, difference: Lanes, column: int) -> Lanes:
        if self.is_category[column]:
            present = where(difference != 0, total + 1, total)
        else:
            present = total + abs(difference)
        return where(difference == difference, present, total + self.gap_charges[column])
