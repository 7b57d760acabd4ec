"""`medoidal cluster`, on many files. Only samples and sums reach this process."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from medoidal._cli.cluster import Request
from medoidal._cli.fitting import fit
from medoidal._cli.many.census import take_census
from medoidal._cli.many.lazy_rows import lazy_rows
from medoidal._cli.method import numbers_by_size
from medoidal._cli.terminal import stage
from medoidal._data.inputs import for_tasks
from medoidal._runtime.arrays import Indices, running_starts
from medoidal._runtime.passes import threads
from medoidal._tables.gaps import check_usable, count_gaps
from medoidal._tables.io.atomic import check_outputs, staged
from medoidal._tables.io.many.dataset import Dataset
from medoidal._tables.io.many.mirror import Draft, Mirror
from medoidal._tables.io.many.parts import find_parts
from medoidal._tables.io.many.pieces import Piece
from medoidal._tables.io.many.remarks import Remarks, remark_notes
from medoidal._tables.io.many.sampling import Sampled, plan_files
from medoidal._tables.io.reading import Reading
from medoidal._tables.model import Assignment, TableModel
from medoidal._tables.notes import gap_notes
from medoidal._tables.parsing.cells import Spelling
from medoidal._tables.phrases import counted
from medoidal.report._findings import Findings, Whole


def cluster_files(arguments: Sequence[Path], reading: Reading, request: Request) -> None:
    """Cluster the files' rows as one table, write what was asked for, and print the summary."""
    inputs = find_parts(arguments)
    mirror = request.output and Mirror(request.output, inputs, request.beside_rows)
    check_outputs(request.beside_rows, inputs.files)
    with threads(request.method.jobs):
        with stage("Looking at the columns"):
            dataset = Dataset(inputs, reading)
            sampled = plan_files(dataset, request.spelling, request.wishes)
        notes = [*inputs.notes, *sampled.plan.notes]
        estimator, choice = _fit(dataset, sampled, request, notes)
        with stage("Describing the clusters"):
            findings = _describe(inputs.title, dataset, sampled, request, estimator, choice, notes)

        with stage("Writing"), staged() as draft_for, ExitStack() as folder:
            request.write_beside_rows(draft_for, findings)
            if mirror:
                draft = folder.enter_context(mirror.drafted(draft_for))
                notes += _write_rows(draft, dataset, sampled, findings, request.spelling)
        request.print(findings)


def _fit(dataset: Dataset, sampled: Sampled, request: Request, notes: list[str]) -> tuple[Any, Any]:
    plan = sampled.plan
    usable = plan.recipe.usable(plan.values)
    check_usable(count_gaps(plan.recipe, plan.values, usable))
    X, weights = plan.encoded(usable)
    if sampled.share >= 1:
        return fit(request.method, plan, X, weights, notes)
    request.method.check_runs_in_parts(plan.metric)
    rows, weights = lazy_rows(dataset, sampled, request.spelling, X)
    estimator, choice = fit(request.method, plan, rows, weights, notes, int(sampled.counts.sum()))
    if plan.recipe.layout == "frame":  # A saved model should open without pandas.
        estimator.cluster_centers_ = pl.DataFrame(estimator.cluster_centers_)
    return estimator, choice


def _describe(
    title: str,
    dataset: Dataset,
    sampled: Sampled,
    request: Request,
    estimator: Any,
    choice: Any,
    notes: list[str],
) -> Findings:
    method, recipe = request.method, sampled.plan.recipe
    unnumbered = TableModel(recipe, for_tasks(estimator), np.arange(method.k or choice.k))
    census = take_census(dataset, unnumbered, request.spelling, sampled)
    marks, values = census.rows.marks, census.rows.values
    assert values is not None
    labels = marks["label"].to_numpy()
    numbers = numbers_by_size(labels, census.totals[0])
    plan = replace(
        sampled.plan,
        values=values[sampled.plan.values.columns],
        weights=marks["weight"].to_numpy() if sampled.weight else None,
        bystanders=[(column, values[column.name]) for column, _ in sampled.plan.bystanders],
    )
    central = census.central_rows()
    medoids = central["number"].to_numpy()[numbers[central["label"].to_numpy()].argsort()]
    starts = running_starts(sampled.counts)
    whole = Whole(
        n_rows=int(starts[-1]),
        totals=census.totals[:, numbers.argsort()],
        indices=starts[marks["part"].to_numpy()] + marks["position"].to_numpy(),
        is_drawn=census.is_drawn(sampled.share),
    )

    notes += gap_notes(recipe, census.gaps)
    if sampled.share < 1:
        notes.append(
            f"A sample of {counted(int(whole.is_drawn.sum()), 'row')} gives the silhouette, what "
            "sets the clusters apart, and the scaling of columns. The clusters, their sizes and "
            "the quoted rows come from all rows."
        )
    usable = np.ones(len(marks), bool)
    return Findings(
        source=title,
        table=census.rows.table(dataset.first, dataset.parts),
        plan=plan,
        X=recipe.encode(plan.values),
        model=TableModel(recipe, estimator, numbers),
        assignment=Assignment(usable, numbers[labels], marks["distance"].to_numpy(), None),
        medoids=medoids,
        method=method.title,
        choice=choice,
        seed=method.seed,
        notes=notes,
        whole=whole,
    )


def _write_rows(
    draft: Draft, dataset: Dataset, sampled: Sampled, findings: Findings, spelling: Spelling
) -> list[str]:
    model = replace(findings.model, estimator=for_tasks(findings.model.estimator))
    medoids = np.array([findings.address(each.medoid)["index"] for each in findings.clusters])
    starts = running_starts(sampled.counts)
    parts = np.searchsorted(starts, medoids, side="right") - 1
    write = partial(_write_piece, draft, model, spelling, parts, medoids - starts[parts])
    return remark_notes(dataset.gather(write, lambda remarks: list(chain(*remarks))))


def _write_piece(
    draft: Draft,
    model: TableModel,
    spelling: Spelling,
    medoid_parts: Indices,
    medoid_positions: Indices,
    piece: Piece,
) -> Remarks:
    placed = model.assign_table(piece.table, spelling)
    is_medoid = np.zeros(len(piece.table), bool)
    is_medoid[medoid_positions[medoid_parts == piece.number]] = True
    added = placed.assignment.columns(is_medoid=is_medoid[placed.assignment.usable])
    return draft.write(piece, model.recipe, placed, added)
