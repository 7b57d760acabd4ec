"""From a sample of a data set to its explained clusters, and from those to the outputs."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from medoidal._data.rows import chained
from medoidal._persistence.models import save
from medoidal._pipeline.dataset import Dataset, WholeTable
from medoidal._pipeline.method import numbers_by_size, warnings_into
from medoidal._pipeline.options import Options, Outputs
from medoidal._pipeline.run import Stage
from medoidal._pipeline.sample import TableSample
from medoidal._runtime.arrays import running_starts
from medoidal._tables.gaps import check_usable, count_gaps
from medoidal._tables.io.atomic import staged
from medoidal._tables.io.many.file_notes import FileNotes
from medoidal._tables.io.many.table_parts import TablePart
from medoidal._tables.model import AssignedTable, TableModel
from medoidal._tables.notes import gap_notes
from medoidal._tables.phrases import counted, listed
from medoidal._tables.plan import TablePlan, make_plan
from medoidal.report._findings import ClusteredRows, Findings


class TableClustering(Findings):
    """The pipeline's result: the clusters, what sets them apart, and the model."""

    def to_html(self) -> str:
        """The report, as one page."""
        from medoidal.report._page import render_page  # It loads Matplotlib.

        return render_page(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, for `medoidal.load` and `medoidal predict`."""
        save(self.model, path)


def find_clusters(
    dataset: Dataset, sample: TableSample, options: Options, stage: Stage
) -> TableClustering:
    """Plan on the sample, fit all rows, and label them."""
    method = options.method
    with stage("Looking at the columns"):
        plan = _plan(sample, options)
        recipe, usable = plan.recipe, plan.recipe.usable(plan.values)
        check_usable(gaps := count_gaps(recipe, plan.values, usable))
        X, weights = plan.encoded(usable)

    n_rows = int(sample.part_sizes.sum())
    if not sample.is_complete:
        from medoidal._pipeline.many.lazy_rows import lazy_rows
        from medoidal._pipeline.many.totals import label_parts

        method.check_runs_in_parts(plan.metric)
        X, weights = lazy_rows(dataset, sample, plan, X)
    with warnings_into(fit_notes := list[str]()):
        estimator = method.estimator(plan.metric, plan.metric_params)
        estimator, choice = method.fit(
            estimator, X, weights, len(X) if sample.is_complete else n_rows
        )
    fit_notes += [_choice_note(choice)] if choice else []

    with stage("Describing the clusters"):
        model = TableModel(recipe, estimator, np.arange(method.k or choice.k))
        if sample.is_complete:
            assignment = model.assign(X, usable, is_training=True)
            rows = ClusteredRows.of_table(sample.table, plan, X, assignment, gaps, model)
        else:
            rows = label_parts(dataset, sample, plan, model)
            fit_notes.append(
                f"A sample of {counted(int(rows.is_drawn.sum()), 'row')} gives the silhouette, "
                "what sets the clusters apart, and the scaling of columns. The clusters, their "
                "sizes and the quoted rows come from all rows."
            )
    numbers = numbers_by_size(rows.assignment.labels, rows.totals[0])
    return TableClustering(
        source=dataset.title,
        n_rows=n_rows,
        rows=rows.renumbered(numbers),
        model=replace(model, numbers=numbers),
        method=method.title,
        choice=choice,
        seed=method.seed,
        notes=[
            *dataset.notes,
            *sample.notes,
            *plan.notes,
            *gap_notes(recipe, rows.gaps),
            *fit_notes,
        ],
    )


def _plan(sample: TableSample, options: Options) -> TablePlan:
    plan = make_plan(sample.schema, options.for_planning(), sample.stats)
    for name in [*plan.values.columns, *filter(None, [plan.weight_name])]:
        sample.check_in_every_file(name)
    supplementary = [pair for pair in plan.supplementary if sample.is_in_every_file(pair[0].name)]
    return replace(plan, supplementary=supplementary)


def _choice_note(choice: Any) -> str:
    if choice.k == 1:
        return "Chose k = 1: the rows are no more grouped than noise is (-k splits them anyway)."
    rivals = listed(list(map(str, choice.runners_up)))
    return f"Chose k = {choice.k}{rivals and f', ahead of {rivals}'} (-k, --k-range, --criterion)."


def write_outputs(
    result: TableClustering, dataset: Dataset, sample: TableSample, outputs: Outputs
) -> list[str]:
    """Write all of the outputs or none, and give notes on what had to change."""
    rows = result.rows
    with staged() as draft_for:
        if outputs.report:
            draft_for(outputs.report).write_text(result.to_html(), encoding="utf-8")
        if outputs.model:
            result.save(draft_for(outputs.model))
        if not outputs.rows:
            return []
        medoids = rows.indices[result.positions[[cluster.medoid for cluster in result.clusters]]]
        is_assigned = isinstance(dataset, WholeTable)
        assigned = (
            AssignedTable(rows.assignment, rows.plan.values, rows.gaps) if is_assigned else None
        )
        model, starts = dataset.for_passes(result.model), running_starts(sample.part_sizes)
        with dataset.writer(outputs.rows, draft_for) as write:

            def write_part(part: TablePart) -> FileNotes:
                own = assigned or model.assign_table(part.table, part.parse_options)
                indices = starts[part.number] + np.flatnonzero(own.assignment.usable)
                added = own.assignment.columns(is_medoid=np.isin(indices, medoids))
                return write(part, model.recipe, own, added)

            return dataset.summarise(dataset.fold(write_part, chained))
