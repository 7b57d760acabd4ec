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
from medoidal._data.partitions import FAN_IN
from medoidal._pipeline.dataset import Dataset, WritePart
from medoidal._pipeline.many.sampling import sample_files
from medoidal._pipeline.options import Options, Outputs
from medoidal._pipeline.sample import TableSample
from medoidal._runtime.passes import Result
from medoidal._tables.io.atomic import Drafts, check_outputs
from medoidal._tables.io.many.mirror import Mirror
from medoidal._tables.io.many.parts import Inputs
from medoidal._tables.io.many.pieces import Piece, first_rows, naming_errors, read_piece
from medoidal._tables.io.many.remarks import Remarks, remark_notes
from medoidal._tables.io.reading import Reading
from medoidal._tables.io.writing import Output
from medoidal._tables.model import TableModel
from medoidal._tables.table import Table

_KEPT_BYTES = 2**25  # Files this small in all are read once, and not on each pass.


class ManyFiles(Dataset):
    """Only samples and sums reach this process."""

    def __init__(self, inputs: Inputs, reading: Reading) -> None:
        self.title, self.notes, self._inputs = inputs.title, inputs.notes, inputs
        self.part_names = [part.name for part in inputs.parts]
        # Of several parts, none holds a whole triangle.
        self._reading = replace(reading, is_matrix=False) if len(inputs.parts) > 1 else reading

    @property
    def first(self) -> Table:
        return self._heading.table

    def map(self, function: Callable[[Piece], Any]) -> list[Delayed]:
        """The function's result on each part, not yet computed. An error names its file."""
        return list(map(delayed(partial(_apply, function)), self._pieces))

    def fold(
        self, function: Callable[[Piece], Result], merge: Callable[[list[Result]], Result]
    ) -> Result:
        results = self.map(function)
        while True:
            groups = [results[i : i + FAN_IN] for i in range(0, len(results), FAN_IN)]
            results = list(map(delayed(merge), groups))
            if len(results) == 1:
                return results[0].compute()

    def sample(self, options: Options) -> TableSample:
        return sample_files(self, options.parse, options.for_planning())

    def for_passes(self, model: TableModel) -> TableModel:
        return replace(model, estimator=for_tasks(model.estimator))

    def summarise(self, remarks: Remarks) -> list[str]:
        return remark_notes(remarks)

    def check_outputs(self, outputs: Outputs, other_inputs: Sequence[Path] = ()) -> None:
        sources = [*self._inputs.files, *other_inputs]
        if outputs.rows:
            Mirror(outputs.rows, self._inputs).check(sources, outputs.beside_rows)
        check_outputs(outputs.beside_rows, sources)

    def writer(self, output: Output, draft_for: Drafts) -> AbstractContextManager[WritePart]:
        return Mirror(output, self._inputs).writer(draft_for)

    @cached_property
    def _heading(self) -> Piece:
        for part in self._inputs.parts:
            if (piece := delayed(partial(first_rows, part, self._reading))().compute()) is not None:
                return piece
        raise ValueError("The files have no rows.")

    @cached_property
    def _pieces(self) -> Sequence[Delayed]:
        pieces = [
            delayed(partial(read_piece, number, part, self._reading, self._heading))()
            for number, part in enumerate(self._inputs.parts)
        ]
        is_small = sum(path.stat().st_size for path in self._inputs.files) <= _KEPT_BYTES
        return dask.persist(*pieces) if is_small else pieces


def _apply(function: Callable[[Piece], Result], piece: Piece) -> Result:
    with naming_errors(piece.part):
        return function(piece)
