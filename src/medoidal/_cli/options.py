"""The options that several commands share. Like app.py, this imports nothing slow."""

from collections import defaultdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand


class GroupedCommand(TyperCommand):
    """A command whose help lists the options under their headings."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for param in self.get_params(ctx):
            usual = "Arguments" if param.param_type_name == "argument" else "Help"
            sections[getattr(param, "rich_help_panel", None) or usual].append(param)
        for heading, params in sections.items():
            with formatter.section(heading):
                formatter.write_dl([param.get_help_record(ctx) for param in params])


def option(panel: str, description: str, *names: str, **settings: Any) -> Any:
    """An option under this heading in the help."""
    if "min" in settings:
        settings["metavar"] = "N"
    return typer.Option(*names, help=description, rich_help_panel=panel, **settings)


class Scale(StrEnum):
    auto = "auto"
    none = "none"
    standard = "standard"
    range = "range"


class EffortLevel(StrEnum):
    fast = "fast"
    normal = "normal"
    thorough = "thorough"


class _Format(StrEnum):
    csv = "csv"
    xlsx = "xlsx"
    parquet = "parquet"
    jsonl = "jsonl"
    npy = "npy"
    fasta = "fasta"
    lines = "lines"


class _Decimal(StrEnum):
    point = "point"
    comma = "comma"


class _Dates(StrEnum):
    day_first = "day-first"
    month_first = "month-first"


Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="CSV, TSV, xlsx, Parquet, JSON Lines, .npy, FASTA or text. - is standard input. "
        "Several files, a folder or a glob are read as one table.",
    ),
]

Out = Annotated[
    Path | None,
    option(
        "Output",
        "Write the rows with their clusters: .csv, .xlsx, .parquet or -. Several files give a "
        "folder.",
        "-o",
        "--output",
    ),
]
LabelsOnly = Annotated[bool, option("Output", "Leave the input's columns out.", "--labels-only")]
KeepFormulas = Annotated[
    bool, option("Output", "In CSV, put no apostrophe before cells like =1+1.", "--keep-formulas")
]
Json = Annotated[bool, option("Output", "Print the summary as JSON.", "--json")]

Seed = Annotated[int, option("Method", "The same seed gives the same clusters.", min=0)]
Jobs = Annotated[int | None, option("Method", "Threads. By default, one for each core.", min=1)]
Scheduler = Annotated[
    str | None, option("Method", "Run on this Dask cluster: tcp://HOST:PORT.", metavar="ADDRESS")
]

Format = Annotated[_Format | None, option("Reading", "The file's format.", metavar="FORMAT")]
SheetName = Annotated[
    str | None, option("Reading", "A workbook's sheet, by name or number.", metavar="NAME")
]
Separator = Annotated[
    str | None,
    option("Reading", "What separates cells: a character, tab, space or none.", metavar="MARK"),
]
Encoding = Annotated[str | None, option("Reading", "Such as utf-8 or cp1252.", metavar="NAME")]
Header = Annotated[
    bool | None,
    option("Reading", "Whether the first row names the columns.", "--header/--no-header"),
]
SkipRows = Annotated[int | None, option("Reading", "Rows above the table.", min=0)]
Decimal = Annotated[_Decimal | None, option("Reading", "point or comma.", metavar="MARK")]
Dates = Annotated[_Dates | None, option("Reading", "day-first or month-first.", metavar="ORDER")]
Missing = Annotated[
    list[str] | None, option("Reading", "One more word for a missing value.", metavar="WORD")
]
NotMissing = Annotated[
    list[str] | None, option("Reading", "A word, such as NA, that is a value.", metavar="WORD")
]
