"""How large a table may be, so that one too large is refused before it fills the memory."""

from medoidal._runtime.memory import memory

MAX_BYTES = 4 * 10**9  # Whatever the memory, a larger input is better read in parts.
MAX_COLUMNS = 50_000  # A wider file is more likely on its side, or wrongly split.
# The peak of a whole run. Long cells are bounded by the first, and short ones by the others.
_MEMORY_PER_BYTE, _MEMORY_PER_CELL, _MEMORY_PER_ROW = 8, 40, 100
_WAY_OUT = "Split it into a folder of smaller files, or convert it to Parquet."


def size_limit() -> int:
    """The most bytes that are read as one table."""
    return min(MAX_BYTES, memory().total // _MEMORY_PER_BYTE)


def fits_in_memory(n_rows: int, n_columns: int) -> bool:
    """Whether a table of this shape can be clustered in half the machine's memory."""
    peak = n_rows * (_MEMORY_PER_ROW + n_columns * _MEMORY_PER_CELL)
    return peak <= memory().total / 2


def check_size(n_bytes: int) -> None:
    """Refuse a file of too many bytes."""
    if n_bytes > (limit := size_limit()):
        raise ValueError(
            f"The input is over {limit / 1e9:.1f} GB, the limit for one file on this machine. "
            + _WAY_OUT
        )


def check_shape(n_rows: int, n_columns: int) -> None:
    """Refuse a table of too many columns or cells."""
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"The file has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Each row "
            "should be one item to cluster."
        )
    if not fits_in_memory(n_rows, n_columns):
        raise ValueError(
            f"The input has {n_rows:,} x {n_columns:,} cells, too many for one file on this "
            "machine. " + _WAY_OUT
        )
