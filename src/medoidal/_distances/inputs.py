"""Telling what kind of data the user gave, and reading it item by item."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_into_series
from scipy.sparse import issparse

from medoidal._data.items import is_dask
from medoidal._distances.hashing import item_keys
from medoidal._distances.traits import DataKind
from medoidal._runtime.arrays import Indices

METRIC_FOR_KIND = {"strings": "levenshtein", "tokens": "levenshtein", "sets": "jaccard"}

_PLAIN = (np.ndarray, list)  # Asking narwhals about these would take a third of a small fit.


@dataclass(frozen=True)
class Objects:
    """Items that stay Python objects."""

    values: list[Any]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, indices: Indices) -> "Objects":
        return Objects([self.values[index] for index in indices.tolist()])

    def detached(self) -> "Objects":
        """These items, whose list shares nothing with others."""
        return self

    def copy_keys(self) -> Iterable[Hashable]:
        """As `Metric.copy_keys`."""
        return item_keys(self.values)


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    """X behind one interface, if it is a pandas, Polars or Arrow table."""
    is_frame = not isinstance(X, _PLAIN) and is_into_dataframe(X)
    return nw.from_native(X, eager_only=True) if is_frame else None


def as_series(X: Any) -> nw.Series[Any] | None:
    """X behind one interface, if it is a column of such a table."""
    is_series = not isinstance(X, _PLAIN) and is_into_series(X)
    return nw.from_native(X, series_only=True) if is_series else None


def is_number_array(X: Any) -> bool:
    """Whether X is a NumPy array of truth values or real numbers."""
    return isinstance(X, np.ndarray) and X.dtype.kind in "biuf"


def is_numeric(frame: nw.DataFrame[Any]) -> bool:
    """Whether every column holds numbers."""
    # Some of pandas' types, such as sparse floats, are unknown to narwhals.
    return all(
        dtype.is_numeric()
        or (
            dtype == nw.Unknown
            and getattr(frame.get_column(name).to_native().dtype, "kind", "O") in "iuf"
        )
        for name, dtype in frame.schema.items()
    )


def check_indexable(X: Any) -> None:
    """Refuse data whose items have no positions, which labels need."""
    if is_dask(X):
        raise TypeError(
            "This needs rows in memory, and X is a Dask collection. Compute a sample of it. "
            "The estimators and choose_k take Dask collections as they are."
        )
    is_unordered = isinstance(X, Set | Mapping) and not issparse(X)  # A DOK matrix is a dict.
    if is_unordered or isinstance(X, Iterator) or hasattr(type(X), "collect"):
        raise TypeError(
            f"X must be a list, an array or a frame, not {type(X).__name__}. Convert it first, as "
            "with list(X), or X.collect() for a lazy frame."
        )


def check_feature_count(expected: int, found: int, meaning: str = "") -> None:
    """Refuse new rows of another width than the training rows, in scikit-learn's words."""
    if found != expected:
        raise ValueError(
            f"X has {found} features, but medoidal is expecting {expected} features as input"
            + (f": {meaning}." if meaning else ".")
        )


def check_flag(name: str, value: Any) -> None:
    """Refuse anything but True, False or None, which leaves the choice to the data."""
    if not isinstance(value, bool | np.bool_ | None):
        raise ValueError(f"{name} must be True, False or None, not {value!r}.")


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN, NaT or pandas' NA."""
    if getattr(value, "shape", ()) != ():
        return False
    is_itself = value == value
    return value is None or not (is_itself is True or is_itself is np.True_)


def is_text(value: Any) -> bool:
    """Whether a value is a string or bytes."""
    return isinstance(value, str | bytes)


def item_list(X: Any) -> list[Any]:
    """The items of a list, an array or a series. There is at least one."""
    if (series := as_series(X)) is not None:
        X = series.to_list()
    if is_text(X) or isinstance(X, Mapping) or issparse(X) or not hasattr(X, "__getitem__"):
        raise TypeError(f"X must be a list, an array or a series of items, not {type(X).__name__}.")
    if len(X) == 0:
        raise ValueError("X holds no items.")
    return X.tolist() if isinstance(X, np.ndarray) and X.ndim == 1 else list(X)


def single_column(X: Any) -> Any:
    """The column of a frame or array that has just one. Other data comes back as it is."""
    if (frame := as_frame(X)) is not None and len(frame.columns) == 1:
        return frame.get_column(frame.columns[0]).to_native()
    return X[:, 0] if isinstance(X, np.ndarray) and X.shape[1:] == (1,) else X


def stacked(X: Any) -> Any:
    """A series of vectors, such as a column of embeddings, as rows. Other data is unchanged."""
    if (series := as_series(X)) is None:
        return X
    cells = series.to_numpy()
    return cells.tolist() if cells.dtype == object else cells


def data_kind(X: Any) -> DataKind:
    """The form of X, by its type or its first telling item."""
    if is_number_array(X):
        return "numbers"
    if issparse(X) or hasattr(getattr(X, "sparse", None), "to_coo"):  # Or a sparse pandas frame.
        return "sparse"
    if as_frame(X) is not None:
        return "frame"
    if (series := as_series(X)) is not None:
        X = series.drop_nulls().head(1000).to_list()
    if not isinstance(X, Sequence | np.ndarray) or getattr(X, "ndim", 1) == 0:
        return "numbers"
    kind: DataKind = "numbers"
    for item in single_column(X):
        if is_text(item):
            return "strings"
        if isinstance(item, Set):
            return "sets"
        if isinstance(item, Mapping):
            return "records"
        if isinstance(item, Sequence | np.ndarray):
            if len(item) > 0:
                return "tokens" if any(map(is_text, item)) else "numbers"
            kind = "tokens"  # Rows of numbers are never empty.
        elif not is_missing(item):
            return "numbers"
    return kind
