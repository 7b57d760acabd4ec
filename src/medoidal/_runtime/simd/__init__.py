"""SIMD vectors: sixteen numbers, one in each lane, that a kernel treats as one value.

LLVM vectorises only innermost loops, and only long ones. Distance kernels need the opposite:
several sums held in registers while a short loop runs. A `SimdVector` states that directly, and
LLVM maps it to whatever vector registers the processor has.

Inside a kernel, vectors support `+ - * /`, `abs` and the functions below. A number beside a vector
stands for sixteen copies of itself, in the vector's precision.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from medoidal._runtime.simd.vector_type import (
    INT32,
    SimdVectorType,
    address,
    call_llvm,
    emit_llvm,
    extend_builtin,
    lanewise,
    repeat,
    unzip,
)
from medoidal._runtime.simd.vector_type import WIDTH as WIDTH

SimdVector = Any  # For annotations: values of this type exist only inside compiled code.


def _is_contiguous(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C"


def _has_avx512(context: Any) -> bool:
    *_, features = context.codegen().magic_tuple()
    return "+avx512f" in features


def _emit_masked(context: Any, builder: Any, count: Any, used: Any, emit: Any) -> None:
    """`emit(mask)`. Only AVX-512 has free masks, so elsewhere a whole vector goes without one."""
    if _has_avx512(context):
        emit(used)
        return
    is_whole = builder.icmp_signed(">=", count, count.type(WIDTH))
    with builder.if_else(is_whole, likely=True) as (whole, partly):
        with whole:
            emit(used.type([1] * WIDTH))
        with partly:
            emit(used)


@intrinsic
def load(typing: Any, array: Any, start: Any, count: Any) -> Any:
    """`array.flat[start : start + min(count, WIDTH)]`, padded with zeros."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, used = address(context, builder, signature, arguments)
        vector = context.get_value_type(signature.return_type)
        loaded = cgutils.alloca_once(builder, vector)

        def emit(mask: Any) -> None:
            operands = [pointer, INT32(1), mask, vector(None)]
            lanes = call_llvm(builder, "llvm.masked.load.{}.p0", vector, vector, operands)
            builder.store(lanes, loaded)

        _emit_masked(context, builder, arguments[2], used, emit)
        return builder.load(loaded)

    if not _is_contiguous(array):
        return None
    return SimdVectorType(array.dtype)(array, types.intp, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, count: Any, lanes: Any) -> Any:
    """Write the first `min(count, WIDTH)` lanes to `array.flat[start:]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, used = address(context, builder, signature, arguments)

        def emit(mask: Any) -> None:
            operands, vector = [arguments[3], pointer, INT32(1), mask], arguments[3].type
            call_llvm(builder, "llvm.masked.store.{}.p0", vector, ir.VoidType(), operands)

        _emit_masked(context, builder, arguments[2], used, emit)

    if not _is_contiguous(array) or lanes != SimdVectorType(array.dtype):
        return None
    return types.void(array, types.intp, types.intp, lanes), generate


@intrinsic
def filled(typing: Any, like: Any, number: Any) -> Any:
    """Sixteen copies of a number, in the precision of the array or vector `like`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return repeat(builder, arguments[1])

    return SimdVectorType(like.dtype)(like, like.dtype), generate


@intrinsic
def numbered(typing: Any, like: Any) -> Any:
    """0, 1, ..., 15, in the precision of the array or vector `like`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_value_type(signature.return_type)([float(i) for i in range(WIDTH)])

    return SimdVectorType(like.dtype)(like), generate


@intrinsic
def registers(typing: Any, like: Any) -> Any:
    """How many vectors in the precision of `like` the processor holds at once. It is a constant."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        n_bits = 32 * 512 if _has_avx512(context) else 16 * 256  # ARM's 32 x 128 are as many.
        return context.get_constant(types.intp, n_bits // (WIDTH * like.dtype.bitwidth))

    return types.intp(like), generate


@intrinsic
def least(typing: Any, lanes: Any) -> Any:
    """The smallest of the sixteen values, none of which may be NaN."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0].type
        call = call_llvm(
            builder, "llvm.vector.reduce.fmin.{}", vector, vector.element, [*arguments]
        )
        call.fastmath.add("nnan")
        return call

    return lanes.dtype(lanes), generate


@intrinsic
def widen(typing: Any, lanes: Any) -> Any:
    """The same values in float64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(arguments[0], context.get_value_type(signature.return_type))

    return SimdVectorType(types.float64)(lanes), generate


@intrinsic
def convert(typing: Any, like: Any, lanes: Any) -> Any:
    """The same values in the precision of the array or vector `like`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cast = builder.fpext if like.dtype == types.float64 else builder.fptrunc
        return cast(arguments[1], context.get_value_type(signature.return_type))

    return SimdVectorType(like.dtype)(like, lanes), generate


@intrinsic
def transpose(typing: Any, array: Any, start: Any, pitch: Any) -> Any:
    """Transpose in place 16 x 16 cells, whose row i starts at `array.flat[start + i * pitch]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, corner, step = arguments
        starts = [builder.add(corner, builder.mul(step, step.type(i))) for i in range(WIDTH)]
        width = step.type(WIDTH)
        pointers = [address(context, builder, signature, (table, at, width))[0] for at in starts]
        vector = ir.VectorType(context.get_value_type(array.dtype), WIDTH)
        rows = [builder.load(pointer, align=1, typ=vector) for pointer in pointers]
        for _ in range(4):  # Each round rotates the eight bits of a cell's position by one.
            pairs = [unzip(builder, rows[i], rows[i + 1]) for i in range(0, WIDTH, 2)]
            rows = [pair[parity] for parity in (0, 1) for pair in pairs]
        for pointer, row in zip(pointers, rows, strict=True):
            builder.store(row, pointer, align=1)

    if not _is_contiguous(array):
        return None
    return types.void(array, types.intp, types.intp), generate


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the sixteen values."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (vector,) = arguments
        while (half := vector.type.count // 2) > 0:
            positions = ir.VectorType(INT32, half)
            low = builder.shuffle_vector(vector, vector, positions(list(range(half))))
            high = builder.shuffle_vector(vector, vector, positions(list(range(half, 2 * half))))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, INT32(0))

    return lanes.dtype(lanes), generate


@intrinsic
def at_most(typing: Any, lanes: Any, limit: Any) -> Any:
    """An integer whose bit i is set unless lane i exceeds the number `limit`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_unordered("<=", arguments[0], repeat(builder, arguments[1]))
        bits = builder.bitcast(flags, ir.IntType(WIDTH))
        return builder.zext(bits, context.get_value_type(types.intp))

    return types.intp(lanes, lanes.dtype), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.intp(types.intp), generate


def _emit_if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if a < b else otherwise`."""
    return lanewise(_emit_if_less, a, b, then, otherwise)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    """The smaller value in each lane."""
    return lanewise(lambda builder, a, b: _emit_if_less(builder, a, b, a, b), a, b)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    """The larger value in each lane."""
    return lanewise(lambda builder, a, b: _emit_if_less(builder, b, a, a, b), a, b)


@intrinsic
def sqrt(typing: Any, a: Any) -> Any:
    """The square root of each lane."""
    return lanewise(emit_llvm("llvm.sqrt.{}"), a)


@intrinsic
def pair_sums(typing: Any, a: Any, b: Any) -> Any:
    """The sums of neighbouring lanes: eight from `a`, then eight from `b`."""
    return lanewise(lambda builder, a, b: builder.fadd(*unzip(builder, a, b)), a, b)


def _emit_power_of_two(builder: Any, a: Any) -> Any:
    # Adding 2^52 puts the biased exponent in the lowest bits, from where it shifts into place.
    whole = ir.VectorType(ir.IntType(64), WIDTH)
    bits = builder.bitcast(builder.fadd(a, a.type(2.0**52 + 1023)), whole)
    return builder.bitcast(builder.shl(bits, whole(52)), a.type)


def _emit_exponent(builder: Any, a: Any) -> Any:
    whole = ir.VectorType(ir.IntType(64), WIDTH)
    biased = builder.lshr(builder.bitcast(a, whole), whole(52))
    shifted = builder.bitcast(builder.or_(biased, whole(0x433 << 52)), a.type)
    return builder.fsub(shifted, a.type(2.0**52 + 1023))


@intrinsic
def power_of_two(typing: Any, a: Any) -> Any:
    """2 to the power of each float64 lane, a whole number from -1022 to 1023; 0 for -1023."""
    return lanewise(_emit_power_of_two, a)


@intrinsic
def exponent(typing: Any, a: Any) -> Any:
    """The base-2 logarithm of each positive float64 lane, rounded down; -1023 for 0."""
    return lanewise(_emit_exponent, a)


_PAIRS = [
    (SimdVectorType, SimdVectorType),
    (SimdVectorType, types.Float),
    (types.Float, SimdVectorType),
]
extend_builtin(operator.add, ir.IRBuilder.fadd, *_PAIRS)
extend_builtin(operator.sub, ir.IRBuilder.fsub, *_PAIRS)
extend_builtin(operator.mul, ir.IRBuilder.fmul, *_PAIRS)
extend_builtin(operator.truediv, ir.IRBuilder.fdiv, *_PAIRS)
extend_builtin(abs, emit_llvm("llvm.fabs.{}"), (SimdVectorType,))
