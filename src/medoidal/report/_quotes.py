"""How a row is quoted. No cell leaves the file but those of `shown_columns`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from medoidal._runtime.arrays import Indices
from medoidal._tables.parsing.text import cell_text, fold
from medoidal._tables.phrases import number_text, shortened
from medoidal._tables.plan import TablePlan
from medoidal._tables.recipe import NUMERIC, Column
from medoidal._tables.table import Table

_NAME = re.compile(r"name|title|label|description|^(text|city|town|place|site|station)$")
_PRIVATE_NAME = re.compile(r"ssn|phone|fax|mail|iban|passport|national|tax")
_QUOTED_FIELDS = 3  # What fits on a line.
_LONGEST_NUMBER = 9  # In characters. Beyond this, the digits are seldom measured ones.


@dataclass(frozen=True)
class Quotes:
    """A table's clustered rows in words. Rows are positions among those that were clustered."""

    table: Table
    plan: TablePlan
    positions: Indices
    label: str | None
    fields: Sequence[Column]  # The clustered columns whose cells mean something, best first.

    @cached_property
    def shown_columns(self) -> list[str]:
        """The columns that name a row, then the fields in the table's order."""
        fields = {column.name for column in self.fields}
        ordered = [column.name for column in self.plan.recipe.columns if column.name in fields]
        return list(dict.fromkeys(self._naming_columns + ordered))

    def row_name(self, row: int) -> str:
        """How the user finds a row in the input."""
        return self.table.row_name(self.positions[row])

    def cells(self, row: int, names: Sequence[str], most: int = 60) -> dict[str, str]:
        """Some of a row's cells, as short text."""
        position = int(self.positions[row])
        return {
            name: shortened(cell_text(self.table.cells[name], position), most) for name in names
        }

    def name(self, row: int) -> str:
        """The row's own text or its name, if it has either."""
        if self.plan.recipe.columns[0].kind in ("text", "sentences", "set"):
            is_sequence = self.table.source == "sequences"  # Its letters tell a reader nothing.
            names = self._naming_columns if is_sequence else [self.label, self.fields[0].name]
        else:
            names = [name for name in self._naming_columns if not fold(name).endswith("id")]
            names = names or self._naming_columns
        is_square = self.plan.metric == "precomputed" and len(self.table) == self.plan.values.width
        if not names and is_square and self.table.named:
            return shortened(self.plan.values.columns[row], 60)
        cells = self.cells(row, list(filter(None, names)), 200)
        return ", ".join(filter(None, cells.values()))

    def caption(self, row: int, unlike: int | None = None) -> list[str]:
        """A row's name, or else a few of its fields: those most unlike another row's, if given."""
        if name := self.name(row):
            return [name]
        fields = list(self.fields)
        if unlike is not None:
            fields.sort(key=lambda column: -self._difference(column, row, unlike))
        return [
            f"{shortened(column.name, 40)}: {self._short_cell(column, row)}"
            for column in fields[:_QUOTED_FIELDS]
        ]

    def line(self, row: int) -> str:
        """A row's caption on one line."""
        return shortened(", ".join(self.caption(row)), 70) or self.row_name(row)

    def title(self, row: int) -> str:
        """The shortest way to tell a row."""
        return self.name(row) or self.row_name(row)

    @cached_property
    def _naming_columns(self) -> list[str]:
        """At most two columns, not clustered, by which a reader can tell a row."""
        if self.label:
            return [self.label]
        left_out, cells = self.plan.left_out, self.table.cells
        first = cells.to_series()
        is_first_a_name = first.name in left_out and not first.dtype.is_nested()
        is_first_a_name = is_first_a_name and 2 * first.n_unique() > len(first)
        names = [
            name
            for name in cells.columns
            if (
                _NAME.search(fold(name))
                or fold(name).endswith("id")
                or (name == first.name and is_first_a_name)
            )
            and left_out.get(name, "identifier") in ("identifier", "free text", "not needed")
            and name not in self.plan.values
            and not _PRIVATE_NAME.search(fold(name))
            and not cells[name].dtype.is_nested()
        ]
        return names[:2]

    def _short_cell(self, column: Column, row: int) -> str:
        (cell,) = self.cells(row, [column.name], 40).values()
        value = self.plan.values[column.name][int(self.positions[row])]
        is_plain = column.kind == "number" and column.unit is None and value is not None
        return number_text(value) if is_plain and len(cell) > _LONGEST_NUMBER else cell or "-"

    def _difference(self, column: Column, *rows: int) -> float:
        values = self.plan.values[column.name][self.positions[list(rows)]]
        if column.kind in NUMERIC:
            return float(np.nan_to_num(np.ptp(column.scaled(values, filled=False))))
        return float(values[0] != values[1])
