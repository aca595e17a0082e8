"""A vector of 16 floats as a numba type, so that a kernel reads like scalar code.

LLVM maps it to one AVX-512 register, two of AVX2 or four of NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from sceneseek.runtime.simd.compiling import Array, inline, kernel

WIDTH = 16
VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
FAST = ("contract", "nnan", "nsz")


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


Lanes = LanesType()


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, VECTOR)


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Give a vector as it is, or repeat a scalar in every lane. An int32 keeps its bits, for `integers` to work on."""
    if kind == Lanes:
        return value
    if kind == types.int32:
        scalar = builder.bitcast(value, VECTOR.element)
    else:
        scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(VECTOR(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, INTEGERS(None))


def lanewise(emit: Callable[..., Any], result: Any = Lanes) -> Any:
    """Make a jitted function of vectors and scalars, from the LLVM instructions that `emit` builds."""

    @intrinsic
    def apply(_: Any, *operands: Any) -> Any:
        kinds = types.StarArgTuple.from_types(operands)

        def generate(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            values = zip(cgutils.unpack_tuple(builder, packed[0]), kinds, strict=True)
            return emit(builder, *(_widen(context, builder, *value) for value in values))

        return result(kinds), generate

    return apply


def _define(operators: tuple[Any, Any], instruction: str) -> None:
    """Overload an operator and its in-place form for vectors, with one LLVM instruction."""
    apply = lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=FAST))
    for symbol in operators:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if Lanes in (a, b) else None)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul, operator.imul), "fmul")
_define((operator.truediv, operator.itruediv), "fdiv")


def llvm(builder: Any, name: str, result: Any, *operands: Any, flags: tuple[str, ...] = ()) -> Any:
    """Emit a call of an LLVM intrinsic."""
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands, fastmath=flags)


splat = lanewise(lambda builder, a: a)
sqrt = lanewise(lambda builder, a: llvm(builder, "llvm.sqrt.v16f32", VECTOR, a))
maximum = lanewise(lambda builder, a, b: llvm(builder, "llvm.maxnum.v16f32", VECTOR, a, b, flags=FAST))
minimum = lanewise(lambda builder, a, b: llvm(builder, "llvm.minnum.v16f32", VECTOR, a, b, flags=FAST))
least_lane = lanewise(
    lambda builder, a: llvm(builder, "llvm.vector.reduce.fmin.v16f32", VECTOR.element, a, flags=FAST), types.float32
)
add_lanes = lanewise(
    lambda builder, a: llvm(
        builder, "llvm.vector.reduce.fadd.v16f32", VECTOR.element, VECTOR.element(-0.0), a, flags=("reassoc",)
    ),
    types.float32,
)
_zip_low, _zip_high = (
    lanewise(lambda builder, a, b, lanes=lanes: builder.shuffle_vector(a, b, INTEGERS(lanes)))
    for lanes in ([first + n // 2 + n % 2 * WIDTH for n in range(WIDTH)] for first in (0, WIDTH // 2))
)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Load the 16 floats at a flat offset in a contiguous array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return Lanes(array, types.intp), generate


@intrinsic
def load_halves(_: Any, array: Any, offset: Any) -> Any:
    """Load 16 float16 values as floats, from their bits at a flat offset in a contiguous array of int16."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        halves = ir.VectorType(ir.HalfType(), WIDTH).as_pointer()
        address = builder.bitcast(_address(context, builder, array, *values), halves)
        return builder.fpext(builder.load(address, align=2), VECTOR)

    return Lanes(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write 16 floats at a flat offset in a contiguous array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, Lanes), generate


@intrinsic(prefer_literal=True)
def stack(_: Any, count: Any) -> Any:
    """Allocate a constant number of vectors on the stack, indexed like a C array. Short arrays stay in registers."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        return builder.bitcast(
            cgutils.alloca_once(builder, ir.ArrayType(VECTOR, count.literal_value)), VECTOR.as_pointer()
        )

    return types.CPointer(Lanes)(count), generate


@kernel
def load_transposed(array: Array, starts: Array, offset: int, out: Array, at: int) -> None:
    """Load a 16×16 block, transposed: lane n of `out[at + i]` gets `array.flat[starts[n] + offset + i]`."""
    rows, zipped = stack(WIDTH), stack(WIDTH)
    for n in range(WIDTH):
        rows[n] = load(array, starts[n] + offset)
    _riffle(rows, zipped)  # four perfect shuffles swap the four bits of row and lane
    _riffle(zipped, rows)
    _riffle(rows, zipped)
    _riffle(zipped, rows)
    for n in range(WIDTH):
        out[at + n] = rows[n]


@inline
def _riffle(rows: Array, out: Array) -> None:
    for n in range(WIDTH // 2):
        out[2 * n], out[2 * n + 1] = _zip_low(rows[n], rows[n + WIDTH // 2]), _zip_high(rows[n], rows[n + WIDTH // 2])
