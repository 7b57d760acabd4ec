"""How much of a default fit can use more cores, and what the second one gains."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

from numba.extending import is_jitted

from benchmarks import data, kmeans_sets
from benchmarks.measure import Table, argument_parser, run_parts, timed, verdict
from medoidal import KMeans, KMedoids
from medoidal._runtime.passes import run_pass, thread_count

_SHORTEST_FIT = 0.2  # Seconds on one thread. The targets leave quicker fits out.

CASES: dict[str, tuple[Callable[[], Any], int]] = {
    "blobs-20000": (lambda: data.blobs(20_000), 100),
    "blobs-20": (lambda: data.blobs(1_000_000), 20),
    "blobs-100": (lambda: data.blobs(1_000_000), 100),
    "photograph": (kmeans_sets.photograph, 256),
    "plane": (lambda: data.blobs(1_000_000, 2), 10_000),
    "embeddings": (lambda: kmeans_sets.embeddings(20_000), 50),
    "tf-idf": (kmeans_sets.documents, 20),
}


class SerialShares(NamedTuple):
    """The shares of a call's CPU time that more threads cannot shorten."""

    outside_passes: float
    under_gil: float  # In passes, but not in a kernel. NumPy counts here even if it frees the GIL.


class _Clocks:
    """CPU time by thread, which other load on the machine does not change."""

    def __init__(self) -> None:
        self.in_pass = False
        self.in_passes = 0.0  # Of the calling thread.
        self.in_kernels: list[float] = []

    def time_pass(self, run_pass: Callable[..., Any], function: Any, blocks: Any) -> Any:
        if self.in_pass or len(blocks) < 2 or thread_count() < 2:
            return run_pass(function, blocks)
        self.in_pass, start = True, time.thread_time()
        results = run_pass(function, blocks)
        self.in_pass, self.in_passes = False, self.in_passes + time.thread_time() - start
        return results

    def time_kernel(self, kernel: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        if not self.in_pass:
            return kernel(*arguments, **keywords)
        start = time.thread_time()
        result = kernel(*arguments, **keywords)
        self.in_kernels.append(time.thread_time() - start)
        return result


def serial_shares(call: Callable[[], Any]) -> SerialShares:
    """Run a call that uses threads. It must have run before, so that its kernels are compiled."""
    clocks = _Clocks()
    with ExitStack() as patches:
        for module, name, value in _library_globals():
            if value is run_pass or (is_jitted(value) and value.targetoptions.get("nogil")):
                timer = clocks.time_pass if value is run_pass else clocks.time_kernel
                patches.enter_context(patch.object(module, name, partial(timer, value)))
        time.sleep(0.2)  # BLAS's threads may still be spinning.
        start, own_start = time.process_time(), time.thread_time()
        call()
        total, own = time.process_time() - start, time.thread_time() - own_start
    outside = own - clocks.in_passes
    return SerialShares(outside / total, 1 - (outside + sum(clocks.in_kernels)) / total)


def _library_globals() -> list[tuple[Any, str, Any]]:
    modules = [module for name, module in sys.modules.items() if name.startswith("medoidal.")]
    return [(module, *item) for module in modules for item in vars(module).items()]


def _scaling(estimator: Any, options: Any) -> None:
    shares = {"outside_passes": ".1%", "under_the_GIL": ".1%"}
    table = Table(data="", k=",", one_thread_s=".2f", two_threads_s=".2f", gain=".2f", **shares)
    gains, serial = [], []
    for name in options.cases:
        make, k = CASES[name]
        X = make()
        one, two = (partial(estimator(k, random_state=0, n_jobs=n).fit, X) for n in (1, 2))
        two()
        (_, alone), (_, together), found = timed(one), timed(two), serial_shares(two)
        table.row(name, k, alone, together, alone / together, *found)
        if alone > _SHORTEST_FIT:
            gains.append(alone / together)
            serial.append(sum(found))
    if gains:
        verdict("least gain", min(gains), at_least=1.6)
        verdict("largest serial share", max(serial), at_most=0.1)


def kmeans(options: Any) -> None:
    """KMeans, with its defaults."""
    _scaling(KMeans, options)


def kmedoids(options: Any) -> None:
    """KMedoids, with its defaults."""
    _scaling(KMedoids, options)


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    run_parts(parser, [kmeans, kmedoids])
