"""Holding BLAS to one thread: its own pool ignores `n_jobs`, and its size changes the rounding."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded to be found.
from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _SharedLimit:
    """The limit is the whole process's, so the first holder sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock, self._limit, self._n_holders = Lock(), ExitStack(), 0

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._n_holders:
                self._limit.enter_context(_libraries().limit(limits=1))
            self._n_holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_holders -= 1
                if not self._n_holders:
                    self._limit.close()


one_blas_thread = _SharedLimit().held
