"""Lanes of unsigned integers.

Importing this file gives them `& | ^ ~ << >>`. Their sum is `add`, since `+` is for floats.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from medoidal.runtime.lanes import _emit_llvm, _extend_builtin, _LanesType, _lanewise

_PAIRS = [(_LanesType, _LanesType), (_LanesType, types.Integer)]
_extend_builtin(operator.and_, ir.IRBuilder.and_, *_PAIRS)
_extend_builtin(operator.or_, ir.IRBuilder.or_, *_PAIRS)
_extend_builtin(operator.xor, ir.IRBuilder.xor, *_PAIRS)
_extend_builtin(operator.lshift, ir.IRBuilder.shl, *_PAIRS)
_extend_builtin(operator.rshift, ir.IRBuilder.lshr, *_PAIRS)
_extend_builtin(operator.invert, ir.IRBuilder.not_, (_LanesType,))


@intrinsic
def add(typing: Any, a: Any, b: Any) -> Any:
    """The sum in each lane, wrapping around."""
    return _lanewise(ir.IRBuilder.add, a, b)


@intrinsic
def count_ones(typing: Any, a: Any) -> Any:
    """The number of set bits in each lane."""
    return _lanewise(_emit_llvm("llvm.ctpop.{}"), a)


@intrinsic
def as_floats(typing: Any, integers: Any, like: Any) -> Any:
    """The same numbers, in the float type `like`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.uitofp(arguments[0], context.get_value_type(signature.return_type))

    return _LanesType(like.dtype)(integers, like), generate
