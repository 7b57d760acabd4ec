"""What the search under limits needs from a family of methods."""

from typing import NamedTuple, Protocol

from medoidal._limits.options import CostPass
from medoidal._limits.relaxed import PricedAssignment
from medoidal._runtime.arrays import Array, Floats, Indices


class CentreUpdate(NamedTuple):
    """The best centres for some clusters, and by how much they lower the loss."""

    centres: Array
    gain: float
    ahead: Array  # The centres to try next, which may lie further on in the same direction.


class CentreModel(Protocol):
    """Weighted rows and their kind of centre. An array of centres has one along its first axis."""

    @property
    def n_fixed(self) -> int:
        """The first so many centres never move."""

    def subset(self, rows: Indices, weights: Floats) -> "CentreModel":
        """The same for a sample, whose centres are valid for all rows."""

    def costs(self, centres: Array) -> CostPass:
        """The cost of each row to each centre, for a unit of weight."""

    def update(self, centres: Array, assignment: PricedAssignment) -> CentreUpdate:
        """Move each centre to the middle of its cluster."""

    def moved(self, centres: Array, clusters: Indices, rows: Indices) -> Array:
        """The centres, with those of some clusters moved to or near some rows."""

    def members(self, centres: Array) -> Indices:
        """The row that each centre is, and that must stay in its cluster. Empty if they are not."""
