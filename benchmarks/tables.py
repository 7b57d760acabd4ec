"""The command's default answer on real tables, beside the usual ways to cluster them.

Each CSV file has a column `class`, which no method sees. Agreement is the adjusted Rand index.
"""

import json
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.metrics import adjusted_rand_score, silhouette_score

from benchmarks.measure import Table, argument_parser, run_parts, verdict

KS = range(2, 21)


def command(path: Path, seed: int) -> np.ndarray:
    """The labels that `medoidal cluster` gives with no option but the seed."""
    options = ["cluster", str(path), "--ignore", "class", "--seed", str(seed), "--json"]
    output = subprocess.check_output([sys.executable, "-m", "medoidal", *options])
    return np.array([-1 if label is None else label for label in json.loads(output)["labels"]])


def standardised(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns of numbers, with medians for missing values."""
    numbers = frame.select_dtypes("number")
    numbers = numbers.fillna(numbers.median())
    return (numbers - numbers.mean()) / numbers.std(ddof=0).replace(0, 1)


def script(frame: pd.DataFrame, seed: int) -> np.ndarray:
    """Standardise, one-hot, k-means, and the best silhouette."""
    dummies = [pd.get_dummies(frame[name]) for name in frame.select_dtypes(exclude="number")]
    X = np.hstack([standardised(frame), *dummies]).astype(float)
    labellings = [KMeans(k, n_init=10, random_state=seed).fit_predict(X) for k in KS]
    return max(labellings, key=lambda labels: silhouette_score(X, labels))


def gower_and_pam(frame: pd.DataFrame, seed: int) -> np.ndarray:
    """The packages `gower` and `kmedoids`, and the best silhouette."""
    import gower
    import kmedoids

    numbers, categories = standardised(frame), frame.select_dtypes(exclude="number").fillna("")
    cells = np.hstack([numbers - numbers.min(), categories]).astype(object)
    matrix = gower.gower_matrix(cells, cat_features=np.arange(cells.shape[1]) >= numbers.shape[1])
    np.fill_diagonal(matrix, 0)
    labellings = [kmedoids.fasterpam(matrix, k, random_state=seed, n_cpu=1).labels for k in KS]
    return max(
        labellings, key=lambda labels: silhouette_score(matrix, labels, metric="precomputed")
    )


def k_prototypes(frame: pd.DataFrame, k: int, seed: int) -> np.ndarray:
    """The package `kmodes`. With columns of one kind, the method is k-means or k-modes."""
    from kmodes.kmodes import KModes
    from kmodes.kprototypes import KPrototypes

    numbers, categories = standardised(frame), frame.select_dtypes(exclude="number").fillna("")
    if categories.empty:
        return KMeans(k, n_init=10, random_state=seed).fit_predict(numbers)
    if numbers.empty:
        return KModes(k, random_state=seed).fit_predict(categories)
    codes = categories.apply(lambda column: pd.factorize(column, sort=True)[0]).to_numpy()
    cells = np.hstack([numbers, codes])
    # Its own starts leave a cluster empty when there are many, and it then gives up.
    rows = kmeans_plusplus(numbers.to_numpy(), k, random_state=seed)[1]
    model = KPrototypes(k, init=[numbers.to_numpy()[rows], codes[rows]], n_init=1)
    return model.fit_predict(cells, categorical=list(range(numbers.shape[1], cells.shape[1])))


def agreement(options: Namespace) -> None:
    """Agreement with the classes, ours and the script's over the seeds. k-prototypes is told k."""
    table = Table(
        table="", classes="", k="", ours=".2f", script=".2f", Gower_PAM=".2f", k_prototypes=".2f"
    )
    scores, is_stable = [], []
    for path in sorted((options.data / options.folder).glob("*.csv")):
        frame = pd.read_csv(path)
        classes = frame.pop("class")
        ours = [command(path, seed) for seed in range(options.seeds)]
        ks = sorted({int(labels.max()) + 1 for labels in ours})
        runs = [
            ours,
            [script(frame, seed) for seed in range(options.seeds)],
            [gower_and_pam(frame, 0)],
            [k_prototypes(frame, classes.nunique(), 0)],
        ]
        scores.append([np.mean([adjusted_rand_score(classes, x) for x in run]) for run in runs])
        is_stable.append(len(ks) == 1)
        table.row(path.stem, classes.nunique(), ", ".join(map(str, ks)), *scores[-1])
    means = np.mean(scores, axis=0)
    table.row("mean", None, None, *means)
    verdict("lead over the script", means[0] - means[1], at_least=0.03)
    verdict("share of tables with one k for all seeds", np.mean(is_stable), at_least=0.9)


if __name__ == "__main__":
    parser = argument_parser(__doc__, needs_data=True)
    parser.add_argument("--folder", default="labelled", help="the tables' folder, within --data")
    run_parts(parser, [agreement])
