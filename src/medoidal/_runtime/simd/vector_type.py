"""Numba's type for SIMD vectors, and the LLVM code that their operations are built from."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 16
_Emitter = Callable[..., Any]  # Takes an IR builder and vectors, and returns a vector.
INT32 = ir.IntType(32)


class SimdVectorType(types.Type):
    """Sixteen numbers of one dtype."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"SimdVector({dtype})")


@register_model(SimdVectorType)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: SimdVectorType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def repeat(builder: Any, scalar: Any) -> Any:
    """A vector of sixteen copies."""
    blank = ir.VectorType(scalar.type, WIDTH)(ir.Undefined)
    first = builder.insert_element(blank, scalar, INT32(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(INT32, WIDTH)(None))


def unzip(builder: Any, a: Any, b: Any) -> list[Any]:
    """The even lanes of both vectors, and the odd ones."""
    positions = ir.VectorType(INT32, WIDTH)
    return [
        builder.shuffle_vector(a, b, positions(list(range(parity, 2 * WIDTH, 2))))
        for parity in (0, 1)
    ]


def call_llvm(builder: Any, name: str, vector: Any, result: Any, arguments: list[Any]) -> Any:
    """Call one of LLVM's intrinsics. `{}` in its name stands for the vector's type."""
    name = name.format(f"v{WIDTH}{vector.element.intrinsic_name}")
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _check_bounds(context: Any, builder: Any, size: Any, start: Any, count: Any) -> None:
    """Raise IndexError if a used lane is outside the array. Numba checks only its own indexing."""
    width = count.type(WIDTH)
    n_used = builder.select(builder.icmp_signed("<", count, width), count, width)
    with builder.if_then(builder.icmp_signed(">", n_used, count.type(0))):
        for position in (start, builder.add(start, builder.sub(n_used, count.type(1)))):
            cgutils.do_boundscheck(context, builder, position, size)


def address(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """The pointer and the mask of used lanes, from `(array, start, count)` arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    if context.enable_boundscheck:
        _check_bounds(context, builder, array.nitems, arguments[1], arguments[2])
    vector = ir.VectorType(context.get_value_type(signature.args[0].dtype), WIDTH)
    pointer = builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())
    count = repeat(builder, builder.trunc(arguments[2], INT32))
    used = builder.icmp_signed("<", count.type(list(range(WIDTH))), count)
    return pointer, used


def _lanewise_signature(operands: tuple[Any, ...]) -> Any:
    """Operands may be any mix of numbers and vectors of one precision."""
    kinds = {operand for operand in operands if isinstance(operand, SimdVectorType)}
    if len(kinds) != 1:
        return None
    (lanes,) = kinds
    return lanes(*(lanes if operand == lanes else lanes.dtype for operand in operands))


def _lanewise_generator(emit: _Emitter) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [
            argument if isinstance(kind, SimdVectorType) else repeat(builder, argument)
            for kind, argument in zip(signature.args, arguments, strict=True)
        ]
        return emit(builder, *vectors)

    return generate


def lanewise(emit: _Emitter, *operands: Any) -> Any:
    """What an `@intrinsic` returns for an operation on each lane; None for the wrong types."""
    signature = _lanewise_signature(operands)
    return signature and (signature, _lanewise_generator(emit))


def emit_llvm(name: str) -> _Emitter:
    """The emitter for one of LLVM's intrinsics of one operand."""
    return lambda builder, a: call_llvm(builder, name, a.type, a.type, [a])


def extend_builtin(builtin: Callable[..., Any], emit: _Emitter, *patterns: tuple[Any, ...]) -> None:
    """Teach a builtin about vectors. Numba's `overload` would compile a function for each use."""
    typers = {1: lambda a: _lanewise_signature((a,)), 2: lambda a, b: _lanewise_signature((a, b))}
    type_callable(builtin)(lambda context: typers[len(patterns[0])])
    for pattern in patterns:
        lower_builtin(builtin, *pattern)(_lanewise_generator(emit))
