"""Counting the work of a fit, and showing how much is left."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any


class Meter:
    """Counts distances, and moves a progress bar if it has one. One distance is one step."""

    def __init__(self, bar: Any = None) -> None:
        self.n_distances = 0
        self._bar = bar
        self._lock = Lock()

    def expect(self, steps: float) -> None:
        """Say about how many steps remain."""
        if self._bar is not None:
            self._bar.total = self._bar.n + max(int(steps), 1)

    def advance(self, steps: int) -> None:
        """Record finished work."""
        if self._bar is not None:
            with self._lock:
                # A plan can fall short, and the bar must not finish before the work does.
                self._bar.total = max(self._bar.total, int(1.01 * (self._bar.n + steps)))
                self._bar.update(steps)

    def count(self, n_distances: int) -> None:
        """Record computed distances."""
        with self._lock:
            self.n_distances += n_distances
        self.advance(n_distances)


@contextmanager
def metered(title: str, verbose: bool | int) -> Iterator[Meter]:
    """A meter that, if `verbose`, shows progress and the time left on standard error."""
    if not verbose:
        yield Meter()
        return
    from tqdm.auto import tqdm

    layout = "{desc}: {percentage:3.0f}% |{bar}| {elapsed} spent, {remaining} left"
    with tqdm(desc=title, total=1, bar_format=layout, smoothing=0.05, miniters=1) as bar:
        yield Meter(bar)
        bar.n = bar.total
