"""The report's plots, each on a Matplotlib `ax`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from medoidal._distances.metrics.haversine import Haversine
from medoidal._distances.registry import MetricChoice, make_metric
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.passes import threads
from medoidal._runtime.seeds import Seed, make_generator
from medoidal._selection.silhouette.score import silhouette_samples
from medoidal.report._projection import project, sample_rows

_COLOURS = (
    *("#2f6fb7", "#e07b1f", "#2b9467", "#cf4454", "#8660bd", "#1799ad", "#b08a12", "#d0609f"),
    *("#7d5a44", "#6d9424", "#27406e", "#a8431c", "#14604a", "#8a2450", "#5b6b7d", "#6a82e0"),
)
_INK, _FAINT = "#1d2733", "#66727f"
_MAP_ROWS = 8_000  # More dots only cover one another.
_MOST_NUMBERED = 100  # More numbers would hide the dots.
_BAND_STEPS = 100  # A band's outline looks smooth with these.


def colour(cluster: int) -> str:
    """The colour of a cluster in every plot."""
    return _COLOURS[cluster % len(_COLOURS)]


def plot_map(
    X: Any,
    labels: Any,
    *,
    medoids: Any = None,
    metric: MetricChoice = "auto",
    metric_params: Mapping[str, Any] | None = None,
    random_state: Seed = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows in two dimensions, so that near rows lie together, coloured by cluster.

    At most about 8,000 rows are drawn, and each costs 150 distances. Under "haversine" the axes are
    longitude and latitude.

    Parameters
    ----------
    X : array-like, sparse matrix, frame or list of n items
        Data of any kind that the metric takes.
    labels : array-like of shape (n,)
        Each row's cluster, as numbers or text.
    medoids : array-like of int, default=None
        The rows on which to put the clusters' labels. None puts each amid its members.
    metric : str or callable, default="auto"
        The distance: a name that `pairwise_distances` lists, such as "euclidean", "manhattan",
        "cosine", "gower", "levenshtein", "dtw" or "precomputed", or a function of two items.
        "auto" follows the kind of data.
    metric_params : dict, default=None
        The metric's options, such as `{"p": 3}` for "minkowski".
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice of rows. One seed gives one result, on any number of threads.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. None opens a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from medoidal.datasets import make_syntcl
    >>> from medoidal.report import plot_map
    >>> X, labels = make_syntcl(300, 3, variance=0.01, random_state=0)
    >>> plot_map(X, labels, ax=Figure().subplots()).figure.savefig("map.png")
    """
    with threads(None):
        distance = make_metric(metric, metric_params, X)
        items = distance.fit(X)
        return draw_map(ax, Space(distance, items, items), X, labels, medoids, random_state)


def draw_map(ax: Axes | None, space: Space, X: Any, labels: Any, medoids: Any, seed: Seed) -> Axes:
    """`plot_map`, for the rows of X in a space."""
    generator = make_generator(seed)
    names, codes = _coded(labels, len(space))
    marked = np.asarray([] if medoids is None else medoids, np.intp)
    rows = np.concatenate([marked, sample_rows(codes, _MAP_ROWS, generator)])
    if isinstance(space.metric, Haversine):
        degrees = np.asarray(X, np.float64)[rows]
        points: Floats = degrees if space.metric.longitude_first else degrees[:, ::-1]
        caption = "longitude and latitude"
    else:
        points, share = project(space, rows, generator)
        points = _pulled_in(points, codes[rows])
        caption = f"these two directions show {share:.0%} of the spread"

    ax = ax or _new_axes()
    codes = codes[rows]
    area = float(np.clip(14_000 / len(rows), 5, 30))
    colours = [colour(code) for code in codes]
    ax.scatter(
        points[:, 0], points[:, 1], s=area, c=colours, alpha=0.6, linewidths=0, rasterized=True
    )
    for code in np.unique(codes)[:_MOST_NUMBERED][::-1]:
        own = np.flatnonzero(codes == code)
        x, y = points[own[0]] if own[0] < len(marked) else np.median(points[own], axis=0)
        disc = {"boxstyle": "circle,pad=0.3", "fc": colour(code), "ec": "white", "lw": 1.2}
        size = 10 if len(names) <= 20 else 7
        style: dict[str, Any] = {"ha": "center", "va": "center", "size": size, "weight": "bold"}
        ax.text(x, y, str(names[code]), color="white", bbox=disc, parse_math=False, **style)
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_xlabel(caption, color=_FAINT)
    ax.spines[:].set_visible(False)
    return ax


def plot_silhouette(
    X: Any,
    labels: Any,
    *,
    metric: MetricChoice = "auto",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    random_state: Seed = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw each cluster's silhouettes as a band, from its best-placed row to its worst.

    The values are those of `silhouette_samples`, and a dashed line marks their mean.

    Parameters
    ----------
    X : array-like, sparse matrix, frame or list of n items
        Data of any kind that the metric takes.
    labels : array-like of shape (n,)
        Each row's cluster, as numbers or text.
    metric : str or callable, default="auto"
        The distance: a name that `pairwise_distances` lists, such as "euclidean", "manhattan",
        "cosine", "gower", "levenshtein", "dtw" or "precomputed", or a function of two items.
        "auto" follows the kind of data.
    metric_params : dict, default=None
        The metric's options, such as `{"p": 3}` for "minkowski".
    sample_weight : array-like of shape (n,), default=None
        A whole weight counts as that many copies of the row. None weighs each row 1.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the samples. One seed gives one result, on any number of threads.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. None opens a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from medoidal.datasets import make_syntcl
    >>> from medoidal.report import plot_silhouette
    >>> X, labels = make_syntcl(300, 3, variance=0.01, random_state=0)
    >>> plot_silhouette(X, labels, ax=Figure().subplots()).figure.savefig("silhouette.png")
    """
    values = silhouette_samples(
        X,
        labels,
        metric=metric,
        metric_params=metric_params,
        sample_weight=sample_weight,
        random_state=random_state,
    )
    mean = float(np.average(values, weights=sample_weight))
    return draw_silhouette(ax or _new_axes(), values, labels, mean)


def draw_silhouette(ax: Axes, values: Floats, labels: Any, mean: float) -> Axes:
    """`plot_silhouette`, for silhouettes that are known already."""
    names, codes = _coded(labels, len(values))
    gap = 0.15 * len(values) / max(len(names), 8)
    top = 0.0
    ticks: dict[float, str] = {}
    for code, name in enumerate(names):
        own = values[codes == code]
        steps = np.linspace(0, 1, min(len(own) + 1, _BAND_STEPS))
        depths = top + steps * len(own)
        ax.fill_betweenx(depths, np.quantile(own, 1 - steps), color=colour(code), linewidth=0)
        middle = top + len(own) / 2
        if middle - max(ticks, default=-np.inf) > len(values) / 25:
            ticks[middle] = str(name)
        top += len(own) + gap
    ax.axvline(mean, color=_INK, linestyle="--", linewidth=1)
    ax.set(xlim=(min(values.min(), 0) - 0.02, 1), ylim=(top, -gap))
    ax.set_yticks(list(ticks), list(ticks.values()), parse_math=False)
    ax.set_xlabel(f"silhouette (the dashed line is the mean, {mean:.2f})", color=_FAINT)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax


def _pulled_in(points: Floats, codes: Indices) -> Floats:
    """The points, with far strays at the edge so that they do not squeeze the rest."""
    cores = [np.quantile(points[codes == code], [0.03, 0.97], axis=0) for code in np.unique(codes)]
    low, high = np.min(cores, axis=(0, 1)), np.max(cores, axis=(0, 1))
    margin = 0.15 * (high - low).max()
    return points.clip(low - margin, high + margin)


def _coded(labels: Any, n_rows: int) -> tuple[Array, Indices]:
    """The distinct labels, and each row's as a position among them."""
    labels = np.asarray(labels)
    if labels.shape != (n_rows,):
        raise ValueError(f"labels has shape {labels.shape}, but there are {n_rows} rows.")
    names = np.unique(labels)
    return names, np.searchsorted(names, labels)


def _new_axes() -> Axes:
    from matplotlib import pyplot  # It picks a window system, which the report never needs.

    return pyplot.subplots(layout="constrained")[1]
