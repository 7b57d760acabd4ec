"""The benchmarks' numeric data. docs/benchmarks/README.md has the public sets' sources."""

import gzip
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

SIPU_2D = "s1 s2 s3 s4 a1 a2 a3 unbalance d31 r15 birch1 birch2"
_FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")


def pendigits(folder: Path) -> np.ndarray:
    """10,992 pen strokes of 16 numbers."""
    return np.loadtxt(folder / "pendigits.csv", np.float32, delimiter=",", usecols=range(16))


def aloi(folder: Path) -> np.ndarray:
    """49,534 colour histograms of 27 bins."""
    return np.load(folder / "aloi-rgb27.npz")["X"].astype(np.float32)


def cities(folder: Path) -> np.ndarray:
    """The latitude, longitude and population of 34,006 cities."""
    return pd.read_csv(folder / "cities15000.csv")[["latitude", "longitude", "population"]].values


def places(folder: Path, n: int) -> np.ndarray:
    """Places around the world's cities, scattered by 0.1 degrees."""
    rng = np.random.default_rng(0)
    return rng.choice(cities(folder)[:, :2], n) + rng.normal(0, 0.1, (n, 2))


def sipu(folder: Path, name: str) -> np.ndarray:
    """One of Fränti's two-dimensional sets, such as "birch1"."""
    return np.loadtxt(folder / "sipu" / f"{name}.data.gz", np.float32)


def sipu_labelled(folder: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """The name, rows and true labels of each of Fränti's 13 sets."""
    for name in SIPU_2D.split():
        yield name, sipu(folder, name), np.loadtxt(folder / "sipu" / f"{name}.labels0.gz")
    rows = np.loadtxt(folder / "sipu" / "dim032.txt", np.float32, skiprows=1)
    yield "dim032", rows, np.repeat(np.arange(16), 64)


def fashion_mnist() -> np.ndarray:
    """60,000 images of 784 pixels, from Debian's `dataset-fashion-mnist`."""
    pixels = np.frombuffer(gzip.decompress(_FASHION_MNIST.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(-1, 784).astype(np.float32)


def blobs(n: int, n_features: int = 16, n_blobs: int = 50, seed: int = 0) -> np.ndarray:
    """Gaussian blobs of standard deviation 2, centred uniformly in a cube of side 20."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-10, 10, (n_blobs, n_features)).astype(np.float32)
    rows = rng.standard_normal((n, n_features), np.float32)
    rows *= 2
    rows += centres[rng.integers(n_blobs, size=n)]
    return rows


def heavy_tailed(n: int, seed: int = 0) -> np.ndarray:
    """Student's t with 2 degrees of freedom in 8 dimensions, and five far groups of 20 rows."""
    rng = np.random.default_rng(seed)
    rows = rng.standard_t(2, (n, 8))
    rows[:100] = np.repeat(150 * rng.normal(size=(5, 8)), 20, axis=0) + rng.normal(size=(100, 8))
    return rng.permutation(rows).astype(np.float32)


def random_rows(X: np.ndarray, n: int, seed: int = 0) -> np.ndarray:
    """`n` of the rows, or all if there are no more."""
    return X[np.random.default_rng(seed).permutation(len(X))[:n]]


def _log_normal(n: int) -> np.ndarray:
    return np.random.default_rng(1).lognormal(sigma=1.5, size=(n, 12)).astype(np.float32)


def _sorted(n: int) -> np.ndarray:
    rows = blobs(n, 5, 30, seed=2)
    return rows[np.argsort(rows[:, 0])]


def _mostly_duplicates(n: int) -> np.ndarray:
    """Nine rows in ten repeat one of 20."""
    rng, rows = np.random.default_rng(3), blobs(n, 10, seed=3)
    repeats = rng.random(n) < 0.9
    rows[repeats] = rows[rng.integers(20, size=repeats.sum())]
    return rows


def _tiny_far_groups(n: int) -> np.ndarray:
    rng, rows = np.random.default_rng(4), blobs(n, 24, 8, seed=4)
    rows[:12] += np.repeat(1000 * rng.normal(size=(4, 24)), 3, axis=0)
    return rng.permutation(rows)


# Awkward data for the sweeps, by its number of rows.
SHAPES: dict[str, Callable[[int], np.ndarray]] = {
    "heavy tails": _log_normal,
    "sorted": _sorted,
    "duplicates": _mostly_duplicates,
    "far groups": _tiny_far_groups,
    "1 column": lambda n: blobs(n, 1, 4, seed=5),
    "2,000 columns": lambda n: 0.1 * blobs(n, 2000, 20, seed=6) + blobs(n, 2000, 1, seed=7),
    "float64": lambda n: np.random.default_rng(8).random((n, 64)),
}
