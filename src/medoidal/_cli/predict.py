"""`medoidal predict`, on one table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from medoidal._cli.terminal import (
    console_for_summary,
    plain_table,
    print_json,
    print_notes,
    print_table,
    stage,
)
from medoidal._persistence.models import load
from medoidal._runtime.passes import threads
from medoidal._tables.gaps import Gaps, check_usable
from medoidal._tables.io.atomic import check_outputs, staged
from medoidal._tables.io.triangles import mirrored
from medoidal._tables.io.writing import Output
from medoidal._tables.model import TableModel
from medoidal._tables.notes import gap_notes, new_category_notes
from medoidal._tables.parsing.cells import Spelling
from medoidal._tables.phrases import counted, share_text, shortened
from medoidal._tables.plain import plain_model
from medoidal._tables.table import Table


def predict_table(
    model_path: Path,
    file: Path,
    table: Table,
    spelling: Spelling,
    output: Output | None,
    as_json: bool,
) -> None:
    """Put a file's rows into a saved model's clusters."""
    if output:
        output.check_fits(table)
    check_outputs([output.file] if output and output.file else [], [file, model_path])
    with threads(None), stage("Predicting"):
        model = model_for(load(model_path), table)
        if getattr(model.estimator, "metric", None) == "precomputed":
            table = mirrored(table)
        assignment, _, gaps = model.assign_table(table, spelling)
        notes, added = [*table.notes, *checked_gaps(model, gaps)], assignment.columns()
        if output:
            with staged() as draft_for:
                notes += output.write(draft_for, table, added, model.recipe.point_columns)
    sizes = np.bincount(assignment.labels, minlength=len(model.numbers)).tolist()
    labels = None if output else added["cluster"].to_list()
    print_sizes(len(table), sizes, notes, output, as_json, labels)


def model_for(loaded: Any, table: Table) -> TableModel:
    """A saved model, with a recipe for this table if it has none of its own."""
    return loaded if isinstance(loaded, TableModel) else plain_model(loaded, table)


def checked_gaps(model: TableModel, gaps: Gaps) -> list[str]:
    """Notes on the rows that lack values or have new ones. Some row must be usable."""
    check_usable(gaps)
    return gap_notes(model.recipe, gaps) + new_category_notes(model.recipe, gaps)


def print_sizes(
    n_rows: int,
    sizes: Sequence[int],
    notes: list[str],
    output: Output | None,
    as_json: bool,
    labels: list[int | None] | None = None,
) -> None:
    """Print how many rows each cluster got."""
    is_piped = bool(output and not output.file)
    console = console_for_summary(stdout_is_taken=is_piped)
    if as_json:
        clusters = [{"cluster": number, "size": size} for number, size in enumerate(sizes)]
        summary = {"rows": n_rows, "k": len(sizes), "notes": notes, "clusters": clusters}
        print_json(console, summary | ({"labels": labels} if labels else {}))
        return
    if not is_piped:
        rows = counted(n_rows, "row")
        headline = (
            f"Wrote {rows} to {output.path}." if output else f"Placed {rows} (-o writes them)."
        )
        console.print(shortened(headline, 1000), soft_wrap=True)
        counts, total = plain_table(">cluster", ">rows", ">share"), sum(sizes)
        for number, size in enumerate(sizes):
            counts.add_row(str(number), f"{size:,}", share_text(size / total))
        print_table(console, counts)
    print_notes(console, notes)
