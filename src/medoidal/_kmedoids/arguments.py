"""From the rows that a user names in `init` and `fixed_medoids` to checked indices."""

from typing import Any, NamedTuple

import numpy as np

from medoidal._data.notices import warn
from medoidal._distances.space import Space
from medoidal._kmedoids.partitioned.space import PartitionedSpace
from medoidal._kmedoids.sampling import top_up
from medoidal._runtime.arrays import Indices


class Start(NamedTuple):
    """How many medoids to find, which rows must be among them, and how to begin."""

    n_clusters: int
    fixed: Indices
    init: str | Indices

    @property
    def named(self) -> Indices:
        """The rows that take part whatever their weight."""
        return self.fixed if isinstance(self.init, str) else self.init

    def among(self, rows: Indices, n_rows: int) -> "Start":
        """The same by position in a sorted list of the rows that take part, out of `n_rows`."""
        if self.n_clusters > len(rows):
            kind = "rows" if len(rows) == n_rows else "rows of positive weight"
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than the number of {kind}: "
                f"n_samples={len(rows)}."
            )
        init = self.init if isinstance(self.init, str) else np.searchsorted(rows, self.init)
        return Start(self.n_clusters, np.searchsorted(rows, self.fixed), init)

    def ordered(self, medoids: Indices) -> Indices:
        """Medoids in the order of their labels, so that equal solutions get equal labels."""
        if not isinstance(self.init, str):
            return medoids
        return np.concatenate([self.fixed, np.sort(medoids[len(self.fixed) :])])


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


def read_start(
    init: Any,
    fixed_medoids: Any,
    n_clusters: int,
    space: Space | PartitionedSpace,
    rng: np.random.Generator,
) -> Start:
    """Check an estimator's `init` and `fixed_medoids` against its rows, or its candidates."""
    if isinstance(space, Space) and space.has_candidates:
        space = space.among_targets
        if n_clusters > len(space):
            raise ValueError(f"n_clusters={n_clusters} is more than the {len(space)} candidates.")
        if isinstance(init, str) and init not in ("auto", "random"):
            raise ValueError(
                f'With candidates, init must be "auto", "random" or a list, not {init!r}.'
            )
    fixed = row_indices("fixed_medoids", fixed_medoids, len(space))
    if len(fixed) > n_clusters:
        raise ValueError(
            f"There are {len(fixed)} fixed_medoids, more than n_clusters={n_clusters}."
        )
    if isinstance(init, str):
        return Start(n_clusters, fixed, init)
    medoids = _starting_rows(init, fixed, n_clusters, space, rng)
    return Start(len(medoids), fixed, medoids)


def _starting_rows(
    init: Any,
    fixed: Indices,
    n_clusters: int,
    space: Space | PartitionedSpace,
    rng: np.random.Generator,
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
        rows = space.nearest_rows(init)
        if len(rows) != n_clusters and len(fixed) == 0:  # As scikit-learn-extra does.
            warn(f"init has {len(rows)} centres, which overrides n_clusters={n_clusters}.")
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
