"""What a kind of distance must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, Self

import numpy as np

from medoidal._data.items import take_rows
from medoidal._distances.blocks import Tiles
from medoidal._distances.filters import Filter
from medoidal._distances.hashing import item_keys
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.traits import PLAIN_COLUMNS, ColumnKind, ColumnScale, DataKind
from medoidal._runtime.arrays import Floats, Indices, joined_ranges
from medoidal._runtime.jit import template

Items = Any
"""Prepared data, in a form of the metric's choice. It supports `len` and `items[indices]`.

A form other than an array also has the methods `copy_keys` and `detached`: the same items,
holding on to nothing else.
"""


class Metric(ABC):
    """One kind of distance. It holds its parameters and fitted state, and never the data.

    The constructor's keywords are the valid `metric_params`. A pair's distance must not depend on
    the other pairs computed with it: that is what makes `predict` repeat `labels_`.

    The registry offers every class in `metrics/` that states a `name`. Several may share one, and
    `takes` then decides which of them gets the data.

    `triangle_power` is the power of the distance that is a true metric, if any is: 1 for Euclidean,
    and 0.5 for its square. Under a metric that skips gaps it speaks of the rows that have none.
    """

    name: str
    aliases: tuple[str, ...] = ()
    takes: tuple[DataKind, ...] = ("numbers", "frame")
    column_kinds: frozenset[ColumnKind] = PLAIN_COLUMNS  # What the table pipeline may give it.
    column_scale: ColumnScale = "scaled"
    symmetric = True
    triangle_power: float | None = None
    greatest_distance = float("inf")
    absolute_error = 1e-18  # Of that power, at most. Under this, float32's squares vanish.
    tabular = True  # Whether the user's data has a fixed set of columns.
    threaded = True  # Whether `fill` releases the GIL and may run on several threads.
    caches_pairs = False  # Whether a fit may reuse a distance. It is symmetric to the last bit.
    skips_gaps = False  # If so, its items are a table of floats, with NaN for a missing cell.

    def fit(self, X: Any) -> Items:
        """Learn any state from the training data, and return it prepared."""
        return self.prepare(X)

    def prepare_for_search(self, X: Any) -> Items:
        """As `prepare`, for items that will be measured against one another many times."""
        return self.prepare(X)

    def fit_both(self, X: Any, Y: Any) -> tuple[Items, Items]:
        """As `fit`, for two sets of data that have an equal say."""
        return self.fit(X), self.prepare(Y)

    @abstractmethod
    def prepare(self, X: Any) -> Items:
        """Check the user's data and convert it, without changing it or the metric."""

    @abstractmethod
    def fill(self, left: Items, right: Items, tiles: Tiles, out: Floats) -> None:
        """Write the distances from `left`'s rows to `right`'s columns that the tiles ask for."""

    @abstractmethod
    def nanoseconds(self, items: Items) -> float:
        """Roughly what one distance costs, for sizing blocks. It must not come from a clock."""

    def nearest(self, left: Items, rows: Indices, right: Items, columns: Indices) -> Nearest | None:
        """Each row's nearest column exactly as `fill` has it, or None if there is no faster way."""
        return None

    def dtype(self, left: Items, right: Items) -> np.dtype[Any]:
        """The type of the distances: float32 or float64."""
        return np.dtype(np.float64)

    def radius_filter(self, left: Items, right: Items, radius: float) -> Filter | None:
        """A quick test that all pairs within the radius pass, if the metric has one."""
        return None

    def charging_gaps(self, items: Items, weights: Floats) -> Self:
        """The same for a search, in which a missing cell costs what two cells differ by on average.

        Skipped, it would cost nothing, and a row with many gaps would seem near to all. A row's own
        gaps add the same to its distance from every medoid, and so favour none.
        """
        return self

    def rounded(self, items: Items) -> Items:
        """The items in a lower precision, if that makes their distances much quicker."""
        return items

    def for_ranking(self) -> Self:
        """The same for finding a row's nearest columns, which can pass over undefined pairs."""
        return self

    def originals(self, X: Any, indices: Indices) -> Any:
        """These rows of the user's data, as the kind of thing that the user gave."""
        return take_rows(X, indices)

    def keep(self, items: Items, indices: Indices) -> Items:
        """What a fitted model must store to measure distances to these items later."""
        kept = items[indices]
        return kept if isinstance(kept, np.ndarray) else kept.detached()

    def copy_keys(self, items: Items) -> Iterable[Hashable] | None:
        """Values that are equal only for identical items, or None if only distances can tell."""
        return item_keys(items) if isinstance(items, np.ndarray) else items.copy_keys()

    def state(self) -> dict[str, Any]:
        """What a saved model must hold beside its medoids. The keys are part of the file format.

        Under "params" are the keywords to build the metric with, in place of the user's.
        """
        return {}

    def restore(self, state: dict[str, Any], medoids: Any, indices: Indices) -> Items:
        """Become as fitted, from a `state`, the medoids and their rows. Return them prepared."""
        return self.fit(medoids)

    def stored_matrix(self, items: Items) -> Floats | None:
        """The contiguous matrix of all distances among the items, if it exists already."""
        return None


class LearningMetric(Metric):
    """A distance that depends on the training rows, as through their ranges."""

    @abstractmethod
    def summarise(self, X: Any, weights: Floats) -> Any:
        """Something small that holds all there is to learn from these rows of positive weight."""

    @abstractmethod
    def combine(self, summaries: list[Any]) -> Any:
        """The summary of all rows, from those of their parts."""

    @abstractmethod
    def learn(self, summary: Any) -> None:
        """As `fit` on the rows that were summarised."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that was learnt, since the medoids alone would teach something else."""


def each_tile(tiles: Tiles, out: Floats) -> Iterator[tuple[Indices, Indices, Floats]]:
    """Each tile's rows, its columns, and its part of `out` as a matrix."""
    for row_start, row_stop, column_start, column_stop, start in tiles.spans.tolist():
        rows, columns = tiles.rows[row_start:row_stop], tiles.columns[column_start:column_stop]
        block = out[start : start + len(rows) * len(columns)]
        yield rows, columns, block.reshape(len(rows), len(columns))


def tile_pairs(tiles: Tiles) -> tuple[Indices, Indices]:
    """The row and the column of each pair, in the order of `out`."""
    row_starts, row_stops, column_starts, column_stops, _ = tiles.spans.T
    heights = row_stops - row_starts
    widths = np.repeat(column_stops - column_starts, heights)
    rows = np.repeat(tiles.rows[joined_ranges(row_starts, heights)], widths)
    return rows, tiles.columns[joined_ranges(np.repeat(column_starts, heights), widths)]


@template
def fill_pairs(
    distance: Callable[..., float], left: Items, right: Items, tiles: Tiles, out: Floats, state: Any
) -> None:
    """The body of a `fill` kernel for a helper `distance(left, row, right, column, state)`."""
    rows, columns, spans = tiles
    for span in range(len(spans)):
        position = spans[span, 4]
        for row in range(spans[span, 0], spans[span, 1]):
            for column in range(spans[span, 2], spans[span, 3]):
                out[position] = distance(left, rows[row], right, columns[column], state)
                position += 1
