"""Slow k-medoids, straight from the definitions. `D[i, j]` is the cost from row i to medoid j."""

import numpy as np


def loss(D, medoids, weights=1.0):
    return float(np.sum(weights * D[:, list(medoids)].min(axis=1)))


def best_swap(D, medoids, weights=1.0, n_fixed=0):
    """The lowest loss that one swap can reach, and the medoids that reach it."""
    neighbours = [
        [*medoids[:slot], row, *medoids[slot + 1 :]]
        for slot in range(n_fixed, len(medoids))
        for row in range(D.shape[1])
        if row not in medoids
    ]
    return min(((loss(D, each, weights), each) for each in neighbours), default=(np.inf, medoids))


def build(D, k, weights=1.0):
    medoids = []
    for _ in range(k):
        others = [row for row in range(len(D)) if row not in medoids]
        medoids.append(min(others, key=lambda row: loss(D, [*medoids, row], weights)))
    return medoids


def pam(D, medoids, weights=1.0):
    medoids = list(medoids)
    while (step := best_swap(D, medoids, weights))[0] < loss(D, medoids, weights) - 1e-9:
        medoids = step[1]
    return medoids


def alternate(D, medoids, weights):
    while True:
        labels = D[:, medoids].argmin(axis=1)
        clusters = [np.flatnonzero(labels == label) for label in range(len(medoids))]
        chosen = [rows[(weights[rows] @ D[np.ix_(rows, rows)]).argmin()] for rows in clusters]
        if chosen == list(medoids):
            return chosen
        medoids = chosen


def fames(D, start, n_axes):
    """Algorithms 1 and 2 of the FAMES paper, from a given random element."""
    first = D[start].argmax()
    axes = [(first, D[first].argmax())]
    chord = D[axes[0]]
    for _ in range(1, n_axes):
        off_chord = sum(abs(chord - D[a]) + abs(chord - D[b]) for a, b in axes)
        first = off_chord.argmin()
        axes.append((first, (off_chord + abs(chord - D[first])).argmin()))
    score = 0
    for a, b in axes:
        along = (D[a] ** 2 + D[a, b] ** 2 - D[b] ** 2) / (2 * D[a, b]) if D[a, b] else 0 * D[a]
        median = np.sort(along)[(len(D) - 1) // 2]
        score = score + abs(D[a] - median) + abs(D[b] - (D[a, b] - median))
    return score.argmin()
