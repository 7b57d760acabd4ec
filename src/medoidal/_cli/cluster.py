"""`medoidal cluster`, on one table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import medoidal
from medoidal._cli.fitting import fit
from medoidal._cli.method import Method, numbers_by_size
from medoidal._cli.summary import print_summary, summary_for_scripts
from medoidal._cli.terminal import console_for_summary, print_json, stage
from medoidal._distances.registry import resolve_metric
from medoidal._runtime.passes import threads
from medoidal._tables.gaps import check_usable, count_gaps
from medoidal._tables.io.atomic import check_outputs, staged
from medoidal._tables.io.writing import Output
from medoidal._tables.judging import Judged
from medoidal._tables.model import TableModel
from medoidal._tables.notes import gap_notes
from medoidal._tables.parsing.cells import Spelling
from medoidal._tables.plan import make_plan
from medoidal._tables.wishes import Wishes
from medoidal.report._findings import Findings


@dataclass(frozen=True)
class Request:
    """How to cluster, and what to write."""

    spelling: Spelling
    typed_wishes: Wishes
    method: Method
    output: Output | None
    report: Path | None
    model_path: Path | None
    as_json: bool

    @property
    def wishes(self) -> Wishes:
        """The options on columns, with what the method needs and the metric's proper name."""
        metric = self.typed_wishes.metric
        if metric != "auto":
            metric = str(resolve_metric(metric, None))
        return replace(
            self.typed_wishes,
            metric=metric,
            needs_means=self.method.needs_means,
            fits_densities=self.method.fits_densities,
        )

    @property
    def paths(self) -> list[Path]:
        """All that is to be written."""
        rows = [self.output.file] if self.output and self.output.file else []
        return rows + self.beside_rows

    @property
    def beside_rows(self) -> list[Path]:
        """The files that are to be written, other than the rows."""
        return list(filter(None, [self.report, self.model_path]))

    def write_beside_rows(self, draft_for: Callable[[Path], Path], findings: Findings) -> None:
        """Write the report and the model."""
        if self.report:
            from medoidal.report._page import render_page

            draft_for(self.report).write_text(render_page(findings), encoding="utf-8")
        if self.model_path:
            medoidal.save(findings.model, draft_for(self.model_path))

    def print(self, findings: Findings) -> None:
        """Print the summary."""
        output = self.output
        console = console_for_summary(stdout_is_taken=bool(output and not output.file))
        if self.as_json:
            with_labels = not output and not findings.whole
            print_json(console, summary_for_scripts(findings, with_labels))
        else:
            print_summary(console, findings, written=list(map(str, self.paths)))


def cluster_table(file: Path, judged: Judged, request: Request) -> None:
    """Cluster a file's table, write what was asked for, and print the summary."""
    output, table = request.output, judged.sheet.table
    if output:
        output.check_fits(table)
    check_outputs(request.paths, [file])
    with threads(request.method.jobs):
        source = "standard input" if str(file) == "-" else file.name
        findings = _find_clusters(source, judged, request)
        with stage("Writing"), staged() as draft_for:
            request.write_beside_rows(draft_for, findings)
            if output:
                is_medoid = np.zeros(len(findings.positions), bool)
                is_medoid[[cluster.medoid for cluster in findings.clusters]] = True
                added = findings.assignment.columns(is_medoid=is_medoid)
                numeric = findings.plan.recipe.point_columns
                findings.notes.extend(output.write(draft_for, table, added, numeric))
        request.print(findings)


def _find_clusters(source: str, judged: Judged, request: Request) -> Findings:
    method, table = request.method, judged.sheet.table
    with stage("Looking at the columns"):
        plan = make_plan(judged, request.wishes)
        usable = plan.recipe.usable(plan.values)
        check_usable(gaps := count_gaps(plan.recipe, plan.values, usable))
        X, weights = plan.encoded(usable)
    notes = [*table.notes, *plan.notes, *gap_notes(plan.recipe, gaps)]
    estimator, choice = fit(method, plan, X, weights, notes)

    with stage("Describing the clusters"):
        labels = estimator.labels_ if hasattr(estimator, "labels_") else estimator.predict(X)
        numbers = numbers_by_size(labels, np.bincount(labels, minlength=method.k or choice.k))
        model = TableModel(plan.recipe, estimator, numbers)
        assignment = model.assign(X, usable, labels)
    medoids = getattr(estimator, "medoid_indices_", None)
    if medoids is not None:
        medoids = medoids[numbers.argsort()]
    return Findings(
        source, table, plan, X, model, assignment, medoids, method.title, choice, method.seed, notes
    )
