"""Time the whole command against the pandas and scikit-learn script that it replaces."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.data import blobs
from benchmarks.measure import Table, argument_parser, measure, verdict

COMMAND = [sys.executable, "-m", "medoidal"]
SCRIPT = """
import sys
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

rows = pd.read_csv(sys.argv[1])
rows["cluster"] = KMeans(20, random_state=0).fit_predict(StandardScaler().fit_transform(rows))
rows.to_csv(sys.argv[2], index=False)
"""


def seconds(command: list[object]) -> float:
    """How long a process takes from start to exit."""
    words = list(map(str, command))
    return measure(lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL)).seconds


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source, out = folder / "million.csv", folder / "out.csv"
        pl.DataFrame(blobs(1_000_000, 16, n_blobs=20)).write_csv(source, float_precision=4)
        runs = {
            "--help": [*COMMAND, "--help"],
            "script": [sys.executable, "-c", SCRIPT, source, out],
            "million": [*COMMAND, "cluster", source, "-k", 20, "-o", out],
        }
        if arguments.data:
            adult = arguments.data / "adult-train.csv"
            runs["adult"] = [*COMMAND, "cluster", adult, "--report", folder / "adult.html"]
        for run in runs.keys() - {"script"}:
            seconds(runs[run])  # The first run ever compiles the kernels.
        rounds = [{run: seconds(runs[run]) for run in runs} for _ in range(arguments.seeds)]

    medians = {run: statistics.median(times[run] for times in rounds) for run in runs}
    table = Table(run="s", seconds=".2f")
    for run, median in medians.items():
        table.row(run, median)
    print()
    script = medians["script"]
    verdict("seconds for --help", medians["--help"], at_most=0.3)
    verdict("times faster on a million rows", script / medians["million"], at_least=3)
    if "adult" in medians:
        verdict("adult's time over the script's", medians["adult"] / script, at_most=1)


if __name__ == "__main__":
    main()
