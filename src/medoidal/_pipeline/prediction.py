"""Putting a data set's rows into a saved model's clusters, in one pass."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from medoidal._data.rows import chained
from medoidal._persistence.models import load
from medoidal._pipeline.dataset import Dataset, WholeTable, WritePart
from medoidal._runtime.arrays import Indices
from medoidal._tables.gaps import Gaps, check_usable
from medoidal._tables.io.atomic import staged
from medoidal._tables.io.many.table_parts import FileNotes, TablePart
from medoidal._tables.io.triangles import mirrored
from medoidal._tables.io.writing import Output
from medoidal._tables.model import TableAssignment, TableModel
from medoidal._tables.notes import gap_notes, new_category_notes
from medoidal._tables.plain import plain_model
from medoidal._tables.table import Table


class Prediction(NamedTuple):
    """How many rows each cluster got and, for one table, which."""

    n_rows: int
    sizes: list[int]
    notes: list[str]
    assignment: TableAssignment | None


class _Counts(NamedTuple):
    sizes: Indices
    gaps: Gaps
    on_reading: FileNotes
    on_writing: FileNotes
    assignment: TableAssignment | None = None


def load_for_table(path: Path, table: Table) -> TableModel:
    """A saved model, with a recipe for this table if it has none of its own."""
    loaded = load(path)
    return loaded if isinstance(loaded, TableModel) else plain_model(loaded, table)


def predict_rows(model: TableModel, dataset: Dataset, output: Output | None) -> Prediction:
    """Give each row its cluster, and write the rows if there is an output."""
    if model.recipe.long_columns and not isinstance(dataset, WholeTable):
        raise ValueError("Series in long form must be in one file.")
    with (
        staged() as draft_for,
        dataset.writer(output, draft_for, model.recipe) if output else nullcontext() as write,
    ):
        is_whole = isinstance(dataset, WholeTable)
        place = partial(_assign, dataset.for_passes(model), write, is_whole)
        sizes, gaps, on_reading, on_writing, assignment = dataset.fold(place, _merge)
        check_usable(gaps)
    notes = [*dataset.notes, *dataset.summarise(on_reading), *gap_notes(model.recipe, gaps)]
    notes += new_category_notes(model.recipe, gaps) + dataset.summarise(on_writing)
    return Prediction(gaps["usable"] + gaps["unusable"], sizes.tolist(), notes, assignment)


def _assign(model: TableModel, write: WritePart | None, is_whole: bool, part: TablePart) -> _Counts:
    if is_whole and model.takes_matrix:
        part = replace(part, table=mirrored(part.table))
    assigned = model.assign_table(part.table, part.parse_options)
    if is_whole:  # Rows on standard output cannot be taken back.
        check_usable(assigned.gaps)
    return _Counts(
        np.bincount(assigned.assignment.labels, minlength=len(model.numbers)),
        assigned.gaps,
        part.file_notes(part.table.notes),
        write(part, assigned.assignment.columns()) if write else [],
        assigned.assignment if is_whole else None,
    )


def _merge(counts: Sequence[_Counts]) -> _Counts:
    sizes, gaps, on_reading, on_writing, _ = map(list, zip(*counts, strict=True))
    return _Counts(
        np.sum(sizes, axis=0), sum(gaps, Counter()), chained(on_reading), chained(on_writing)
    )
