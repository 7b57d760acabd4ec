"""Finding the files in folders and globs, and cutting them into parts that fit in memory."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

from medoidal._tables.io.limits import fits_in_memory, size_limit
from medoidal._tables.io.reading import format_by_name, is_parquet, parquet_shape
from medoidal._tables.phrases import counted, listed

_PART_BYTES = 2**25  # Small enough for every thread to hold a part at once.
_WILDCARD = re.compile(r"[*?[]")
_HIDDEN = re.compile(r"\.|~\$|_[^=]*$")  # As in Spark, _key=value is a folder of data.
_DOCUMENT = re.compile(r"(readme|licen[cs]e)(\.\w+)?$", re.IGNORECASE)
_PLAIN_DATA = re.compile(r"\.(txt|dat|data)(\.gz)?$", re.IGNORECASE)
_TABLE_RANK = 3  # The highest that `_rank` gives.
_TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class FilePart:
    """A file, or some row groups of a Parquet file."""

    path: Path  # Absolute, since a worker runs in a folder of its own.
    name: str  # The path from the folder that the files share.
    is_parquet: bool
    rows: range | None = None  # None is the whole file.
    tag: str = ""  # What tells this part from the file's others, such as "-03".

    @property
    def keys(self) -> dict[str, str | None]:
        """The columns that folders such as year=2024 give to the rows."""
        pairs = (folder.partition("=") for folder in self.name.split("/")[:-1])
        return {
            unquote(key): None if value == _HIVE_NULL else unquote(value)
            for key, equals, value in pairs
            if key and equals
        }


@dataclass(frozen=True)
class Inputs:
    """The parts in order, and where they came from."""

    title: str
    parts: list[FilePart]
    folders: list[Path]  # Those that were searched whole.
    notes: list[str]

    @property
    def files(self) -> list[Path]:
        """The parts' files."""
        return list(dict.fromkeys(part.path for part in self.parts))


def is_one_table(arguments: Sequence[Path]) -> bool:
    """Whether the input is standard input, or a single file that is read whole."""
    path, *others = arguments
    if others or path.is_dir() or _is_glob(path):
        return False
    if not (path.is_file() and is_parquet(path)):
        return True
    return path.stat().st_size <= size_limit() and fits_in_memory(*parquet_shape(path))


def find_parts(arguments: Sequence[Path]) -> Inputs:
    """The data files that these files, folders and globs hold, in natural order."""
    if "-" in map(str, arguments):
        raise ValueError("Standard input cannot be read beside other files, or by a cluster.")
    # Whether the shell expands a glob or we do must make no difference.
    named = [_absolute(path) for argument in arguments for path in _expanded(argument)]
    if len(named) > 1:
        named = [path for path in named if not _is_bookkeeping(path)]
    folders = [path for path in named if path.is_dir()]
    ranks = {file: _rank(file, is_named=False) for folder in folders for file in _walk(folder)}
    ranks |= {path: _rank(path, is_named=True) for path in named if not path.is_dir()}
    if not ranks:
        raise ValueError(f"There is no data file in {listed(list(map(str, arguments)))}.")

    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in named]))
    best, skipped = max(ranks.values()), []
    files: dict[Path, tuple[Path, str]] = {}
    for path in sorted(ranks, key=_natural_order):
        name = path.relative_to(root).as_posix()
        if ranks[path] == best:
            files.setdefault(path.resolve(strict=True), (path, name))
        else:
            skipped.append(name)
    parts = [part for path, name in files.values() for part in _cut(path, name)]
    notes = [f"Read {counted(len(files), 'file')}."]
    notes += [f"Skipped, as another kind of file: {listed(skipped)}."] if skipped else []
    title = named[0].name if len(named) == 1 else root.name
    return Inputs(title, parts, folders, notes)


def _is_glob(path: Path) -> bool:
    return bool(_WILDCARD.search(str(path))) and not os.path.lexists(path)


def _expanded(argument: Path) -> list[Path]:
    if not _is_glob(argument):
        argument.stat()
        return [argument]
    matches = list(map(Path, glob.glob(str(argument), recursive=True)))  # noqa: PTH207
    if not matches:
        raise ValueError(f"No file matches {argument}.")
    return matches


def _absolute(path: Path) -> Path:
    """Links stay as they are, so that a folder of links keeps its names."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _is_bookkeeping(path: Path) -> bool:
    """Whether a match of a glob is such as _SUCCESS, or lies in Spark's unfinished work."""
    _check_no_log(path)
    is_hidden = bool(_HIDDEN.match(path.name)) and _rank(path, is_named=False) < _TABLE_RANK
    return is_hidden or "_temporary" in path.parts


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        _check_no_log(path)
        if not _HIDDEN.match(path.name):
            yield from _walk(path) if path.is_dir() else [path]


def _check_no_log(path: Path) -> None:
    if kind := _TABLE_LOGS.get(path.name):
        raise ValueError(
            f"{path.parent} is a {kind} table, whose files also hold rows that were deleted. "
            "Export it as plain Parquet."
        )


def _rank(path: Path, is_named: bool) -> int:
    """Only files of the highest rank are data, so a README or a schema beside tables is not."""
    if _DOCUMENT.match(path.name):
        return 0
    if path.suffix.lower() == ".json" and not is_named:
        return 2
    return _TABLE_RANK if format_by_name(path) or _PLAIN_DATA.search(path.name) else 1


def _natural_order(path: Path) -> tuple[list[list[str | int]], Path]:
    """part-2 comes before part-10."""
    runs = (re.split(r"([0-9]+)", name.lower()) for name in path.parts)
    return [[int(run) if i % 2 else run for i, run in enumerate(name)] for name in runs], path


def _cut(path: Path, name: str) -> list[FilePart]:
    if not is_parquet(path):
        return [FilePart(path, name, is_parquet=False)]
    from pyarrow import parquet  # type: ignore[import-untyped]

    try:
        layout = parquet.read_metadata(path)
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot read {name}: {error}") from error
    cuts, n_rows, n_bytes = [0], 0, 0
    for group in map(layout.row_group, range(layout.num_row_groups)):
        # Repeated values take little room in the file, and 8 bytes each once they are read.
        size = max(group.total_byte_size, 8 * group.num_rows * group.num_columns)
        if n_bytes and n_bytes + size > _PART_BYTES:
            cuts.append(n_rows)
            n_bytes = 0
        n_rows, n_bytes = n_rows + group.num_rows, n_bytes + size
    digits = len(str(len(cuts) - 1))
    return [
        FilePart(path, name, True, range(*ends), f"-{number:0{digits}}" if len(cuts) > 1 else "")
        for number, ends in enumerate(pairwise([*cuts, n_rows]))
    ]
