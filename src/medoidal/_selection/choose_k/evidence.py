"""Whether there are clusters at all: the data against noise of its own shape."""

from collections.abc import Sequence

import numpy as np

from medoidal._runtime.arrays import Floats
from medoidal._selection.choose_k.criteria import likelihood
from medoidal._selection.choose_k.estimators import is_mixture
from medoidal._selection.choose_k.null import Null
from medoidal._selection.choose_k.scan import Scan

_NOISE_ROWS, _NOISE_ROWS_PER_CLUSTER = 800, 40
_FEWEST_DRAWS, _MOST_DRAWS = 2, 8
_DEVIATIONS, _MARGIN = 3.0, 0.08
_FEWEST_ROWS = 20  # Among fewer, chance makes gaps as wide as any, so the test could only say no.


def first_that_stands_out(scan: Scan, ks: Sequence[int]) -> int:
    """The first of these k whose clusters are clearer than in both kinds of noise, or else 1."""
    if len(scan.sample) < _FEWEST_ROWS:
        return ks[0]
    null = Null(scan)
    return next((k for k in ks if k == 1 or _stands_out(scan, null, k)), 1)


def _stands_out(scan: Scan, null: Null, k: int) -> bool:
    observed = _clarity(scan, k)
    size = min(max(_NOISE_ROWS, _NOISE_ROWS_PER_CLUSTER * k), len(scan.sample))
    doubt = 10 / np.sqrt(size)  # Wider than chance moves one draw.
    is_ahead = np.ones(len(observed), bool)
    for kind in (null.uniform, null.one_peak):
        draws: list[Floats] = []
        while len(draws) < _MOST_DRAWS:
            draws.append(_clarity(kind(size), k))
            lead = observed - np.mean(draws, axis=0) - _MARGIN
            if len(draws) >= _FEWEST_DRAWS:
                needed = _DEVIATIONS * np.std(draws, axis=0, ddof=1)
                if (lead > needed + doubt).any() or (lead < 0).all():
                    break
        is_ahead &= lead > needed
        if not is_ahead.any():
            return False
    return True


def _clarity(scan: Scan, k: int) -> Floats:
    """How empty the borders between clusters are, and what a mixture gains over one Gaussian."""
    if k not in scan.possible:  # Shuffled categories may have too few distinct rows.
        k = scan.possible[-1]
    clarity = [-np.log(max(scan.measures(k).overlap, 1e-12))]
    if is_mixture(scan.estimator):
        clarity.append(likelihood(scan, k) - likelihood(scan, 1))
    return np.array(clarity)
