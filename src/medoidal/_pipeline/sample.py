"""The rows from which the columns, the metric and the scaling are decided."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from medoidal._runtime.arrays import Indices
from medoidal._tables.column_stats import ColumnStats
from medoidal._tables.recipe import Column
from medoidal._tables.schema import Schema
from medoidal._tables.table import Table


@dataclass(frozen=True)
class TableSample:
    """Some or all of a data set's rows with their columns' types, and what is known of the rest."""

    table: Table  # With the cells as typed, if the sample is complete.
    schema: Schema
    part_sizes: Indices
    notes: Sequence[str]
    share: float = 1.0  # The rows with random keys below this are the fair sample.
    stats: ColumnStats | None = None
    # Each set of columns that a file has, with the first such file.
    column_sets: Mapping[frozenset[str], str] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        """Whether it holds every row."""
        return self.share >= 1

    @property
    def weight(self) -> Column | None:
        """How to read the weights in the parts of many files, if there are any."""
        name = self.schema.weight_name
        return self.stats.columns[name] if self.stats and name else None

    def is_in_every_file(self, name: str) -> bool:
        """Whether no file lacks this column."""
        return all(name in names for names in self.column_sets)

    def check_in_every_file(self, name: str) -> None:
        """Refuse a column that some file lacks."""
        if not self.is_in_every_file(name):
            lacking = next(file for names, file in self.column_sets.items() if name not in names)
            having = next(file for names, file in self.column_sets.items() if name in names)
            raise ValueError(
                f"{lacking} has no column {name!r}, which {having} has. Leave out one of the "
                "files, or the column (--ignore)."
            )
