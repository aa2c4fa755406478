"""Finding the least of some values, with hardly a branch.

A *key* is a float whose last 10 bits are replaced by its position. So keys differ, the least one
says where it is, and each is within 1,024 units in the last place of its value.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from tonari.runtime.arrays import Array
from tonari.runtime.compiler import inlined
from tonari.runtime.vectors import (
    I64,
    Lanes,
    Vector,
    count_bits,
    first_lanes,
    instruction,
    larger,
    largest_of,
    load,
    smaller,
    smallest_of,
    splat,
    where,
)

MOST_KEYS = 1024


@instruction
def keys_of(_: Any, values: Any, first: Any) -> Any:
    """For finite values at the positions from `first` on, a multiple of the lanes."""
    whole = Vector(types.Integer.from_bitwidth(values.dtype.bitwidth), values.lanes)

    def emit(context: Any, builder: Any, called: Any, args: Any) -> Any:
        kind = context.get_value_type(whole)
        high = builder.and_(builder.bitcast(args[0], kind), kind([-MOST_KEYS] * values.lanes))
        positions = builder.or_(args[1], kind(list(range(values.lanes))))
        return builder.bitcast(builder.or_(high, positions), args[0].type)

    return values(values, whole), emit


@instruction
def position_of(_: Any, key: Any) -> Any:
    def emit(context: Any, builder: Any, called: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(key.bitwidth))
        return builder.zext(builder.and_(bits, bits.type(MOST_KEYS - 1)), I64)

    return types.int64(key), emit


@inlined
def least_above(values: Lanes, last: Any) -> Any:
    """The least value that exceeds `last`, or infinity."""
    return smallest_of(where(values <= last, math.inf, values))


@inlined
def nth_least(values: Lanes, rank: int) -> Any:
    """The least value, or the second least for rank 2, and so on. Repeats count once."""
    value = smallest_of(values)
    for _ in range(rank - 1):
        value = least_above(values, value)
    return value


@inlined
def low_cut(values: Array, count: int, wanted: int, ceiling: Any) -> Any:
    """A float32 that the `wanted` least of `count` values do not exceed, nor many more.

    It is no higher than `ceiling`. The array must reach to a multiple of 16.
    """
    least, greatest = splat(np.float32(np.inf), 16), splat(np.float32(-np.inf), 16)
    for first in range(0, count, 16):
        some = load(values, first, 16)
        present = first_lanes(count - first) & (some <= ceiling)
        least = where(present, smaller(least, some), least)
        greatest = where(present, larger(greatest, some), greatest)
    if wanted <= 8:  # So many lanes each have a value that is no higher.
        return min(nth_least(least, wanted), ceiling)
    low, high = smallest_of(least), largest_of(greatest)
    for _ in range(32):
        middle, below = np.float32(0.5) * (low + high), 0
        for first in range(0, count, 16):
            below += count_bits(first_lanes(count - first) & (load(values, first, 16) <= middle))
        low, high = (middle, high) if below < wanted else (low, middle)
        if wanted <= below <= 1.1 * wanted or not high - low > 1e-6 * abs(high):
            break
    return high
