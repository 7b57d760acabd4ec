"""From an estimator's `size_min` and `size_max` to limits, or to the reason they cannot be met."""

from math import ceil, floor
from typing import Any

import numpy as np

from medoidal._limits.limits import ROUNDING, Limits, price_rates
from medoidal._runtime.arrays import Floats


def read_limits(
    size_min: Any, size_max: Any, n_clusters: int, demand: Floats, weights: Floats
) -> Limits:
    """Check the limits, and refuse those that arithmetic alone rules out."""
    least = _per_cluster("size_min", 0 if size_min is None else size_min, n_clusters)
    most = _per_cluster("size_max", np.inf if size_max is None else size_max, n_clusters)
    total, step = float(demand.sum()), _common_step(demand)
    if np.all(demand == 1):
        _refuse_shares("size_min", least, len(demand))
        _refuse_shares("size_max", most, len(demand))
    lower, upper = least, most
    if step:
        lower = np.ceil(least / step * (1 - ROUNDING)) * step
        upper = np.floor(most / step * (1 + ROUNDING)) * step
    rates = price_rates(demand, weights, total / weights.sum())
    limits = Limits(lower, np.minimum(upper, total), demand, weights, rates)

    for cluster in np.flatnonzero((lower > upper) | (upper == 0) | (lower == np.inf))[:1]:
        which = f" of cluster {cluster}" if np.ndim(size_min) or np.ndim(size_max) else ""
        bounds = f"size_min={_number(least[cluster])} and size_max={_number(most[cluster])}"
        steps = f" Sizes go in steps of {_number(step)}." if least[cluster] <= most[cluster] else ""
        raise ValueError(f"No size{which} above 0 lies between {bounds}.{steps if step else ''}")
    _check_room(limits, step)
    _check_supply(limits, step)
    return limits


def no_assignment_error(limits: Limits) -> ValueError:
    """For limits that only split rows were found to meet."""
    demand = limits.demand
    return ValueError(
        f"No way was found to keep {len(limits.lower)} clusters of whole rows within the size "
        f"limits. {_total(demand)}, and the largest is {_number(demand.max())}; the limits allow a "
        f"total from {_number(limits.lower.sum())} to {_number(limits.upper.sum())}. "
        "Unequal demands need some room: raise size_max, or lower size_min."
    )


def _per_cluster(name: str, value: Any, n_clusters: int) -> Floats:
    limits = np.asarray(value)
    if limits.dtype.kind not in "iuf" or not np.all(limits >= 0):
        raise ValueError(
            f"{name} must be a number of at least 0, or a list of such, not {value!r}."
        )
    if limits.shape not in [(), (n_clusters,)]:
        raise ValueError(
            f"{name} must be one number, or one for each of the {n_clusters} clusters, but its "
            f"shape is {limits.shape}."
        )
    return np.broadcast_to(limits, n_clusters).astype(np.float64)


def _refuse_shares(name: str, limits: Floats, n_rows: int) -> None:
    for share in limits[(limits > 0) & (limits < 1)][:1]:
        raise ValueError(
            f"{name} is a number of rows, not a share of them. For {_number(100 * share)}% of "
            f"{n_rows:,} rows, give {_number(share * n_rows)}."
        )


def _common_step(demand: Floats) -> float:
    """A number that every size is a multiple of, or 0."""
    largest = demand.max()
    if np.all((demand == largest) | (demand == 0)):
        return float(largest)
    is_whole = largest < 2**53 and np.all(demand == np.floor(demand))
    return float(np.gcd.reduce(demand.astype(np.int64))) if is_whole else 0.0


def _check_room(limits: Limits, step: float) -> None:
    upper, demand = limits.upper, limits.demand
    if upper.sum() < demand.sum() - limits.tolerance:
        mean = demand.sum() / len(upper)
        needed = ceil(mean / step) * step if step else mean
        enough = ceil(demand.sum() / upper[0])
        message = f"{_total(demand)}, but size_max leaves room for only {_sum(upper)}."
        if np.ptp(upper) == 0:
            more = f", or n_clusters to {enough:,}" if demand.max() <= upper[0] else ""
            message += f" Raise size_max to {_number(needed)}{more}."
        if demand is limits.weights and upper.sum() >= len(demand):
            message += " The weights count as demands. To limit rows, give each a demand of 1."
        raise ValueError(message)
    if demand.max() > upper.max() + limits.tolerance:
        raise ValueError(
            f"Row {demand.argmax()} alone has a demand of {_number(demand.max())}, but size_max "
            f"lets no cluster hold more than {_number(upper.max())}."
        )


def _check_supply(limits: Limits, step: float) -> None:
    lower, demand = limits.lower, limits.demand
    if lower.sum() > demand.sum() + limits.tolerance:
        mean = demand.sum() / len(lower)
        advice = f" Lower size_min to {_number(floor(mean / step) * step if step else mean)}."
        raise ValueError(
            f"{_total(demand)}, but size_min asks for {_sum(lower)}."
            + (advice if np.ptp(lower) == 0 else "")
        )
    # However the t largest rows are placed, the other rows must fill k - t clusters.
    count = min(len(lower), len(demand)) - 1
    largest = np.sort(np.partition(demand, -count - 1)[-count - 1 :])[::-1][:count]
    left, asked = demand.sum() - largest.cumsum(), np.sort(lower).cumsum()[-2::-1][:count]
    for t in np.flatnonzero(left < asked - limits.tolerance)[:1]:
        raise ValueError(
            f"Without its {t + 1} largest of {len(demand):,} rows the demand is "
            f"{_number(left[t])}, but size_min asks for {_sum(np.sort(lower)[: -t - 1])} in the "
            "clusters that hold none of those."
        )


def _total(demand: Floats) -> str:
    if np.all(demand == 1):
        return f"There are {len(demand):,} rows"
    return f"The rows' demands add up to {_number(demand.sum())}"


def _sum(limits: Floats) -> str:
    total = _number(limits.sum())
    if np.all(limits == limits[0]):
        return f"{len(limits):,} x {_number(limits[0])} = {total}"
    return (
        f"{' + '.join(map(_number, limits))} = {total}" if len(limits) <= 8 else f"{total} in all"
    )


def _number(value: float) -> str:
    return f"{value:,.12g}"
