"""The FAMES paper's experiments (its Figures 6 to 15), with the default search and FasterPAM added.

Prints the figures behind each of the paper's claims, and draws loss against distances and time.
"""

import functools
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_sample_images

from benchmarks import data
from benchmarks.measure import Table, argument_parser, excess, measure
from medoidal import KMedoids, metric_histogram, pairwise_distances
from medoidal.datasets import make_syntcl

ROUNDS = 20  # The paper stops every algorithm there.
VARIANCES = (0.1, 0.01)
AXES = {1: "FAMES", 2: "M-FAMES 2", 3: "M-FAMES 3", 4: "M-FAMES 4", 5: "M-FAMES 5"}
STYLES = {
    **{name: ("tab:blue", f"${axes}$") for axes, name in AXES.items()},
    "PAM (alternating)": ("tab:orange", "s"),
    "CLARA": ("tab:green", "^"),
    "CLARANS": ("tab:purple", "v"),
    "FasterPAM": ("tab:gray", "D"),
    "default": ("tab:red", "*"),
}


class Cost(NamedTuple):
    """Means over seeds."""

    loss: float  # The mean distance to the medoid.
    distances: float
    seconds: float


Results = dict[str, Cost]


def compare(X: Any, k: int, metric: str, seeds: int, alternating: bool = True) -> Results:
    """Every algorithm on one problem, with the paper's settings."""

    def fit(seed: int, X: Any = X, metric: str = metric, **options: Any) -> tuple[float, int]:
        model = KMedoids(k, metric, random_state=seed, **options).fit(X)
        return model.inertia_, model.n_distances_

    def cost(run: Callable[..., tuple[float, int]], **options: Any) -> Cost:
        runs = [measure(functools.partial(run, seed, **options)) for seed in range(seeds)]
        return Cost(
            *np.mean([(r.result[0] / len(X), r.result[1], r.seconds) for r in runs], axis=0)
        )

    loop = {"init": "random", "max_iter": ROUNDS}
    results = {name: cost(fit, method="fames", n_axes=axes, **loop) for axes, name in AXES.items()}
    if alternating:
        results["PAM (alternating)"] = cost(fit, method="alternate", **loop)
    results["CLARA"] = cost(functools.partial(_papers_clara, X, k, metric))
    results["default"] = cost(fit)

    # The matrix and BUILD have no seed, so they are made once and charged to every run.
    matrix, n_pairs = (
        measure(lambda: pairwise_distances(X, metric=metric)),
        len(X) * (len(X) - 1) / 2,
    )
    build = measure(lambda: KMedoids(k, "precomputed", method="pam", max_iter=0).fit(matrix.result))
    loss, n_distances, seconds = cost(
        fit, method="clarans", init=build.result.medoid_indices_, max_iter=ROUNDS
    )
    results["CLARANS"] = Cost(loss, n_pairs + n_distances, matrix.seconds + build.seconds + seconds)
    loss, _, seconds = cost(fit, X=matrix.result, metric="precomputed", method="fasterpam")
    results["FasterPAM"] = Cost(loss, n_pairs, matrix.seconds + seconds)
    return results


def _papers_clara(X: Any, k: int, metric: str, seed: int) -> tuple[float, int]:
    """The paper's CLARA runs the alternating heuristic on its five samples, where ours runs PAM."""
    rng = np.random.default_rng(seed)
    model = KMedoids(
        k, metric, method="alternate", init="random", max_iter=ROUNDS, random_state=rng
    )
    losses, n_distances = [], 0
    for _ in range(5):
        model.fit([X[row] for row in rng.choice(len(X), 40 + 2 * k, replace=False)])
        losses.append(-model.score(X))
        n_distances += model.n_distances_ + len(X) * k
    return min(losses), n_distances


def lit_crops(n_crops: int = 250) -> list[np.ndarray]:
    """A stand-in for AloiL: metric histograms of crops of photographs, each under 12 lights."""
    rng, photographs = np.random.default_rng(0), load_sample_images().images
    lights = np.linspace([1, 0.7, 0.4], [0.95, 1, 1], 12)  # From reddish to white.
    histograms = []
    for number in range(n_crops):
        photograph = photographs[number % len(photographs)]
        top, left = rng.integers(np.array(photograph.shape[:2]) - 96)
        crop = photograph[top : top + 96, left : left + 96]
        histograms += [
            metric_histogram((crop * light).astype(np.uint8), max_points=16) for light in lights
        ]
    return histograms


def experiments(options: Any) -> dict[str, Callable[[], dict[str, Results]]]:
    """Each experiment, as a function that gives its results by the problem's title."""

    def synthetic(ns: Any, ks: Any, dimensions: Any) -> dict[str, Results]:
        results = {}
        for variance, n, k, d in itertools.product(VARIANCES, ns, ks, dimensions):
            X, _ = make_syntcl(n, k, d, variance=variance, random_state=0)
            title = f"n={n:,} k={k} D={d} variance {variance}"
            results[title] = compare(X.astype(np.float32), k, "euclidean", options.seeds)
        return results

    def real() -> dict[str, Results]:
        histograms = lit_crops()
        # The paper too leaves out its PAM here, for its cost.
        results = {
            f"histograms k={k}": compare(
                histograms, k, "metric-histogram", options.seeds, alternating=False
            )
            for k in (10, 20)
        }
        if options.data is not None:
            results["Pendigits k=10"] = compare(
                data.pendigits(options.data), 10, "euclidean", options.seeds
            )
        return results

    return {
        "clusters": lambda: synthetic([5000, 10_000], [5, 10, 20], [5]),
        "dimensions": lambda: synthetic([10_000], [10], [10, 20, 50]),
        "rows": lambda: synthetic([5000, 10_000, 20_000], [10], [10]),
        "real": real,
    }


def tabulate(results: dict[str, Results]) -> None:
    """Print each algorithm's loss above FasterPAM's, distances and time."""
    table = Table(problem="", **dict.fromkeys(STYLES, ""))
    for title, costs in results.items():
        best = costs["FasterPAM"].loss
        cells = map(costs.get, STYLES)
        table.row(
            title,
            *(
                c and f"{c.loss / best - 1:+.1%} {c.distances / 1e6:.2f}M {c.seconds:.3f}s"
                for c in cells
            ),
        )


def draw(results: dict[str, Results], path: Path) -> None:
    """Three problems a line: loss against distances, and beside that against time."""
    n_lines = -(-len(results) // 3)
    figure = Figure(figsize=(14, 2.5 * n_lines + 0.5), layout="constrained")
    panels = figure.subplots(n_lines, 6, squeeze=False, sharey="row").reshape(-1, 2)
    for (title, costs), pair in zip(results.items(), panels, strict=False):
        for panel, measure_name in zip(pair, ("distances", "seconds"), strict=True):
            for name, cost in costs.items():
                above, (colour, marker) = (
                    excess(cost.loss, costs["FasterPAM"].loss),
                    STYLES[name],
                )
                panel.scatter(
                    getattr(cost, measure_name), above, 60, colour, marker=marker, label=name
                )
            panel.set(xscale="log", xlabel=measure_name)
            panel.margins(0.1)
            panel.tick_params(which="minor", labelbottom=False)
            panel.grid(alpha=0.25)
        pair[0].set_title(title, loc="left", fontsize=9)
    for panel in panels[::3, 0]:
        panel.set_ylabel("loss above FasterPAM, %")
    figure.legend(
        *panels[len(results) - 1, 0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=10,
        frameon=False,
    )
    figure.savefig(path, dpi=80)


def main() -> None:
    """Run the experiments."""
    parser = argument_parser(__doc__)
    parser.set_defaults(seeds=5)
    parser.add_argument("--only", nargs="+", choices=["clusters", "dimensions", "rows", "real"])
    parser.add_argument("--images", type=Path, default=Path("docs/images"), help="where to draw")
    options = parser.parse_args()
    compare(data.blobs(2500), 5, "euclidean", 1)  # Compile before any clock runs.
    compare(lit_crops(20), 5, "metric-histogram", 1)
    options.images.mkdir(parents=True, exist_ok=True)
    for name, run in experiments(options).items():
        if options.only is None or name in options.only:
            results = run()
            tabulate(results)
            draw(results, options.images / f"fames-{name}.png")


if __name__ == "__main__":
    main()
