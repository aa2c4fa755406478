"""Random numbers that depend on a seed and a query's values alone, not on its batch."""

from typing import Any

import numpy as np

from tonari.columns.matrices import dense_floats, is_sparse, row_blocks
from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.runtime.compiler import inlined


@inlined
def mix(value: Any) -> Any:
    """SplitMix64's finishing steps, for a uint64 or an array: each bit affects every other."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def _cell_codes(values: Floats, columns: Array) -> Array:
    """Zero for a zero, so that a sparse row draws as its dense form does."""
    bits = np.where(np.isnan(values), np.inf, values).view(np.uint64)
    return np.where(values == 0, np.uint64(0), mix(mix(bits) + columns.astype(np.uint64)))


def draws_for(queries: Matrix, seed: int) -> Array:
    if is_sparse(queries):
        running = np.append(np.uint64(0), np.cumsum(_cell_codes(queries.data, queries.indices)))
        sums = np.diff(running[queries.indptr])
    else:
        columns = np.arange(queries.shape[1])
        blocks = (dense_floats(queries[block]) for block in row_blocks(queries))
        sums = np.concatenate([_cell_codes(block, columns).sum(axis=1) for block in blocks])
    return np.asarray(mix(mix(sums) + np.uint64(seed % 2**64)))
