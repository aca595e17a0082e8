"""Integer arithmetic on vectors. Each float lane only carries bits here: one int32, or a pair of int16."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from sceneseek.runtime.simd.lanes import INTEGERS, VECTOR, WIDTH, lanewise, llvm


def _on_integers(emit: Callable[..., Any]) -> Any:
    return lanewise(
        lambda builder, *operands: builder.bitcast(
            emit(builder, *(builder.bitcast(operand, INTEGERS) for operand in operands)), VECTOR
        )
    )


def _add_pair_products(builder: Any, sums: Any, *pairs: Any) -> Any:
    """Multiply pairs of int16, and add each lane's two products to its int32 sum.

    Where the CPU has `vpdpwssd` or `pmaddwd`, one instruction does twice as many multiplications as with floats.
    """
    halves, widened = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(pair, halves), widened) for pair in pairs))
    even, odd = (
        builder.shuffle_vector(products, products, INTEGERS(list(range(first, 2 * WIDTH, 2)))) for first in (0, 1)
    )
    return builder.add(sums, builder.add(even, odd))


def _any_greater(builder: Any, *operands: Any) -> Any:
    greater = builder.icmp_signed(">", *(builder.bitcast(operand, INTEGERS) for operand in operands))
    return llvm(builder, "llvm.vector.reduce.or.v16i1", ir.IntType(1), greater)


add_pair_products = _on_integers(_add_pair_products)
larger = _on_integers(lambda builder, a, b: llvm(builder, "llvm.smax.v16i32", INTEGERS, a, b))
smaller = _on_integers(lambda builder, a, b: llvm(builder, "llvm.smin.v16i32", INTEGERS, a, b))
replace_bits = _on_integers(lambda builder, a, kept, bits: builder.or_(builder.and_(a, kept), bits))
any_greater = lanewise(_any_greater, types.boolean)
