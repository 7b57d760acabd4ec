"""The rows that a fit is given, whether they are in memory or in partitions."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from medoidal._data.batch import Batch
from medoidal._data.inputs import as_partitions, serve
from medoidal._data.partitions import Partitions
from medoidal._data.weights import check_weights
from medoidal._kmeans.inputs import as_floats, read_table, unit_rows
from medoidal._kmeans.rows import HeldRows, Rows, as_part
from medoidal._kmeans.streamed import StreamedRows
from medoidal._runtime.arrays import Array, Floats, Mask
from medoidal._runtime.progress import Meter


class Reading(NamedTuple):
    """How an estimator takes its rows."""

    accept_sparse: bool = False
    spherical: bool = False  # Rows get length 1. Those of zeros are blank, and pull on no centre.

    def rows(self, estimator: Any, X: Any, reset: bool) -> tuple[Any, Mask | None]:
        """The rows as they are clustered, and which are blank if any can be."""
        return self._embed(read_table(estimator, X, reset, self.accept_sparse))

    def batch(self, batch: Batch) -> Batch:
        """The same for a partition."""
        values, blank = self._embed(as_floats(batch.values, self.accept_sparse))
        return batch._replace(values=values, weights=pulling(batch.weights, blank))

    def _embed(self, values: Any) -> tuple[Any, Mask | None]:
        return unit_rows(values) if self.spherical else (values, None)


class Training(NamedTuple):
    """Rows to fit to, and what it takes to report on them."""

    rows: Rows
    blank_weight: float = 0.0
    blank: Mask | None = None
    partitions: Partitions | None = None

    def labels(self, fitted: Any, found: Array | None, dtype: DTypeLike = np.int32) -> Any:
        """Those found by the fit. Partitions keep none, and are labelled by `predict`."""
        if self.partitions is not None:
            return serve(fitted, "predict", self.partitions, dtype)
        assert found is not None
        return first_if_blank(found, self.blank)


def read_training(
    estimator: Any, X: Any, sample_weight: Any, reading: Reading, meter: Meter, reset: bool = True
) -> Training:
    """Check the rows and their weights. The estimator records their columns, or checks them."""
    if (partitions := as_partitions(X, sample_weight)) is None:
        values, blank = reading.rows(estimator, X, reset)
        return held_training(values, check_weights(sample_weight, values.shape[0], X), blank, meter)
    read_table(estimator, partitions.head.values, reset, reading.accept_sparse)
    rows = StreamedRows(partitions.hold(reading.batch), meter)
    _check_directions(rows.weight)
    blank_weight = partitions.weight - rows.weight if reading.spherical else 0.0
    return Training(rows, blank_weight, partitions=partitions)


def held_training(values: Any, weights: Floats, blank: Mask | None, meter: Meter) -> Training:
    """From rows in memory that have been read."""
    rows = HeldRows(as_part(values, pulling(weights, blank)), meter)
    if blank is None:
        return Training(rows)
    _check_directions(rows.weight)
    return Training(rows, float(weights[blank].sum()), blank)


def pulling(weights: Floats, blank: Mask | None) -> Floats:
    """The weights with which rows pull on centres."""
    return weights if blank is None else weights * ~blank


def first_if_blank(labels: Array, blank: Mask | None) -> Array:
    """A row of zeros is as far from every direction, and ties go to the lowest label."""
    if blank is not None:
        labels[blank] = 0
    return labels


def _check_directions(weight: float) -> None:
    if not weight:
        raise ValueError(
            "Every row of positive weight is all zeros, so there is no cosine to take."
        )
