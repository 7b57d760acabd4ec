"""Many files as one data set, each of whose parts is a Dask task."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import dask
from dask.delayed import Delayed, delayed

from medoidal._base.estimator import for_tasks
from medoidal._data.on_dask import fold_delayed
from medoidal._pipeline.dataset import Dataset, WritePart
from medoidal._pipeline.many.sampling import sample_files
from medoidal._pipeline.options import Options, Outputs
from medoidal._pipeline.sample import TableSample
from medoidal._runtime.passes import Result
from medoidal._tables.io.atomic import Drafts, check_outputs
from medoidal._tables.io.many.output_folder import OutputFolder
from medoidal._tables.io.many.parts import Inputs
from medoidal._tables.io.many.table_parts import (
    FileNotes,
    TablePart,
    first_rows,
    naming_errors,
    read_part,
    summarise_file_notes,
)
from medoidal._tables.io.writing import Output
from medoidal._tables.model import TableModel
from medoidal._tables.parsing.cells import ParseOptions
from medoidal._tables.recipe import Recipe
from medoidal._tables.table import Table

_KEPT_BYTES = 2**25  # Files this small in all are read once, and not on each pass.


class ManyFiles(Dataset):
    """Only samples and sums reach this process."""

    def __init__(self, inputs: Inputs, options: Options) -> None:
        self.title, self.notes, self._inputs = inputs.title, inputs.notes, inputs
        self.part_names = [source.name for source in inputs.parts]
        self._parse_options, read_options = options.parse, options.read
        # Of several parts, none holds a whole triangle.
        self._read_options = (
            replace(read_options, is_matrix=False) if len(inputs.parts) > 1 else read_options
        )

    @property
    def first(self) -> Table:
        return self._heading.table

    def map(self, function: Callable[[TablePart], Any]) -> list[Delayed]:
        """The function's result on each part, not yet computed. An error names its file."""
        return list(map(delayed(partial(_apply, function, self._parse_options)), self._table_parts))

    def fold(
        self, function: Callable[[TablePart], Result], merge: Callable[[list[Result]], Result]
    ) -> Result:
        return fold_delayed(
            self._table_parts, partial(_apply, function, self._parse_options), merge
        )

    def sample(self, options: Options) -> TableSample:
        options.check_runs_in_parts()
        return sample_files(self, options.parse, options.for_planning())

    def for_passes(self, model: TableModel) -> TableModel:
        return replace(model, estimator=for_tasks(model.estimator))

    def summarise(self, file_notes: FileNotes) -> list[str]:
        return summarise_file_notes(file_notes)

    def check_outputs(self, outputs: Outputs, other_inputs: Sequence[Path] = ()) -> None:
        sources = [*self._inputs.files, *other_inputs]
        if outputs.rows:
            OutputFolder(outputs.rows, self._inputs).check(sources, outputs.beside_rows)
        check_outputs(outputs.beside_rows, sources)

    def writer(
        self, output: Output, draft_for: Drafts, recipe: Recipe
    ) -> AbstractContextManager[WritePart]:
        return OutputFolder(output, self._inputs).writer(draft_for, recipe.point_columns, self.fold)

    @cached_property
    def _heading(self) -> TablePart:
        for source in self._inputs.parts:
            if (
                part := delayed(partial(first_rows, source, self._read_options))().compute()
            ) is not None:
                return part
        raise ValueError("The files have no rows.")

    @cached_property
    def _table_parts(self) -> Sequence[Delayed]:
        parts = [
            delayed(partial(read_part, number, source, self._read_options, self._heading))()
            for number, source in enumerate(self._inputs.parts)
        ]
        is_small = sum(path.stat().st_size for path in self._inputs.files) <= _KEPT_BYTES
        return dask.persist(*parts) if is_small else parts


def _apply(
    function: Callable[[TablePart], Result], parse_options: ParseOptions, part: TablePart
) -> Result:
    with naming_errors(part.source):
        return function(replace(part, parse_options=parse_options))
