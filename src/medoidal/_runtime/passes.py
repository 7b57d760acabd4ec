"""Passes: one function over fixed blocks, with the results in block order.

Blocks never depend on the number of threads, so neither do results. Threads live for one call of
the library: a pool that outlived it would hang in a forked child.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from math import prod
from numbers import Integral
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from medoidal._runtime.arrays import Array, Indices

Block = TypeVar("Block")
Result = TypeVar("Result")

CACHED_CELLS = 2**17  # In float64, the 1 MB of a second-level cache.


class _Team:
    """The calling thread and its helpers, which start when a pass first needs them.

    `ThreadPoolExecutor` would refuse work once the main thread has ended.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._helpers: list[Thread] = []
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def offer(self, jobs: list[Callable[[], None]]) -> None:
        """Let a helper run each job, some time from now."""
        for job in jobs:
            self._jobs.put(job)
        while len(self._helpers) < len(jobs):
            helper = Thread(target=self._serve, daemon=True)
            helper.start()
            self._helpers.append(helper)

    def dismiss(self) -> None:
        """End the helpers."""
        for _ in self._helpers:
            self._jobs.put(None)
        for helper in self._helpers:
            helper.join()

    def _serve(self) -> None:
        for job in iter(self._jobs.get, None):
            job()
            del job  # It holds the results of its pass.


_ALONE = _Team(1)
# A new thread starts from the default, so a pass inside a pass stays on its thread.
_team: ContextVar[_Team] = ContextVar("team", default=_ALONE)


@cache
def _usable_cores() -> int:
    return joblib.cpu_count()


@cache
def _openmp_runtimes() -> list[Any]:
    """Finding them takes milliseconds, and asking one for its limit under a microsecond."""
    return list(ThreadpoolController().select(user_api="openmp").lib_controllers)


def default_thread_count() -> int:
    """Every core, or OpenMP's limit if that is lower, as in scikit-learn.

    `OMP_NUM_THREADS`, threadpoolctl and joblib's worker processes all set that limit.
    """
    limits = [runtime.num_threads for runtime in _openmp_runtimes()]
    if not limits:  # The command reads its file before scikit-learn has loaded OpenMP.
        outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        limits = [int(outermost)] if outermost.isdecimal() else []
    return min([_usable_cores(), *filter(None, limits)])


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Run the passes inside on `n_jobs` threads: -1 is every core, and -2 all but one."""
    if n_jobs is None:
        n_jobs = default_thread_count()
    if not isinstance(n_jobs, (int, Integral)) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    size = n_jobs if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)
    team = _ALONE if size == 1 else _Team(size)
    token = _team.set(team)
    try:
        yield
    finally:
        _team.reset(token)
        team.dismiss()


def thread_count() -> int:
    """The threads that a pass may use here."""
    return _team.get().size


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Consecutive slices of near-equal length, at most `size`, that cover the rows."""
    count = -(-n_rows // max(size, 1))
    return [slice(n_rows * i // count, n_rows * (i + 1) // count) for i in range(count)]


def cached_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Blocks of a table's rows that stay in the processor's cache between two readings."""
    return row_blocks(n_rows, CACHED_CELLS // n_columns)


def gathered(array: Array, indices: Indices) -> Array:
    """`array[indices]` for valid indices and a contiguous array, on the current threads."""
    out = np.empty((len(indices), *array.shape[1:]), array.dtype)
    blocks = cached_blocks(len(indices), prod(array.shape[1:]))
    # In its default mode, `take` fills a buffer first.
    run_pass(lambda block: array.take(indices[block], 0, out[block], "wrap"), blocks)
    return out


def run_pass(function: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
    """`[function(block) for block in blocks]`, on the current threads.

    The calling thread works too, so Ctrl-C or an error ends the pass after the running blocks.
    Blocks start in order, so on any number of threads the error raised is that of the earliest.
    """
    team = _team.get()
    n_threads = min(team.size, len(blocks))
    if n_threads <= 1:
        return [function(block) for block in blocks]

    waiting = enumerate(blocks)
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}

    def work(busy: AbstractContextManager[bool]) -> None:
        position = -1
        with busy:
            try:
                while not errors and (taken := next(waiting, None)):
                    position, block = taken
                    results[position] = function(block)
            except BaseException as error:
                errors[position] = error

    locks = [Lock() for _ in range(n_threads)]
    team.offer([partial(work, busy) for busy in locks[1:]])
    with threads(1):
        work(locks[0])
    for busy in locks:  # A helper that has not begun yet will find nothing left to do.
        busy.acquire()
        busy.release()
    if errors:
        raise errors[min(errors)]
    return [results[position] for position in range(len(blocks))]
