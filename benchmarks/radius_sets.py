"""The data of the radius benchmark."""

from pathlib import Path

import numpy as np


def molecules(folder: Path) -> np.ndarray:
    """100,000 Morgan fingerprints of 2,048 bits."""
    return np.unpackbits(np.load(folder / "moses-100k.npz")["bits"], axis=1).view(bool)


def embeddings(n: int, n_features: int = 384) -> np.ndarray:
    """A stand-in for sentence embeddings: unit rows on 1,000 topics, 30% of them reworded copies.

    The variance falls slowly from axis to axis: the first 32 hold a third of it. A copy lies at a
    cosine distance of up to about 0.15 from its source, and some sources have many copies.
    """
    rng = np.random.default_rng(0)
    spread = np.arange(20, 20 + n_features, dtype=np.float32) ** -0.5
    spread /= np.linalg.norm(spread)

    def noise(count: int) -> np.ndarray:
        return rng.standard_normal((count, n_features), np.float32) * spread

    rows = 0.3 * noise(1) + 0.6 * noise(1000)[rng.integers(1000, size=n)] + 0.75 * noise(n)
    n_copies = int(0.3 * n)
    sources = n_copies + ((n - n_copies) * rng.random(n_copies) ** 3).astype(int)
    rows[:n_copies] = rows[sources] + 0.6 * rng.random((n_copies, 1), np.float32) * noise(n_copies)
    rotation = np.linalg.qr(rng.standard_normal((n_features, n_features)))[0].astype(np.float32)
    rows = rng.permutation(rows) @ rotation
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
