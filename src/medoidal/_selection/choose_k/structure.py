"""Whether data has any structure: whether it is more than uniform, Gaussian or independent."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import issparse
from scipy.special import chdtrc, comb
from scipy.stats import shapiro

from medoidal._distances.metrics.gower import Gower
from medoidal._runtime.arrays import Floats, Mask
from medoidal._selection.choose_k.criteria import elbows, likelihood, peaks, silhouette
from medoidal._selection.choose_k.dependence import (
    are_correlated,
    are_dependent,
    category_levels,
    quantile_levels,
)
from medoidal._selection.choose_k.embedding import embed
from medoidal._selection.choose_k.estimators import is_mixture
from medoidal._selection.choose_k.null import Null
from medoidal._selection.choose_k.sample import ScanSample
from medoidal._selection.choose_k.scan import Scan
from medoidal._selection.choose_k.valleys import has_valley

_RISK = 3e-3  # For each test, the chance that noise passes it.
_FEWEST_ROWS = 20  # Among fewer, chance makes gaps as wide as any, so the tests could only say no.
# Fewer rows cannot tell one Gaussian from two groups that are three deviations apart.
_FEWEST_GAUSSIAN_ROWS = 150
_WIDEST_TABLE = 256  # Of more columns, those that vary most are tested.
_N_AXES = 3  # The shape of the data is judged along this many principal axes.
# Mardia's excess kurtosis, for each axis, is 0 for a Gaussian and -1.2 for a box. Two groups stay
# above this until they are far enough apart to leave a valley.
_UNIFORM_KURTOSIS = -0.85
_SHAPE_ROWS = 500  # More would take rounding for a departure from the Gaussian.
_SHARP_ELBOW, _FEWEST_IN_CLUSTER = 2.0, 5  # Noise seldom has the first without smaller clusters.
_N_TESTED = 3
_NOISE_ROWS, _NOISE_ROWS_PER_CLUSTER = 800, 40
_FEWEST_DRAWS, _MOST_DRAWS = 2, 8
_DEVIATIONS, _MARGIN = 3.0, 0.08


def has_structure(scan: Scan, ks: Sequence[int]) -> bool:
    """Whether the sample is unlike noise. Only the last resorts cluster it, at `ks`."""
    if len(scan.sample) < _FEWEST_ROWS:
        return True
    table = _as_table(scan.sample)
    if table is None:
        rows, weights, _ = embed(scan.pool, scan.rng)
        rows = rows[:, :_N_AXES]
    else:
        weights, (rows, categories) = scan.sample.weights, table
        levels = [*map(quantile_levels, rows.T), *map(category_levels, categories)]
        if not (are_dependent(levels, weights, _RISK / 2) or are_correlated(rows, weights, _RISK)):
            is_one_category = len(categories) == len(levels) == 1
            is_small = not categories and len(rows) < _FEWEST_GAUSSIAN_ROWS
            return (
                is_one_category or _any_valley(rows, weights) or (is_small and _has_elbow(scan, ks))
            )
        if categories or len(rows) < _FEWEST_GAUSSIAN_ROWS or _any_valley(rows, weights):
            return True
        rows = _filled(rows)
    # Thinning by weight leaves rows that count equally.
    rows = scan.rng.permutation(rows[scan.rng.random(len(rows)) * weights.max() < weights])
    is_shaped = len(rows) >= _FEWEST_ROWS and _is_neither_gaussian_nor_uniform(rows[:_SHAPE_ROWS])
    return is_shaped or _is_more_clustered_than_a_box(scan, ks)


def _as_table(sample: ScanSample) -> tuple[Floats, list[Floats]] | None:
    """The columns of numbers that vary, and those of categories. None if there is no such table."""
    metric, table = sample.space.metric, sample.table
    if isinstance(metric, Gower):
        table = sample.space.items
        is_nominal = np.array([coding.type == "nominal" for coding in metric.codings])
    elif table is None or issparse(table):
        return None
    else:
        if table.shape[1] > _WIDEST_TABLE:
            table = table[:, np.sort(np.argsort(-table.std(axis=0))[:_WIDEST_TABLE])]
        is_nominal = np.zeros(table.shape[1], bool)
    table = table.astype(np.float64)
    low, high = np.fmin.reduce(table), np.fmax.reduce(table)
    varies = low < high
    is_flag = varies & ~is_nominal & ~((low < table) & (table < high)).any(axis=0)
    numbers, flags = table[:, varies & ~is_nominal & ~is_flag], (table == high).T[is_flag]
    categories = [*table.T[varies & is_nominal], *_joined_flags(flags)]
    if len(categories) == 1 < len(flags) and not numbers.size:  # They may be apart by chance.
        categories = list(flags.astype(np.float64))
    return numbers, categories


def _joined_flags(flags: Mask) -> Iterator[Floats]:
    """A category for each run of flags that exclude each other, as one-hot columns do."""
    codes = np.zeros(flags.shape[1])
    for number, flag in enumerate(flags, 1):
        if codes[flag].any():
            yield codes
            codes = np.zeros(len(flag))
        codes[flag] = number
    if len(flags):
        yield codes


def _any_valley(rows: Floats, weights: Floats) -> bool:
    columns = zip(rows.T, ~np.isnan(rows.T), strict=True)
    risk = _RISK / max(rows.shape[1], 1)
    return any(has_valley(values[known], weights[known], risk) for values, known in columns)


def _has_elbow(scan: Scan, ks: Sequence[int]) -> bool:
    """Whether some k has a sharp elbow. Among few rows, that shows before a valley does."""
    most = len(scan.sample) // _FEWEST_IN_CLUSTER
    if not (ks := [k for k in ks if k in scan.possible and k <= most]):
        return False
    return any(
        elbow >= _SHARP_ELBOW and np.bincount(scan.fit(k).labels).min() >= _FEWEST_IN_CLUSTER
        for k, elbow in elbows(scan, ks).items()
    )


def _filled(rows: Floats) -> Floats:
    """On a scale near 1, with the mean in place of a missing value."""
    offsets = rows / 2 - np.nanmin(rows, axis=0) / 2
    offsets /= np.nanmax(offsets)
    return np.where(np.isnan(offsets), np.nanmean(offsets, axis=0), offsets)


def _is_neither_gaussian_nor_uniform(rows: Floats) -> bool:
    """Both are symmetric. Flat data must show a valley, and other data need only be non-normal."""
    centred = rows - rows.mean(axis=0)
    left, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    whitened = left[:, lengths > 1e-5 * lengths[0]] * np.sqrt(len(rows))
    (n, rank), axes = whitened.shape, whitened[:, :_N_AXES]
    if rank == 0:
        return False
    if _is_skewed(axes):
        return True
    kurtosis = np.mean(np.sum(whitened**2, axis=1) ** 2) / rank - (rank + 2) * (n - 1) / (n + 1)
    if rank == 1 or (kurtosis < _UNIFORM_KURTOSIS and rank < n / 2):
        return _any_valley(axes, np.ones(n))
    columns = centred[:, centred.std(axis=0) > 1e-5 * centred.std()]
    return any(
        shapiro(each / each.std(axis=0), axis=0).pvalue.min() < _RISK / each.shape[1]
        for each in (axes, columns)
    )


def _is_skewed(axes: Floats) -> bool:
    """Mardia's test, on uncorrelated columns of variance 1."""
    moments = np.einsum("ni,nj,nk->ijk", axes, axes, axes) / len(axes)
    statistic = len(axes) * np.sum(moments**2) / 6
    # In small samples this statistic has a longer tail than its limit.
    return bool(chdtrc(comb(axes.shape[1] + 2, 3), statistic) < _RISK / 10)


def _is_more_clustered_than_a_box(scan: Scan, ks: Sequence[int]) -> bool:
    """Whether, at one of the best k, the clusters are clearer than those of uniform noise."""
    null = Null(scan)
    best = peaks(silhouette(scan, [k for k in ks if k in scan.possible] or [1]).by_k)
    return any(_stands_out(scan, null, k) for k in best[:_N_TESTED] if k > 1)


def _stands_out(scan: Scan, null: Null, k: int) -> bool:
    observed = _clarity(scan, k)
    size = min(max(_NOISE_ROWS, _NOISE_ROWS_PER_CLUSTER * k), len(scan.sample))
    doubt = 10 / np.sqrt(size)  # Wider than chance moves one draw.
    draws = [_clarity(null.scan(size, k), k) for _ in range(_FEWEST_DRAWS)]
    while True:
        lead = observed - np.mean(draws, axis=0) - _MARGIN
        needed = _DEVIATIONS * np.std(draws, axis=0, ddof=1)
        if len(draws) == _MOST_DRAWS or (lead > needed + doubt).any() or (lead < 0).all():
            return bool((lead > needed).any())
        draws.append(_clarity(null.scan(size, k), k))


def _clarity(scan: Scan, k: int) -> Floats:
    """How empty the borders between clusters are, and what a mixture gains over one Gaussian."""
    clarity = [-np.log(max(scan.measures(k).overlap, 1e-12))]
    if is_mixture(scan.estimator):
        clarity.append(likelihood(scan, k) - likelihood(scan, 1))
    return np.array(clarity)
