"""The rows as curves, where they are series, and the figures that describe a curve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Floats
from medoidal._tables.long_form import Items
from medoidal._tables.parsing.dates import as_datetimes
from medoidal._tables.plan import TablePlan
from medoidal._tables.recipe import Column
from medoidal._tables.series import smooth_steps, timed_names

_SEASONS = ["Dec to Feb", "Mar to May", "Jun to Aug", "Sep to Nov"]
_MOST_NAMED_PEAKS = 400  # With more steps than a year has days, no one step is often the peak.


@dataclass(frozen=True)
class Curves:
    """Each row of a table as one or more curves, in the user's units."""

    channels: Sequence[pl.Series]  # Each has a list for each row. One without a name is the table.
    steps: Sequence[str] = ()  # Their names, if all rows share them.
    columns: Sequence[str] = ()  # Those of the table that are the steps.

    def curve(self, channel: int, position: int) -> Floats:
        """One row's values, with NaN for a gap."""
        return np.asarray(self.channels[channel][int(position)].to_numpy(), np.float64)

    def figures(self) -> list[tuple[Column, pl.Series]]:
        """As columns: each curve's level, its swing, its trend, and where it peaks."""
        columns = []
        for lists in self.channels:
            of = f" of {lists.name}" if len(self.channels) > 1 else ""
            filled = lists.list.drop_nulls()
            figures = {
                "level": lists.list.mean(),
                "peak": lists.list.max(),
                "swing": lists.list.max() - lists.list.min(),
                "change from start to end": filled.list.last() - filled.list.first(),
            }
            columns += [(Column(name + of, "number", 0), each) for name, each in figures.items()]
            if 0 < len(self.steps) <= _MOST_NAMED_PEAKS:
                peaks = pl.Series(self.steps).gather(lists.list.arg_max())
                columns.append(
                    (Column(f"time of peak{of}", "category", 0, levels=self.steps), peaks)
                )
        return columns


def find_curves(plan: TablePlan, items: Items | None) -> Curves | None:
    """The curves, if the rows are series: by the metric, the columns' names, or their values."""
    first, lists = plan.recipe.columns[0], plan.values.to_series()
    if items:
        return _of_items(items, lists)
    if first.kind == "series" or (
        first.kind == "vector" and smooth_steps(_as_rows(lists.drop_nulls()))
    ):
        return Curves([lists.cast(pl.List(pl.Float64))])
    names = [column.name for column in plan.recipe.columns if column.kind == "number"]
    if not names or plan.metric == "precomputed":
        return None
    if not (timed := timed_names(names)) and plan.recipe.layout != "series":
        are_numbered = all(any(map(str.isdigit, name)) for name in names)
        steps = smooth_steps(plan.values[names].head(10_000).to_numpy()) if are_numbered else []
        names = [names[step] for step in steps]
    if not (names := timed or names):
        return None
    lists = plan.values.select(pl.concat_arr(names).arr.to_list()).to_series().alias("")
    return Curves([lists], names if plan.recipe.named else (), names)


def calendar_columns(column: Column, days: pl.Series) -> list[tuple[Column, pl.Series]]:
    """What the date of a series says beyond its order: the part of the week, and of the year."""
    dates = as_datetimes(days).dt
    kinds = (dates.weekday() > 5).replace_strict({True: "weekend", False: "weekday"})
    seasons = pl.Series(_SEASONS).gather(dates.month() % 12 // 3)
    parts = {column.name: kinds, f"season of {column.name}": seasons}
    return [
        (Column(name, "category", 0, levels=values.drop_nulls().unique().sort().to_list()), values)
        for name, values in parts.items()
    ]


def _of_items(items: Items, lists: pl.Series) -> Curves:
    columns = items.columns[2:]
    channels = [
        lists.list.gather_every(len(columns), offset)
        .list.eval(pl.element() * column.scaling.spread + column.scaling.centre)
        .alias(column.name)
        for offset, column in enumerate(columns)
    ]
    are_shared = items.times.n_unique() == 1
    return Curves(channels, items.times[0].cast(pl.String).to_list() if are_shared else ())


def _as_rows(lists: pl.Series) -> Floats:
    head = lists.head(1_000)
    return head.list.to_array(len(head[0])).to_numpy().astype(np.float64)
