"""From a user's rows to the parts that a fit runs on."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from medoidal._data.batch import Batch
from medoidal._data.rows import Rows
from medoidal._data.weights import check_weights
from medoidal._kmeans.inputs import as_floats, read_table, unit_rows
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.parts import as_part, held
from medoidal._runtime.arrays import Floats, Mask


class Geometry(NamedTuple):
    """How an estimator takes its rows."""

    accept_sparse: bool = False
    spherical: bool = False  # Rows get length 1. Those of zeros are blank, and pull on no centre.

    def read(self, estimator: Any, X: Any, reset: bool) -> tuple[Any, Mask | None]:
        """The rows as they are clustered, and which are blank if any can be."""
        return self._embed(read_table(estimator, X, reset, self.accept_sparse))

    def read_batch(self, batch: Batch) -> Batch:
        """The same for a partition."""
        values, blank = self._embed(as_floats(batch.values, self.accept_sparse))
        return batch._replace(values=values, weights=pulling(batch.weights, blank))

    def loss(self, error: float, blank_weight: float) -> float:
        """Between unit rows 1 - cosine is half a square. For a blank row it is 1."""
        return float(error / 2 + blank_weight if self.spherical else error)

    def _embed(self, values: Any) -> tuple[Any, Mask | None]:
        return unit_rows(values) if self.spherical else (values, None)


class Training(NamedTuple):
    """Rows whose partitions are parts, and the blank ones that have lost their weight there."""

    rows: Rows
    blank: Mask | None = None  # Known only in memory.
    blank_weight: float = 0.0


def read_training(estimator: Any, rows: Rows, geometry: Geometry, reset: bool = True) -> Training:
    """Check the rows and their weights. The estimator records their columns, or checks them."""
    values, blank = geometry.read(estimator, rows.example, reset)
    if rows.in_memory:
        weights = check_weights(rows.sample_weight, values.shape[0], rows.source)
        parts = held(values, pulling(weights, blank), rows.meter)
        if blank is None:
            return Training(parts)
        _check_directions(parts.weight)
        return Training(parts, blank, weights[blank].sum())
    batches = rows.map(geometry.read_batch).hold()
    dtypes, widths, totals = zip(*batches.each(_describe), strict=True)
    if len(set(widths)) > 1:
        raise ValueError(f"X has rows of {min(widths)} features, and rows of {max(widths)}.")
    _check_directions(sum(totals))
    as_parts = partial(_as_part, np.result_type(*set(dtypes)))
    return Training(batches.map(as_parts), None, rows.weight - sum(totals))


def pulling(weights: Floats, blank: Mask | None) -> Floats:
    """The weights with which rows pull on centres."""
    return weights if blank is None else weights * ~blank


def _check_directions(weight: float) -> None:
    if not weight:
        raise ValueError(
            "Every row of positive weight is all zeros, so there is no cosine to take."
        )


def _describe(batch: Batch) -> tuple[np.dtype[Any], int, float]:
    return batch.values.dtype, batch.values.shape[1], float(batch.weights.sum())


def _as_part(dtype: np.dtype[Any], batch: Batch) -> Part:
    weights = np.require(batch.weights, requirements="W")  # Or the kernels would compile anew.
    part = as_part(batch.values.astype(dtype, copy=False), weights)
    part.first_row, part.share = int(batch.numbers[0]), batch.share
    return part
