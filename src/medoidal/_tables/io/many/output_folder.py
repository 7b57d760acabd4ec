"""Writing many files' rows to a folder that mirrors them."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from medoidal._tables.io.atomic import Drafts, check_outputs
from medoidal._tables.io.many.file_notes import FileNotes
from medoidal._tables.io.many.parts import FilePart, Inputs
from medoidal._tables.io.many.table_parts import TablePart
from medoidal._tables.io.reading import format_by_name
from medoidal._tables.io.writing import FORMATS, Output, named_format
from medoidal._tables.model import AssignedTable
from medoidal._tables.parsing.numbers import bare_numbers, evident_mark, parse_numbers
from medoidal._tables.parsing.text import tidy
from medoidal._tables.recipe import Recipe
from medoidal._tables.table import Table, unique_name

_SEAL = ".medoidal-"
_SUFFIX = re.compile(r"(\.[a-z]+)?(\.gz)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Draft:
    """Where the parts go until all are written. Tasks get this, so it stays small."""

    output: Output
    path: Path
    is_folder: bool

    def write(
        self, part: TablePart, recipe: Recipe, assigned: AssignedTable, added: pl.DataFrame
    ) -> FileNotes:
        """Write a part's rows with the added columns."""
        path = self.path / _name(part.source, self.output) if self.is_folder else self.path
        output = replace(self.output, path=path)
        # The folders' names hold their columns in the output too.
        cells = part.table.written.cells.drop(part.path_columns)
        taken = {name.lower() for name in part.path_columns}
        added = added.rename({name: unique_name(name, taken) for name in added.columns})
        numeric = recipe.point_columns
        if self.is_folder and output.format == "parquet":  # All parts must agree on the types.
            cells, numeric = _in_types_of_data(cells, part.table, recipe, assigned), []
        table, added = replace(part.table.written, cells=cells), part.table.spread(added)
        output.check_fits(table)
        if not path.parent.is_dir():
            raise ValueError(f"A worker cannot write {self.output.path}: it sees other folders.")
        return part.file_notes(output.write(lambda path: path, table, added, numeric))


class OutputFolder:
    """The output for these inputs: a folder, or a file if one whole file is to become one."""

    def __init__(self, output: Output, inputs: Inputs) -> None:
        self._output, self._inputs = output, inputs
        is_one = len(inputs.parts) == 1 and not inputs.folders
        self._is_folder = not (is_one and output.format in FORMATS and not output.path.is_dir())

    def check(self, sources: Sequence[Path], beside: Sequence[Path]) -> None:
        """Refuse, before any work, what cannot be written or would harm one of these files."""
        output = self._output
        if output.file is None:
            raise ValueError("Rows that are read in parts go to a folder. Name one with -o.")
        if self._is_folder:
            _check_apart(output.path, self._inputs.folders, [*sources, *beside])
            _check_replaceable(output.path)
            _check_distinct(self._inputs.parts, output)
        else:
            check_outputs([output.path, *beside], sources)

    @contextmanager
    def writer(self, draft_for: Drafts) -> Iterator[Callable[..., FileNotes]]:
        """What writes a part to a draft, which moves into place with the others."""
        path = self._output.path
        draft = Draft(self._output, draft_for(path, self._is_folder), self._is_folder)
        for part in self._inputs.parts if self._is_folder else ():
            (draft.path / part.name).parent.mkdir(parents=True, exist_ok=True)
        yield draft.write
        if self._is_folder:
            (draft.path / _seal(draft.path)).touch()
            _check_replaceable(path)  # Somebody may have put a file there meanwhile.


def _in_types_of_data(
    cells: pl.DataFrame, table: Table, recipe: Recipe, assigned: AssignedTable
) -> pl.DataFrame:
    """The clustered numbers as they were read. A total keeps its numbers there, but no words."""
    for column in recipe.columns:
        if column.kind != "number" or cells.schema.get(column.name) != pl.String:
            continue
        _check_doubles_hold(table, column.name)
        values = table.cells[column.name]
        values = assigned.values[column.name] if values.dtype == pl.String else values
        if len(values) < len(cells):
            is_data = pl.Series(np.isin(table.written.row_numbers, table.row_numbers))
            bare = bare_numbers(tidy(cells[column.name]).str.to_lowercase())
            others = parse_numbers(bare, evident_mark(bare) or column.notation or ".")
            values = (
                table.spread(values.to_frame())
                .to_series()
                .zip_with(is_data, others.cast(values.dtype))
            )
        cells = cells.with_columns(values)
    return cells


def _check_doubles_hold(table: Table, name: str) -> None:
    cells = table.cells[name].cast(pl.String)
    for row in cells.str.contains(r"^\s*[+-]?[0-9]{16,}\s*$").arg_true():
        if int(cells[row]) != float(cells[row]):
            raise ValueError(
                f"{table.place(name, row)} has more digits than the numbers in a folder of "
                "Parquet files keep. Write .csv."
            )


def _name(part: FilePart, output: Output) -> str:
    """The input's own name, with the suffix of the output if that has one."""
    own = Path(part.name)
    is_known = format_by_name(own) is not None
    stem = _SUFFIX.sub("", part.name, count=1) if is_known else part.name.removesuffix(".gz")
    if output.format in FORMATS:
        suffix = _SUFFIX.search(output.path.name)[0]  # type: ignore[index]
    elif part.is_parquet or format_by_name(own) in ("parquet", "jsonl", "npy"):
        suffix = ".parquet"
    else:
        suffix = part.name[len(stem) :] if named_format(own) in FORMATS else ".csv"
    return stem + part.tag + suffix


def _seal(folder: Path) -> str:
    """The name of an empty hidden file, which shows that the folder holds our files alone."""
    names = sorted(
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if not path.name.startswith((_SEAL, ".DS_Store"))
    )
    return _SEAL + hashlib.sha256(repr(names).encode()).hexdigest()[:16]


def _check_apart(path: Path, folders: Iterable[Path], files: Iterable[Path]) -> None:
    target = path.resolve()
    if any(target.is_relative_to(folder.resolve()) for folder in folders):
        raise ValueError(f"{path} would mix with the input. Name a folder outside it.")
    for file in files:
        if file.resolve().is_relative_to(target):
            raise ValueError(f"{path} is replaced whole, so it cannot hold {file}.")


def _check_replaceable(path: Path) -> None:
    if not path.resolve().parent.is_dir():
        raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not path.exists():
        return
    if not path.is_dir():
        raise ValueError(f"Cannot write {path}: it is a file, and the output is a folder.")
    if path.resolve().is_mount() or path.samefile("."):
        raise ValueError(f"Cannot replace the folder {path}. Name a new one inside it.")
    if any(path.iterdir()) and not (path / _seal(path)).exists():
        raise ValueError(
            f"{path} holds other files than an earlier result. Name a new or empty folder."
        )


def _check_distinct(parts: Sequence[FilePart], output: Output) -> None:
    sources: dict[str, FilePart] = {}
    for part in parts:
        name = _name(part, output)
        if (other := sources.setdefault(name.lower(), part)) is not part:
            raise ValueError(f"{other.name} and {part.name} would both be written as {name}.")
