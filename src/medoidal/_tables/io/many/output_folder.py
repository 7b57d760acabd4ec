"""Writing many files' rows to a folder that mirrors them."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from medoidal._tables.io.atomic import Drafts, check_outputs
from medoidal._tables.io.many.parts import FilePart, Inputs
from medoidal._tables.io.many.table_parts import FileNotes, TablePart
from medoidal._tables.io.reading import format_by_name
from medoidal._tables.io.writing import FORMATS, Output, named_format, parquet_types
from medoidal._tables.table import unique_name

_Types = dict[str, pl.DataType]

_SEAL = ".medoidal-"
_SUFFIX = re.compile(r"(\.[a-z]+)?(\.gz)?$", re.IGNORECASE)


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
    def writer(
        self, draft_for: Drafts, numeric: Collection[str], fold: Callable[..., Any]
    ) -> Iterator[Callable[[TablePart, pl.DataFrame], FileNotes]]:
        """What writes a part to a draft, which moves into place with the others."""
        output, parts = self._output, self._inputs.parts
        draft = replace(output, path=draft_for(output.path, self._is_folder))
        if not self._is_folder:
            yield partial(_write, draft, numeric, {})
            return
        for part in parts:
            (draft.path / part.name).parent.mkdir(parents=True, exist_ok=True)
        types = {}
        if output.format == "parquet" and not all(part.is_parquet for part in parts):
            # Readers of the folder need all parts to agree on which columns are numbers.
            types = fold(lambda part: parquet_types(part.table.written, numeric), _common_types)

        def write(part: TablePart, added: pl.DataFrame) -> FileNotes:
            own = replace(output, path=draft.path / _name(part.source, output))
            return _write(own, () if own.format == "parquet" else numeric, types, part, added)

        yield write
        (draft.path / _seal(draft.path)).touch()
        _check_replaceable(output.path)  # Somebody may have put a file there meanwhile.


def _common_types(types: Sequence[_Types]) -> _Types:
    common: _Types = {}
    for name, dtype in chain.from_iterable(each.items() for each in types):
        if common.setdefault(name, dtype) != dtype:
            common[name] = pl.String() if pl.String in (common[name], dtype) else pl.Float64()
    return common


def _write(
    output: Output, numeric: Collection[str], types: _Types, part: TablePart, added: pl.DataFrame
) -> FileNotes:
    # The folders' names hold their columns in the output too.
    cells = part.table.written.cells.drop(part.path_columns)
    taken = {name.lower() for name in part.path_columns}
    added = added.rename({name: unique_name(name, taken) for name in added.columns})
    cells = cells.with_columns(
        column.cast(types[column.name])
        for column in cells
        if column.name in types and pl.String in (column.dtype, types[column.name])
    )
    table = replace(part.table.written, cells=cells)
    output.check_fits(table)
    if not output.path.parent.is_dir():
        raise ValueError("A worker cannot write the output: it sees other folders.")
    return part.file_notes(
        output.write(lambda path: path, table, part.table.spread(added), numeric)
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
