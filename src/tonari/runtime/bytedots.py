"""x86 instructions that multiply small integers, several to a 32-bit lane.

With bytes, `rows` holds unsigned ones and `query` signed ones. A lane's sum may wrap on the way;
it is right whenever the final value fits in 32 bits.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from tonari.runtime.vectors import address, call, instruction, pick

I8, I16 = ir.IntType(8), ir.IntType(16)


def _by_register(lanes: int, step: Callable[..., Any]) -> Any:
    """An instruction over (sums, rows, query word) that applies `step` to `lanes` at a time."""

    @instruction
    def dots(_: Any, sums: Any, rows: Any, query: Any) -> Any:
        def emit(context: Any, builder: Any, called: Any, args: Any) -> Any:
            parts = [
                step(builder, *(pick(builder, v, v, range(first, first + lanes)) for v in args))
                for first in range(0, sums.lanes, lanes)
            ]
            while len(parts) > 1:
                both = range(2 * parts[0].type.count)
                parts = [
                    pick(builder, parts[i], parts[i + 1], both) for i in range(0, len(parts), 2)
                ]
            return parts[0]

        return sums(sums, sums, sums), emit

    return dots


def _vnni(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
    if binding.llvm_version_info[0] >= 22:  # Earlier versions declare the bytes as 32-bit lanes.
        rows, query = (builder.bitcast(v, ir.VectorType(I8, 64)) for v in (rows, query))
    return call(builder, "llvm.x86.avx512.vpdpbusd.512", sums.type, sums, rows, query)


def _avx2(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
    shorts = ir.VectorType(I16, 16)
    rows, query = (builder.bitcast(v, ir.VectorType(I8, 32)) for v in (rows, query))
    pairs = call(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, rows, query)
    fours = call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, shorts([1] * 16))
    return builder.add(sums, fours)


def _shorts(name: str) -> Callable[..., Any]:
    def step(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
        pairs = (builder.bitcast(v, ir.VectorType(I16, 2 * sums.type.count)) for v in (rows, query))
        return builder.add(sums, call(builder, f"llvm.x86.{name}", sums.type, *pairs))

    return step


# Two signed 16-bit codes to a lane. LLVM fuses the first into VNNI's `vpdpwssd`.
add_short_dots_512 = _by_register(16, _shorts("avx512.pmaddw.d.512"))
add_short_dots_256 = _by_register(8, _shorts("avx2.pmadd.wd"))
add_dots_vnni = _by_register(16, _vnni)
# Sums of two products saturate at 32,767: rows up to 180 and queries within ±90 stay below it.
add_dots_avx2 = _by_register(8, _avx2)


@instruction
def lesser_bytes(_: Any, rows: Any, query: Any) -> Any:
    """The lesser of each pair of bytes, both unsigned."""

    def emit(context: Any, builder: Any, called: Any, args: Any) -> Any:
        a, b = (builder.bitcast(v, ir.VectorType(I8, 4 * rows.lanes)) for v in args)
        return builder.bitcast(builder.select(builder.icmp_unsigned("<", a, b), a, b), args[0].type)

    return rows(rows, rows), emit


def _tile_instruction(name: str, builder: Any, *args: Any) -> None:
    call(builder, f"llvm.x86.{name}", ir.VoidType(), *args)


@instruction
def configure_tiles(_: Any) -> Any:
    """Make all eight AMX tiles 16 rows of 64 bytes, in this thread."""
    layout = [1] + [0] * 15 + [64, 0] * 8 + [0] * 16 + [16] * 8 + [0] * 8

    def emit(context: Any, builder: Any, called: Any, args: Any) -> None:
        stored = cgutils.alloca_once_value(builder, ir.ArrayType(I8, 64)(layout))
        _tile_instruction("ldtilecfg", builder, builder.bitcast(stored, cgutils.voidptr_t))

    return types.void(), emit


@instruction
def release_tiles(_: Any) -> Any:
    return types.void(), lambda c, builder, s, args: _tile_instruction("tilerelease", builder)


@instruction
def zero_tile(_: Any, tile: Any) -> Any:
    number = I8(tile.literal_value)
    return types.void(tile), lambda c, builder, s, a: _tile_instruction("tilezero", builder, number)


def _tile_transfer(name: str) -> Any:
    @instruction
    def transfer(_: Any, tile: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, called: Any, args: Any) -> None:
            corner = address(context, builder, called.args[1:], args[1], args[2], 16)
            strides = context.make_array(array)(context, builder, args[1]).strides
            stride = builder.extract_value(strides, array.ndim - 2)
            start = builder.bitcast(corner, cgutils.voidptr_t)
            _tile_instruction(name, builder, I8(tile.literal_value), start, stride)

        return types.void(tile, array, index), emit

    return transfer


# Between a tile and the 16 × 16 words of an int32 array whose top left corner is at an index.
load_tile = _tile_transfer("tileloadd64")
store_tile = _tile_transfer("tilestored64")


@instruction
def add_tile_dots(_: Any, sums: Any, queries: Any, rows: Any) -> Any:
    """sums[i, j] += the dot product of line i of `queries` with column j of `rows`."""
    tiles = [I8(tile.literal_value) for tile in (sums, queries, rows)]

    def emit(context: Any, builder: Any, called: Any, args: Any) -> None:
        _tile_instruction("tdpbsud", builder, *tiles)

    return types.void(sums, queries, rows), emit
