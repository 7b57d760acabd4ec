"""Gower's distance between rows of a mixed table, as R's `daisy` defines it."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from medoidal._data.items import join_rows, take_rows
from medoidal._distances.base import LearningMetric
from medoidal._distances.blocks import Tiles
from medoidal._distances.hashing import plain, text_hash
from medoidal._distances.inputs import as_frame, check_feature_count, is_missing
from medoidal._distances.kernels.panels import fill_table_panels, line
from medoidal._distances.metrics.nan_euclidean import random_cell_pairs
from medoidal._distances.tables import FrameColumn, table_columns
from medoidal._distances.traits import ColumnKind
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, Indices, read_only
from medoidal._runtime.checks import check_choice, check_number
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.simd import SimdVector

COLUMN_TYPES = ("numeric", "nominal", "ordinal", "asymmetric", "boolean", "date")
_SAME_AS = {"boolean": "nominal", "date": "numeric"}
_TRUTH_WORDS = {"True": True, "true": True, "False": False, "false": False}
_PRESENCE = {"0": 0.0, "false": 0.0, "no": 0.0, "1": 1.0, "true": 1.0, "yes": 1.0}


@dataclass(frozen=True)
class Coding:
    """How a column's cells become numbers whose difference, capped at 1, is their distance.

    The fields' names are keys in saved models.
    """

    name: Any
    type: str
    holds: ColumnKind | None  # What the training cells were.
    labels: list[str] = field(default_factory=list)  # The order of an ordinal column of labels.
    ranked: list[float] = field(default_factory=list)  # That of an ordinal column of numbers.
    low: float = 0.0
    high: float = 0.0

    def measure(self, column: FrameColumn) -> Floats:
        """The cells as numbers, before scaling. A missing cell is NaN."""
        if self.type == "nominal":
            return column.recode(lambda cell: text_hash(_label(cell)))
        if self.type == "asymmetric":
            return column.recode(self._presence)
        if self.labels:
            ranks = {label: rank for rank, label in enumerate(self.labels)}
            return column.recode(lambda cell: ranks.get(_label(cell), np.nan))
        if {self.holds, column.holds()} == {"number", "date"}:
            raise ValueError(
                f"Column {self.name!r} held {self.holds}s in fit, not {column.holds()}s."
            )
        numbers = column.numbers()
        if self.ranked:
            ranks_between = np.interp(numbers, self.ranked, np.arange(len(self.ranked)))
            return np.where(np.isnan(numbers), np.nan, ranks_between)
        return numbers

    def scale(self, measures: Floats, clips: bool = True) -> Floats:
        """Map the training range to [0, 1]. With `clips`, a value beyond it is its nearer end."""
        if self.type in ("nominal", "asymmetric"):
            return measures
        # Halves keep the range of very large numbers finite.
        span = self.high / 2 - self.low / 2
        offsets = (measures.clip(self.low, self.high) if clips else measures) / 2 - self.low / 2
        # A whole range beyond either end, a value is at 1 from all training values.
        with np.errstate(over="ignore"):
            return (offsets / span).clip(-1, 2) if span else np.sign(offsets)

    def widened(self, measures: Floats) -> "Coding":
        """The same coding with a range that also covers these measures."""
        low = np.fmin.reduce(measures, initial=self.low)
        return replace(self, low=low, high=np.fmax.reduce(measures, initial=self.high))

    def _presence(self, cell: Any) -> float:
        if (label := _label(cell).lower()) not in _PRESENCE:
            raise ValueError(
                f"Column {self.name!r} is asymmetric, so its cells must be true or false, yes or "
                f"no, or 1 or 0. It holds {cell!r}."
            )
        return _PRESENCE[label]


class _Summary(NamedTuple):
    rows: Any  # Those that hold a column's extremes, or one of its ranks.
    nominal: frozenset[Any]  # So few rows could make these columns seem numeric.


class Gower(LearningMetric):
    """The weighted mean of the columns' distances, over the columns that both rows have.

    Two rows with no column to compare are at 1, or at 0 if they lack just the same cells.
    """

    name = "gower"
    greatest_distance = 1
    takes = ("frame", "numbers", "tokens")
    skips_gaps = True
    clips = True  # Whether a value beyond the training range counts as the nearer end of it.
    _gap_charges: Floats | None = None  # By column: a pair's mean distance, and chance to count.

    def __init__(
        self,
        column_types: Mapping[Any, str | Sequence[Any]] | None = None,
        column_weights: Mapping[Any, float] | Sequence[float] | None = None,
    ) -> None:
        self.column_types, self.column_weights = column_types, column_weights

    def fit(self, X: Any, nominal: frozenset[Any] = frozenset()) -> Floats:
        columns = table_columns(X)
        weights, learnt = self._learn_columns(columns, nominal)
        self.n_features, self.named = len(columns), as_frame(X) is not None
        self.used = np.flatnonzero(weights)
        self.weights = weights[self.used] / weights.max()
        self.codings: list[Coding] = []
        rows = np.empty((len(self.used), len(columns[0].source)))
        for (coding, measures), cells in zip(learnt, rows, strict=True):
            self.codings.append(coding)
            cells[:] = coding.scale(measures)
        self._declare_triangle()
        return np.ascontiguousarray(rows.T)

    def _declare_triangle(self) -> None:
        # An asymmetric column counts for some pairs and not for others.
        is_mean = all(coding.type != "asymmetric" for coding in self.codings)
        self.triangle_power = 1 if is_mean else None

    def state(self) -> dict[str, Any]:
        columns = [
            {"position": position, "weight": weight} | vars(coding)
            for position, weight, coding in zip(self.used, self.weights, self.codings, strict=True)
        ]
        return {
            "columns": columns,
            "width": self.n_features,
            "by_name": self.named,
            "clips": self.clips,
        }

    def restore(self, state: dict[str, Any], medoids: Any, indices: Indices) -> Floats:
        columns = state["columns"]
        self.n_features, self.named, self.clips = state["width"], state["by_name"], state["clips"]
        self.used = np.array([column.pop("position") for column in columns])
        self.weights = np.array([column.pop("weight") for column in columns], np.float64)
        self.codings = [Coding(**column) for column in columns]
        self._declare_triangle()
        return self.prepare(medoids)

    def summarise(self, X: Any, weights: Floats) -> _Summary:
        return self._summary(X, frozenset())

    def combine(self, summaries: list[_Summary]) -> _Summary:
        rows, nominal = zip(*summaries, strict=True)
        return self._summary(join_rows(rows), frozenset().union(*nominal))

    def learn(self, summary: _Summary) -> None:
        self.fit(*summary)

    def _summary(self, X: Any, nominal: frozenset[Any]) -> _Summary:
        telling = [0]
        for coding, measures in self._learn_columns(table_columns(X), nominal)[1]:
            if coding.type == "nominal" and coding.holds:
                nominal |= {coding.name}
            if coding.ranked:
                telling += np.unique(measures, return_index=True)[1].tolist()
            elif not np.isnan(measures).all():
                telling += [int(np.nanargmin(measures)), int(np.nanargmax(measures))]
        return _Summary(take_rows(X, np.unique(telling)), nominal)

    def _learn_columns(
        self, columns: list[FrameColumn], nominal: frozenset[Any]
    ) -> tuple[Floats, Iterator[tuple[Coding, Floats]]]:
        """Every column's weight, and the coding and measures of each that has any."""
        names = [column.name for column in columns]
        types = _by_column("column_types", self.column_types, names)
        types |= dict.fromkeys(nominal, "nominal")
        weights = _checked_weights(_by_column("column_weights", self.column_weights, names), names)
        used = compress(columns, weights)
        return weights, (_learn(column, types.get(column.name)) for column in used)

    def fit_both(self, X: Any, Y: Any) -> tuple[Floats, Floats]:
        self.fit(X)
        self.codings = [coding.widened(measures) for coding, measures in self._measured(Y)]
        return self.prepare(X), self.prepare(Y)

    def prepare(self, X: Any) -> Floats:
        measured = self._measured(X)
        return np.column_stack([coding.scale(cells, self.clips) for coding, cells in measured])

    def _measured(self, X: Any) -> list[tuple[Coding, Floats]]:
        columns = table_columns(X)
        if self.named and as_frame(X) is not None:
            by_name = {column.name: column for column in columns}
            if absent := [coding.name for coding in self.codings if coding.name not in by_name]:
                raise ValueError(f"X lacks columns that were there in fit: {absent}.")
            columns = [by_name[coding.name] for coding in self.codings]
        else:
            check_feature_count(self.n_features, len(columns))
            columns = [columns[position] for position in self.used]
        pairs = zip(self.codings, columns, strict=True)
        return [(coding, coding.measure(column)) for coding, column in pairs]

    @cached_property
    def _floors(self) -> Floats:
        """A column counts when the sum of its two cells exceeds its floor. NaN never does."""
        return np.array([0.0 if each.type == "asymmetric" else -np.inf for each in self.codings])

    def charging_gaps(self, items: Floats, weights: Floats) -> Self:
        charging, pairs = copy(self), random_cell_pairs(items, weights)
        charging._gap_charges = np.array(
            [
                (np.minimum(abs(one - other), 1).mean(), np.mean(one + other > floor))
                for (one, other), floor in zip(pairs, self._floors, strict=True)
            ]
        )
        return charging

    def fill(self, left: Floats, right: Floats, tiles: Tiles, out: Floats) -> None:
        request = read_only(left), read_only(right), tuple(tiles), out
        state = read_only(self.weights), read_only(self._floors)
        if self._gap_charges is None:
            _fill_gower(*request, state)
        else:
            _fill_charging_gaps(*request, (*state, read_only(self._gap_charges)))

    def nanoseconds(self, items: Floats) -> float:
        return 1 + items.shape[1] / 4


def _by_column(parameter: str, given: Any, names: list[Any]) -> dict[Any, Any]:
    """A setting for some columns by name, or for all in order, as a dict by name."""
    if given is None:
        return {}
    if hasattr(given, "keys"):
        if unknown := [name for name in dict(given) if name not in names]:
            raise ValueError(f"{parameter} names unknown columns {unknown}. X has {names}.")
        return dict(given)
    if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != len(names):
        raise ValueError(
            f"{parameter} must be a dict by column name, or a list with an entry for each of the "
            f"{len(names)} columns, not {given!r}."
        )
    return dict(zip(names, given, strict=True))


def _checked_weights(given: dict[Any, Any], names: list[Any]) -> Floats:
    for name, weight in given.items():
        check_number(f"The weight of column {name!r}", weight, least=0)
    weights = np.array([given.get(name, 1) for name in names], np.float64)
    if not weights.any():
        raise ValueError("At least one of column_weights must be positive.")
    return weights


def _learn(column: FrameColumn, request: str | Sequence[Any] | None) -> tuple[Coding, Floats]:
    """A column's coding, from the type that the user asked for or else from its own."""
    holds, levels = column.holds(), column.levels()
    if request is None:
        if holds == "category" and column.spells_numbers():
            raise ValueError(
                f"Column {column.name!r} holds numbers as text, which could be amounts or codes. "
                f"Pass column_types={{{column.name!r}: 'numeric'}} or 'nominal' in metric_params, "
                "or a frame whose columns have types."
            )
        if holds == "category" and (word := column.stray_word()) is not None:
            raise ValueError(
                f"Column {column.name!r} holds numbers, and also {word!r}. Make that cell missing, "
                f"or pass column_types={{{column.name!r}: 'nominal'}}."
            )
        request = "ordinal" if levels else "numeric" if holds in ("number", "date") else "nominal"
    elif np.ndim(request) == 1:
        request, levels = "ordinal", list(request)
        _check_levels(column, levels)
    check_choice(f"type for column {column.name!r}:", request, COLUMN_TYPES)
    coding = Coding(column.name, _SAME_AS.get(str(request), str(request)), holds)

    if coding.type == "ordinal" and levels:
        coding = replace(coding, labels=[_label(level) for level in levels])
    elif coding.type == "ordinal":
        if holds == "category":
            raise ValueError(
                f"Column {column.name!r} has no order of its own. Give its levels in order as its "
                f"type, as in column_types={{{column.name!r}: ['low', 'middle', 'high']}}."
            )
        numbers = column.numbers()
        coding = replace(coding, ranked=np.unique(numbers[~np.isnan(numbers)]).tolist())

    measures = coding.measure(column)
    if coding.type in ("numeric", "ordinal") and not np.isnan(measures).all():
        coding = replace(coding, low=float(np.nanmin(measures)), high=float(np.nanmax(measures)))
    return coding, measures


def _check_levels(column: FrameColumn, levels: list[Any]) -> None:
    labels = {_label(cell) for cell in set(column.cells()) if not is_missing(cell)}
    if unlisted := sorted(labels - set(map(_label, levels))):
        raise ValueError(f"Column {column.name!r} holds {unlisted[0]!r}, which is not in {levels}.")


def _label(cell: Any) -> str:
    """A category as text, so that it stays the same whether a reader typed it 7, 7.0 or "7"."""
    return str(plain(_TRUTH_WORDS.get(cell, cell) if isinstance(cell, str) else cell))


@inlined
def _gower(table: Floats, row: int, panel: Floats, state: tuple[Floats, Floats]) -> SimdVector:
    weights, floors = state
    total = compared = simd.filled(panel, 0)
    for column in range(len(weights)):
        cell, others = table[row, column], line(panel, column)
        weight = simd.if_less(floors[column], others + cell, weights[column], 0.0)
        total = total + weight * simd.minimum(abs(others - cell), 1.0)  # The minimum of NaN is 1.
        compared = compared + weight
    if simd.least(compared) > 0:
        return total / compared

    unlike = simd.filled(panel, 0)
    for column in range(len(weights)):
        present = simd.if_less(-np.inf, line(panel, column), 1.0, 0.0)
        unlike = simd.maximum(unlike, abs(present - np.float64(table[row, column] > -np.inf)))
    return simd.if_less(0.0, compared, total / compared, unlike)


@kernel
def _fill_gower(left: Floats, right: Floats, tiles: Any, out: Floats, state: Any) -> None:
    fill_table_panels(_gower, left, right, tiles, out, state)


@inlined
def _charging_gaps(table: Floats, row: int, panel: Floats, state: Any) -> SimdVector:
    weights, floors, charges = state
    total = compared = simd.filled(panel, 0)
    for column in range(len(weights)):
        cell, others = table[row, column], line(panel, column)
        difference = abs(others - cell)
        distance = simd.if_less(-1.0, difference, simd.minimum(difference, 1.0), charges[column, 0])
        total = total + weights[column] * distance
        if floors[column] < 0:
            compared = compared + weights[column]
        else:
            counts = simd.if_less(floors[column], others + cell, 1.0, 0.0)
            chance = simd.if_less(-1.0, difference, counts, charges[column, 1])
            compared = compared + weights[column] * chance
    return simd.if_less(0.0, compared, total / compared, 0.0)


@kernel
def _fill_charging_gaps(left: Floats, right: Floats, tiles: Any, out: Floats, state: Any) -> None:
    fill_table_panels(_charging_gaps, left, right, tiles, out, state)
