"""From the rows that a user names in `init` and `fixed_medoids` to checked indices."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from medoidal.distances.space import Space
from medoidal.medoids.sampling import top_up
from medoidal.runtime.arrays import Indices
from medoidal.runtime.passes import row_blocks


def row_indices(name: str, value: Any, n_rows: int) -> Indices:
    """Distinct row indices."""
    rows = np.asarray([] if value is None else value)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a list of row indices, not {value!r}.")
    if len(outside := rows[(rows < 0) | (rows >= n_rows)]):
        raise ValueError(f"{name} names row {outside[0]}, but the rows are 0 to {n_rows - 1}.")
    values, counts = np.unique(rows, return_counts=True)
    if len(repeated := values[counts > 1]):
        raise ValueError(f"{name} repeats row {repeated[0]}. Medoids must be distinct rows.")
    return rows.astype(np.intp)


def starting_rows(
    init: Any, fixed: Indices, n_clusters: int, space: Space, rng: np.random.Generator
) -> Indices:
    """All starting medoids, fixed ones first, from row indices or from items like the rows."""
    if not hasattr(init, "__len__"):
        raise ValueError(f"init must be a name, row indices or starting centres, not {init!r}.")
    are_indices = (
        getattr(init, "ndim", 1) == 1
        and not hasattr(init, "columns")
        and all(isinstance(entry, int | float | np.number) for entry in init)
    )
    if are_indices:
        rows = row_indices("init", init, len(space))
    else:
        rows = _nearest_rows(space, init)
        if len(rows) != n_clusters and len(fixed) == 0:  # As scikit-learn-extra does.
            warnings.warn(
                f"init has {len(rows)} centres, which overrides n_clusters={n_clusters}.",
                stacklevel=4,
            )
            n_clusters = len(rows)

    medoids = np.concatenate([fixed, rows[~np.isin(rows, fixed)]])
    if len(medoids) != n_clusters or n_clusters > len(space):
        counted = " together with fixed_medoids" if len(fixed) else ""
        raise ValueError(
            f"init gives {len(medoids)} medoids{counted}, but n_clusters={n_clusters} and there "
            f"are {len(space)} rows."
        )
    # Two centres may have one nearest row.
    firsts = np.sort(np.unique(medoids, return_index=True)[1])
    return top_up(medoids[firsts], n_clusters, len(space), rng)


def _nearest_rows(space: Space, centres: Any) -> Indices:
    from_centres = replace(space, items=space.metric.prepare(centres))
    blocks = row_blocks(len(space), 2**16)
    found = [from_centres.assign(np.arange(block.start, block.stop)) for block in blocks]
    rows = np.array([block.start + each.labels for block, each in zip(blocks, found, strict=True)])
    best = np.argmin([each.distances for each in found], axis=0)
    return rows[best, np.arange(len(best))]
