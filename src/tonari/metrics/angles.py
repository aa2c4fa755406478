"""Rows as directions, for cosine and correlation. Stored rows are never copied to unit length."""

import math

import numpy as np

from tonari.columns.matrices import dense_floats, row_blocks
from tonari.metrics.gauges import NARROW, Angular, fold
from tonari.metrics.norms import Squares
from tonari.runtime.arrays import Array, Floats, frozen
from tonari.runtime.compiler import kernel
from tonari.runtime.threads import in_blocks


@kernel
def _find_gains(gauge: Angular, origin: Floats, start: int, stop: int) -> None:
    """Replace gains of 1 by those that give each row unit length."""
    for row in range(start, stop):
        squares = fold(gauge.norm, gauge, origin, 0, row)
        gauge.gains[row] = 1 / math.sqrt(squares) if squares > 1e-305 else 0.0


def angular_gauge(rows: Array, centred: bool, n_jobs: int | None) -> Angular:
    """Over stored rows, each less its own mean if `centred`."""
    count, width = rows.shape
    gauge = Angular(Squares(), rows, np.ones(width), np.zeros(count), np.ones(count))
    origin, steps = np.zeros((1, width)), rows.size if width <= NARROW else math.inf

    def work(start: int, stop: int) -> None:
        own, shifts = rows[start:stop], gauge.shifts[start:stop]
        for block in row_blocks(own) if centred else ():
            values = dense_floats(own[block])
            # From the first cell, so that a constant row's mean is exactly its value.
            shifts[block] = values[:, 0] + (values - values[:, :1]).mean(axis=1)
        _find_gains.sized(steps)(gauge, origin, start, stop)

    in_blocks(work, count, width * (2 if centred else 0.2), n_jobs)
    return gauge


def unit_queries(values: Array, centred: bool) -> Floats:
    """Queries as `Angular` reads them. A query equal to a row gets that row's very bits."""
    gauge = angular_gauge(frozen(values), centred, 1)
    queries = np.empty((len(values), values.shape[1] + 1))
    shifted = values - gauge.shifts[:, None] if centred else values
    np.multiply(shifted, gauge.gains[:, None], out=queries[:, :-1])
    queries[:, -1] = gauge.gains == 0
    return queries
