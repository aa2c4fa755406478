"""A vector type for kernels, so that vector loops read as arithmetic.

A vector has any power-of-two number of lanes, and LLVM spreads it over the registers that the CPU
has. Operators work lane by lane and accept a number on either side. A comparison gives an integer
whose bit j holds the answer for lane j. `larger`, `smaller`, `where` and `sqrt` also take plain
numbers, so one definition of a distance serves both a single pair and a vector of pairs.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_cast
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, models, register_model

from tonari.runtime.compiler import inlined

# A vector or, where a function allows it, a number.
Lanes: TypeAlias = Any
I32, I64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    """Emit a call to an LLVM intrinsic."""
    kind = ir.FunctionType(returns, [argument.type for argument in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _generic(builder: Any, name: str, *args: Any) -> Any:
    kind = args[0].type
    lanes = f"v{kind.count}" if isinstance(kind, ir.VectorType) else ""
    element = kind.element if lanes else kind
    return call(builder, f"llvm.{name}.{lanes}{element.intrinsic_name}", kind, *args)


def pick(builder: Any, first: Any, second: Any, lanes: range | list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(list(lanes)))


@lower_cast(types.Number, Vector)  # type: ignore[untyped-decorator]
def _spread(context: Any, builder: Any, source: Any, kind: Vector, value: Any) -> Any:
    value = context.cast(builder, value, types.unliteral(source), kind.dtype)
    single = builder.insert_element(context.get_value_type(kind)(ir.Undefined), value, I32(0))
    return pick(builder, single, single, [0] * kind.lanes)


def _define(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """Teach Numba a lane-by-lane function. `emit` gets the builder, then the operands."""
    ours = function.__module__ == __name__
    mask_first = function.__name__ == "where"

    @infer_global(function)
    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: tuple[Any, ...], _: Any) -> Any:
            operands = args[mask_first:]
            kinds = {kind for kind in operands if isinstance(kind, Vector)}
            if len(kinds) > 1 or not (kinds or ours):
                return None
            kind = kinds.pop() if kinds else types.float64
            mask = [types.int64] * mask_first
            return signature(types.int64 if compares else kind, *mask, *[kind] * len(operands))

    def lower(context: Any, builder: Any, _: Any, args: tuple[Any, ...]) -> Any:
        result = emit(builder, *args)
        if not compares:
            return result
        return builder.zext(builder.bitcast(result, ir.IntType(result.type.count)), I64)

    arity = 1 if function is abs else 2
    lower_builtin(function, *([types.VarArg(types.Any)] if ours else [Vector] * arity))(lower)


def _whole(value: Any) -> bool:
    return isinstance(getattr(value.type, "element", value.type), ir.IntType)


def _arithmetic(whole: str, real: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, whole if _whole(a) else real)(a, b)


def _comparison(sign: str) -> Callable[..., Any]:
    real = "fcmp_unordered" if sign == "!=" else "fcmp_ordered"
    return lambda builder, a, b: getattr(builder, "icmp_signed" if _whole(a) else real)(sign, a, b)


def _choice(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(_comparison(sign)(builder, a, b), a, b)


def _select(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    if not isinstance(a.type, ir.VectorType):
        return builder.select(builder.trunc(mask, ir.IntType(1)), a, b)
    bits = builder.trunc(mask, ir.IntType(a.type.count))
    return builder.select(builder.bitcast(bits, ir.VectorType(ir.IntType(1), a.type.count)), a, b)


def larger(a: Lanes, b: Lanes) -> Lanes:
    """The larger of two; b if either is NaN."""
    return a if a > b else b


def smaller(a: Lanes, b: Lanes) -> Lanes:
    """The smaller of two; b if either is NaN."""
    return a if a < b else b


def where(mask: Any, a: Lanes, b: Lanes) -> Lanes:
    return a if mask else b


def sqrt(a: Lanes) -> Lanes:
    return math.sqrt(a)


def multiply_add(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """a * b + c, fused where the CPU can. CPUs then round differently: for bounds only."""
    return a * b + c


_define(operator.add, _arithmetic("add", "fadd"))
_define(operator.sub, _arithmetic("sub", "fsub"))
_define(operator.mul, _arithmetic("mul", "fmul"))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(operator.pow, lambda builder, a, b: _generic(builder, "pow", a, b))
_define(operator.and_, lambda builder, a, b: builder.and_(a, b))
_define(operator.rshift, lambda builder, a, b: builder.lshr(a, b))  # Shifts in zeros.
_define(operator.xor, lambda builder, a, b: builder.xor(a, b))
_define(abs, lambda builder, a: _generic(builder, "fabs", a))
_define(operator.lt, _comparison("<"), compares=True)
_define(operator.le, _comparison("<="), compares=True)
_define(operator.eq, _comparison("=="), compares=True)
_define(operator.ne, _comparison("!="), compares=True)
_define(larger, _choice(">"))
_define(smaller, _choice("<"))
_define(where, _select)
_define(sqrt, lambda builder, a: _generic(builder, "sqrt", a))
_define(multiply_add, lambda builder, *args: _generic(builder, "fmuladd", *args))

# Typed as Any: a kernel calls an intrinsic without the typing context that it is defined with.
instruction: Callable[[Callable[..., Any]], Any] = intrinsic(prefer_literal=True)


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any, span: int) -> Any:
    """The address of `array[index]`. Under NUMBA_BOUNDSCHECK, `span` items there must exist."""
    view = context.make_array(kind[0])(context, builder, array)
    many = isinstance(kind[1], types.BaseTuple)
    parts = zip(cgutils.unpack_tuple(builder, index), kind[1], strict=True) if many else None
    indices = [context.cast(builder, v, t, types.intp) for v, t in parts or [(index, kind[1])]]
    if context.enable_boundscheck:
        last = [*indices[:-1], builder.add(indices[-1], I64(span - 1))]
        for corner in (indices, last):
            for value, extent in zip(
                corner, cgutils.unpack_tuple(builder, view.shape), strict=True
            ):
                with builder.if_then(builder.icmp_unsigned(">=", value, extent), likely=False):
                    context.call_conv.return_user_exc(
                        builder, IndexError, ("vector out of bounds",)
                    )
    return cgutils.get_item_pointer(context, builder, kind[0], view, indices)


@instruction
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` consecutive items of a C-contiguous array, from `index` on."""
    kind = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, called: Any, args: Any) -> Any:
        start = address(context, builder, called.args, args[0], args[1], kind.lanes)
        return builder.load(
            builder.bitcast(start, context.get_value_type(kind).as_pointer()), align=1
        )

    return kind(array, index, lanes), emit


@instruction
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, called: Any, args: Any) -> None:
        start = address(context, builder, called.args, args[0], args[1], vector.lanes)
        builder.store(args[2], builder.bitcast(start, args[2].type.as_pointer()), align=1)

    return types.void(array, index, vector), emit


@instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, called: Any, args: Any) -> None:
        start = address(context, builder, called.args, args[0], args[1], 1)
        start = builder.bitcast(start, cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), start, I32(0), I32(2), I32(1))

    return types.void(array, index), emit


@instruction
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """A vector with `value` in every lane."""
    kind = Vector(types.unliteral(value), lanes.literal_value)
    return kind(kind, lanes), lambda context, builder, called, args: args[0]


@instruction
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Each lane as another NumPy type. Floats become integers by rounding to the nearest."""
    source, target = vector.dtype, dtype.instance_type
    kind = Vector(target, vector.lanes)

    def emit(context: Any, builder: Any, called: Any, args: Any) -> Any:
        value, wanted = args[0], context.get_value_type(kind)
        widens = target.bitwidth > source.bitwidth
        if source == target:
            return value
        if isinstance(source, types.Float) and isinstance(target, types.Float):
            return (builder.fpext if widens else builder.fptrunc)(value, wanted)
        if isinstance(source, types.Float):
            return builder.fptosi(_generic(builder, "rint", value), wanted)
        if isinstance(target, types.Float):
            return (builder.sitofp if source.signed else builder.uitofp)(value, wanted)
        widen = builder.sext if source.signed else builder.zext
        return (widen if widens else builder.trunc)(value, wanted)

    return kind(vector, dtype), emit


@instruction
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type."""
    target = dtype.instance_type
    kind = Vector(target, vector.lanes * vector.dtype.bitwidth // target.bitwidth)

    def emit(context: Any, builder: Any, called: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(kind))

    return kind(vector, dtype), emit


def _across(combine: Callable[..., Any]) -> Any:
    """Fold a vector by halves: an order that is the same on every CPU."""

    @instruction
    def fold(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, called: Any, args: Any) -> Any:
            value, half = args[0], vector.lanes // 2
            while half:
                low, high = (pick(builder, value, value, range(i, i + half)) for i in (0, half))
                value, half = combine(builder, low, high), half // 2
            return builder.extract_element(value, I32(0))

        return vector.dtype(vector), emit

    return fold


sum_of = _across(_arithmetic("add", "fadd"))
largest_of = _across(_choice(">"))
smallest_of = _across(_choice("<"))


@instruction
def count_bits(_: Any, value: Any) -> Any:
    """The number of set bits in an integer, or in each lane."""
    return value(value), lambda context, builder, called, args: _generic(builder, "ctpop", args[0])


@instruction
def lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit of a mask that is not zero."""
    return types.int64(types.int64), lambda c, builder, s, args: builder.cttz(
        args[0], cgutils.true_bit
    )


@inlined
def first_lanes(count: int) -> int:
    """The mask of the first `count` lanes, in a vector of up to 32."""
    return (1 << min(count, 32)) - 1


@instruction
def interleave(_: Any, a: Any, b: Any) -> Any:
    """One vector of twice the lanes, taken from each in turn."""
    order = [lane + side for lane in range(a.lanes) for side in (0, a.lanes)]
    kind = Vector(a.dtype, len(order))
    return kind(a, a), lambda context, builder, called, args: pick(builder, args[0], args[1], order)
