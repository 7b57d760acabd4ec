"""Reading a table's weights, and inferring the type of each column that the options allow."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from medoidal._distances.traits import ColumnKind
from medoidal._runtime.arrays import Floats
from medoidal._runtime.passes import run_pass
from medoidal._tables.column_options import ColumnOptions
from medoidal._tables.inference import ColumnGuess, guess_column
from medoidal._tables.parsing.cells import TableParser
from medoidal._tables.recipe import Column

_OWN_OUTPUT = re.compile(r"(cluster|distance|is_medoid|medoid|membership)(_\d+)?")


class Schema(NamedTuple):
    """A table with its weights, what its columns hold, and why others are left out."""

    parser: TableParser
    weight_name: str | None
    weights: Floats | None
    guesses: list[ColumnGuess]
    left_out: dict[str, str]


def infer_schema(parser: TableParser, column_options: ColumnOptions) -> Schema:
    """Read all columns. Neither the metric nor the method bears on this."""
    weight_name, weights = read_amounts(parser, column_options.weight, "weight")
    return Schema(parser, weight_name, weights, *guess_columns(parser, column_options, weight_name))


def read_amounts(
    parser: TableParser, wanted: str | None, noun: str
) -> tuple[str | None, Floats | None]:
    """The name and the values of the column of each row's weight or demand, if one is wanted."""
    if wanted is None:
        return None, None
    cells = parser[parser.table.resolve_single(wanted, f"--{noun}")]
    weights, _ = cells.numbers()
    if (is_wrong := weights.is_null() | (weights < 0)).any():
        cells.refuse(is_wrong, f"is no {noun}. Each row needs a number of 0 or more.")
    if not weights.sum():
        raise ValueError(f"Every {noun} in column {cells.name!r} is 0.")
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
    orders = {
        table.resolve_single(name, "--ordered"): levels
        for name, levels in _orders(column_options.ordered).items()
    }
    wanted = table.resolve(column_options.columns, "--columns")
    left_out = dict.fromkeys(table.resolve(column_options.ignore, "--ignore"), "ignored")
    demand_name = column_options.demand and table.resolve_single(column_options.demand, "--demand")
    for name, role in (demand_name, "demand"), (weight_name, "weight"):
        if name and name not in wanted:
            left_out[name] = role
    positions = {name: position for position, name in enumerate(table.cells.columns)}
    if not wanted and {"cluster", "distance", "is_medoid"} <= positions.keys():
        left_out |= dict.fromkeys(filter(_OWN_OUTPUT.fullmatch, positions), "earlier result")
    described = table.resolve(column_options.describe, "--describe")
    left_out = {name: why for name, why in left_out.items() if name not in described}
    names = [name for name in wanted or positions if name not in left_out and name not in described]
    if column_options.label is not None:
        label = table.resolve_single(column_options.label, "--label")
        if label in names and not wanted and len(names) > 1:
            left_out[label] = "label"
            names.remove(label)

    def guess_one(name: str) -> ColumnGuess:
        if name in orders:
            return ColumnGuess(Column(name, "ordered", positions[name], levels=orders[name]))
        if table.source in ("lines", "sequences") and name == table.cells.columns[-1]:
            return ColumnGuess(Column(name, "text", positions[name]))
        kind = kinds.get(name, "number" if table.source == "array" else None)
        return guess_column(parser[name], positions[name], kind, wanted=bool(wanted))

    def read_described(name: str) -> ColumnGuess:
        cells, position = parser[name], positions[name]
        if name in orders:
            guess = guess_one(name)
            guess = replace(guess, values=guess.column.read(cells))
        else:
            guess = guess_column(cells, position, kinds.get(name), wanted=True)
        if guess.values is None and guess.objection in ("identifier", "free text"):
            guess = guess_column(cells, position, "category", wanted=True)
        if guess.values is None or not guess.values.count():
            raise ValueError(f"--describe: {name!r} holds no numbers, dates or categories.")
        return replace(guess, objection="described")

    return run_pass(guess_one, names) + run_pass(read_described, described), left_out


def _orders(ordered: Sequence[str] | Mapping[str, list[str]]) -> Mapping[str, list[str]]:
    if not isinstance(ordered, Mapping):
        pairs = (order.partition("=") for order in ordered)
        ordered = {name: list(map(str.strip, levels.split(","))) for name, _, levels in pairs}
    if any(len(levels) < 2 for levels in ordered.values()):
        raise ValueError(
            "--ordered takes a column and its levels, such as size=small,medium,large."
        )
    return ordered
