"""`medoidal cluster`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import medoidal
from medoidal.cli.method import Method, numbers_by_size, warnings_into
from medoidal.cli.summary import print_summary, summary_for_scripts
from medoidal.cli.terminal import console_for_summary, print_json, stage
from medoidal.columns.cells import Sheet, Spelling
from medoidal.columns.model import TableModel, gap_notes, usable_rows
from medoidal.columns.plan import Wishes, make_plan
from medoidal.columns.table import Table
from medoidal.columns.text import listed
from medoidal.distances.registry import resolve_metric
from medoidal.files.atomic import check_outputs, staged
from medoidal.files.writing import Output
from medoidal.report.findings import Findings
from medoidal.runtime.arrays import Floats
from medoidal.runtime.passes import threads


def cluster_file(
    file: Path,
    table: Table,
    spelling: Spelling,
    wishes: Wishes,
    method: Method,
    *,
    output: Output | None,
    report: Path | None,
    model_path: Path | None,
    as_json: bool,
) -> None:
    """Cluster a file's table, write what was asked for, and print the summary."""
    paths = [path for path in (output and output.file, report, model_path) if path]
    check_outputs(paths, [file])
    with threads(method.jobs):
        if output:
            output.check_fits(table)
        source = "standard input" if str(file) == "-" else file.name
        findings = _find_clusters(source, Sheet(table, spelling), wishes, method)

        with stage("Writing"), staged() as draft_for:
            if report:
                from medoidal.report.page import render_page

                draft_for(report).write_text(render_page(findings), encoding="utf-8")
            if model_path:
                medoidal.save(findings.model, draft_for(model_path))
            if output:
                is_medoid = np.zeros(len(findings.positions), bool)
                is_medoid[[cluster.medoid for cluster in findings.clusters]] = True
                added = findings.assignment.columns(is_medoid=is_medoid)
                numeric = findings.plan.recipe.point_columns
                findings.notes.extend(output.write(draft_for, table, added, numeric))

    console = console_for_summary(stdout_is_taken=bool(output and not output.file))
    if as_json:
        print_json(console, summary_for_scripts(findings, with_labels=not output))
    else:
        print_summary(console, findings, written=list(map(str, paths)))


def _find_clusters(source: str, sheet: Sheet, wishes: Wishes, method: Method) -> Findings:
    metric = "auto" if wishes.metric == "auto" else str(resolve_metric(wishes.metric, None))
    with stage("Looking at the columns"):
        plan = make_plan(sheet, replace(wishes, metric=metric, needs_means=method.needs_means))
        estimator = method.estimator(plan.metric, plan.metric_params)
        usable = usable_rows(plan.recipe, plan.values)
        X = plan.recipe.encode(plan.values if usable.all() else plan.values.filter(usable))
    weights = None if plan.weights is None else plan.weights[usable]
    notes = [*sheet.table.notes, *plan.notes, *gap_notes(plan.recipe, plan.values, usable)]

    with warnings_into(notes):
        estimator, choice = method.fit(estimator, X, weights)
        if plan.recipe.layout == "frame":
            _prefer_whole_medoids(estimator, X, weights)
    if choice is not None:
        notes.append(_choice_note(choice))

    with stage("Describing the clusters"):
        labels = estimator.labels_ if hasattr(estimator, "labels_") else estimator.predict(X)
        numbers = numbers_by_size(labels, method.k or choice.k)
        model = TableModel(plan.recipe, estimator, numbers)
        assignment = model.assign(X, usable, labels)
    return Findings(
        source, sheet.table, plan, X, model, assignment, method.title, choice, method.seed, notes
    )


def _prefer_whole_medoids(estimator: Any, X: pl.DataFrame, weights: Floats | None) -> None:
    """Fit again if a medoid has more missing cells than is usual in its cluster.

    Gower skips a missing cell, so a row with gaps seems near to everything and wins unfairly. In
    the second fit each cluster's fuller rows stand for all of it. A group of rows that all lack
    a column therefore keeps its place.
    """
    labels = estimator.labels_
    gaps = pl.DataFrame({"label": labels, "n": X.select(pl.sum_horizontal(pl.all().is_null()))})
    is_full = gaps.select(pl.col("n") <= pl.col("n").median().over("label")).to_series().to_numpy()
    if is_full[estimator.medoid_indices_].all():
        return
    own = np.ones(len(X)) if weights is None else weights
    masses, full_masses = (np.bincount(labels, each)[labels] for each in (own, own * is_full))
    shares = np.divide(masses * is_full, full_masses, out=np.ones(len(X)), where=full_masses > 0)
    estimator.fit(X, sample_weight=own * shares)
    estimator.inertia_ = -estimator.score(X, sample_weight=weights)


def _choice_note(choice: Any) -> str:
    if choice.k == 1:
        return "Chose k = 1: the rows are no more grouped than noise is (-k splits them anyway)."
    rivals = listed(list(map(str, choice.runners_up)))
    return f"Chose k = {choice.k}{rivals and f', ahead of {rivals}'} (-k, --k-range, --criterion)."
