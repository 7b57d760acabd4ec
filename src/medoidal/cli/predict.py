"""`medoidal predict`."""

from pathlib import Path

import numpy as np

from medoidal.cli.terminal import (
    console_for_summary,
    plain_table,
    print_json,
    print_notes,
    print_table,
    stage,
)
from medoidal.columns.cells import Spelling
from medoidal.columns.model import TableModel
from medoidal.columns.plain import plain_model
from medoidal.columns.table import Table
from medoidal.columns.text import counted, shortened
from medoidal.files.atomic import check_outputs, staged
from medoidal.files.models import load
from medoidal.files.writing import Output
from medoidal.report.traits import share_text
from medoidal.runtime.passes import threads


def predict_file(
    model_path: Path,
    file: Path,
    table: Table,
    spelling: Spelling,
    *,
    output: Output | None,
    as_json: bool,
) -> None:
    """Put a file's rows into a saved model's clusters."""
    check_outputs([output.file] if output and output.file else [], [file, model_path])
    with threads(None), stage("Predicting"):
        model = load(model_path)
        if output:
            output.check_fits(table)
        if not isinstance(model, TableModel):
            model = plain_model(model, table)
        assignment, gaps = model.assign_table(table, spelling)
    notes, added = [*table.notes, *gaps], assignment.columns()
    if output:
        with staged() as draft_for:
            notes += output.write(draft_for, table, added, model.recipe.point_columns)

    sizes = np.bincount(assignment.labels, minlength=len(model.numbers)).tolist()
    console = console_for_summary(stdout_is_taken=bool(output and not output.file))
    if as_json:
        clusters = [{"cluster": number, "size": size} for number, size in enumerate(sizes)]
        summary = {"rows": len(table), "k": len(sizes), "notes": notes, "clusters": clusters}
        print_json(console, summary | ({} if output else {"labels": added["cluster"].to_list()}))
        return
    if output and output.file:
        counts = plain_table(">cluster", ">rows", ">share")
        for number, size in enumerate(sizes):
            counts.add_row(str(number), f"{size:,}", share_text(size / sum(sizes)))
        written = shortened(str(output.file), 1000)
        console.print(f"Wrote {counted(len(table), 'row')} to {written}.", soft_wrap=True)
        print_table(console, counts)
    print_notes(console, notes)
