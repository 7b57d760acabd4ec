"""The decorators that compile every kernel."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

import numba

from medoidal._runtime.kernel_cache import cache_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-add is the only licence taken: the rest of fastmath assumes that there is no NaN
# or infinity, or lets a sum's order depend on where its loop was unrolled.
_OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return cast(Function, _refuse_to_interpret)
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    cache_on_disk(compiled)
    return compiled


def _refuse_to_interpret(*args: Any, **kwargs: Any) -> NoReturn:
    raise RuntimeError(
        "NUMBA_DISABLE_JIT is set, but medoidal's kernels use vector instructions that only run "
        "compiled. Unset it, or set it to 0."
    )


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile a helper into each caller's body, for use in the innermost loops."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def template(function: Function) -> Function:
    """Compile a helper that takes another helper as an argument.

    Pasting it into the caller before typing turns that argument into a direct call, which keeps
    the calling kernel cacheable.
    """
    return numba.njit(inline="always", **_OPTIONS)(function)
