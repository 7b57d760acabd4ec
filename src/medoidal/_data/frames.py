"""Matching a frame's columns and rows by their labels, as its users expect."""

from typing import Any

import narwhals as nw
import numpy as np

from medoidal._data.notices import warn

_FITTED_COLUMNS = ("n_features_in_", "feature_names_in_", "column_labels_")
_MOST_NAMED = 5  # In a message.


def column_labels(X: Any) -> list[Any] | None:
    """The labels of a pandas, Polars, Arrow or Dask table's columns. None for other data."""
    # Arrow's `columns` are the cells themselves.
    labels = X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", None)
    return None if labels is None or getattr(X, "ndim", 2) != 2 else list(labels)


def record_columns(estimator: Any, X: Any, n_features: int | None) -> None:
    """Note the columns of a fit, or with None, that its data has none.

    scikit-learn's `feature_names_in_` is for strings alone. Other labels, such as years, are
    kept as text in `column_labels_`.
    """
    for stale in _FITTED_COLUMNS:
        vars(estimator).pop(stale, None)
    if n_features is None:
        return
    estimator.n_features_in_ = n_features
    if (labels := column_labels(X)) is not None:
        attribute = "feature_names_in_" if _are_names(labels) else "column_labels_"
        setattr(estimator, attribute, np.array(list(map(str, labels)), object))


def fitted_columns(estimator: Any, X: Any) -> Any:
    """New rows with the columns of the fit, in their order. Unlabelled ones go by position."""
    labels, names = column_labels(X), getattr(estimator, "feature_names_in_", None)
    is_named = labels is not None and _are_names(labels)
    if is_named != (names is not None):
        warn(
            f"X {'has' if is_named else 'does not have valid'} feature names, but "
            f"{type(estimator).__name__} was fitted with{'out' if is_named else ''} feature names, "
            "so its columns are matched by position."
        )
    elif names is not None:
        return _select(X, list(names), "X lacks feature names that were there in fit")
    elif labels is not None and hasattr(estimator, "column_labels_"):
        return _select(X, list(estimator.column_labels_), None)
    return X


def with_columns_of(X: Any, other: Any, name: str) -> Any:
    """Another table with X's columns in X's order, if the two share any label."""
    wanted, labels = column_labels(X), column_labels(other)
    if wanted is None or labels is None:
        return other
    is_meant = _are_names(wanted) and not set(wanted).isdisjoint(labels)
    return _select(
        other, list(map(str, wanted)), f"{name} lacks columns of X" if is_meant else None
    )


def with_columns_as_rows(X: Any) -> Any:
    """A pandas matrix whose columns stand in the order of its rows, if they have their labels."""
    is_labelled = _is_pandas(X) and X.ndim == 2 and X.shape[0] == X.shape[1]
    if is_labelled and set(rows := list(map(str, X.index))) == set(map(str, X.columns)):
        return _select(X, rows, None)
    return X


def with_rows_of(X: Any, values: Any, name: str) -> Any:
    """A value for each row of X. If both come from pandas, they are matched by their index."""
    if not (_is_pandas(X) and _is_pandas(values)) or values.index.equals(X.index):
        return values
    # The labels of a frame that was joined from pieces repeat, and name no row.
    is_joined = not X.index.is_unique and len(values) == len(X)
    if values.index.is_unique and X.index.isin(values.index).all() and not is_joined:
        return values.reindex(X.index)
    if _counts_from_zero(X.index) or _counts_from_zero(values.index):
        return values
    raise ValueError(
        f"The index of {name} does not match that of X. Give it X's index, or pass "
        f"{name}.to_numpy() to match the rows by position."
    )


def _select(X: Any, wanted: list[str], complaint: str | None) -> Any:
    """The columns with these labels. Some being absent is an error only given a complaint."""
    labels = list(map(str, column_labels(X) or []))
    if labels == wanted:
        return X
    positions = {label: position for position, label in enumerate(labels)}
    if absent := [label for label in wanted if label not in positions]:
        if complaint is None:
            return X
        raise ValueError(f"{complaint}: {first_few(absent)}. It has {first_few(labels)}.")
    if sum(map(set(wanted).__contains__, labels)) != len(set(wanted)):
        raise ValueError(f"Columns cannot be matched by labels that repeat: {first_few(labels)}.")
    order = [positions[label] for label in wanted]
    return X.iloc[:, order] if hasattr(X, "iloc") else nw.from_native(X)[:, order].to_native()


def _are_names(labels: list[Any]) -> bool:
    return all(isinstance(label, str) for label in labels)


def first_few(labels: list[Any]) -> str:
    """The start of a list, for a message."""
    more = f" and {len(labels) - _MOST_NAMED:,} more" if len(labels) > _MOST_NAMED else ""
    return ", ".join(map(repr, labels[:_MOST_NAMED])) + more


def _is_pandas(values: Any) -> bool:
    return nw.dependencies.is_pandas_like_dataframe(values) or (
        nw.dependencies.is_pandas_like_series(values)
    )


def _counts_from_zero(index: Any) -> bool:
    return index.nlevels == 1 and np.array_equal(index, np.arange(len(index)))
