"""The summary of a clustering or a prediction, for people and for scripts."""

from heapq import nlargest
from typing import Any

import numpy as np
from rich.console import Console
from rich.text import Text

from medoidal._cli.terminal import (
    console_for_summary,
    plain_table,
    print_json,
    print_notes,
    print_table,
)
from medoidal._pipeline.options import Outputs
from medoidal._pipeline.prediction import Prediction
from medoidal._tables.phrases import counted, listed, share_text, shortened
from medoidal.report._findings import Cluster, Findings, silhouette_verdict

_MOST_CLUSTERS = 50  # A few screens. --json lists them all.
_LARGEST_CLUSTERS = 10  # Shown of a radius' many clusters, and of a prediction's.


def print_clustering(findings: Findings, outputs: Outputs, as_json: bool) -> None:
    """The summary of `medoidal cluster`."""
    console = console_for_summary(stdout_is_taken=outputs.takes_stdout)
    if as_json:
        with_labels = not outputs.rows and findings.rows.table.files is None
        print_json(console, _summary_for_scripts(findings, with_labels))
    else:
        _print_summary(console, findings, written=list(map(str, outputs.paths)))


def print_prediction(prediction: Prediction, outputs: Outputs, as_json: bool) -> None:
    """The summary of `medoidal predict`: how many rows each cluster got."""
    n_rows, sizes, notes, assignment = prediction
    console = console_for_summary(stdout_is_taken=outputs.takes_stdout)
    if as_json:
        clusters = [{"cluster": number, "size": size} for number, size in enumerate(sizes)]
        summary = {"rows": n_rows, "k": len(sizes), "notes": notes, "clusters": clusters}
        if assignment and not outputs.rows:
            summary["labels"] = assignment.columns()["cluster"].to_list()
        print_json(console, summary)
        return
    if not outputs.takes_stdout:
        rows, output = counted(n_rows, "row"), outputs.rows
        headline = (
            f"Wrote {rows} to {output.path}." if output else f"Placed {rows} (-o writes them)."
        )
        console.print(shortened(headline, 1000), soft_wrap=True)
        counts, total = plain_table("cluster", "rows", "share", n_numbers=3), sum(sizes) or 1
        shown = list(enumerate(sizes))
        if len(sizes) > _MOST_CLUSTERS:
            shown = nlargest(_LARGEST_CLUSTERS, shown, key=lambda pair: pair[1])
        for number, size in shown:
            counts.add_row(str(number), f"{size:,}", share_text(size / total))
        print_table(console, counts)
        if (n_hidden := len(sizes) - len(shown)) > 0:
            console.print(f"And {counted(n_hidden, 'more cluster')}: --json lists them all.\n")
    print_notes(console, notes)


def _print_summary(console: Console, findings: Findings, written: list[str]) -> None:
    """The clusters, then the decisions that led to them."""
    clusters = findings.clusters
    console.print(f"{shortened(findings.source, 80)}: {findings.headline}", style="bold")
    console.print(findings.how)
    if (score := findings.silhouette) is not None:
        console.print(f"Silhouette {score:.2f}: {silhouette_verdict(score)}.")
    for figure in findings.figures:
        console.print(figure.headline, style="bold")
    is_crowded = findings.radius is not None and len(clusters) > _MOST_CLUSTERS
    n_shown = _LARGEST_CLUSTERS if is_crowded else _MOST_CLUSTERS
    if is_crowded:
        _print_sizes(console, findings)

    title = findings.description_title.replace("apart", "apart (here vs all rows)")
    table = plain_table(
        "cluster",
        f"{findings.noun}s",
        findings.share_title,
        *(each.title for each in findings.figures),
        findings.centre_name,
        title,
        n_numbers=3 + len(findings.figures),
    )
    quotes = findings.medoid_quotes
    for cluster in clusters[:n_shown]:
        medoid = Text(quotes.row_name(cluster.number), style="bold")
        for line in quotes.caption(cluster.number):
            medoid = Text.assemble(
                medoid, ": " if quotes.name(cluster.number) else "\n", shortened(line, 70)
            )
        figures = [str(cluster.number), f"{cluster.size:,}", share_text(cluster.share)]
        figures += [figure.cells[cluster.number] for figure in findings.figures]
        table.add_row(*figures, medoid, Text("\n".join(findings.description(cluster))))
    print_table(console, table)
    if (n_hidden := len(clusters) - n_shown) > 0:
        console.print(f"And {counted(n_hidden, 'smaller cluster')}: --json lists them all.\n")
    if findings.radius is not None:
        _print_edge_pairs(console, findings)
    print_notes(console, findings.notes)
    if written:
        console.print(
            f"Wrote {listed([shortened(path, 1000) for path in written])}.", soft_wrap=True
        )


def _print_sizes(console: Console, findings: Findings) -> None:
    rows = f"{findings.noun}s"
    table = plain_table(f"{rows} in a cluster", "clusters", rows, n_numbers=3)
    for band in findings.size_bands:
        table.add_row(band.title, f"{band.n_clusters:,}", f"{band.n_rows:,}")
    print_table(console, table)


def _print_edge_pairs(console: Console, findings: Findings) -> None:
    for side, medoid, advice in [
        ("inside", "its medoid", "Lower --radius if these do not belong together."),
        ("outside", "another medoid", "Raise --radius if these belong together."),
    ]:
        if pairs := findings.edge_pairs[side]:
            console.print(f"Just {side} the radius. {advice}", style="bold")
            table = plain_table("distance", findings.noun, medoid, n_numbers=1)
            for row, cluster, distance in pairs:
                names = findings.quotes.line(row), findings.medoid_quotes.line(cluster)
                table.add_row(findings.distance_text(distance, 4), *map(Text, names))
            print_table(console, table)


def _summary_for_scripts(findings: Findings, with_labels: bool) -> dict[str, Any]:
    """The summary as plain data."""
    plan, choice = findings.rows.plan, findings.choice
    summary = {
        "rows": findings.n_rows,
        "k": len(findings.clusters),
        "method": findings.method,
        "metric": plan.metric,
        "silhouette": findings.silhouette,
        "inertia": getattr(findings.model.estimator, "inertia_", None),
        "k_scores": choice and {int(k): _finite(score) for k, score in choice.scores.items()},
        "columns": {column.name: column.kind for column in plan.recipe.columns},
        "left_out": plan.left_out,
        "notes": findings.notes,
        "clusters": [_cluster_for_scripts(findings, cluster) for cluster in findings.clusters],
    }
    if findings.radius is not None:
        summary["radius"] = findings.radius
        summary["sizes"] = [band._asdict() for band in findings.size_bands]
        for side, pairs in findings.edge_pairs.items():
            summary[f"just_{side}"] = [
                {"index": int(findings.positions[row]), "cluster": cluster, "distance": distance}
                for row, cluster, distance in pairs
            ]
    if findings.loads and (limited := findings.loads.limited):
        summary["inertia_without_limits"], summary["cost_of_limits"] = (
            limited.free_loss,
            limited.cost,
        )
    if with_labels:
        summary["labels"] = findings.labels()
    return summary


def _cluster_for_scripts(findings: Findings, cluster: Cluster) -> dict[str, Any]:
    fields = ("column", "verdict", "measure", "here", "overall", "rival")
    quotes, loads, number = findings.medoid_quotes, findings.loads, cluster.number
    summary = {
        "cluster": cluster.number,
        "size": cluster.size,
        "weight": cluster.weight,
        "share": cluster.share,
        "mean_distance": cluster.mean_distance,
        "medoid": {
            **findings.medoid_address(number),
            "cells": quotes.cells(number, quotes.shown_columns, most=10**6),
        },
        "traits": [{name: getattr(trait, name) for name in fields} for trait in cluster.traits],
        "words": [word.verdict for word in cluster.words],
        "described": {each.summary.name: each.plain(cluster.number) for each in findings.described},
    }
    if loads:
        summary["load"] = loads.totals[number]
    if loads and (limited := loads.limited):
        summary["size_min"], summary["size_max"] = (
            limited.lower[number],
            _finite(limited.upper[number]),
        )
    return summary


def _finite(score: float) -> float | None:
    return float(score) if np.isfinite(score) else None
