"""Refusing work that would not fit in memory."""

import psutil


def check_memory(n_bytes: int, subject: str, way_out: str) -> None:
    """Refuse, before any work, to make something larger than the free memory."""
    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise MemoryError(
            f"{subject} needs {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free. {way_out}"
        )
