"""SIMD vectors of integers.

Importing this file gives them `& | ^ ~ << >>`. Their sum is `add`, since `+` is for floats.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from medoidal._runtime.simd.vector_type import (
    WIDTH,
    SimdVectorType,
    emit_llvm,
    extend_builtin,
    lanewise,
    unzip,
)

_PAIRS = [(SimdVectorType, SimdVectorType), (SimdVectorType, types.Integer)]
extend_builtin(operator.and_, ir.IRBuilder.and_, *_PAIRS)
extend_builtin(operator.or_, ir.IRBuilder.or_, *_PAIRS)
extend_builtin(operator.xor, ir.IRBuilder.xor, *_PAIRS)
extend_builtin(operator.lshift, ir.IRBuilder.shl, *_PAIRS)
extend_builtin(operator.rshift, ir.IRBuilder.lshr, *_PAIRS)
extend_builtin(operator.invert, ir.IRBuilder.not_, (SimdVectorType,))


@intrinsic
def add(typing: Any, a: Any, b: Any) -> Any:
    """The sum in each lane, wrapping around."""
    return lanewise(ir.IRBuilder.add, a, b)


def _emit_add_products(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    halves, wide = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(each, halves), wide) for each in (a, b)))
    return builder.add(sums, builder.add(*unzip(builder, products, products)))


@intrinsic
def add_products(typing: Any, sums: Any, a: Any, b: Any) -> Any:
    """Each int32 sum, plus the dot product of the two pairs of int16 in its lane of `a` and `b`."""
    return lanewise(_emit_add_products, sums, a, b)


@intrinsic
def count_ones(typing: Any, a: Any) -> Any:
    """The number of set bits in each lane."""
    return lanewise(emit_llvm("llvm.ctpop.{}"), a)


@intrinsic
def as_floats(typing: Any, integers: Any, like: Any) -> Any:
    """The same numbers, in the float type `like`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cast = builder.sitofp if integers.dtype.signed else builder.uitofp
        return cast(arguments[0], context.get_value_type(signature.return_type))

    return SimdVectorType(like.dtype)(integers, like), generate
