"""A recipe for an estimator that was fitted in Python, and so takes a table's values unscaled."""

from copy import copy
from typing import Any

import numpy as np

from medoidal._distances.hashing import plain
from medoidal._distances.inputs import data_kind, is_missing
from medoidal._distances.metrics.gower import Coding, Gower
from medoidal._distances.tables import table_columns
from medoidal._distances.traits import ColumnKind
from medoidal._tables.model import TableModel, count_clusters
from medoidal._tables.parsing.lists import as_lists
from medoidal._tables.phrases import counted
from medoidal._tables.recipe import Column, Recipe
from medoidal._tables.table import Table


def plain_model(estimator: Any, table: Table) -> TableModel:
    """The estimator with a recipe for this table. Its labels keep their numbers."""
    # The recipe matches columns by name, and then hands over bare values.
    estimator = copy(estimator)
    names = vars(estimator).pop("feature_names_in_", None)
    centres = getattr(estimator, "cluster_centers_", getattr(estimator, "means_", None))
    numbers = np.arange(count_clusters(estimator))
    return TableModel(_recipe(estimator, names, centres, table), estimator, numbers)


def _recipe(estimator: Any, names: Any, centres: Any, table: Table) -> Recipe:
    metric = getattr(estimator, "_metric", None)
    width = getattr(estimator, "n_features_in_", None)
    last = table.cells.columns[-1]
    lists = [column.name for column in table.cells if as_lists(column) is not None]
    kind = data_kind(centres)
    if width is None and kind in ("strings", "frame"):
        if table.cells.width > 1 and table.source != "sequences":
            raise ValueError("The model clusters text, so the file must have just one column.")
        return Recipe([Column(last, "text", 0)], "items")
    if len(lists) == 1 and names is None:
        item: ColumnKind = "vector" if width else "series" if kind == "numbers" else "set"
        return Recipe([Column(lists[0], item, 0)], "matrix" if width else "items")

    if (names is None or not table.named) and table.cells.width != (width or table.cells.width):
        raise ValueError(
            f"The model takes {counted(width or 0, 'column')}, in order, and the file has "
            f"{table.cells.width}."
        )
    names = table.cells.columns if names is None else list(names)
    if not isinstance(metric, Gower):
        numbers = [Column(name, "number", position) for position, name in enumerate(names)]
        return Recipe(numbers, "matrix" if width else "series", complete=bool(width))
    codings = dict(zip(metric.used.tolist(), metric.codings, strict=True))
    columns = [
        _gower_column(names[position], position, codings.get(position), medoids.cells())
        for position, medoids in enumerate(table_columns(centres))
    ]
    return Recipe(columns, "rows")


def _gower_column(name: str, position: int, coding: Coding | None, medoids: Any) -> Column:
    """Only the medoids' categories need their exact spelling: no other can match."""
    if coding is not None and coding.holds in ("number", "date"):
        return Column(name, coding.holds, position)
    labels = [str(plain(cell)) for cell in medoids if not is_missing(cell)]
    levels = dict.fromkeys(labels + (coding.labels if coding else []))
    return Column(name, "category", position, levels=list(levels))
