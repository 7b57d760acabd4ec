"""The words in which a metric says what it takes. The table pipeline uses the same ones."""

from typing import Literal, NamedTuple

DataKind = Literal["numbers", "frame", "sparse", "strings", "tokens", "sets", "records"]
"""The form of the user's `X`, as `inputs.data_kind` tells it."""

ColumnKind = Literal[
    "number", "date", "category", "ordered", "vector", "text", "sentences", "series", "set"
]
"""What one column of a table holds."""

ColumnScale = Literal["scaled", "raw", "flags", "fixed"]
"""What a metric needs of a table's values.

- scaled: each column's unit is arbitrary, so the columns are put on one scale.
- raw: the values and the columns' places matter as they are, unless the user asks for a scale.
- flags: raw, and yes and no are 1 and 0.
- fixed: raw, and a scale or a filled gap would make the distances wrong.
"""

NUMBER_COLUMNS: frozenset[ColumnKind] = frozenset({"number", "ordered", "vector"})
PLAIN_COLUMNS: frozenset[ColumnKind] = NUMBER_COLUMNS | {"date", "category"}
TEXT_COLUMNS: frozenset[ColumnKind] = frozenset({"text"})
SET_COLUMNS: frozenset[ColumnKind] = frozenset({"set"})


class TableTraits(NamedTuple):
    """What the table pipeline must know of a metric before it has data to give it."""

    column_kinds: frozenset[ColumnKind]
    column_scale: ColumnScale
    greatest_distance: float
