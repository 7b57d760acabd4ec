"""Timing, peak memory, and the tables and verdicts that the benchmarks print."""

import argparse
import ctypes
import operator
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class Measurement(NamedTuple):
    """What a call returned, and what it took."""

    result: Any
    seconds: float
    megabytes: float  # Peak resident memory above that before the call. NaN except on Linux.


def measure(call: Callable[[], Any]) -> Measurement:
    """Run a call once."""
    before = _reset_peak_memory()
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    return Measurement(result, seconds, _peak_memory() - before)


def timed(
    call: Callable[[], Any], budget: float = 0.5, clock: Callable[[], float] = time.perf_counter
) -> tuple[Any, float]:
    """The result, and the median time of as many calls as start within the budget."""
    time.sleep(0.1)  # The last library's threads may still be spinning.
    seconds: list[float] = []
    while sum(seconds) < budget:
        start = clock()
        result = call()
        seconds.append(clock() - start)
    return result, statistics.median(seconds)


def _reset_peak_memory() -> float:
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)  # Or the call could reuse freed memory unseen.
        Path("/proc/self/clear_refs").write_text("5")
    return _peak_memory()


def _peak_memory() -> float:
    if sys.platform != "linux":
        return float("nan")
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def argument_parser(description: str | None, needs_data: bool = False) -> argparse.ArgumentParser:
    """A parser with the options that all benchmarks share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=Path, required=needs_data, help="the folder of public data sets"
    )
    parser.add_argument("--seeds", type=int, default=3, help="runs to average over")
    return parser


def run_parts(
    parser: argparse.ArgumentParser,
    parts: list[Callable[[Any], Any]],
    *,
    prepare: Callable[[], None] = lambda: None,
    run: Callable[[Any, Any], None] = operator.call,
) -> None:
    """The command line of a benchmark: `prepare()`, then `run(part, options)` for each part."""
    by_name = {part.__name__: part for part in parts}
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    options = parser.parse_args()
    prepare()
    for name in options.only:
        print(f"\n## {name}: {by_name[name].__doc__}")
        run(by_name[name], options)


class Table:
    """A Markdown table, printed a row at a time. Each column is a title and a format."""

    def __init__(self, **columns: str) -> None:
        self._formats = list(columns.values())
        print("\n| " + " | ".join(title.replace("_", " ") for title in columns) + " |")
        print("|" + "---|" * len(columns), flush=True)

    def row(self, *cells: Any) -> None:
        """Print one row. None is an empty cell."""
        pairs = zip(cells, self._formats, strict=True)
        texts = ["" if cell is None else format(cell, spec) for cell, spec in pairs]
        print("| " + " | ".join(texts) + " |", flush=True)


def excess(loss: float, reference: float) -> float:
    """How far a loss is above another, in percent."""
    return 100 * (loss / reference - 1)


def verdict(
    target: str, value: float, *, at_least: float | None = None, at_most: float | None = None
) -> None:
    """Print a measured figure beside its target."""
    is_met = value >= at_least if at_least is not None else value <= at_most
    bound = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}"
    print(f"{'met   ' if is_met else 'MISSED'} {target}: {value:.4g} ({bound})", flush=True)
