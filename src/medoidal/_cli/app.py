"""The commands and their options. Each imports its work when it runs, so that --help is quick."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from medoidal._cli import options
from medoidal._cli.options import option
from medoidal._tables.io.signals import Terminated

# Loading Rich's formatter would double the time that --help takes.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _column_list(description: str) -> Any:
    return option("Columns", description, metavar="A,B")


def _show_version(is_asked_for: bool) -> None:
    if is_asked_for:
        from importlib.metadata import version

        typer.echo(f"medoidal {version('medoidal')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Cluster the rows of a file, and explain the clusters.

    Start with: medoidal cluster customers.xlsx --report report.html
    """
    # Searching the libraries' objects for cycles, as they load and at exit, would take a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    sys.setswitchinterval(2e-4)  # Or each call into Polars waits 5 ms for the thread that imports.


@app.command(cls=options.GroupedCommand)
def cluster(
    files: options.Files,
    k: Annotated[
        int | None,
        option("Method", "How many clusters. By default it is chosen.", "-k", "--clusters", min=1),
    ] = None,
    radius: Annotated[
        float | None,
        option(
            "Method",
            "In place of -k: the farthest that a row may lie from its medoid. Kilometres for "
            "places; for names, try 0.2.",
            metavar="R",
        ),
    ] = None,
    output: options.Out = None,
    report: Annotated[
        Path | None, option("Output", "Write an HTML page about the clusters.")
    ] = None,
    save: Annotated[
        Path | None, option("Output", "Save the model, for `medoidal predict`.")
    ] = None,
    as_json: options.Json = False,
    labels_only: options.LabelsOnly = False,
    keep_formulas: options.KeepFormulas = False,
    columns: Annotated[
        list[str] | None, _column_list("Cluster these only: names or numbers.")
    ] = None,
    ignore: Annotated[list[str] | None, _column_list("Leave these out.")] = None,
    describe: Annotated[
        list[str] | None, _column_list("Report these by cluster, without clustering on them.")
    ] = None,
    label: Annotated[
        str | None, option("Columns", "The rows' names. -o gains the medoid's.", metavar="COLUMN")
    ] = None,
    categorical: Annotated[list[str] | None, _column_list("Read these as categories.")] = None,
    numeric: Annotated[list[str] | None, _column_list("Read these as numbers.")] = None,
    ordered: Annotated[
        list[str] | None, option("Columns", "A column's levels, in order.", metavar="A=LOW,HIGH")
    ] = None,
    weight: Annotated[str | None, option("Columns", "The rows' weights.", metavar="COLUMN")] = None,
    item: Annotated[
        str | None, option("Columns", "In long form: whose series a row is in.", metavar="COLUMN")
    ] = None,
    time: Annotated[
        str | None, option("Columns", "In long form: what orders a series.", metavar="COLUMN")
    ] = None,
    scale: Annotated[
        options.Scale, option("Columns", "auto, none, standard or range.", metavar="HOW")
    ] = options.Scale.auto,
    keep_case: Annotated[bool, option("Columns", "Tell 'a' from 'A'.", "--keep-case")] = False,
    size_min: Annotated[
        str | None,
        option("Limits", "The least load of every cluster, or of each: A,B,C.", metavar="N"),
    ] = None,
    size_max: Annotated[
        str | None, option("Limits", "The greatest load of every cluster, or of each.", metavar="N")
    ] = None,
    balanced: Annotated[bool, option("Limits", "Make the loads equal.", "--balanced")] = False,
    demand: Annotated[
        str | None,
        option(
            "Limits", "What a row adds to a load. By default its weight, or 1.", metavar="COLUMN"
        ),
    ] = None,
    candidates: Annotated[
        Path | None, option("Limits", "Choose the medoids among this table's rows.", metavar="FILE")
    ] = None,
    method: Annotated[
        str,
        option(
            "Method",
            "kmedoids, kmeans, fuzzy, harmonic or mixture; or one of the k-medoids algorithms "
            "fasterpam, pam, alternate, fames, clara and clarans. auto is kmeans for a table of "
            "numbers and categories, and otherwise kmedoids.",
            metavar="NAME",
        ),
    ] = "auto",
    metric: Annotated[
        str,
        option(
            "Method",
            "The distance: euclidean, manhattan, cosine, gower, levenshtein, haversine, dtw, "
            "jaccard, precomputed and more.",
            metavar="NAME",
        ),
    ] = "auto",
    effort: Annotated[
        options.EffortLevel | None, option("Method", "fast, normal or thorough.", metavar="LEVEL")
    ] = None,
    k_range: Annotated[str, option("Method", "Where to look for k.", metavar="LOW-HIGH")] = "2-20",
    criterion: Annotated[
        str, option("Method", "How to choose k, such as silhouette or gap.", metavar="NAME")
    ] = "auto",
    param: Annotated[
        list[str] | None, option("Method", "Another parameter of the method.", metavar="NAME=VALUE")
    ] = None,
    metric_param: Annotated[
        list[str] | None, option("Method", "A parameter of the distance.", metavar="NAME=VALUE")
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    format: options.Format = None,
    sheet: options.SheetName = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    skip_rows: options.SkipRows = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    missing: options.Missing = None,
    not_missing: options.NotMissing = None,
) -> None:
    """Cluster a file's rows, and say what sets each cluster apart."""
    keywords = locals() | {"verbose": sys.stderr.isatty()}
    with _one_message():
        _limit_polars(jobs)
        from medoidal._cli.terminal import stage
        from medoidal._pipeline.dataset import open_dataset
        from medoidal._pipeline.options import Options, Outputs
        from medoidal._pipeline.run import cluster_dataset
        from medoidal._tables.io.writing import Output

        settings = Options.from_keywords(keywords)
        outputs = Outputs(
            Output(output, labels_only, keep_formulas) if output else None, report, save
        )
        with open_dataset(files, settings, scheduler) as dataset:
            result = cluster_dataset(dataset, settings, outputs, stage)
            from medoidal._cli.summary import print_clustering

            print_clustering(result, outputs, as_json)


@app.command(cls=options.GroupedCommand)
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="From --save, or from save().")],
    files: options.Files,
    output: options.Out = None,
    as_json: options.Json = False,
    labels_only: options.LabelsOnly = False,
    keep_formulas: options.KeepFormulas = False,
    scheduler: options.Scheduler = None,
    format: options.Format = None,
    sheet: options.SheetName = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    skip_rows: options.SkipRows = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    missing: options.Missing = None,
    not_missing: options.NotMissing = None,
) -> None:
    """Put new rows into a saved model's clusters. Without -o, print one file's as CSV."""
    keywords = locals()
    with _one_message():
        _limit_polars(None)
        from medoidal._cli.terminal import stage
        from medoidal._pipeline.dataset import WholeTable, open_dataset
        from medoidal._pipeline.options import Options, Outputs
        from medoidal._pipeline.run import predict_dataset
        from medoidal._tables.io.writing import Output

        settings = Options.from_keywords(keywords)
        with open_dataset(files, settings, scheduler) as dataset:
            if isinstance(dataset, WholeTable) and not as_json:
                output = output or Path("-")
            outputs = Outputs(Output(output, labels_only, keep_formulas) if output else None)
            prediction = predict_dataset(model, dataset, outputs, stage)
        from medoidal._cli.summary import print_prediction

        print_prediction(prediction, outputs, as_json)


@app.command(cls=options.GroupedCommand)
def segment(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="A JPEG, PNG or other image.")],
    output: Annotated[Path, option("Output", "The image to write.", "-o", "--output")],
    k: Annotated[
        int | None,
        option(
            "Method", "How many colours. By default, frame means decide.", "-k", "--clusters", min=1
        ),
    ] = None,
    method: Annotated[
        str, option("Method", "kmeans, or kmedoids for colours from the image.", metavar="NAME")
    ] = "kmeans",
    frame: Annotated[
        int | None, option("Method", "Without -k: a frame's side in pixels.", min=1)
    ] = None,
    tolerance: Annotated[
        float | None, option("Method", "Without -k: how near two frame means merge.", min=0)
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Split an image into regions of like colour."""
    with _one_message():
        from medoidal._cli.segment import segment_file
        from medoidal._pipeline.method import MethodOptions

        settings = MethodOptions(
            method.lower(), k, seed=seed, jobs=jobs, verbose=sys.stderr.isatty()
        )
        segment_file(image, output, settings, frame, tolerance, as_json)


def _limit_polars(jobs: int | None) -> None:
    """Polars sizes its pool of threads as it is imported."""
    from medoidal._runtime.passes import thread_count, threads

    if "polars" not in sys.modules:
        with threads(jobs):
            os.environ.setdefault("POLARS_MAX_THREADS", str(thread_count()))


@contextmanager
def _one_message() -> Iterator[None]:
    """End on bad input, a failed write or a signal with one line and a non-zero status."""
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has left, as `head` does. Typer ends quietly.
    except (ValueError, TypeError, MemoryError, OSError, RuntimeError, Terminated) as error:
        message = str(error) or "There is not enough memory."
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        printable = "".join(letter if letter.isprintable() else " " for letter in message)
        print(f"Error: {printable}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            sys.stdout = None  # Or Python reports the same failure again as it exits.
        raise typer.Exit(error.status if isinstance(error, Terminated) else 1) from error
