"""Identical rows, merged into one that has their weight."""

from typing import Any, NamedTuple

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.copies import first_copies, first_equals
from medoidal._distances.metrics.names import TrigramCosine
from medoidal._distances.metrics.strings import as_strings
from medoidal._distances.space import Space
from medoidal._kmedoids.ranking import first_lowest
from medoidal._runtime.arrays import Floats, Indices


class Distinct(NamedTuple):
    """One row for each set of copies, in the order in which they first appear."""

    rows: Indices
    weights: Floats
    positions: Indices  # For each of all rows, where its copy stands among these.


def distinct_rows(X: Any, space: Space, weights: Floats) -> Distinct:
    """Of names that differ only in what the metric ignores, the commonest spelling is taken."""
    rows, positions = np.unique(first_copies(space), return_inverse=True)
    if isinstance(space.metric, TrigramCosine):
        totals = np.bincount(first_equals(as_strings(X)), weights, minlength=len(weights))
        copies = Groups.by_label(positions, len(rows))
        rows = copies.members[first_lowest(copies, -totals[copies.members].astype(float))]
    return Distinct(rows, np.bincount(positions, weights).astype(np.float64), positions)
