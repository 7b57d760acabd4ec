"""Reading a table's weights, and giving a verdict on each column that the options allow."""

import re
from typing import NamedTuple

from medoidal._distances.traits import ColumnKind
from medoidal._runtime.arrays import Floats
from medoidal._runtime.passes import run_pass
from medoidal._tables.kinds import Verdict, judge
from medoidal._tables.parsing.cells import Sheet
from medoidal._tables.recipe import Column
from medoidal._tables.table import Table
from medoidal._tables.wishes import Wishes

_OWN_OUTPUT = re.compile(r"(cluster|distance|is_medoid|membership)(_\d+)?")


class Judged(NamedTuple):
    """A table with its weights, the verdicts on its columns, and why others have none."""

    sheet: Sheet
    weight_name: str | None
    weights: Floats | None
    verdicts: list[Verdict]
    left_out: dict[str, str]


def weight_column(table: Table, wanted: str) -> str:
    """The column that `--weight` names."""
    names = table.resolve([wanted], "--weight")
    if len(names) != 1:
        raise ValueError("--weight takes one column.")
    return names[0]


def judge_table(sheet: Sheet, wishes: Wishes) -> Judged:
    """Read all columns. Neither the metric nor the method bears on this."""
    weight_name, weights = _read_weights(sheet, wishes.weight)
    return Judged(sheet, weight_name, weights, *judge_all(sheet, wishes, weight_name))


def _read_weights(sheet: Sheet, wanted: str | None) -> tuple[str | None, Floats | None]:
    """The name and the values of the column of weights, if one is wanted."""
    if wanted is None:
        return None, None
    cells = sheet[weight_column(sheet.table, wanted)]
    weights, _ = cells.numbers()
    if (is_wrong := weights.is_null() | (weights < 0)).any():
        cells.refuse(is_wrong, "is no weight. Each row needs a number of 0 or more.")
    if not weights.sum():
        raise ValueError(f"Every weight in column {cells.name!r} is 0.")
    return cells.name, weights.to_numpy()


def judge_all(
    sheet: Sheet, wishes: Wishes, weight_name: str | None
) -> tuple[list[Verdict], dict[str, str]]:
    """A verdict on each column that the options allow, and why the others are left out."""
    table = sheet.table
    kinds: dict[str, ColumnKind] = dict.fromkeys(
        table.resolve(wishes.numeric, "--numeric"), "number"
    )
    kinds |= dict.fromkeys(table.resolve(wishes.categorical, "--categorical"), "category")
    orders = dict(_parse_order(sheet, order) for order in wishes.ordered)
    wanted = table.resolve(wishes.columns, "--columns")
    left_out = dict.fromkeys(table.resolve(wishes.ignore, "--ignore"), "ignored")
    if weight_name and weight_name not in wanted:
        left_out[weight_name] = "weight"
    positions = {name: position for position, name in enumerate(table.cells.columns)}
    if not wanted and {"cluster", "distance", "is_medoid"} <= positions.keys():
        left_out |= dict.fromkeys(filter(_OWN_OUTPUT.fullmatch, positions), "earlier result")
    names = [name for name in wanted or positions if name not in left_out]

    def judge_column(name: str) -> Verdict:
        if name in orders:
            return Verdict(Column(name, "ordered", positions[name], levels=orders[name]))
        if table.source in ("lines", "sequences") and name == table.cells.columns[-1]:
            return Verdict(Column(name, "text", positions[name]))
        kind = kinds.get(name, "number" if table.source == "array" else None)
        return judge(sheet[name], positions[name], kind, wanted=bool(wanted))

    return run_pass(judge_column, names), left_out


def _parse_order(sheet: Sheet, order: str) -> tuple[str, list[str]]:
    name, _, levels = order.partition("=")
    if "," not in levels:
        raise ValueError(
            "--ordered takes a column and its levels, such as size=small,medium,large."
        )
    return sheet.table.resolve([name], "--ordered")[0], [part.strip() for part in levels.split(",")]
