"""Distances that come from outside, a block at a time: SciPy's, a callable's, or given ones."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tonari.columns.matrices import dense_floats, is_sparse
from tonari.runtime.arrays import Floats, Matrix

SCIPY_NAMES = (
    "braycurtis",
    "canberra",
    "dice",
    "jensenshannon",
    "rogerstanimoto",
    "russellrao",
    "sokalsneath",
    "sqeuclidean",
    "yule",
)
WEIGHTED_SCIPY_NAMES = tuple(name for name in SCIPY_NAMES if name != "jensenshannon")
_ON_TRUTH_VALUES = ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
Distances = Callable[[Matrix, Matrix], Floats]


class Pairwise(NamedTuple):
    """`between(queries, rows[a:b])` is a matrix of distances, with NaN for an undefined one."""

    rows: Matrix
    between: Distances
    query_width: int


def outside_distances(
    metric: str | Callable[..., float], params: dict[str, Any], scaled: Callable[[Matrix], Floats]
) -> Distances:
    from scipy.spatial.distance import cdist

    def between(queries: Matrix, rows: Matrix) -> Floats:
        a, b = scaled(queries), scaled(rows)
        pair = (a != 0, b != 0) if metric in _ON_TRUTH_VALUES else (a, b)
        with np.errstate(invalid="ignore", divide="ignore"):
            distances: Floats = cdist(*pair, metric, **params)
        return distances

    return between


def given_distances(queries: Matrix, rows: Matrix) -> Floats:
    """For "precomputed": `rows` holds row numbers. What a sparse graph omits is undefined."""
    block = queries[:, rows[:, 0]]
    if not is_sparse(block):
        return dense_floats(block)
    distances, cells = np.full(block.shape, np.nan), block.tocoo()
    distances[cells.row, cells.col] = cells.data
    return distances
