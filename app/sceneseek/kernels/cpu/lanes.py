"""A vector of 16 floats as a numba type, so that a kernel reads like scalar code.

LLVM maps it to one AVX-512 register, two of AVX2 or four of NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from torch import Tensor

WIDTH = 16
VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
FAST = ("contract", "nnan", "nsz")

Array = Any  # a contiguous NumPy array, or a pointer to lanes on the stack
kernel = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"})
inline = numba.njit(inline="always")


def arrays(*tensors: Tensor) -> list[Array]:
    return [tensor.contiguous().numpy() for tensor in tensors]


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


Lanes = LanesType()


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, VECTOR)


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """`value` itself, or a scalar repeated in every lane."""
    if kind == Lanes:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(VECTOR(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lanewise(emit: Callable[..., Any], result: Any = Lanes) -> Any:
    """A jitted function of lanes and scalars, from the LLVM instructions that `emit` builds."""

    @intrinsic
    def apply(_: Any, *operands: Any) -> Any:
        kinds = types.StarArgTuple.from_types(operands)

        def generate(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            values = zip(cgutils.unpack_tuple(builder, packed[0]), kinds, strict=True)
            return emit(builder, *(_widen(context, builder, *value) for value in values))

        return result(kinds), generate

    return apply


def _define(operators: tuple[Any, Any], instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=FAST))
    for symbol in operators:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if Lanes in (a, b) else None)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul, operator.imul), "fmul")
_define((operator.truediv, operator.itruediv), "fdiv")


def _llvm(builder: Any, name: str, result: Any, *operands: Any, flags: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands, fastmath=flags)


splat = _lanewise(lambda builder, a: a)
sqrt = _lanewise(lambda builder, a: _llvm(builder, "llvm.sqrt.v16f32", VECTOR, a))
where_greater = _lanewise(lambda builder, a, b, yes, no: builder.select(builder.fcmp_ordered(">", a, b), yes, no))
from_integers = _lanewise(
    lambda builder, a: builder.sitofp(builder.bitcast(a, ir.VectorType(ir.IntType(32), WIDTH)), VECTOR)
)
add_lanes = _lanewise(
    lambda builder, a: _llvm(
        builder, "llvm.vector.reduce.fadd.v16f32", VECTOR.element, VECTOR.element(-0.0), a, flags=("reassoc",)
    ),
    types.float32,
)
any_greater = _lanewise(
    lambda builder, a, b: _llvm(builder, "llvm.vector.reduce.or.v16i1", ir.IntType(1), builder.fcmp_ordered(">", a, b)),
    types.boolean,
)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The 16 floats at a flat offset in a contiguous array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return Lanes(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write 16 floats at a flat offset in a contiguous array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, Lanes), generate


@intrinsic
def gather(_: Any, array: Any, start: Any, offsets: Any) -> Any:
    """The floats at `start` plus each of the first 16 flat `offsets`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        steps = context.make_array(offsets)(context, builder, values[2]).data
        vector = VECTOR(None)
        for lane in map(ir.IntType(32), range(WIDTH)):
            element = builder.load(builder.gep(data, [builder.load(builder.gep(steps, [lane]))]))
            vector = builder.insert_element(vector, element, lane)
        return vector

    return Lanes(array, types.intp, offsets), generate


@intrinsic
def add_pair_products(_: Any, sums: Any, pairs: Any, pair: Any) -> Any:
    """Twice the multiplications of floats in one instruction, where the CPU has it (`vpdpwssd` or `pmaddwd`).

    Here the lanes only carry bits: each of `sums` is an int32, and each of `pairs`, like the scalar `pair`, two int16.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        whole, halves, widened = (
            ir.VectorType(ir.IntType(bits), count) for bits, count in ((32, WIDTH), (16, 2 * WIDTH), (32, 2 * WIDTH))
        )
        operands = values[1], _widen(context, builder, values[2], pair)
        products = builder.mul(*(builder.sext(builder.bitcast(operand, halves), widened) for operand in operands))
        even, odd = (
            builder.shuffle_vector(products, products, whole(list(range(first, 2 * WIDTH, 2)))) for first in (0, 1)
        )
        return builder.bitcast(builder.add(builder.bitcast(values[0], whole), builder.add(even, odd)), VECTOR)

    return Lanes(Lanes, Lanes, pair), generate


@intrinsic(prefer_literal=True)
def stack(_: Any, count: Any) -> Any:
    """Room for a constant number of vectors, indexed like a C array. Small ones stay in registers."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        return builder.bitcast(
            cgutils.alloca_once(builder, ir.ArrayType(VECTOR, count.literal_value)), VECTOR.as_pointer()
        )

    return types.CPointer(Lanes)(count), generate
