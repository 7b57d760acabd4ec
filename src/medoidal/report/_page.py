"""The HTML report: one page that needs no other file, no network and no script."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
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
from medoidal.report._curves import Curves
from medoidal.report._findings import MOST_DETAILED, Findings, silhouette_verdict
from medoidal.report._plots import colour, draw_curves, draw_map, draw_places, draw_silhouette
from medoidal.report._projection import sample_rows

_MOST_FIELDS = 20  # Of a medoid's cells: what a card has room for.
_MOST_NOTEBOOK_ROWS = 20  # A cell's output should not push the next cell far down.
_MOST_PANELS = 24  # Of curves: about a screen.
_MOST_CHANNELS = 4
_CURVES = 80  # In a panel. More would fill it evenly.
_SILHOUETTE_ROWS = 10_000  # Far more than the plot has pixels in height.
_STYLE: Any = {
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "svg.fonttype": "none",  # The browser draws the text, so it may be in any script.
    "text.parse_math": False,
    "svg.hashsalt": "medoidal",  # With this, one clustering gives one page, byte for byte.
    "axes.edgecolor": "#c5ccd4",
    "axes.labelcolor": "#66727f",
    "xtick.color": "#66727f",
    "ytick.color": "#66727f",
}


def render_page(findings: Findings) -> str:
    """The report on a clustering."""
    with _drawing():
        pictures = _subject_pictures(findings) | _fit_pictures(findings)
    # The page's reader may never run the command.
    notes = [OPTION_HINT.sub("", note) for note in findings.notes]
    return _render("page.html", findings, MOST_DETAILED, pictures, notes)


def render_notebook(findings: Findings, notes: list[str]) -> str:
    """The report's first table and picture, as a fragment that leaves the notebook's styles be."""
    with _drawing():
        pictures = _subject_pictures(findings) or _map(findings)
    return _render("notebook.html", findings, _MOST_NOTEBOOK_ROWS, pictures, notes)


def _render(
    template: str, findings: Findings, n_cards: int, pictures: dict[str, str], notes: list[str]
) -> str:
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
    return environment.get_template(template).render(
        findings=findings,
        quotes=findings.quotes,
        medoids=findings.medoid_quotes,
        cards=findings.clusters[:n_cards],
        fields=findings.medoid_quotes.shown_columns[:_MOST_FIELDS],
        notes=notes,
        pictures=pictures,
    )


@contextmanager
def _drawing() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter(
            "ignore", UserWarning
        )  # Of letters that only Matplotlib's font lacks.
        yield


def _subject_pictures(findings: Findings) -> dict[str, str]:
    """The rows as what they are: places, or curves."""
    pictures = {}
    if findings.places is not None:
        clusters = findings.clusters[:MOST_DETAILED]
        medoids, numbers = [each.medoid for each in clusters], [each.number for each in clusters]
        titles = [shortened(findings.medoid_quotes.name(number), 24) for number in numbers]
        if len(findings.clusters) > MOST_DETAILED:  # The largest then lie close together.
            titles = []
        size = (
            (6.2, 4.6) if findings.subject == "places" else (10.4, 5.2)
        )  # Or it has a line alone.
        places, labels = findings.places.to_numpy(), findings.rows.assignment.labels
        if sites := findings.candidates:  # They join the rows, to be marked where they lie.
            medoids = [len(places) + each for each in range(len(numbers))]
            own = sites.plan.values[findings.places.columns][sites.positions[numbers]]
            places, labels = np.vstack([places, own.to_numpy()]), np.append(labels, numbers)
        ax = draw_places(_axes(*size), places, labels, medoids, findings.seed, titles)
        pictures["places"] = _data_address(ax)
    if findings.curves:
        for channel in range(min(len(findings.curves.channels), _MOST_CHANNELS)):
            pictures[f"curves {channel}"] = _curves(findings, findings.curves, channel)
    return pictures


def _curves(findings: Findings, curves: Curves, channel: int) -> str:
    """A panel for each of the largest clusters, all on one scale."""
    clusters, generator = findings.clusters[:_MOST_PANELS], np.random.default_rng(findings.seed)
    across = 3 if len(clusters) in (5, 6, 9) else min(len(clusters), 4)
    down = -(-len(clusters) // across)
    figure = Figure((10.4, 0.8 + 2.1 * down), layout="constrained")
    for place, cluster in enumerate(clusters, 1):
        ax = figure.add_subplot(down, across, place, sharey=figure.axes[0] if place > 1 else None)
        rows = findings.positions[
            [cluster.medoid, *generator.permutation(cluster.members)[:_CURVES]]
        ]
        medoid, *members = (curves.curve(channel, row) for row in rows)
        draw_curves(ax, cluster.number, medoid, members, curves.steps)
        title = f"{cluster.number}: {shortened(findings.quotes.title(cluster.medoid), 22)}"
        ax.set_title(title, loc="left", color=colour(cluster.number), weight="bold", size=10)
    if name := curves.channels[channel].name:
        figure.supylabel(shortened(name, 30), size=10)
    return _data_address(ax)


def _map(findings: Findings) -> dict[str, str]:
    """A flat map, unless a radius has left more clusters than it could tell apart."""
    is_crowded = findings.radius is not None and len(findings.clusters) > MOST_DETAILED
    if is_crowded or not findings.has_row_distances:
        return {}
    labels = findings.rows.assignment.labels
    medoids = [cluster.medoid for cluster in findings.clusters]
    ax = draw_map(_axes(6.2, 4.6), findings.space, findings.rows.X, labels, medoids, findings.seed)
    return {"map": _data_address(ax)}


def _fit_pictures(findings: Findings) -> dict[str, str]:
    """How well the clusters fit the distances."""
    pictures = {} if findings.subject == "places" else _map(findings)
    if findings.silhouette is not None:
        ax = draw_silhouette(_axes(4.2, 4.6), *_silhouettes(findings), findings.silhouette)
        pictures["silhouette"] = _data_address(ax)
    if findings.choice is not None:
        pictures["scores"] = _data_address(findings.choice.plot(ax=_axes(5.4, 3.6)))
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
