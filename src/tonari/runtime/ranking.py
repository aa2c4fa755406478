"""Taking a vector's values in rising order, without a branch.

A *key* is a float whose last 10 bits are replaced by its position. So keys differ, the least one
says where it is, and each is within 1,024 units in the last place of its value.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types

from tonari.runtime.compiler import inlined
from tonari.runtime.vectors import I64, Lanes, Vector, instruction, smallest_of, where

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
