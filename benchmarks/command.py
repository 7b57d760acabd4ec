"""Time the whole command against the pandas and scikit-learn script that it replaces."""

import statistics
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path

import polars as pl
import psutil

from benchmarks.data import blobs
from benchmarks.measure import Table, argument_parser, run_parts, verdict

COMMAND = [sys.executable, "-m", "medoidal"]
SCRIPT = """
import sys
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

rows = pd.read_{0}(sys.argv[1])
rows["cluster"] = KMeans(20, random_state=0).fit_predict(StandardScaler().fit_transform(rows))
rows.to_{0}(sys.argv[2], index=False)
"""


def run(command: list[object]) -> tuple[float, float]:
    """A process's seconds from start to exit, and its peak megabytes."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak / 1e6


def compare(commands: dict[str, list[object]], n_rounds: int) -> dict[str, float]:
    """Run the commands in turns, print a table, and return their median seconds."""
    for name in commands.keys() - {"script"}:
        run(commands[name])  # The first run ever compiles the kernels.
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(n_rounds)]
    table, medians = Table(run="s", seconds=".2f", peak_MB=",.0f"), {}
    for name in commands:
        seconds, megabytes = zip(*(each[name] for each in rounds), strict=True)
        medians[name] = statistics.median(seconds)
        table.row(name, medians[name], max(megabytes))
    print()
    return medians


def one_file(options: Namespace) -> None:
    """A 1,000,000 x 16 CSV to a labelled CSV, k = 20; and UCI Adult, with k chosen and a report."""
    with tempfile.TemporaryDirectory() as name:
        source, out = Path(name, "million.csv"), Path(name, "out.csv")
        pl.DataFrame(blobs(1_000_000, 16, n_blobs=20)).write_csv(source, float_precision=4)
        commands = {
            "--help": [*COMMAND, "--help"],
            "script": [sys.executable, "-c", SCRIPT.format("csv"), source, out],
            "million": [*COMMAND, "cluster", source, "-k", 20, "-o", out],
        }
        if options.data:
            adult = options.data / "adult-train.csv"
            commands["adult"] = [*COMMAND, "cluster", adult, "--report", Path(name, "adult.html")]
        seconds = compare(commands, options.seeds)
    verdict("seconds for --help", seconds["--help"], at_most=0.3)
    verdict("times faster on a million rows", seconds["script"] / seconds["million"], at_least=3)
    if "adult" in seconds:
        verdict("adult's time over the script's", seconds["adult"] / seconds["script"], at_most=1)


def many_files(options: Namespace) -> None:
    """10,000,000 x 16 in 20 Parquet files to labelled Parquet, k = 20."""
    with tempfile.TemporaryDirectory() as name:
        source, out = Path(name, "in"), Path(name, "out")
        source.mkdir()
        for number, rows in enumerate(blobs(10_000_000, 16, n_blobs=20).reshape(20, -1, 16)):
            pl.DataFrame(rows).write_parquet(source / f"{number}.parquet")
        commands = {
            "script": [sys.executable, "-c", SCRIPT.format("parquet"), source, f"{out}.parquet"],
            "folder": [*COMMAND, "cluster", source, "-k", 20, "-o", out],
        }
        seconds = compare(commands, options.seeds)
    verdict("times faster on a folder", seconds["script"] / seconds["folder"], at_least=1)


if __name__ == "__main__":
    run_parts(argument_parser(__doc__), [one_file, many_files])
