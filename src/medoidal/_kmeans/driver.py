"""The loop that every method runs: sum up the parts, merge their statistics, update the model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

from medoidal._data.rows import Rows, Statistics
from medoidal._kmeans.kernels.part import Part


class IterativeMethod(ABC):
    """A model that improves from sums over the rows."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.n_iter = 0
        self.converged = False

    @abstractmethod
    def accumulator(self) -> Callable[[Part], Statistics]:
        """A function that sums up a part under the current model. It holds no rows."""

    @abstractmethod
    def update(self, statistics: Statistics) -> bool:
        """Improve the model from the sums over all parts, and say whether it has converged."""

    def take_round(self) -> bool:
        """Take one pass, update, and say whether the model has converged."""
        return self.update(self.rows.total(self.accumulator()))

    def run(self, max_iter: int) -> Self:
        """Take rounds until the model converges or `max_iter` have been taken in all."""
        while self.n_iter < max_iter and not self.converged:
            self.converged = self.take_round()
            self.n_iter += 1
        return self
