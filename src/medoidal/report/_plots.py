"""The report's plots, each on a Matplotlib `ax`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from medoidal._distances.metrics.haversine import Haversine
from medoidal._distances.registry import MetricChoice, make_metric
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.passes import threads
from medoidal._runtime.seeds import Seed, make_generator
from medoidal._selection.silhouette.score import silhouette_samples
from medoidal._tables.phrases import shortened
from medoidal._tables.places import empty_meridian
from medoidal.report._projection import project, sample_rows

_COLOURS = (
    *("#2f6fb7", "#e07b1f", "#2b9467", "#cf4454", "#8660bd", "#1799ad", "#b08a12", "#d0609f"),
    *("#7d5a44", "#6d9424", "#27406e", "#a8431c", "#14604a", "#8a2450", "#5b6b7d", "#6a82e0"),
)
_INK, _FAINT = "#1d2733", "#66727f"
_MAP_ROWS = 8_000  # More dots only cover one another.
_MOST_NUMBERED = 100  # More numbers would hide the dots.
_MOST_TITLED = 30  # More names would hide one another.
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
        degrees = np.asarray(X, np.float64)
        places = degrees[:, ::-1] if space.metric.longitude_first else degrees
        return draw_places(ax or _new_axes(), places, labels, marked, seed)
    points, share = project(space, rows, generator)
    ax = ax or _new_axes()
    _draw_dots(ax, _pulled_in(points, codes[rows]), codes[rows], names, len(marked))
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_xlabel(f"these two directions show {share:.0%} of the spread", color=_FAINT)
    ax.spines[:].set_visible(False)
    return ax


def draw_places(
    ax: Axes, places: Floats, labels: Any, medoids: Any, seed: Seed, titles: Sequence[str] = ()
) -> Axes:
    """Latitude against longitude, with each medoid's title beside it."""
    names, codes = _coded(labels, len(places))
    rows = np.concatenate([medoids, sample_rows(codes, _MAP_ROWS, make_generator(seed))])
    north, east = places[rows].T
    if (seam := empty_meridian(east[~np.isnan(east)])) is not None:
        east = (east - seam) % 360 + seam
    _draw_dots(ax, np.column_stack([east, north]), codes[rows], names, len(medoids))
    for x, y, title in zip(east, north, titles[:_MOST_TITLED], strict=False):
        style: dict[str, Any] = {"va": "center", "size": 9, "color": _INK, "parse_math": False}
        tag = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.8}
        ax.annotate(title, (x, y), (11, 0), textcoords="offset points", bbox=tag, **style)
    # A kilometre is as long across as it is up, at the map's middle latitude.
    middle = np.radians((np.nanmin(north) + np.nanmax(north)) / 2)
    ax.set_aspect(1 / max(np.cos(middle), 0.2), adjustable="datalim")
    ax.xaxis.set_major_formatter(lambda x, _: f"{round((x + 180) % 360 - 180, 6):g}°")
    ax.yaxis.set_major_formatter(lambda y, _: f"{round(y, 6):g}°" if abs(y) <= 90 else "")
    ax.set(xlabel="longitude", ylabel="latitude")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def draw_curves(
    ax: Axes, cluster: int, medoid: Floats, members: Sequence[Floats], steps: Sequence[str]
) -> None:
    """A cluster's medoid, drawn over some of its members."""
    lines = [np.column_stack([np.arange(len(curve)), curve]) for curve in members]
    alpha = float(np.clip(8 / len(lines), 0.15, 0.5))
    ax.add_collection(
        LineCollection(lines, colors=colour(cluster), linewidths=0.8, alpha=alpha, rasterized=True)
    )
    ax.plot(medoid, color=_INK, linewidth=2)
    if steps:
        n_ticks = 4 if max(map(len, steps)) <= 7 else 2  # As many as have room.
        ticks = range(0, len(steps), -(-len(steps) // n_ticks))
        ax.set_xticks(ticks, [shortened(steps[tick], 16) for tick in ticks], parse_math=False)
    ax.margins(x=0)
    ax.spines[["top", "right"]].set_visible(False)


def _draw_dots(ax: Axes, points: Floats, codes: Indices, names: Array, n_medoids: int) -> None:
    """A dot for each point, and each cluster's name on its medoid, which is among the first."""
    area = float(np.clip(14_000 / len(points), 5, 30))
    colours = [colour(code) for code in codes]
    across, up = points.T
    ax.scatter(across, up, s=area, c=colours, alpha=0.6, linewidths=0, rasterized=True)
    for code in np.unique(codes)[:_MOST_NUMBERED][::-1]:
        own = np.flatnonzero(codes == code)
        x, y = points[own[0]] if own[0] < n_medoids else np.median(points[own], axis=0)
        disc = {"boxstyle": "circle,pad=0.3", "fc": colour(code), "ec": "white", "lw": 1.2}
        size = 10 if len(names) <= 20 else 7
        style: dict[str, Any] = {"ha": "center", "va": "center", "size": size, "weight": "bold"}
        ax.text(
            x, y, str(names[code]), color="white", bbox=disc, parse_math=False, zorder=4, **style
        )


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
