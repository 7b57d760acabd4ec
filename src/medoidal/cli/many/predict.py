"""`medoidal predict`, on many files, in one pass."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from medoidal.cli.predict import checked_gaps, model_for, print_sizes
from medoidal.cli.terminal import stage
from medoidal.columns.cells import Spelling
from medoidal.columns.gaps import Gaps
from medoidal.columns.model import TableModel
from medoidal.files.many.dataset import Dataset
from medoidal.files.many.mirror import Draft, Mirror
from medoidal.files.many.parts import find_parts
from medoidal.files.many.pieces import Piece
from medoidal.files.many.remarks import Remarks, remark_notes
from medoidal.files.models import load
from medoidal.files.reading import Reading
from medoidal.files.writing import Output
from medoidal.partitions.inputs import for_tasks
from medoidal.runtime.arrays import Indices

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
