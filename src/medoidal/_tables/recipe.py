"""How a table becomes an estimator's input. A saved model repeats this on new rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from medoidal._distances.traits import ColumnKind
from medoidal._runtime.arrays import Floats, Mask
from medoidal._runtime.memory import check_memory
from medoidal._runtime.passes import row_blocks, run_pass
from medoidal._tables.parsing.cells import ANY_UNIT, Cells, TableParser
from medoidal._tables.parsing.dates import as_datetimes
from medoidal._tables.parsing.lists import as_lists, holds_numbers
from medoidal._tables.phrases import listed
from medoidal._tables.places import globe_points, map_points
from medoidal._tables.scaling import Scaling
from medoidal._tables.sentences import with_known_words, word_matrix
from medoidal._tables.table import Table

Layout = Literal["matrix", "frame", "rows", "series", "items", "words"]

NUMERIC: tuple[ColumnKind, ...] = ("number", "date", "ordered")


@dataclass(frozen=True)
class Column:
    """How one column is read and scaled."""

    name: str
    kind: ColumnKind
    position: int  # From 0. It finds the column in a file without a header.
    notation: str | None = None  # The decimal mark, the order in dates, or the case of text.
    levels: Sequence[str] = ()
    scaling: Scaling = field(default_factory=Scaling)
    unit: str | None = None  # The currency or unit that the cells showed, or the form of times.
    words: Mapping[str, float] = field(default_factory=dict)  # In sentences, with their weights.

    @property
    def capped(self) -> "Column":
        """The same, with far values on the fences of its scale."""
        return replace(self, scaling=self.scaling.capped)

    def read(self, cells: Cells) -> pl.Series:
        """The column's values, in the user's own units. A missing one is null."""
        match self.kind:
            case "number":
                values, mark = cells.numbers(self.notation, self.unit)
                if self.unit != ANY_UNIT:
                    cells.refuse_percents_among_numbers()
                    if mark == "," != self.notation:
                        cells.refuse_answers()
                return values
            case "date":
                return cells.dates(self.notation)[0]
            case "category":
                return cells.labels(self.levels)
            case "ordered":
                labels = cells.labels(self.levels)
                if (is_new := ~labels.is_in(list(self.levels))).any():
                    cells.refuse(is_new, f"is none of the ordered levels {listed(self.levels)}.")
                return labels
            case "text" if self.notation == "upper":
                return cells.text.str.to_uppercase()
            case "text":
                return cells.text.str.to_lowercase() if self.notation else cells.text
            case "sentences":
                text = cells.text.str.to_lowercase() if self.notation else cells.text
                return with_known_words(text, self.words)
            case _:
                return self._read_lists(cells)

    def scaled(self, values: pl.Series, filled: bool) -> Floats:
        """A numeric column's values on the common scale. Missing ones are NaN unless `filled`."""
        if self.kind == "ordered":
            ranks = {level: rank for rank, level in enumerate(self.levels)}
            values = values.replace_strict(ranks, default=None, return_dtype=pl.Float64)
        if filled and values.null_count():
            values = values.fill_null(self.scaling.fill)
        return self.scaling.apply(values.to_numpy())

    def _read_lists(self, cells: Cells) -> pl.Series:
        if not cells.typed.count():
            return cells.typed
        lists = as_lists(cells.typed)
        if lists is None or (self.kind != "set" and not holds_numbers(lists)):
            raise ValueError(f"Column {cells.name!r} must hold lists, such as [0.1, 0.2].")
        lengths = lists.list.len()
        if self.kind == "set":
            return lists.list.drop_nulls()
        if self.kind == "vector" and (is_odd := lengths != lengths.mode().min()).any():
            cells.refuse(is_odd, "has another length than the other lists. Try --metric dtw.")
        is_whole = lists.list.eval(pl.element().is_finite().fill_null(False)).list.all()
        if (is_broken := ~is_whole | (lengths == 0)).any():
            cells.refuse(is_broken, "is empty, or has a missing or infinite number.")
        return lists


@dataclass(frozen=True)
class Recipe:
    """The columns that are clustered, and the shape in which the metric takes them."""

    columns: Sequence[Column]
    layout: Layout
    dtype: str = "float64"
    complete: bool = False  # Whether a row with any missing value stays without a cluster.
    named: bool = True  # Whether the columns' names came from a header.
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    keep_case: bool = False
    on_globe: bool = False  # Whether a latitude and a longitude become a point in space,
    map_centre: Sequence[float] = ()  # and then one on a map around this direction, if any.
    skips_gaps: bool = False  # Whether filled cells have no say in which centre is nearest.
    # If the one column is gathered from a table in long form: its item, its time and its values.
    long_columns: Sequence[Column] = ()
    # After a fit with limits on a demand: the columns that say how a row weighs a cluster's price.
    demand: str | None = None
    weight: str | None = None

    @property
    def point_columns(self) -> list[str]:
        """The columns of numbers in which a point is the decimal mark."""
        columns = self.long_columns or self.columns
        return [c.name for c in columns if c.kind == "number" and c.notation != ","]

    def read(self, parser: TableParser) -> pl.DataFrame:
        """The values of the recipe's columns."""

        def read_column(column: Column) -> pl.Series:
            return column.read(parser[self.find(column, parser.table)]).alias(column.name)

        return pl.DataFrame(run_pass(read_column, self.columns))

    def usable(self, values: pl.DataFrame) -> Mask:
        """Which rows have enough values to be given a cluster."""
        enough = pl.all_horizontal if self.complete else pl.any_horizontal
        return values.select(enough(pl.all().is_not_null())).to_series().to_numpy()

    def encode(self, values: pl.DataFrame) -> Any:
        """Usable rows, as the estimator takes them."""
        first = values.to_series()
        match self.layout, self.columns[0].kind:
            case "frame", _:
                return pl.DataFrame(list(map(_frame_column, self.columns, values)))
            case "rows", _:
                rows = pl.DataFrame(list(map(_frame_column, self.columns, values))).rows()
                return np.array(rows, object)
            case "matrix", "vector":
                flat = first.explode().to_numpy()
                return np.ascontiguousarray(flat.reshape(len(first), -1), self.dtype)
            case "matrix", _ if self.on_globe:
                points = globe_points(values)
                return map_points(points, self.map_centre) if self.map_centre else points
            case "matrix", _:
                return self._matrix(values)
            case "series", _:
                table = np.column_stack(
                    [c.scaled(v, filled=False) for c, v in zip(self.columns, values, strict=True)]
                )
                return [row[~np.isnan(row)] for row in table]
            case "items", "set":
                return list(map(set, first.to_list()))
            case "items", "series":
                if (n_channels := len(self.long_columns[2:])) > 1:
                    return [series.to_numpy().reshape(-1, n_channels) for series in first]
                return [series.to_numpy() for series in first]
            case "words", _:
                return word_matrix(first, self.columns[0].words)
            case _:
                return first.to_list()

    def known_cells(self, values: pl.DataFrame) -> Mask:
        """Which cells of the rows' matrix come from a value that is not missing."""
        return np.repeat(values.select(pl.all().is_not_null()).to_numpy(), self._widths, axis=1)

    @property
    def _widths(self) -> list[int]:
        return [len(c.levels) if c.kind == "category" else 1 for c in self.columns]

    def _matrix(self, values: pl.DataFrame) -> Floats:
        """Numbers take a column each, and categories one for each level."""
        starts = np.cumsum([0, *self._widths])
        shape, largest = (len(values), int(starts[-1])), np.finfo(self.dtype).max
        size = math.prod(shape) * np.dtype(self.dtype).itemsize
        check_memory(size, "The table, with a column for each category,", "Try --metric gower.")
        matrix = np.zeros(shape, self.dtype)
        # Numbers gather in lines first: filling a matrix column by column is slow.
        numeric = [i for i, column in enumerate(self.columns) if column.kind != "category"]
        lines = np.empty((len(numeric), len(values)), self.dtype)
        line_of = dict(zip(numeric, lines, strict=True))

        def fill(number: int) -> None:
            column, cells = self.columns[number], values.to_series(number)
            if column.kind == "category":
                codes = cells.cast(pl.Enum(column.levels), strict=False).to_physical()
                rows = codes.is_not_null().arg_true().to_numpy()
                matrix[rows, starts[number] + codes.drop_nulls().to_numpy()] = 1
            else:
                column.scaled(cells, filled=True).clip(-largest, largest, out=line_of[number])

        def transpose(rows: slice) -> None:
            matrix[rows, starts[numeric]] = lines[:, rows].T

        run_pass(fill, range(len(self.columns)))
        run_pass(transpose, row_blocks(len(matrix), max(2**16 // shape[1], 64)))
        return matrix

    def find(self, column: Column, table: Table) -> str:
        """What a column is called in a table."""
        names = table.cells.columns
        if self.named and table.named:
            name = table.find(column.name)
        elif len(self.columns) == len(names):
            name = names[sorted(c.position for c in self.columns).index(column.position)]
        else:
            name = names[column.position] if column.position < len(names) else None
        if column.kind in ("text", "sentences") and (
            len(names) == 1 or table.source == "sequences"
        ):
            name = names[-1]
        if name is None:
            raise ValueError(
                f"The model needs the column {column.name!r}, and the file has {listed(names, 20)}."
            )
        return name


def _frame_column(column: Column, values: pl.Series) -> pl.Series:
    if column.kind == "date" and not column.scaling.knots:
        return as_datetimes(values)
    if column.kind not in NUMERIC:
        return values
    return pl.Series(column.name, column.scaled(values, filled=False), nan_to_null=True)
