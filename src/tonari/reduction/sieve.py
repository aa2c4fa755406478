"""A quick way for narrow rows to meet a few newly kept ones.

A search starts each query from nothing, but here a row already knows a distance that few newcomers
beat. So the newcomers are screened against it in float32, many at a time. Like an engine, the
screen only discards: what survives is measured by the metric's gauge.
"""

from typing import Any, NamedTuple

import numpy as np

from tonari.columns.matrices import is_sparse
from tonari.metrics.gauges import NARROW, Normed
from tonari.metrics.norms import Squares
from tonari.reduction.cover import OWN, RIVAL, Cover, is_needed, meet
from tonari.runtime.arrays import Array, Floats, aligned_zeros, spread_sample
from tonari.runtime.compiler import inlined, kernel, methods
from tonari.runtime.ranking import keys_of, least_above, position_of
from tonari.runtime.threads import in_blocks
from tonari.runtime.vectors import Lanes, load, multiply_add, smallest_of, splat, where
from tonari.search.corpus import Corpus

_LANES = 64
# Fewer rows do not repay the compiling, and among more newcomers' cells a tree is quicker.
_FEWEST_ROWS, _MOST_CELLS = 1000, 1 << 16
# Newcomers are met so many cells at a time, which stay in the processor's first cache.
_CACHED_CELLS = 6 << 10
_CENTRE_ROWS = 255


@methods
class _FusedSquares(NamedTuple):
    """`Squares` for the screen alone, where CPUs may round differently."""

    homogeneous: bool = True

    def add(self, total: Lanes, difference: Lanes, column: int) -> Lanes:
        return multiply_add(difference, difference, total)


class Sieve(NamedTuple):
    gauge: Any  # Over float64 rows, which serve as its queries too.
    norm: Any  # Sums what the gauge's norm does.
    points: Array  # The rows, centred and times `unit`, in float32. None is beyond ±1.
    unit: float
    # Rounding moves a point by 2⁻²⁴ of its size, and a point within d of q is no larger than
    # |q| + d. So it adds under 2⁻²² |q|₁ to d, besides a share of d that `_ceiling` allows for.
    slack: Floats


def sieve_for(corpus: Corpus) -> Sieve | None:
    """None unless the rows are many and narrow, and their distance is a plain norm."""
    if len(corpus) < _FEWEST_ROWS or corpus.space.width > NARROW or is_sparse(corpus.rows):
        return None
    gauge = corpus.space.bind(corpus.rows, corpus.options.n_jobs).gauge
    if not (isinstance(gauge, Normed) and gauge.norm.homogeneous):
        return None
    rows = np.array(gauge.rows, np.float64, order="C")
    centre = np.median(rows[spread_sample(len(rows), _CENTRE_ROWS)], axis=0)
    with np.errstate(over="ignore"):
        points = (rows - centre) * gauge.factors
    if not 1e-100 < (largest := float(np.abs(points).max(initial=0))) < 1e100:
        return None
    points = (points / largest).astype(np.float32)
    slack = np.einsum("ij->i", np.abs(points), dtype=np.float64) * 2.0**-22 + 1e-18  # Underflow.
    norm = _FusedSquares() if isinstance(gauge.norm, Squares) else gauge.norm
    return Sieve(gauge._replace(rows=rows), norm, points, 1 / largest, slack)


@inlined
def _ceiling(cover: Cover, sieve: Sieve, row: int) -> Any:
    """Above the key of the float32 total of a row that is the nearest so far, or ties with it."""
    nearest = min(cover.distances[row, OWN], cover.distances[row, RIVAL])
    return np.float32(sieve.gauge.norm.power((nearest * sieve.unit + sieve.slack[row]) * 1.0003))


@inlined
def _screen(cover: Cover, sieve: Sieve, row: int, others: Array, panels: Array) -> None:
    gauge, ceiling = sieve.gauge, _ceiling(cover, sieve, row)
    for panel in range((len(others) + _LANES - 1) // _LANES):
        totals = splat(np.float32(0), _LANES)
        for column in range(panels.shape[1]):
            differences = load(panels, (panel, column, 0), _LANES) - sieve.points[row, column]
            totals = sieve.norm.add(totals, differences, column)
        near, left = totals <= ceiling, len(others) - panel * _LANES
        near &= -1 if left >= _LANES else (1 << left) - 1
        if not near:
            continue
        keys = where(near, keys_of(totals, 0), np.inf)
        key = smallest_of(keys)
        while key < ceiling:
            other = others[panel * _LANES + position_of(key)]
            meet(cover, row, other, gauge.measure(gauge.rows, row, other))
            ceiling, key = _ceiling(cover, sieve, row), least_above(keys, key)


@kernel
def _sift(cover: Cover, sieve: Sieve, rows: Array, others: Array, count: int, panels: Array) -> int:
    """Each row meets the first `count` others. While there is room, a needed row joins them."""
    for row in rows:
        _screen(cover, sieve, row, others[:count], panels)
        if count < len(others) and is_needed(cover, row):
            for column in range(panels.shape[1]):
                panels[count // _LANES, column, count % _LANES] = sieve.points[row, column]
            cover.kept[row], others[count] = True, row
            count += 1
    return count


def _panels(sieve: Sieve, count: int) -> Array:
    """Room for so many points, in the shape (panels, columns, lanes)."""
    return aligned_zeros((-(-count // _LANES), sieve.points.shape[1], _LANES), np.float32)


def suits(sieve: Sieve, newcomers: int) -> bool:
    return bool(newcomers * sieve.points.shape[1] <= _MOST_CELLS)


def introduce(cover: Cover, sieve: Sieve, others: Array, rows: Array, n_jobs: int | None) -> None:
    """Compare rows with newly kept ones."""
    panels, places = _panels(sieve, len(others)), np.arange(len(others))
    panels[places // _LANES, :, places % _LANES] = sieve.points[others]
    step = _CACHED_CELLS // panels[0].size

    def work(start: int, stop: int) -> None:
        for first in range(0, len(panels), step):
            some = others[first * _LANES : (first + step) * _LANES]
            _sift(cover, sieve, rows[start:stop], some, len(some), panels[first:])

    in_blocks(work, len(rows), 40 + panels.size / 20, n_jobs, name="Condensing")


def absorb(cover: Cover, sieve: Sieve, block: Array) -> Array:
    """Hart's step for each row of a block in turn. Gives those that are kept."""
    added = np.empty(len(block), np.int64)
    return added[: _sift(cover, sieve, block, added, 0, _panels(sieve, len(block)))]
