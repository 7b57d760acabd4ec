"""`cluster_table`: the command's pipeline, called from Python."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from medoidal._pipeline.clustering import added_columns, find_clusters
from medoidal._pipeline.dataset import Dataset, WholeTable, open_dataset
from medoidal._pipeline.options import Options
from medoidal._pipeline.result import TableClustering
from medoidal._runtime.checks import check_choice, check_count, check_number
from medoidal._runtime.passes import threads
from medoidal._tables.io.frames import as_eager_frame, frame_table

Names = str | int | Iterable[str | int] | None

_LISTS = ("columns", "ignore", "describe", "categorical", "numeric", "missing", "not_missing")
_ONE_COLUMN = ("label", "weight", "demand", "item", "time")
_FOR_FILES = ("format", "sheet", "separator", "encoding", "header", "skip_rows")
_CHOICES = {
    "scale": ["auto", "none", "standard", "range"],
    "format": ["csv", "xlsx", "parquet", "jsonl", "npy", "fasta", "lines"],
    "decimal": ["point", "comma"],
    "dates": ["day-first", "month-first"],
}


def cluster_table(
    data: Any,
    k: int | None = None,
    *,
    columns: Names = None,
    ignore: Names = None,
    describe: Names = None,
    label: str | int | None = None,
    weight: str | int | None = None,
    demand: str | int | None = None,
    item: str | int | None = None,
    time: str | int | None = None,
    categorical: Names = None,
    numeric: Names = None,
    ordered: Mapping[str, Iterable[Any]] | None = None,
    scale: Literal["auto", "none", "standard", "range"] = "auto",
    keep_case: bool = False,
    radius: float | None = None,
    size_min: float | Iterable[float] | None = None,
    size_max: float | Iterable[float] | None = None,
    balanced: bool = False,
    candidates: Any = None,
    method: str = "auto",
    metric: str = "auto",
    effort: str | None = None,
    k_range: tuple[int, int] | range | str = (2, 20),
    criterion: str = "auto",
    param: Mapping[str, Any] | None = None,
    metric_param: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    format: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    missing: Names = None,
    not_missing: Names = None,
) -> TableClustering:
    """Cluster a table's rows as `medoidal cluster` does, and explain the clusters.

    It decides what each column holds, leaves out identifiers, scales the rest, and picks the
    distance and k. Each keyword is the command's option of that name, and the same table with the
    same options gives the same clusters. A column is given by its name, or by its number from 1.

    Parameters
    ----------
    data : pandas or Polars DataFrame, or path-like
        The table, in its own units. A path may be any file, folder or glob that the command reads.
    k : int, default=None
        The number of clusters. None chooses it.
    columns : str or list of str, default=None
        The columns to cluster. None takes all that say something about which rows are alike.
    ignore : str or list of str, default=None
        Columns to leave out, of the report too.
    describe : str or list of str, default=None
        Columns to report by cluster without clustering on them, such as an outcome.
    label : str, default=None
        The column that names the rows. None looks for one.
    weight : str, default=None
        A column of weights, which count in the clusters and in all their figures.
    demand : str, default=None
        A column of what each row adds to its cluster's load. None is its weight, or else 1.
    item : str, default=None
        For series in long form, with a row for each item and time: the column of items. Whole
        series are clustered, and each row gets its item's cluster.
    time : str, default=None
        The column that puts those rows in order. None looks for one.
    categorical : str or list of str, default=None
        Columns to read as categories.
    numeric : str or list of str, default=None
        Columns to read as numbers.
    ordered : dict, default=None
        Columns with their levels in order, such as `{"size": ["S", "M", "L"]}`.
    scale : {"auto", "none", "standard", "range"}, default="auto"
        How to put numbers on one scale. "auto" also tames skew and extreme values.
    keep_case : bool, default=False
        Whether "a" and "A" differ.
    radius : float, default=None
        In place of k: the greatest distance from a row to its medoid, in the metric's units, which
        are kilometres for places. The notes say what it means on scaled columns.
    size_min : float or list of float, default=None
        The least load of every cluster, or of each.
    size_max : float or list of float, default=None
        The greatest load of every cluster, or of each.
    balanced : bool, default=False
        Whether the loads are to be equal, as nearly as whole rows allow.
    candidates : pandas or Polars DataFrame, or path-like, default=None
        A table with the clustered columns, whose rows may be medoids in place of the data's.
    method : str, default="auto"
        "kmedoids", "kmeans", "fuzzy", "harmonic" or "mixture", or a method of `KMedoids` such as
        "pam". "auto" is k-means for a table of numbers and categories, and otherwise k-medoids.
    metric : str, default="auto"
        A name that `pairwise_distances` lists. "auto" follows the columns.
    effort : str, default=None
        "fast", "normal" or "thorough". None is the estimator's default.
    k_range : pair of int or range, default=(2, 20)
        The least and the greatest k to try.
    criterion : str, default="auto"
        How to choose k: a `method` of `choose_k`.
    param : dict, default=None
        Other parameters of the estimator, such as `{"m": 1.5}`.
    metric_param : dict, default=None
        Parameters of the distance, such as `{"band": 10}`.
    seed : int, default=0
        One seed gives one result, on any number of threads.
    jobs : int, default=None
        The number of threads. None uses every core.
    scheduler : str, default=None
        The address of a Dask cluster on which to read and cluster files.
    format : str, default=None
        A file's format: "csv", "xlsx", "parquet", "jsonl", "npy", "fasta" or "lines". Here and
        below, None leaves it to the reader.
    sheet : str or int, default=None
        A workbook's sheet.
    separator : str, default=None
        What separates a file's cells: a character, "tab", "space" or "none".
    encoding : str, default=None
        A file's encoding, such as "cp1252".
    header : bool, default=None
        Whether a file's first row names the columns.
    skip_rows : int, default=None
        How many rows lie above a file's table.
    decimal : str, default=None
        The decimal mark of numbers that are text: "point" or "comma".
    dates : str, default=None
        The order in dates that are text: "day-first" or "month-first".
    missing : str or list of str, default=None
        More words or numbers that stand for a missing value.
    not_missing : str or list of str, default=None
        Words, such as "NA", that are values.

    Returns
    -------
    TableClustering
        Each row's cluster, the medoids, a profile of the clusters, the report and the model.

    Raises
    ------
    ValueError
        If a cell or an option is wrong or ambiguous. The message names it, as the command does.

    Examples
    --------
    >>> import polars as pl
    >>> from medoidal import cluster_table
    >>> penguins = pl.read_csv("examples/penguins.csv")
    >>> result = cluster_table(penguins, 3, describe="species")
    >>> penguins.with_columns(cluster=result.labels)["cluster"].max()
    2
    """
    keywords = {name: value for name, value in locals().items() if value is not None}
    frame = None if isinstance(data, str | PathLike) else as_eager_frame(data)
    if frame is not None and (unused := [n for n in (*_FOR_FILES, "scheduler") if n in keywords]):
        raise ValueError(f"{unused[0]} is for reading files, and the data is a frame.")
    try:
        _check_values(keywords)
        return _cluster(data, frame, Options.from_keywords(_as_typed(keywords)), scheduler)
    except ValueError as error:
        if flag := re.search(r"(?<![\w'-])--([a-z-]+[a-z])", str(error)):
            keyword = flag[1].removeprefix("no-").replace("-", "_")
            error.add_note(f"In Python, {flag[0]} is the keyword {keyword}.")
        raise


def _cluster(data: Any, frame: Any, options: Options, scheduler: str | None) -> TableClustering:
    dataset: Dataset
    with threads(options.method.jobs), ExitStack() as stack:
        if frame is None:
            dataset = stack.enter_context(open_dataset([Path(data)], options, scheduler))
        elif 0 in frame.shape:
            raise ValueError("The frame is empty.")
        else:
            dataset = WholeTable("", lambda: frame_table(frame, options.read.is_matrix), options)
        sample = dataset.sample(options)
        findings = find_clusters(dataset, sample, options)
        added = dataset.fold(added_columns(findings, dataset, sample), pl.concat)
        return TableClustering(findings, added, frame, options)


def _check_values(keywords: Mapping[str, Any]) -> None:
    """What the command's parser checks."""
    for name, least in {"k": 1, "seed": 0, "skip_rows": 0}.items():
        check_count(name, keywords.get(name, least), least=least)
    check_number("radius", keywords.get("radius", 0), 0)
    for name, choices in _CHOICES.items():
        check_choice(name, keywords.get(name, choices[0]), choices)
    for name in ("metric", "method"):
        if not isinstance(keywords.get(name, ""), str):
            raise TypeError(f"{name} must be a name. For a function of your own, use KMedoids.")
    for name in _ONE_COLUMN:
        if not isinstance(keywords.get(name, ""), str | Integral):
            raise TypeError(f"{name} takes a column's name, not a {type(keywords[name]).__name__}.")
    for name in ("ordered", "param", "metric_param"):
        if not isinstance(keywords.get(name, {}), Mapping):
            raise TypeError(f"{name} must be a dict, not {keywords[name]!r}.")


def _as_typed(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Python's values as they would be typed after the command's options."""
    typed = dict(keywords)
    for name, value in keywords.items():
        if name in _LISTS:
            is_one = isinstance(value, str) or not isinstance(value, Iterable)
            typed[name] = list(map(str, [value] if is_one else value))
        elif name in (*_ONE_COLUMN, "sheet"):
            typed[name] = str(value)
        elif name in ("size_min", "size_max"):
            typed[name] = ",".join(map(str, np.ravel(value)))
        elif name in ("param", "metric_param"):
            typed[name] = [f"{key}={json.dumps(it, default=_listed)}" for key, it in value.items()]
        elif name == "ordered":
            typed[name] = {str(key): list(map(str, levels)) for key, levels in value.items()}
        elif name == "k_range" and not isinstance(value, str):
            typed[name] = f"{min(value)}-{max(value)}"
    return typed


def _listed(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"A parameter must be a number, text, a list or a dict, not {value!r}.")
    return value.tolist()
