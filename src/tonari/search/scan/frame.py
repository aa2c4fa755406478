"""Rows as float32 points: centred, brought to a unit near 1, and clamped."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tonari.metrics.gauges import Normed
from tonari.metrics.norms import Squares
from tonari.runtime.arrays import Array, Floats, frozen, round_up, spread_sample
from tonari.runtime.compiler import branchy_kernel, inlined
from tonari.runtime.vectors import (
    Lanes,
    convert,
    larger,
    load,
    prefetch,
    smaller,
    splat,
    store,
    sum_of,
)
from tonari.search.scan.products import Multiplier

# Twice float32's rounding error, which leaves room for the float64 steps before it.
EPSILON = 2.0**-23
# Clamping only shrinks differences, and keeps sums of squares far inside float32's range.
_CLAMP = 1e12
# Added to every error: its square covers whatever underflows.
TINY = 1e-15


class Placed(NamedTuple):
    """Points, padded with zeros to a multiple of 16 columns."""

    values: Array
    lengths: Array  # At least each point's Euclidean length.
    errors: Array  # At least how far rounding has moved it.

    def take(self, positions: Array | slice) -> "Placed":
        return Placed(self.values[positions], self.lengths[positions], self.errors[positions])


@inlined
def _clamped(values: Lanes) -> Lanes:
    return smaller(_CLAMP, larger(-_CLAMP, values))  # A missing cell stays NaN.


@branchy_kernel
def _place(
    gauge: Any, rows: Array, centre: Floats, gains: Floats, out: Array, lengths: Array
) -> None:
    width = len(centre)
    ahead = min(1 + 256 // width, 12)  # Rows on their way from memory.
    for at in range(len(rows)):
        row, coming, squares = rows[at], rows[min(at + ahead, len(rows) - 1)], splat(0.0, 16)
        for first in range(0, width - 15, 16):
            prefetch(gauge.rows, (coming, first))
            cells = gauge.place(convert(load(gauge.rows, (row, first), 16), np.float64), row)
            values = _clamped((cells - load(centre, first, 16)) * load(gains, first, 16))
            store(out, (at, first), convert(values, np.float32))
            squares = squares + larger(values * values, 0.0)
        total = sum_of(squares)
        if width % 16:
            prefetch(gauge.rows, (coming, width - width % 16))
            prefetch(gauge.rows, (coming, width - 1))
            store(out, (at, width - width % 16), splat(np.float32(0), 16))
        for column in range(width - width % 16, width):
            cell = gauge.place(np.float64(gauge.rows[row, column]), row)
            value = _clamped((cell - centre[column]) * gains[column])
            out[at, column], total = value, total + larger(value * value, 0.0)
        lengths[at] = math.sqrt(total) * 1.000001


@dataclass(frozen=True)
class Frame:
    gauge: Any
    centre: Floats
    unit: float  # A distance in the floor's norm, times this, is at least that between points.
    gains: Floats
    error_share: float  # Of a point's length.
    axes: Multiplier | None = None

    @classmethod
    def around(cls, gauge: Any) -> "Frame":
        """Medians of a sample set the centre and the unit, so that outliers move neither."""
        rows, width = spread_sample(len(gauge.rows), 31), len(gauge.factors)
        sample = gauge.place(gauge.rows[rows, :width].astype(np.float64), rows[:, None])
        centre = np.nan_to_num(np.sort(sample, axis=0)[len(rows) // 2])
        sizes = np.fmax.reduce(np.abs(sample - centre) * gauge.factors, axis=1)
        sizes = np.sort(sizes[sizes > 0])
        typical = sizes[len(sizes) // 2] if len(sizes) and gauge.norm.homogeneous else 1.0
        unit = 1 / min(max(typical, 1e-150), 1e150)
        # Any norm here is at most the sum of absolutes, which is at most √width times the length.
        share = EPSILON * (1 if isinstance(gauge.norm, Squares) else math.sqrt(width))
        return cls(gauge, centre, unit, gauge.factors * unit, share)

    def along(self, axes: Array) -> "Frame":
        """Keep only the coordinates along orthonormal axes, which shrinks Euclidean distances."""
        count, width = axes.shape
        # Each coordinate is a sum of `width` rounded products with an axis that was itself rounded.
        share = self.error_share + (width + 4) * EPSILON / 2 * 1.01 * math.sqrt(count)
        return replace(self, axes=Multiplier(axes), error_share=share)

    @property
    def width(self) -> int:
        return len(self.centre) if self.axes is None else self.axes.count

    def rows(self, rows: Array) -> Placed:
        return self._points(self.gauge, rows)

    def queries(self, queries: Floats) -> Placed:
        return self._points(Normed(Squares(), frozen(queries), self.gains), np.arange(len(queries)))

    def _points(self, gauge: Any, rows: Array) -> Placed:
        values = np.empty((len(rows), round_up(len(self.centre), 16)), np.float32)
        lengths = np.empty(len(rows), np.float32)
        _place(gauge, rows, self.centre, self.gains, values, lengths)
        errors = lengths * np.float32(self.error_share) + np.float32(TINY)
        if self.axes is None:
            return Placed(values, lengths, errors)
        return Placed(self.axes(values), lengths + errors, errors)


@dataclass(frozen=True)
class BitFrame:
    """Rows of bits are their own points."""

    gauge: Any
    unit: float = 1.0

    @property
    def width(self) -> int:
        return int(self.gauge.rows.shape[1])

    def rows(self, rows: Array) -> Placed:
        return self.queries(self.gauge.rows[rows])

    def queries(self, queries: Array) -> Placed:
        zeros = np.zeros(len(queries), np.float32)
        return Placed(np.ascontiguousarray(queries[:, : self.width]), zeros, zeros)
