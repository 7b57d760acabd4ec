"""From a sample of a data set to its explained clusters, and from those to the outputs."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import polars as pl

from medoidal._data.rows import chained
from medoidal._distances.registry import looks_like_distances
from medoidal._persistence.models import save
from medoidal._pipeline.dataset import Dataset, WholeTable
from medoidal._pipeline.fitting import TableFit, UsableRows, fit_rows
from medoidal._pipeline.method import MethodOptions, choice_notes, numbers_by_size, warnings_into
from medoidal._pipeline.options import Options, Outputs
from medoidal._pipeline.radius import (
    names_hint,
    options_for_radius,
    radius_notes,
    suggested_radius,
    with_commonest_spellings,
)
from medoidal._pipeline.run import Stage
from medoidal._pipeline.sample import TableSample
from medoidal._runtime.arrays import running_starts
from medoidal._tables.gaps import check_usable, count_gaps
from medoidal._tables.io.atomic import staged
from medoidal._tables.io.many.table_parts import TablePart
from medoidal._tables.long_form import Items, find_items, items_schema, long_form_notes
from medoidal._tables.model import TableModel, count_clusters
from medoidal._tables.notes import gap_notes
from medoidal._tables.parsing.cells import TableParser
from medoidal._tables.phrases import counted, number_text
from medoidal._tables.plan import TablePlan, make_plan
from medoidal._tables.schema import read_amounts
from medoidal._tables.table import Table
from medoidal.report._clustered import ClusteredRows
from medoidal.report._findings import Findings
from medoidal.report._loads import Loads
from medoidal.report._quotes import Quotes


def find_clusters(
    dataset: Dataset, sample: TableSample, options: Options, stage: Stage = nullcontext
) -> Findings:
    """Plan on the sample, fit all rows, and label them."""
    with stage("Looking at the columns"):
        plan, items = _plan(sample, options)
        method = options.method.resolved(plan.has_means)
        # Placing a row anew by its known cells could break a limit.
        recipe = replace(plan.recipe, skips_gaps=False) if options.limits.flag else plan.recipe
        usable = recipe.usable(plan.values)
        check_usable(gaps := count_gaps(recipe, plan.values, usable))
        X, weights = plan.encoded(usable)

    n_rows = int(sample.part_sizes.sum())
    if not sample.is_complete:
        from medoidal._pipeline.many.lazy_rows import lazy_rows
        from medoidal._pipeline.many.totals import label_parts

        method.check_runs_in_parts(plan.metric)
        X, weights = lazy_rows(dataset, sample, plan, X)
    table = items.table if items else sample.table
    parser = TableParser(table, sample.schema.parser.parse_options)
    demand_name, demand = read_amounts(parser, options.columns.demand, "demand")
    demand = None if demand is None else demand[usable]
    n_usable = gaps["usable"] if sample.is_complete else n_rows
    usable_rows = UsableRows(X, weights, demand, n_usable, table, np.flatnonzero(usable))
    with warnings_into(fit_notes := list[str]()):
        fit = fit_rows(usable_rows, plan, method, options, parser.parse_options)
    fit_notes += _method_notes(fit, plan, method, table)
    if fit.limited and demand_name and not items:
        recipe = replace(recipe, demand=demand_name, weight=plan.weight_name)

    with stage("Describing the clusters"):
        model = TableModel(recipe, fit.estimator, np.arange(count_clusters(fit.estimator)))
        if sample.is_complete:
            assignment = model.assign(X, plan.values, usable, is_training=True)
            rows = ClusteredRows.of_table(sample.table, plan, X, assignment, gaps, model, items)
        else:
            rows = label_parts(dataset, sample, plan, model)
            fit_notes.append(
                f"A sample of {counted(int(rows.is_drawn.sum()), 'row')} gives the silhouette, "
                "what sets the clusters apart, and the scaling of columns. The clusters, their "
                "sizes and the quoted rows come from all rows."
            )
    if not options.limits.are_by_cluster:
        model = replace(model, numbers=numbers_by_size(rows.assignment.labels, rows.totals[0]))
    rows, candidates = _with_medoids(rows.renumbered(model.numbers), fit.candidates, method)
    loads = None
    if fit.limited or demand_name:
        totals = usable_rows.loads_by_cluster(rows.assignment.labels, len(model.numbers))
        loads = Loads(demand_name or plan.weight_name, totals, fit.limited)
    label = options.columns.label or (items.columns[0].name if items else None)
    return Findings(
        source=dataset.title,
        n_rows=n_rows,
        rows=rows,
        model=model,
        method=method.title,
        choice=fit.choice,
        seed=method.seed,
        label=label and rows.table.resolve_single(label, "--label"),
        notes=[
            *dataset.notes,
            *sample.notes,
            *plan.notes,
            *gap_notes(recipe, rows.gaps),
            *fit_notes,
        ],
        candidates=candidates,
        loads=loads,
    )


def _with_medoids(
    rows: ClusteredRows, candidates: Quotes | None, method: MethodOptions
) -> tuple[ClusteredRows, Quotes | None]:
    """The rows and the candidates, of which just one knows each cluster's medoid."""
    if candidates and rows.medoids is not None:
        return replace(rows, medoids=None), replace(candidates, positions=rows.medoids)
    is_text = rows.plan.recipe.columns[0].kind in ("text", "sentences")
    return with_commonest_spellings(rows) if is_text and method.radius is not None else rows, None


def _method_notes(fit: TableFit, plan: TablePlan, method: MethodOptions, table: Table) -> list[str]:
    """Where the medoids came from, and what decided their number."""
    notes = choice_notes(fit.choice) if fit.choice else []
    if fit.candidates:
        among = counted(len(fit.candidates.table), "candidate")
        are_columns = ", the matrix's columns" * (plan.metric == "precomputed")
        notes.append(f"The medoids were chosen among {among}{are_columns}.")
        if n_idle := count_clusters(fit.estimator) - len(np.unique(fit.estimator.labels_)):
            notes.append(f"Left out {counted(n_idle, 'medoid')} that no row would use.")
    if method.radius is not None and not method.metric_param:
        notes += radius_notes(plan, method.radius) + names_hint(plan, table, method.radius)
    if method.radius is not None and fit.estimator.n_clusters_ == 1:
        farthest = number_text(fit.estimator.distances_.max())
        notes.append(f"The radius takes in every row: the farthest is {farthest} from the medoid.")
    if fit.limited and "demand" in plan.left_out.values() and not plan.weight_name:
        notes.append(
            "Each row's distance counts alike, so rows of great demand are the cheapest to send "
            "far (--weight with the same column keeps them near)."
        )
    if fit.choice and (radius := suggested_radius(plan)):
        notes.append(f"To group only the spellings of one name, pass --radius {radius}.")
    return notes


def _plan(sample: TableSample, options: Options) -> tuple[TablePlan, Items | None]:
    """The plan, and the items that it is for if the table holds series in long form."""
    column_options = options.for_planning()
    if items := find_items(sample.schema, column_options):
        if sample.stats:
            raise ValueError("Series in long form must be in one file.")
        plan = make_plan(items_schema(items, sample.schema, column_options), column_options)
        recipe = replace(plan.recipe, long_columns=items.columns)
        return replace(plan, recipe=recipe), items
    plan = make_plan(sample.schema, column_options, sample.stats)
    if column_options.radius is not None and (better := options_for_radius(plan, column_options)):
        plan = make_plan(sample.schema, better)
    if column_options.metric == "auto" and looks_like_distances(plan.values):
        raise ValueError(
            "The table looks like a matrix of distances. Pass --metric precomputed if it is one, "
            "or --metric euclidean to cluster its rows as numbers."
        )
    described = [name for name, why in plan.left_out.items() if why == "described"]
    for name in [*plan.values.columns, *described, *filter(None, [plan.weight_name])]:
        sample.check_in_every_file(name)
    supplementary = [pair for pair in plan.supplementary if sample.is_in_every_file(pair[0].name)]
    notes = plan.notes + ([] if sample.stats else long_form_notes(sample.schema))
    return replace(plan, supplementary=supplementary, notes=notes), None


def added_columns(
    findings: Findings, dataset: Dataset, sample: TableSample
) -> Callable[[TablePart], pl.DataFrame]:
    """A function for a pass, which gives the columns that a part's rows gain."""
    rows = findings.rows
    own_medoids = [] if findings.candidates else [each.medoid for each in findings.clusters]
    medoids = rows.indices[findings.positions[own_medoids]]
    known = rows.assignment if isinstance(dataset, WholeTable) else None
    model, starts = dataset.for_passes(findings.model), running_starts(sample.part_sizes)
    names = findings.medoid_names()
    of_rows = pl.Series(rows.items.of_rows).replace(-1, None) if rows.items else None

    def add(part: TablePart) -> pl.DataFrame:
        own = known or model.assign_table(part.table, part.parse_options).assignment
        indices = starts[part.number] + np.flatnonzero(own.usable)
        added = own.columns(is_medoid=np.isin(indices, medoids))
        if names is not None:
            added = added.with_columns(medoid=names.gather(added["cluster"]))
        return added if of_rows is None else added.select(pl.all().gather(of_rows))

    return add


def write_outputs(
    findings: Findings, dataset: Dataset, sample: TableSample, outputs: Outputs
) -> list[str]:
    """Write all of the outputs or none, and give notes on what had to change."""
    with staged() as draft_for:
        if outputs.report:
            from medoidal.report._page import render_page  # It loads Matplotlib.

            draft_for(outputs.report).write_text(render_page(findings), encoding="utf-8")
        if outputs.model:
            save(findings.model, draft_for(outputs.model))
        if not outputs.rows:
            return []
        add, recipe = added_columns(findings, dataset, sample), findings.model.recipe
        with dataset.writer(outputs.rows, draft_for, recipe) as write:
            notes = dataset.fold(lambda part: write(part, add(part)), chained)
            return dataset.summarise(notes)
