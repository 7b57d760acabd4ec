"""Checks of users' arguments, with errors that name the cause."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from medoidal._runtime.arrays import Array
from medoidal._runtime.passes import row_blocks, run_pass


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a value that is not one of the choices, and list them."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"Unknown {name} {value!r}. Choose from: {', '.join(choices)}.")


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Refuse anything but a whole number from `least` up."""
    is_whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not is_whole or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_number(
    name: str, value: Any, least: float, most: float = np.inf, strict: bool = False
) -> None:
    """Refuse anything but a finite number in a range, which leaves out `least` if `strict`."""
    number = float(value) if isinstance(value, (float, int, Real)) else np.nan
    if not least <= number <= most or number == np.inf or (strict and number == least):
        lower = f"above {least:g}" if strict else f"of at least {least:g}"
        upper = f" and at most {most:g}" if most < np.inf else ""
        raise ValueError(f"{name} must be a finite number {lower}{upper}, not {value!r}.")


def finite_range(table: Array, name: str, allow_infinity: bool = False) -> tuple[float, float]:
    """The lowest and highest cell of a 2-D array. NaN and infinity are refused, with their cell."""

    def block_range(rows: slice) -> tuple[float, float]:
        block = table[rows]
        low, high = float(block.min()), float(block.max())
        if np.isnan(low) or not (allow_infinity or (np.isfinite(low) and np.isfinite(high))):
            row, column = np.argwhere(np.isnan(block) if allow_infinity else ~np.isfinite(block))[0]
            cause = "NaN" if np.isnan(block[row, column]) else "infinity"
            raise ValueError(f"{name} contains {cause} at row {rows.start + row}, column {column}.")
        return low, high

    blocks = row_blocks(len(table), 2**19 // table.shape[1])
    lows, highs = zip(*run_pass(block_range, blocks), strict=True)
    return min(lows), max(highs)
