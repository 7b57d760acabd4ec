"""Reading a table's weights, and inferring the type of each column that the options allow."""

import re
from typing import NamedTuple

from medoidal._distances.traits import ColumnKind
from medoidal._runtime.arrays import Floats
from medoidal._runtime.passes import run_pass
from medoidal._tables.column_options import ColumnOptions
from medoidal._tables.inference import ColumnGuess, guess_column
from medoidal._tables.parsing.cells import TableParser
from medoidal._tables.recipe import Column
from medoidal._tables.table import Table

_OWN_OUTPUT = re.compile(r"(cluster|distance|is_medoid|membership)(_\d+)?")


class Schema(NamedTuple):
    """A table with its weights, what its columns hold, and why others are left out."""

    parser: TableParser
    weight_name: str | None
    weights: Floats | None
    guesses: list[ColumnGuess]
    left_out: dict[str, str]


def weight_column(table: Table, wanted: str) -> str:
    """The column that `--weight` names."""
    names = table.resolve([wanted], "--weight")
    if len(names) != 1:
        raise ValueError("--weight takes one column.")
    return names[0]


def infer_schema(parser: TableParser, column_options: ColumnOptions) -> Schema:
    """Read all columns. Neither the metric nor the method bears on this."""
    weight_name, weights = _read_weights(parser, column_options.weight)
    return Schema(parser, weight_name, weights, *guess_columns(parser, column_options, weight_name))


def _read_weights(parser: TableParser, wanted: str | None) -> tuple[str | None, Floats | None]:
    """The name and the values of the column of weights, if one is wanted."""
    if wanted is None:
        return None, None
    cells = parser[weight_column(parser.table, wanted)]
    weights, _ = cells.numbers()
    if (is_wrong := weights.is_null() | (weights < 0)).any():
        cells.refuse(is_wrong, "is no weight. Each row needs a number of 0 or more.")
    if not weights.sum():
        raise ValueError(f"Every weight in column {cells.name!r} is 0.")
    return cells.name, weights.to_numpy()


def guess_columns(
    parser: TableParser, column_options: ColumnOptions, weight_name: str | None
) -> tuple[list[ColumnGuess], dict[str, str]]:
    """A guess at each column that the options allow, and why the others are left out."""
    table = parser.table
    kinds: dict[str, ColumnKind] = dict.fromkeys(
        table.resolve(column_options.numeric, "--numeric"), "number"
    )
    kinds |= dict.fromkeys(table.resolve(column_options.categorical, "--categorical"), "category")
    orders = dict(_parse_order(parser, order) for order in column_options.ordered)
    wanted = table.resolve(column_options.columns, "--columns")
    left_out = dict.fromkeys(table.resolve(column_options.ignore, "--ignore"), "ignored")
    if weight_name and weight_name not in wanted:
        left_out[weight_name] = "weight"
    positions = {name: position for position, name in enumerate(table.cells.columns)}
    if not wanted and {"cluster", "distance", "is_medoid"} <= positions.keys():
        left_out |= dict.fromkeys(filter(_OWN_OUTPUT.fullmatch, positions), "earlier result")
    names = [name for name in wanted or positions if name not in left_out]

    def guess_one(name: str) -> ColumnGuess:
        if name in orders:
            return ColumnGuess(Column(name, "ordered", positions[name], levels=orders[name]))
        if table.source in ("lines", "sequences") and name == table.cells.columns[-1]:
            return ColumnGuess(Column(name, "text", positions[name]))
        kind = kinds.get(name, "number" if table.source == "array" else None)
        return guess_column(parser[name], positions[name], kind, wanted=bool(wanted))

    return run_pass(guess_one, names), left_out


def _parse_order(parser: TableParser, order: str) -> tuple[str, list[str]]:
    name, _, levels = order.partition("=")
    if "," not in levels:
        raise ValueError(
            "--ordered takes a column and its levels, such as size=small,medium,large."
        )
    return parser.table.resolve([name], "--ordered")[0], [
        part.strip() for part in levels.split(",")
    ]
