"""The genetic search for k: a byte as the chromosome, with roulette, crossover and mutation."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.checks import check_choice, check_count, check_number
from medoidal._selection.choose_k.criteria import CRITERIA, Scores, highest
from medoidal._selection.choose_k.scan import Scan

_BITS = 8
_CROSSOVER, _MUTATION = 0.8, 0.1  # The chance for a pair, and for a bit.


def genetic(
    scan: Scan,
    ks: Sequence[int],
    *,
    fitness: str = "separation",
    weights: Any = (1.0, 1.0),
    population: int = 10,
    generations: int = 10,
) -> Scores:
    """Score only the k that the population visits, each once."""
    check_choice("fitness", fitness, ["separation", *CRITERIA])
    check_count("population", population, 2)
    check_count("generations", generations, 0)
    if np.shape(weights) != (2,):
        raise ValueError(f"weights must be a pair of numbers, not {weights!r}.")
    for weight in weights:
        check_number("Each of the weights", weight, 0)
    if ks[-1] >= 2**_BITS:
        raise ValueError(f"The genetic search holds k in a byte: up to 255, not {ks[-1]}.")

    def criterion(k: int) -> float:
        return CRITERIA[fitness](scan, [k]).by_k[k]

    measure = partial(_separation, scan, weights) if fitness == "separation" else criterion
    scores: dict[int, float] = {}

    def fitnesses(genes: Array) -> Floats:
        # A byte is its own k if that is in the range. The others wrap round into it.
        visited = [ks[(gene - ks[0]) % len(ks)] for gene in genes.tolist()]
        for k in sorted(set(visited) - scores.keys(), reverse=True):
            scores[k] = measure(k)
        return np.array([scores[k] for k in visited])

    genes = scan.rng.choice(ks, population)
    values = fitnesses(genes)
    for _ in range(generations):
        # Parents compete with their children for a place.
        rivals = np.concatenate([genes, _offspring(genes, values, scan.rng)])
        values = fitnesses(rivals)
        fittest = np.argsort(-values, kind="stable")[:population]
        genes, values = rivals[fittest], values[fittest]
    return highest(scores)


def _offspring(genes: Array, fitness: Floats, rng: np.random.Generator) -> Array:
    size = len(genes)
    slices = fitness - fitness.min() + (np.ptp(fitness) or 1) / size  # Scores may be negative.
    mothers, fathers = rng.choice(genes, (2, size), p=slices / slices.sum())
    tails = (2 ** rng.integers(1, _BITS, size) - 1) * (rng.random(size) < _CROSSOVER)
    flips = (rng.random((size, _BITS)) < _MUTATION) @ 2 ** np.arange(_BITS)
    return ((mothers & ~tails) | (fathers & tails)) ^ flips


def _separation(scan: Scan, weights: Sequence[float], k: int) -> float:
    """Yadav and Sharma's fitness: centres far apart, tight clusters, and even sizes."""
    fit, masses = scan.fit(k), scan.sample.weights
    sizes = np.bincount(fit.labels, masses, k)
    radii = np.bincount(fit.labels, masses * scan.fitter.radii(fit), k)
    within = np.mean(radii[sizes > 0] / sizes[sizes > 0])
    n_pairs = max(k * (k - 1), 1)
    between = scan.fitter.gaps(fit.centres).sum() / n_pairs
    unevenness = 1 + np.abs(sizes[:, None] - sizes).sum() / n_pairs
    return float(weights[0] * between / (1 + within) + weights[1] / unevenness)
