"""Taking and joining rows, in whichever container the user keeps them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from medoidal._runtime.arrays import Indices


@dataclass(frozen=True)
class DelayedParts:
    """Rows, or their weights, as one of Dask's `Delayed` for each partition."""

    parts: Sequence[Any]
    sizes: Sequence[int] | None = None  # Without them, counting takes a pass.


def is_dask(X: Any) -> bool:
    """Whether X is one of Dask's collections. Asking Dask itself would import it."""
    return type(X) is DelayedParts or any(
        kind.__module__.startswith("dask.") for kind in type(X).__mro__
    )


def count_rows(values: Any) -> int:
    """The length, which sparse tables refuse to give."""
    return values.shape[0] if sparse.issparse(values) else len(values)


def count_columns(values: Any) -> int | None:
    """The width of a table or of a list of rows. None if its items have no length."""
    if len(getattr(values, "shape", ())) > 1:
        return values.shape[1]
    first = next(iter(values if hasattr(values, "__len__") else np.asarray(values)))
    return len(first) if hasattr(first, "__len__") else None


def take_rows(values: Any, positions: Indices) -> Any:
    """These rows, in the same kind of container."""
    if sparse.issparse(values):
        return values.tocsr()[positions]
    if hasattr(values, "iloc"):
        return values.take(positions)
    if nw.dependencies.is_pyarrow_table(values) or nw.dependencies.is_pyarrow_chunked_array(values):
        return values.take(positions)
    if hasattr(values, "shape"):
        return values[positions]
    return [values[position] for position in positions.tolist()]


def join_rows(pieces: Sequence[Any]) -> Any:
    """Arrays, lists or frames end to end. The result is sparse if any piece is."""
    if len(pieces) == 1:
        return pieces[0]
    if any(map(sparse.issparse, pieces)):
        return sparse.vstack([sparse.csr_array(piece) for piece in pieces], format="csr")
    if isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    if isinstance(pieces[0], list):
        return list(chain.from_iterable(pieces))
    if nw.dependencies.is_polars_dataframe(pieces[0]):
        return nw.concat(map(nw.from_native, pieces)).to_native()
    import pandas

    return pandas.concat(pieces)
