"""Checking and storing matrices of numbers, dense or sparse."""

import mmap
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from tonari.runtime.arrays import Array, Floats, Matrix, frozen
from tonari.runtime.compiler import kernel
from tonari.runtime.threads import in_blocks

# Squares of differences of such values, summed over any number of columns, still fit in float64.
LARGEST_VALUE = 1e150
# A block of this many cells stays in cache between the passes that NumPy makes over it.
_BLOCK_CELLS = 1 << 17


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # If it was never imported, X is not one of its own.
    return type(X) is not np.ndarray and sparse is not None and bool(sparse.issparse(X))


def as_array(values: Any) -> Array:
    """An array from a list, series or tensor, not copied where possible. Numbers stay numbers."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        values = (values.float() if values.dtype == torch.bfloat16 else values).numpy()
    arrow = sys.modules.get("pyarrow")
    if arrow is not None and isinstance(values, arrow.ChunkedArray) and values.null_count:
        return np.array(values.to_pylist(), object)  # Arrow would fill a category's gaps.
    if arrow is not None and isinstance(values, arrow.Table):
        return np.column_stack([as_array(column) for column in values.columns])
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        blank = np.array(np.nan if values.dtype.kind in "biuf" else None)
        return np.where(values.mask, blank, values.data)
    if isinstance(values, list | tuple) and values and isinstance(values[0], str):
        return np.asarray(values, dtype=object)
    array = np.asarray(values)
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)
    return array


def as_csr(X: Any) -> Matrix:
    """A float64 copy in compressed rows, with columns in order and each listed once."""
    from scipy.sparse import csr_array

    rows = csr_array(X, dtype=np.float64, copy=True)
    rows.check_format(full_check=True)
    rows.sum_duplicates()
    return rows


def check_shape(X: Matrix) -> None:
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: distances need real numbers.")
    if X.ndim != 2:
        raise ValueError(
            f"Expected 2D array, got {X.ndim}D array instead. Reshape your data to (rows, "
            "columns): X.reshape(1, -1) for one row, X.reshape(-1, 1) for one column."
        )
    for extent, unit in zip(X.shape, ("sample(s)", "feature(s)"), strict=True):
        if not extent:
            raise ValueError(
                f"X is empty. Found array with 0 {unit} (shape={X.shape}) while a minimum of 1 "
                "is required."
            )


def check_values(values: Array, allow_missing: bool) -> None:
    if values.dtype.kind != "f" or not values.size:
        return
    # One pass in the usual case: a NaN, an infinity or a huge value makes both extremes suspect.
    if float(values.max()) <= LARGEST_VALUE and float(values.min()) >= -LARGEST_VALUE:
        return
    if np.isinf(values).any():
        raise ValueError("Input X contains infinity.")
    if (np.abs(values) > np.float64(LARGEST_VALUE)).any():
        raise ValueError(f"Input X contains a value beyond ±{LARGEST_VALUE:g}; rescale it.")
    if not allow_missing:
        raise ValueError(
            "Input X contains NaN. Fill the missing cells, or use metric='nan_euclidean' or "
            "metric='gower', which accept them."
        )


def _storage_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """A type that kernels read and that gives each value's float64 unchanged."""
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    if dtype.itemsize >= 8:
        return np.dtype(np.float64)
    return np.dtype(np.float32) if dtype.kind == "f" else dtype.newbyteorder("=")


def is_mapped(X: Matrix) -> bool:
    """Whether X lies in a memory map that was opened read-only."""
    while isinstance(X, np.ndarray | memoryview):
        X = X.base if isinstance(X, np.ndarray) else X.obj
    return isinstance(X, mmap.mmap) and memoryview(X).readonly


def row_blocks(X: Matrix) -> Iterator[slice]:
    size = max(1, _BLOCK_CELLS // X.shape[1])
    return (slice(start, start + size) for start in range(0, X.shape[0], size))


@cache
def _halves() -> Array:
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


@kernel
def _widen(bits: Array, halves: Array, out: Array) -> None:
    """float16 to float32 by a table, which is several times faster than NumPy's cast."""
    for row in range(len(bits)):
        for column in range(bits.shape[1]):
            out[row, column] = halves[bits[row, column]]


def store(X: Matrix, allow_missing: bool, n_jobs: int | None) -> Matrix:
    """Checked training rows that nobody else can change: a copy, or a read-only memory map."""
    if is_sparse(X):
        check_values(X.data, allow_missing)
        return X  # `as_csr` made this copy.
    kind = _storage_type(X.dtype)
    shared = is_mapped(X) and X.flags.c_contiguous and X.flags.aligned and X.dtype == kind
    halves = X.dtype == np.float16 and X.flags.c_contiguous and X.size > _BLOCK_CELLS
    rows = X if shared else np.empty(X.shape, kind)

    def copy(start: int, stop: int) -> None:
        source, target = X[start:stop], rows[start:stop]
        for block in row_blocks(source):
            if halves:
                _widen(frozen(source[block]).view(np.uint16), _halves(), target[block])
            elif not shared:
                target[block] = source[block]
            check_values(target[block], allow_missing)

    in_blocks(copy, len(X), X.shape[1] * kind.itemsize / 8, n_jobs, name="Reading rows")
    return frozen(rows)


def stack(parts: list[Matrix]) -> Matrix:
    """Stored rows, one part after another."""
    if len(parts) == 1:
        return parts[0]
    if is_sparse(parts[0]):
        from scipy.sparse import vstack

        return vstack(parts, format="csr")
    kind = _storage_type(np.result_type(*parts))
    return frozen(np.concatenate(parts, dtype=kind))


def take_rows(X: Matrix, rows: Array) -> Matrix:
    """Some stored rows, themselves fit to be stored."""
    return X[rows] if is_sparse(X) else frozen(X.take(rows, axis=0))


def readable_floats(X: Matrix, also: type = np.float64) -> Array:
    """`dense_floats`, or X itself if a kernel can read it as float64 or `also` as another type."""
    is_ready = type(X) is np.ndarray and X.dtype in (np.float64, also) and X.flags.carray
    return X if is_ready else dense_floats(X)


def dense_floats(X: Matrix) -> Floats:
    """A fresh C-contiguous float64 copy of a block."""
    return np.array(X.toarray() if is_sparse(X) else X, np.float64, order="C")
