"""The commands and their options. Each imports its work when it runs, so that --help is quick."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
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
    categorical: Annotated[list[str] | None, _column_list("Read these as categories.")] = None,
    numeric: Annotated[list[str] | None, _column_list("Read these as numbers.")] = None,
    ordered: Annotated[
        list[str] | None, option("Columns", "A column's levels, in order.", metavar="A=LOW,HIGH")
    ] = None,
    weight: Annotated[str | None, option("Columns", "The rows' weights.", metavar="COLUMN")] = None,
    scale: Annotated[
        options.Scale, option("Columns", "auto, none, standard or range.", metavar="HOW")
    ] = options.Scale.auto,
    keep_case: Annotated[bool, option("Columns", "Tell 'a' from 'A'.", "--keep-case")] = False,
    method: Annotated[
        str,
        option(
            "Method",
            "kmedoids, kmeans, fuzzy, harmonic or mixture; or one of the k-medoids algorithms "
            "fasterpam, pam, alternate, fames, clara and clarans.",
            metavar="NAME",
        ),
    ] = "kmedoids",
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
        options.Effort | None, option("Method", "fast, normal or thorough.", metavar="LEVEL")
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
    with _one_message():
        from medoidal._tables.io.many.parts import is_one_table
        from medoidal._tables.io.reading import Reading, read_table
        from medoidal._tables.io.writing import Output
        from medoidal._tables.judging import judge_table
        from medoidal._tables.parsing.cells import Sheet, Spelling
        from medoidal._tables.wishes import Wishes

        is_matrix = metric.lower() == "precomputed"
        reading = Reading(format, sheet, separator, encoding, header, skip_rows, is_matrix)
        mark = options.DECIMAL_MARKS[decimal]
        spelling = Spelling(mark, dates, missing or (), not_missing or (), keep_case)
        wishes = Wishes(
            columns=columns or (),
            ignore=ignore or (),
            categorical=categorical or (),
            numeric=numeric or (),
            ordered=ordered or (),
            weight=weight,
            scale=scale,
            metric=metric.lower(),
        )
        judged = None
        if not scheduler and is_one_table(files):
            with _while_loading("medoidal._cli.cluster", jobs):
                judged = judge_table(Sheet(read_table(files[0], reading), spelling), wishes)

        from medoidal._cli.cluster import Request, cluster_table
        from medoidal._cli.method import Method

        request = Request(
            spelling,
            wishes,
            Method(
                name=method.lower(),
                k=k,
                k_range=k_range,
                criterion=criterion,
                effort=effort,
                params=param or (),
                metric_params=metric_param or (),
                seed=seed,
                jobs=jobs,
            ),
            output=Output(output, labels_only, keep_formulas) if output else None,
            report=report,
            model_path=save,
            as_json=as_json,
        )
        if judged is not None:
            cluster_table(files[0], judged, request)
            return
        from medoidal._cli.many.scheduler import on_dask

        with on_dask(scheduler, jobs):
            from medoidal._cli.many.cluster import cluster_files

            cluster_files(files, reading, request)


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
    with _one_message():
        from medoidal._tables.io.many.parts import is_one_table
        from medoidal._tables.io.reading import Reading, read_table
        from medoidal._tables.io.writing import Output

        reading = Reading(format, sheet, separator, encoding, header, skip_rows)
        table = None
        if not scheduler and is_one_table(files):
            with _while_loading("medoidal._cli.predict", None):
                table = read_table(files[0], reading)

        from medoidal._cli.predict import predict_table
        from medoidal._tables.parsing.cells import Spelling

        spelling = Spelling(options.DECIMAL_MARKS[decimal], dates, missing or (), not_missing or ())
        if table is not None and not as_json:
            output = output or Path("-")
        rows = Output(output, labels_only, keep_formulas) if output else None
        if table is not None:
            predict_table(model, files[0], table, spelling, rows, as_json)
            return
        from medoidal._cli.many.scheduler import on_dask

        with on_dask(scheduler, None):
            from medoidal._cli.many.predict import predict_files

            predict_files(model, files, reading, spelling, rows, as_json)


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
        from medoidal._cli.method import Method
        from medoidal._cli.segment import segment_file

        settings = Method(name=method.lower(), k=k, seed=seed, jobs=jobs)
        segment_file(image, output, settings, frame, tolerance, as_json)


@contextmanager
def _while_loading(module: str, jobs: int | None) -> Iterator[None]:
    """Polars reads without the GIL, so the second that scikit-learn takes to load is free."""
    from concurrent.futures import ThreadPoolExecutor

    from medoidal._cli.terminal import stage
    from medoidal._runtime.passes import thread_count, threads

    with stage("Reading"), threads(jobs), ThreadPoolExecutor(1) as pool:
        if "polars" not in sys.modules:  # It sizes its pool on import.
            os.environ.setdefault("POLARS_MAX_THREADS", str(thread_count()))
        pool.submit(import_module, module)
        yield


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
