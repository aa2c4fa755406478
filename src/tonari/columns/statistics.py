"""Statistics of columns, as if each row were repeated by its weight. Missing cells are skipped.

All of them read the rows a block at a time, so a memory map is never held whole.
"""

from collections.abc import Iterator

import numpy as np

from tonari.columns.matrices import dense_floats, is_sparse, row_blocks
from tonari.runtime.arrays import Floats, Matrix

SCALES = ("standard", "range", "robust")
# Differences below this may vanish anyway, and dividing by less could overflow.
_SMALLEST_SPREAD = 1e-150


def _weighted_blocks(rows: Matrix, weights: Floats | None) -> Iterator[tuple[Floats, Floats]]:
    for block in row_blocks(rows):
        values = dense_floats(rows[block])
        yield values, np.ones(len(values)) if weights is None else weights[block]


def _present_rows(rows: Matrix, weights: Floats | None) -> Matrix:
    return rows if weights is None else rows[weights > 0]


def extremes(rows: Matrix, weights: Floats | None) -> tuple[Floats, Floats]:
    """Each column's least and greatest value; NaN where it has none."""
    if is_sparse(rows):
        rows = _present_rows(rows, weights)
        return rows.min(axis=0).toarray().ravel(), rows.max(axis=0).toarray().ravel()
    low = high = np.full(rows.shape[1], np.nan)
    for block in row_blocks(rows):
        values = _present_rows(rows[block], None if weights is None else weights[block])
        if len(values):
            # NumPy reduces down a few interleaved columns slowly.
            values = np.asfortranarray(values) if values.shape[1] < 16 else values
            low, high = np.fmin(low, np.fmin.reduce(values)), np.fmax(high, np.fmax.reduce(values))
    return low, high


def moments(rows: Matrix, weights: Floats | None) -> tuple[Floats, Floats, Floats]:
    """Each column's total weight, mean, and sum of squared deviations from that mean."""
    width = rows.shape[1]
    if is_sparse(rows):
        weights = np.ones(rows.shape[0]) if weights is None else weights
        total, stored = np.full(width, weights.sum()), np.repeat(weights, np.diff(rows.indptr))
        mean = np.bincount(rows.indices, stored * rows.data, width) / total
        squares = np.bincount(rows.indices, stored * (rows.data - mean[rows.indices]) ** 2, width)
        zeros = np.maximum(total - np.bincount(rows.indices, stored, width), 0)
        return total, mean, squares + zeros * mean**2
    # Measuring from the least value keeps a large offset out of the sums, and makes a constant
    # column's deviations exactly zero.
    origin = np.nan_to_num(extremes(rows, weights)[0])
    total, mean, squares = np.zeros((3, width))
    for values, weight in _weighted_blocks(rows, weights):
        values -= origin
        missing = np.isnan(values)
        gaps = missing.any()
        if gaps:
            values[missing] = 0
        count = weight @ ~missing if gaps else np.full(width, weight.sum())
        centre = np.einsum("i,ij->j", weight, values) / np.where(count > 0, count, 1)
        values -= centre
        if gaps:
            values[missing] = 0
        # Chan's formula for joining two sets' moments.
        share = count / np.where(total + count > 0, total + count, 1)
        squares += np.einsum("i,ij,ij->j", weight, values, values)
        squares += (centre - mean) ** 2 * total * share
        mean += (centre - mean) * share
        total += count
    return total, origin + mean, squares


def covariance(rows: Matrix, weights: Floats | None) -> Floats:
    """The sample covariance, with one degree of freedom taken off as in NumPy."""
    total, mean, squares = moments(rows, weights)
    products = np.zeros((len(mean), len(mean)))
    for values, weight in _weighted_blocks(rows, weights):
        values = (values - mean) * (squares > 0)
        products += (values.T * weight) @ values
    return products / (float(total[0]) - 1 if total[0] > 1 else 1)


def _sorted_column(rows: Matrix, weights: Floats | None, column: int) -> tuple[Floats, Floats]:
    """A column's present values in order, and the weight up to and including each."""
    values = rows[:, column].astype(np.float64)
    if weights is None:
        values = np.sort(values[~np.isnan(values)])
        return values, np.arange(1.0, len(values) + 1)
    present = np.flatnonzero(~np.isnan(values) & (weights > 0))
    order = present[np.argsort(values[present])]
    return values[order], np.cumsum(weights[order])


def quartiles(rows: Matrix, weights: Floats | None) -> Floats:
    """Shape (3, columns), interpolated as by `numpy.percentile`."""
    result = np.zeros((3, rows.shape[1]))
    for column in range(rows.shape[1]):
        values, reached = _sorted_column(rows, weights, column)
        if len(values):
            part, place = np.modf(np.array([0.25, 0.5, 0.75]) * max(reached[-1] - 1, 0))
            holders = np.searchsorted(reached, [place, place + 1], side="right")
            below, above = values[np.minimum(holders, len(values) - 1)]
            result[:, column] = below + part * (above - below)
    return result


def mean_difference(rows: Matrix, weights: Floats | None, column: int, category: bool) -> float:
    """The mean |a − b| over all pairs of present cells; for a category, the share that differ."""
    values, reached = _sorted_column(rows, weights, column)
    if not len(values):
        return 0.0
    below, steps = reached / reached[-1], np.diff(values)
    if category:
        return float(1 - np.sum(np.diff(below[np.append(steps > 0, True)], prepend=0) ** 2))
    # The step between two neighbouring values is crossed by every pair with one on each side.
    return float(2 * np.sum(steps * below[:-1] * (1 - below[:-1])))


def usable_spread(spread: Floats) -> Floats:
    """A column that does not vary is left in its own unit."""
    return np.where(spread >= _SMALLEST_SPREAD, spread, 1.0)


def scaling(rows: Matrix, weights: Floats | None, scale: str) -> tuple[Floats, Floats]:
    """The centre and spread of each column: a scaled value is (value − centre) / spread."""
    if scale == "standard":
        total, centre, squares = moments(rows, weights)
        spread = np.sqrt(squares / np.where(total > 0, total, 1))
        if is_sparse(rows):
            spread[np.equal(*extremes(rows, weights))] = 0
    elif scale == "range":
        centre, high = extremes(rows, weights)
        spread = high - centre
    elif is_sparse(rows):
        raise ValueError("scale='robust' needs dense rows; use 'standard' or 'range'.")
    else:
        low, centre, high = quartiles(rows, weights)
        spread = high - low
    return np.nan_to_num(centre), usable_spread(spread)
