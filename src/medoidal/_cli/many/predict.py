"""`medoidal predict`, on many files, in one pass."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from medoidal._cli.predict import checked_gaps, model_for, print_sizes
from medoidal._cli.terminal import stage
from medoidal._data.inputs import for_tasks
from medoidal._persistence.models import load
from medoidal._runtime.arrays import Indices
from medoidal._tables.gaps import Gaps
from medoidal._tables.io.many.dataset import Dataset
from medoidal._tables.io.many.mirror import Draft, Mirror
from medoidal._tables.io.many.parts import find_parts
from medoidal._tables.io.many.pieces import Piece
from medoidal._tables.io.many.remarks import Remarks, remark_notes
from medoidal._tables.io.reading import Reading
from medoidal._tables.io.writing import Output
from medoidal._tables.model import TableModel
from medoidal._tables.parsing.cells import Spelling

_Counts = tuple[Indices, Gaps, Remarks]


def predict_files(
    model_path: Path,
    arguments: Sequence[Path],
    reading: Reading,
    spelling: Spelling,
    output: Output | None,
    as_json: bool,
) -> None:
    """Put the files' rows into a saved model's clusters."""
    inputs = find_parts(arguments)
    mirror = output and Mirror(output, inputs, model=model_path)
    with stage("Predicting"):
        loaded, dataset = load(model_path), Dataset(inputs, reading)
        model = model_for(loaded, dataset.first)
        model = replace(model, estimator=for_tasks(model.estimator))
        with mirror.drafted() if mirror else nullcontext() as draft:
            sizes, gaps, remarks = dataset.gather(partial(_place, model, spelling, draft), _merge)
            notes = [*inputs.notes, *remark_notes(remarks), *checked_gaps(model, gaps)]
    print_sizes(gaps["usable"] + gaps["unusable"], sizes.tolist(), notes, output, as_json)


def _place(model: TableModel, spelling: Spelling, draft: Draft | None, piece: Piece) -> _Counts:
    placed = model.assign_table(piece.table, spelling)
    remarks = piece.remarks(piece.table.notes)
    if draft:
        remarks += draft.write(piece, model.recipe, placed, placed.assignment.columns())
    sizes = np.bincount(placed.assignment.labels, minlength=len(model.numbers))
    return sizes, placed.gaps, remarks


def _merge(counts: Sequence[_Counts]) -> _Counts:
    sizes, gaps, remarks = zip(*counts, strict=True)
    return np.sum(sizes, axis=0), sum(gaps, Counter()), list(chain(*remarks))
