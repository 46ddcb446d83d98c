"""Several numbers in vector registers, for the loops that are too short or too irregular for the compiler.

LLVM maps them to whatever the processor has. They exist only inside kernels. Loads and stores check no
bounds, so the arrays that they touch are contiguous and padded.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 8
SINGLE_LANES = 16  # of float32, which then fill a cache line as LANES of float64 do
_INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, SINGLE_LANES if dtype == types.float32 else LANES
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(
            manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count)
        )


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """As many values as there are lanes, from `array[start]` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, array, arguments, kind), align=1)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        *place, value = arguments
        builder.store(value, _address(context, builder, array, place, value.type), align=1)

    return types.void(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """The same value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(blank, arguments[0], _INDEX(0))
        return _shuffled(builder, first, blank, [0] * signature.return_type.count)

    return Lanes(value)(value), emit


@intrinsic
def add(_: Any, first: Any, second: Any) -> Any:
    return first(first, first), lambda context, builder, signature, arguments: builder.fadd(*arguments)


@intrinsic
def subtract(_: Any, first: Any, second: Any) -> Any:
    return first(first, first), lambda context, builder, signature, arguments: builder.fsub(*arguments)


@intrinsic
def multiply(_: Any, first: Any, second: Any) -> Any:
    return first(first, first), lambda context, builder, signature, arguments: builder.fmul(*arguments)


@intrinsic
def add_product(_: Any, total: Any, first: Any, second: Any) -> Any:
    """`total + first * second`, in one rounding where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fusable = ("contract",)
        return builder.fadd(arguments[0], builder.fmul(*arguments[1:], flags=fusable), flags=fusable)

    return total(total, total, total), emit


@intrinsic
def widen(_: Any, singles: Any) -> Any:
    """From float32 to float64: the first LANES, and the others."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(signature.return_type.dtype)
        halves = [builder.fpext(half, kind) for half in _halves(builder, arguments[0])]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(Lanes(types.float64), 2)(singles), emit


@intrinsic
def permute(_: Any, lanes: Any, sources: Any) -> Any:
    """`lanes[sources]`, for 32-bit integers. LLVM does not find AVX2's instruction for this by itself."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = arguments[0]
        if "+avx2" in context.codegen().magic_tuple()[-1].split(","):
            kind = ir.FunctionType(result.type, [result.type] * 2)
            return builder.call(builder.module.declare_intrinsic("llvm.x86.avx2.permd", fnty=kind), arguments)
        for lane in map(_INDEX, range(LANES)):
            value = builder.extract_element(arguments[0], builder.extract_element(arguments[1], lane))
            result = builder.insert_element(result, value, lane)
        return result

    return lanes(lanes, sources), emit


@intrinsic
def total_of(_: Any, lanes: Any) -> Any:
    """The sum over the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        while value.type.count > 1:
            value = builder.fadd(*_halves(builder, value))
        return builder.extract_element(value, _INDEX(0))

    return lanes.dtype(lanes), emit


@intrinsic
def store_totals(_: Any, array: Any, start: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """`array[start : start + 4] = [total_of(a), ..., total_of(d)]`, in a third of the instructions."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def add_pairs(first: Any, second: Any) -> Any:
            count = first.type.count  # pairs stay within their four lanes, where shuffles are cheapest
            evens = [four + lane for four in range(0, count, 4) for lane in (0, 2, count, count + 2)]
            parts = (_shuffled(builder, first, second, [lane + odd for lane in evens]) for odd in (0, 1))
            return builder.fadd(*parts)

        totals = add_pairs(add_pairs(*arguments[2:4]), add_pairs(*arguments[4:6]))
        while totals.type.count > 4:
            totals = builder.fadd(*_halves(builder, totals))
        builder.store(totals, _address(context, builder, array, arguments[:2], totals.type), align=1)

    return types.void(array, types.intp, *[Lanes(array.dtype)] * 4), emit


@intrinsic
def keep_rolled(_: Any) -> Any:
    """Stop LLVM from unrolling the enclosing loop, which would slow one that runs only a few times."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)

    return types.void(), emit


def _address(context: Any, builder: Any, array_type: Any, place: Any, kind: Any) -> Any:
    array, start = place
    first = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(first, [start]), kind.as_pointer())


def _halves(builder: Any, value: Any) -> list[Any]:
    half = value.type.count // 2
    return [_shuffled(builder, value, value, range(first, first + half)) for first in (0, half)]


def _shuffled(builder: Any, first: Any, second: Any, sources: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(sources))(list(sources)))
