"""From a user's `metric` and `metric_params` to a `Metric`."""

import re
from collections.abc import Callable, Mapping
from importlib import import_module
from inspect import getmembers, isclass, signature
from math import inf
from numbers import Real
from pkgutil import iter_modules
from typing import Any

import narwhals as nw
import numpy as np

from medoidal._data.batch import Batch
from medoidal._data.items import count_rows, take_rows
from medoidal._data.rows import Rows
from medoidal._data.weights import check_weights
from medoidal._distances import metrics
from medoidal._distances.base import Items, LearningMetric, Metric
from medoidal._distances.inputs import (
    METRIC_FOR_KIND,
    as_frame,
    check_indexable,
    data_kind,
    is_missing,
    is_number_array,
    is_numeric,
    item_list,
    single_column,
)
from medoidal._distances.metrics.functions import function_metric
from medoidal._distances.places import find_place
from medoidal._distances.traits import DataKind, TableTraits
from medoidal._runtime.arrays import Floats
from medoidal._runtime.checks import check_choice

MetricChoice = str | Callable[..., Any]

_LEAST_MATRIX = 5  # Fewer rows may look like distances by chance.
_SAMPLED_STRINGS = 1_000  # The first ones, which is all that is at hand of a Dask collection.
# Several words, of which one has three letters in a row. Codes have none, and prose is longer.
_NAME = re.compile(r"(?=.{,120}$)(?=.*[^\W\d_]{3}).*\S\s+\S.*")


def _declared_metrics() -> dict[str, list[type[Metric]]]:
    """The classes in `metrics/` that state a name, by that name."""
    found: dict[str, list[type[Metric]]] = {}
    for file in iter_modules(metrics.__path__, f"{metrics.__name__}."):
        for _, each in getmembers(import_module(file.name), isclass):
            if issubclass(each, Metric) and "name" in vars(each) and each.__module__ == file.name:
                found.setdefault(each.name, []).append(each)
    return dict(sorted(found.items()))


METRICS = _declared_metrics()
_ALIASES = {alias: name for name in METRICS for each in METRICS[name] for alias in each.aliases}
_MINKOWSKI_NAMES: dict[Any, str] = {1: "manhattan", 2: "euclidean", inf: "chebyshev"}


def resolve_metric(
    metric: MetricChoice, X: Any, has_params: bool = False, radius: float | None = None
) -> MetricChoice:
    """The metric that "auto" or another spelling stands for, on this data."""
    if not isinstance(metric, str):
        return metric
    if metric != "auto":
        return _ALIASES.get(metric, metric.replace("_", "-"))
    name, column = _automatic(X), single_column(X)
    if (name == "levenshtein" or radius is not None) and data_kind(column) == "strings":
        return string_metric(column, has_params, radius)
    return name


def string_metric(strings: Any, has_params: bool, radius: float | None) -> str:
    """Trigrams for names of several words, and edits for other strings.

    Only edits have parameters. A radius shows its own unit: a fraction of an edit would mean 0.
    """
    if has_params:
        return "levenshtein"
    if radius is not None:
        return "trigram-cosine" if 0 < radius < 1 else "levenshtein"
    head = take_rows(strings, np.arange(min(count_rows(strings), _SAMPLED_STRINGS)))
    texts = [text for text in item_list(head) if not is_missing(text)]
    n_names = sum(isinstance(text, str) and bool(_NAME.fullmatch(text)) for text in texts)
    return "trigram-cosine" if 2 * n_names > len(texts) else "levenshtein"


def make_metric(metric: MetricChoice, params: Mapping[str, Any] | None, X: Any) -> Metric:
    """An unfitted metric that suits this data."""
    if not isinstance(params, Mapping | None):
        raise ValueError(f"metric_params must be a dict, not {params!r}.")
    params = dict(params or {})
    check_indexable(X)
    if callable(metric):
        return function_metric(metric, params, X)

    kind = data_kind(X)
    name = str(resolve_metric(metric, X, bool(params)))
    if kind == "records" and name not in _names_taking(kind):
        raise TypeError(
            "X is a list of dicts. Make it a table first, as with pandas.DataFrame(X), or pass a "
            'function of two dicts as the metric. For dicts of counts, use metric="tanimoto".'
        )
    if name not in METRICS:
        check_choice("metric", metric, ["auto", *METRICS])
    valid = signature(_metric_class(name, X)).parameters if params else {}
    for parameter in params:
        if parameter not in valid:
            choices = f"Choose from: {', '.join(valid)}." if valid else "It takes none."
            raise ValueError(f"Unknown parameter {parameter!r} for metric {name!r}. {choices}")
    if name == "minkowski" and isinstance(p := params.get("p", 2), Real) and p in _MINKOWSKI_NAMES:
        name, params = _MINKOWSKI_NAMES[p], {}
    if kind == "sparse" and name not in _names_taking(kind):
        raise TypeError(
            f"Metric {name!r} needs dense data, and X is sparse. For sparse rows choose from: "
            f"{', '.join(_names_taking(kind))}."
        )
    return _metric_class(name, X)(**params)


def table_traits(name: str) -> TableTraits:
    """What a metric needs of a table. "auto", like an unknown name, has the defaults."""
    classes = METRICS.get(name, [Metric])
    column_kinds = frozenset().union(*(each.column_kinds for each in classes))
    chosen = _class_for("frame", classes)
    return TableTraits(column_kinds, chosen.column_scale, chosen.greatest_distance)


def _names_taking(kind: DataKind) -> list[str]:
    return [name for name in METRICS if any(kind in each.takes for each in METRICS[name])]


def _metric_class(name: str, X: Any) -> type[Metric]:
    return _class_for(data_kind(single_column(X)), METRICS[name])


def _class_for(kind: DataKind, classes: list[type[Metric]]) -> type[Metric]:
    """If none takes this kind, the one for numbers, whose error names a metric that would."""
    return max(classes, key=lambda each: (kind in each.takes, "numbers" in each.takes))


def _automatic(X: Any) -> str:
    if looks_like_distances(X):
        raise ValueError(
            'X looks like a matrix of distances. Pass metric="precomputed" if it is one, or '
            'metric="euclidean" to cluster its rows as vectors.'
        )
    if (frame := as_frame(X)) is not None:
        if is_numeric(frame):
            return "haversine" if _are_places(frame) else "euclidean"
        return "levenshtein" if frame.schema.dtypes() == [nw.String] else "gower"
    kind = data_kind(X)
    if kind == "tokens" and len({len(item) for item in X if hasattr(item, "__len__")}) == 1:
        raise ValueError(
            "X has rows of equal length that hold text, so it could be a table or lists of "
            'tokens. Pass metric="gower" for a table, or metric="levenshtein" for tokens.'
        )
    return METRIC_FOR_KIND.get(kind, "euclidean")


def _are_places(frame: nw.DataFrame[Any]) -> bool:
    """Whether two columns are a latitude and a longitude, by their names and their ranges."""
    place = len(frame.columns) == 2 and find_place(list(map(str, frame.columns)))
    return bool(place and not (np.abs(frame.to_numpy()[:, place]) > [90, 360]).any())


def looks_like_distances(X: Any) -> bool:
    """Whether X is square, symmetric and nowhere negative, with zeros on its diagonal."""
    frame, shape = as_frame(X), tuple(getattr(X, "shape", ()))
    if len(shape) != 2 or not _LEAST_MATRIX <= shape[0] == shape[1]:
        return False
    if not (is_number_array(X) or (frame is not None and is_numeric(frame))):
        return False
    # A corner of it is evidence enough, and costs nothing however large X is.
    corner = X[:100, :100] if frame is None else frame[:100, :100].to_numpy()
    corner = np.asarray(corner, np.float64)
    is_even = np.allclose(corner, corner.T) and np.allclose(corner.diagonal(), 0)
    return bool(is_even and corner.min() >= 0 and (corner > 1e-6).mean() > 0.5)


def fit_metric(
    metric: MetricChoice, params: Mapping[str, Any] | None, X: Any, sample_weight: Any
) -> tuple[Metric, Items, Floats]:
    """The fitted metric, the prepared items and their checked weights.

    A metric learns nothing from the rows of weight 0.
    """
    fitted = make_metric(metric, params, X)
    if sample_weight is None or not isinstance(fitted, LearningMetric):
        items = fitted.fit(X)
        return fitted, items, check_weights(sample_weight, len(items), X)
    weights = check_weights(sample_weight, count_rows(X), X)
    kept = np.flatnonzero(weights)
    fitted.learn(fitted.summarise(X if weights.all() else take_rows(X, kept), weights[kept]))
    return fitted, fitted.prepare(X), weights


def fit_metric_to_partitions(
    metric: MetricChoice, params: Mapping[str, Any] | None, partitions: Rows
) -> Metric:
    """The metric that `fit_metric` would give on all rows. One that learns takes a pass."""
    head = partitions.head.values
    fitted = make_metric(metric, params, head)
    if isinstance(fitted, LearningMetric):
        summarise = fitted.summarise

        def summarise_batch(batch: Batch) -> Any:
            kept = batch.weighted()
            return summarise(kept.values, kept.weights)

        fitted.learn(partitions.fold(summarise_batch, fitted.combine))
    else:
        fitted.fit(head)
    return fitted
