"""Updates that resist outliers: the trimmed mean and the geometric median."""

import numpy as np

from medoidal._data.rows import Rows, Statistics
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.lloyd import Lloyd, Rules, measure_part
from medoidal._runtime.arrays import Floats


class Trimmed(Lloyd):
    """A centre moves to the mean of the members within `trim` times its largest dissimilarity."""

    def __init__(self, rows: Rows, centres: Floats, rules: Rules, trim: float) -> None:
        super().__init__(rows, centres, rules)
        # The cosine distance is half a square already.
        self._share_of_square = trim if rules.spherical else trim**2
        self._visited: set[int] = set()

    def targets(self, sums: Floats, mass: Floats) -> tuple[Floats, Floats]:
        largest = np.max(self.rows.each(self.labelled(_largest_errors, self.centres)), axis=0)
        limits = self._share_of_square * largest
        core_sums, core_mass = self.rows.total(self.labelled(_core_totals, self.centres, limits))
        coreless = core_mass == 0
        core_sums[coreless], core_mass[coreless] = sums[coreless], mass[coreless]
        return core_sums, core_mass

    def settled(self, n_moved: int) -> bool:
        """The centres can cycle, and can move while no label changes."""
        n_visited = len(self._visited)
        self._visited.add(hash(self.centres.tobytes()))
        return len(self._visited) == n_visited


class Median(Lloyd):
    """A centre takes one of Weiszfeld's steps towards its members' geometric median."""

    def targets(self, sums: Floats, mass: Floats) -> tuple[Floats, Floats]:
        pulled, pull, resting = self.rows.total(self.labelled(_pulls, self.centres))
        # Vardi and Zhang: rows that sit on the centre hold it back by their weight.
        anchored = pull[:, None] * self.centres
        force = np.linalg.norm(pulled - anchored, axis=1)
        held = np.divide(resting, force, out=np.ones_like(force), where=force > resting)
        return pulled + held[:, None] * (anchored - pulled), pull

    def spread(self, sums: Floats, mass: Floats) -> float:
        """The outliers that a median ignores would inflate a variance, but not a harmonic mean."""
        _, pull, resting = self.rows.total(self.labelled(_pulls, self.centres))
        harmonic_mean = (mass.sum() - resting.sum()) / pull.sum() if pull.any() else 0.0
        return harmonic_mean**2 / self.rows.head.n_features

    def settled(self, n_moved: int) -> bool:
        """The centres can move while no label changes."""
        return False


def _largest_errors(centres: Floats, part: Part) -> Floats:
    measure_part(part, centres)
    largest = np.zeros(len(centres), part.errors.dtype)
    np.maximum.at(largest, part.assignment.labels, part.errors * (part.weights > 0))
    return largest


def _core_totals(centres: Floats, limits: Floats, part: Part) -> Statistics:
    measure_part(part, centres)
    labels = part.assignment.labels
    return part.totals(labels, part.weights * (part.errors <= limits[labels]), len(limits))


def _pulls(centres: Floats, part: Part) -> Statistics:
    measure_part(part, centres)
    labels, resting = part.assignment.labels, part.errors == 0
    pulls = part.weights / np.where(resting, np.inf, np.sqrt(part.errors))
    weight_at_rest = np.bincount(labels[resting], part.weights[resting], len(centres))
    return *part.totals(labels, pulls, len(centres)), weight_at_rest
