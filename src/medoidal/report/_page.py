"""The HTML report: one page that needs no other file, no network and no script."""

import base64
import io
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats, Indices
from medoidal._selection.silhouette.labelled import label_space
from medoidal._selection.silhouette.score import row_widths
from medoidal._tables.phrases import (
    OPTION_HINT,
    counted,
    listed,
    number_text,
    share_text,
    shortened,
)
from medoidal.report._findings import Findings, silhouette_verdict
from medoidal.report._plots import colour, draw_map, draw_silhouette
from medoidal.report._projection import sample_rows

_MOST_CARDS = 100  # Nobody reads more, and the page stays small.
_MOST_FIELDS = 20  # Of a medoid's cells: what a card has room for.
_SILHOUETTE_ROWS = 10_000  # Far more than the plot has pixels in height.
_STYLE: Any = {
    "font.size": 10,
    "svg.hashsalt": "medoidal",  # With this, one clustering gives one page, byte for byte.
    "axes.edgecolor": "#c5ccd4",
    "axes.labelcolor": "#66727f",
    "xtick.color": "#66727f",
    "ytick.color": "#66727f",
}


def render_page(findings: Findings) -> str:
    """The report on a clustering."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("medoidal.report", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(
        colour=colour,
        counted=counted,
        listed=listed,
        number=number_text,
        share=share_text,
        shortened=shortened,
        verdict=silhouette_verdict,
    )
    with matplotlib.rc_context(_STYLE):
        pictures = _pictures(findings)
    return environment.get_template("page.html").render(
        findings=findings,
        cards=findings.clusters[:_MOST_CARDS],
        columns=[shortened(column.name, 40) for column in findings.rows.plan.recipe.columns],
        fields=findings.shown_columns[:_MOST_FIELDS],
        # The page's reader may never run the command.
        notes=[OPTION_HINT.sub("", note) for note in findings.notes],
        pictures=pictures,
    )


def _pictures(findings: Findings) -> dict[str, str]:
    labels = findings.rows.assignment.labels
    medoids = [cluster.medoid for cluster in findings.clusters]
    ax = draw_map(_axes(6.2, 4.6), findings.space, findings.rows.X, labels, medoids, findings.seed)
    pictures = {"map": _data_address(ax)}
    if findings.silhouette is not None:
        ax = draw_silhouette(_axes(4.2, 4.6), *_silhouettes(findings), findings.silhouette)
        pictures["silhouette"] = _data_address(ax)
    if findings.choice is not None:
        pictures["curve"] = _data_address(findings.choice.plot(ax=_axes(5.4, 3.6)))
    return pictures


def _silhouettes(findings: Findings) -> tuple[Floats, Indices]:
    """The silhouettes and labels of enough rows to draw."""
    space, labels, weights = findings.space, findings.rows.assignment.labels, findings.weights
    if len(labels) > _SILHOUETTE_ROWS and findings.rows.plan.metric != "precomputed":
        generator = np.random.default_rng(findings.seed)
        rows = np.union1d(
            sample_rows(labels, _SILHOUETTE_ROWS, generator),
            [cluster.medoid for cluster in findings.clusters],
        )
        items, labels, weights = space.items[rows], labels[rows], weights[rows]
        space = Space(space.metric, items, items)
    return row_widths(label_space(space, labels, weights), findings.seed), labels


def _axes(width: float, height: float) -> Axes:
    return Figure((width, height), layout="constrained").add_subplot()


def _data_address(ax: Any) -> str:
    buffer = io.BytesIO()
    ax.figure.savefig(buffer, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"
