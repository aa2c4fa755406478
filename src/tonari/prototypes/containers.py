"""Results in the kind of container that the user's rows came in."""

from typing import Any

import narwhals as nw

from tonari.columns.matrices import as_array, is_sparse
from tonari.runtime.arrays import Array, Floats


def _as_table(values: Any) -> Any:
    table = nw.from_native(values, eager_only=True, allow_series=True, pass_through=True)
    return table if isinstance(table, nw.DataFrame | nw.Series) else None


def some_rows(values: Any, rows: Array, renumber: bool = False) -> Any:
    """A frame or series keeps its types and, unless `renumber`, its pandas index."""
    if (table := _as_table(values)) is not None:
        return (nw.maybe_reset_index(table[rows]) if renumber else table[rows]).to_native()
    if is_sparse(values):
        return values.tocsr()[rows].asformat(values.format)
    array = as_array(values)[rows]
    texts = isinstance(values, list | tuple) and all(isinstance(cell, str) for cell in array.flat)
    return array.astype(str) if texts else array


def new_rows(rows: Floats, like: Any) -> Any:
    """A copy of the rows; as a frame with the same columns, if `like` is one."""
    if (table := _as_table(like)) is None:
        return rows.copy()
    columns = dict(zip(table.columns, rows.T.copy(), strict=True))
    return nw.from_dict(columns, backend=table.implementation).to_native()
