"""The decorators that compile every kernel.

Numba's cache does not notice an edit to a callee in another file. After changing a helper that
other files' kernels call, delete the `__pycache__` folders or set a fresh `NUMBA_CACHE_DIR`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-add is the only licence taken: the rest of fastmath assumes that there is no NaN
# or infinity, or lets a sum's order depend on where its loop was unrolled.
_OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles.
        compiled.enable_caching()
    return compiled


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
