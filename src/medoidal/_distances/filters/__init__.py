"""Cheap tests that rule out most pairs beyond a radius, and never one within it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from medoidal._runtime.arrays import Indices


class Filter(NamedTuple):
    """A test of some rows against all of the columns that it was built for."""

    survivors: Callable[[Indices], Indices]  # Flat positions in the rows-by-columns matrix.
    nanoseconds: float  # Roughly what it spends on each pair, whether that survives or not.
    order: Callable[[Indices], Indices] = np.argsort  # The one in which it tests rows fastest.
