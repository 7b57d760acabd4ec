"""Many files as one table: passes over their parts, each a Dask task."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import dask
from dask.delayed import Delayed, delayed

from medoidal._data.partitions import FAN_IN
from medoidal._tables.io.many.parts import Inputs, Part
from medoidal._tables.io.many.pieces import Piece, first_rows, naming_errors, read_piece
from medoidal._tables.io.reading import Reading

Result = TypeVar("Result")

_KEPT_BYTES = 2**25  # Files this small in all are read once, and not on each pass.


class Dataset:
    """The input's parts. `first` holds the first few rows, which set the columns for all."""

    def __init__(self, inputs: Inputs, reading: Reading) -> None:
        self.parts = inputs.parts
        if len(self.parts) > 1:  # No part holds a whole triangle.
            reading = replace(reading, is_matrix=False)
        heading = _heading(self.parts, reading)
        self.first = heading.table
        self._pieces = [
            delayed(partial(read_piece, number, part, reading, heading))()
            for number, part in enumerate(self.parts)
        ]
        if sum(path.stat().st_size for path in inputs.files) <= _KEPT_BYTES:
            self._pieces = list(dask.persist(*self._pieces))

    def map(self, function: Callable[[Piece], Any]) -> list[Delayed]:
        """The function's result on each piece, not yet computed. An error names its file."""
        return list(map(delayed(partial(_apply, function)), self._pieces))

    def gather(
        self, function: Callable[[Piece], Result], merge: Callable[[Sequence[Result]], Result]
    ) -> Result:
        """The function's results, merged in order and a few at a time, where they are made."""
        results = self.map(function)
        while True:
            groups = [results[i : i + FAN_IN] for i in range(0, len(results), FAN_IN)]
            results = list(map(delayed(merge), groups))
            if len(results) == 1:
                return results[0].compute()


def _heading(parts: Sequence[Part], reading: Reading) -> Piece:
    for part in parts:
        if (piece := delayed(partial(first_rows, part, reading))().compute()) is not None:
            return piece
    raise ValueError("The files have no rows.")


def _apply(function: Callable[[Piece], Result], piece: Piece) -> Result:
    with naming_errors(piece.part):
        return function(piece)
