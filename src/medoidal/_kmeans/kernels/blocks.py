"""Sharing a part's rows among threads, in blocks that suit the work."""

from collections.abc import Callable, Iterator

from medoidal._runtime.passes import Result, row_blocks, run_pass

# Work is counted in products of a row's cell with a centre's. Less than the first figure is not
# worth a thread, and a block of the second still lets Ctrl-C through at once.
THREADED_WORK, _LONG_BLOCK = 2**23, 2**30
_RESULT_BYTES = 2**27  # Room for the totals of many blocks, yet small beside the rows.


def in_blocks(function: Callable[[int, int], Result], n_rows: int, work: float) -> list[Result]:
    """`function(start, stop)` over the rows, on threads if there is enough work."""
    if work < THREADED_WORK:
        return [function(0, n_rows)]
    return list(in_waves(function, n_rows, work, 1))


def in_waves(
    function: Callable[[int, int], Result], n_rows: int, work: float, result_bytes: int
) -> Iterator[Result]:
    """As `in_blocks`, but only so many results as fit a small budget are held at once."""
    # The root balances sharing among threads against merging. An even count suits two of them.
    count = 2 * max(round((work / THREADED_WORK / 2) ** 0.5), int(work / _LONG_BLOCK))
    blocks = row_blocks(n_rows, -(-n_rows // count) if work >= THREADED_WORK else n_rows)
    wave = max(_RESULT_BYTES // result_bytes, 2)
    for first in range(0, len(blocks), wave):
        yield from run_pass(
            lambda rows: function(rows.start, rows.stop), blocks[first : first + wave]
        )
