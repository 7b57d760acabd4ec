"""Some rows of many files, each with where it came from and a random key.

A fair sample is the rows of the lowest keys. Taking it from each file and again from their union
gives the same rows as taking it from all, so it can be merged in any grouping.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Indices, Mask
from medoidal._tables.io.many.table_parts import TablePart
from medoidal._tables.io.writing import flat
from medoidal._tables.table import Table


@dataclass(frozen=True)
class FetchedRows:
    """Frames that share their rows, which are in the files' order."""

    meta: pl.DataFrame  # `part`, `position`, `row` number, random `key`, and what a pass adds.
    cells: pl.DataFrame
    values: pl.DataFrame = field(default_factory=pl.DataFrame)  # What a pass read, if anything.

    @classmethod
    def of(cls, part: TablePart) -> "FetchedRows":
        """All of a part's rows."""
        table = part.table
        meta = {
            "part": np.full(len(table), part.number),
            "position": np.arange(len(table)),
            "row": table.row_numbers,
            "key": np.random.default_rng(part.number).random(len(table)),
        }
        return cls(pl.DataFrame(meta), table.cells)

    @classmethod
    def joined(cls, fetched: Sequence["FetchedRows"]) -> "FetchedRows":
        """The rows end to end. A column that one lacks is empty there."""
        return cls(
            pl.concat([each.meta for each in fetched]),
            _stacked([each.cells for each in fetched]),
            _stacked([each.values for each in fetched]),
        )

    def where(self, is_kept: Mask) -> "FetchedRows":
        """The rows of this mask."""
        return self.at(np.flatnonzero(is_kept))

    def at(self, rows: Indices) -> "FetchedRows":
        """The rows at these positions."""
        cells, values = (_copied(f[rows]) if f.width else f for f in (self.cells, self.values))
        return FetchedRows(self.meta[rows], cells, values)

    def table(self, first: Table, part_names: Sequence[str]) -> Table:
        """The rows as a table of the first file's kind, whose messages name each row's file."""
        files = np.array(part_names, object)[self.meta["part"].to_numpy()]
        row_numbers = self.meta["row"].to_numpy()
        return replace(first, cells=self.cells, row_numbers=row_numbers, notes=(), files=files)


def _copied(frame: pl.DataFrame) -> pl.DataFrame:
    """Polars' strings are views, and a few would keep the text of a whole file in memory."""
    return pl.read_ipc(frame.write_ipc(None, compat_level=pl.CompatLevel.oldest()).getvalue())


def _stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Where files disagree on a column's type, it becomes text, as it is in CSV."""
    types: dict[str, set[pl.DataType]] = {}
    for frame in frames:
        for column in frame:
            types.setdefault(column.name, set()).update([column.dtype] if column.count() else [])

    def alike(column: pl.Series) -> pl.Series:
        kinds = types[column.name]
        if not column.count():
            return pl.repeat(None, len(column), eager=True).alias(column.name)
        if len(kinds) == 1 or all(kind.is_numeric() for kind in kinds):
            return column
        if all(kind.is_nested() for kind in kinds):
            return column.arr.to_list() if column.dtype == pl.Array else column
        return flat(column).cast(pl.String)

    return pl.concat([pl.DataFrame(map(alike, frame)) for frame in frames], how="diagonal_relaxed")
