"""Names for the array types that the package passes around."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
# A two-dimensional NumPy array, or a SciPy CSR array, which has no type information.
Matrix: TypeAlias = Any
Span: TypeAlias = tuple[int, int]  # The positions from one up to another.

CACHE_LINE = 64


def frozen(array: Array) -> Array:
    """A read-only view. Kernels always see training rows this way, so they compile only once."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = np.dtype(dtype).itemsize * math.prod(shape)
    raw = np.empty(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    array = aligned_empty(shape, dtype)
    array.fill(0)
    return array


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def spread_sample(count: int, size: int) -> Array:
    """Up to `size` ascending positions below `count`. Fixed, but blind to periods in the data."""
    if count <= size:
        return np.arange(count)
    edges = np.arange(size + 1) * count // size
    jitter = np.arange(size) * 2654435761 >> 7
    positions: Array = edges[:-1] + jitter % np.diff(edges)
    return positions


def ragged_range(starts: Array, counts: Array) -> Array:
    """The ranges `start .. start + count`, one after another."""
    ends = np.cumsum(counts)
    positions: Array = np.repeat(starts - (ends - counts), counts)
    return positions + np.arange(len(positions))
