"""The pipeline's input: a table in parts. One file or frame is a data set of one part."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from medoidal._pipeline.options import Options, Outputs
from medoidal._pipeline.sample import TableSample
from medoidal._runtime.passes import Result, threads
from medoidal._tables.io.atomic import Drafts, check_outputs
from medoidal._tables.io.many.parts import FilePart, find_parts, is_one_table
from medoidal._tables.io.many.table_parts import FileNotes, TablePart
from medoidal._tables.io.reading import read_table
from medoidal._tables.io.writing import Output
from medoidal._tables.model import TableModel
from medoidal._tables.parsing.cells import TableParser
from medoidal._tables.recipe import Recipe
from medoidal._tables.schema import infer_schema
from medoidal._tables.table import Table

# Writes a part's rows with the added columns, and gives notes on what had to change.
WritePart = Callable[[TablePart, pl.DataFrame], FileNotes]


class Dataset(ABC):
    """Rows that passes visit part by part."""

    title: str
    notes: Sequence[str] = ()
    part_names: Sequence[str] = ()

    @property
    @abstractmethod
    def first(self) -> Table:
        """Some or all of the first part's rows. They set the columns for all."""

    @abstractmethod
    def fold(
        self, function: Callable[[TablePart], Result], merge: Callable[[list[Result]], Result]
    ) -> Result:
        """The function's results on the parts, merged in order."""

    @abstractmethod
    def sample(self, options: Options) -> TableSample:
        """The rows from which to decide how to cluster: all of them, if they are few enough."""

    @abstractmethod
    def for_passes(self, model: TableModel) -> TableModel:
        """The model in the form that a pass should carry."""

    @abstractmethod
    def summarise(self, file_notes: FileNotes) -> list[str]:
        """Notes on the whole, from those on its parts."""

    @abstractmethod
    def check_outputs(self, outputs: Outputs, other_inputs: Sequence[Path] = ()) -> None:
        """Refuse, before any work, what cannot be written or would harm another file."""

    @abstractmethod
    def writer(
        self, output: Output, draft_for: Drafts, recipe: Recipe
    ) -> AbstractContextManager[WritePart]:
        """Inside, a pass can write the parts to the last of these drafts."""


class WholeTable(Dataset):
    """One table, in this process. `read` gives it, and is called when it is first needed."""

    def __init__(
        self, title: str, read: Callable[[], Table], options: Options, files: Sequence[Path] = ()
    ) -> None:
        self.title, self._read, self._parse_options, self._files = title, read, options.parse, files

    @cached_property
    def first(self) -> Table:
        return self._read()

    def fold(
        self, function: Callable[[TablePart], Result], merge: Callable[[list[Result]], Result]
    ) -> Result:
        source = FilePart(Path(self.title), self.title, is_parquet=False)
        return function(TablePart(0, source, self.first, [], self._parse_options))

    def sample(self, options: Options) -> TableSample:
        table = self.first
        schema = infer_schema(TableParser(table, options.parse), options.columns)
        return TableSample(table, schema, np.array([len(table)]), table.notes)

    def for_passes(self, model: TableModel) -> TableModel:
        return model

    def summarise(self, file_notes: FileNotes) -> list[str]:
        return [note for note, _ in file_notes]

    def check_outputs(self, outputs: Outputs, other_inputs: Sequence[Path] = ()) -> None:
        if outputs.rows:
            outputs.rows.check_fits(self.first)
        check_outputs(outputs.paths, [*self._files, *other_inputs])

    def writer(
        self, output: Output, draft_for: Drafts, recipe: Recipe
    ) -> AbstractContextManager[WritePart]:
        def write(part: TablePart, added: pl.DataFrame) -> FileNotes:
            return part.file_notes(output.write(draft_for, part.table, added, recipe.point_columns))

        return nullcontext(write)


@contextmanager
def open_dataset(
    paths: Sequence[Path], options: Options, scheduler: str | None = None
) -> Iterator[Dataset]:
    """The data set in these files, folders and globs. Only more than one table needs Dask."""
    with threads(options.method.jobs):
        if not scheduler and is_one_table(paths):
            title = "standard input" if str(paths[0]) == "-" else paths[0].name
            yield WholeTable(title, lambda: read_table(paths[0], options.read), options, paths)
            return
        from medoidal._pipeline.many.scheduler import on_dask

        with on_dask(scheduler):
            from medoidal._pipeline.many.dataset import ManyFiles

            yield ManyFiles(find_parts(paths), options)
