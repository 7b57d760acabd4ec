"""Printing. Users' text goes through here as text, never as markup or control codes."""

import io
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from medoidal._tables.phrases import shortened

_PIPED_WIDTH = 120  # Rich's own 80 would wrap most traits.


def console_for_summary(stdout_is_taken: bool) -> Console:
    """Standard output, unless the rows go there."""
    stream = sys.stderr if stdout_is_taken else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="replace")
    width = None if stream.isatty() else _PIPED_WIDTH
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def plain_table(*titles: str, n_numbers: int) -> Table:
    """A table with a rule under its header. Its first columns, of numbers, are set to the right."""
    columns = [
        Column(Text(title), justify="right", min_width=max(map(len, title.split()), default=1))
        if position < n_numbers
        else Column(Text(title), overflow="fold")
        for position, title in enumerate(titles)
    ]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)


def print_notes(console: Console, notes: Iterable[str]) -> None:
    """A list with one entry for each note."""
    grid = Table.grid(Column(), Column(overflow="fold"), padding=(0, 1))
    for note in notes:
        grid.add_row("-", Text(shortened(note, 1000)))
    print_table(console, grid)


def print_table(console: Console, table: Table) -> None:
    """The table, without the spaces that pad its lines."""
    # Styles stay styles until they are printed: an old Windows console takes calls, not ANSI codes.
    lines = []
    for segments in console.render_lines(table, pad=False):
        lines.append(Text.assemble(*((part.text, part.style or "") for part in segments)))
        lines[-1].rstrip()
    if lines:
        console.print(Text("\n").join(lines), soft_wrap=True)


def print_json(console: Console, summary: dict[str, Any]) -> None:
    """The summary, for scripts."""
    print(json.dumps(summary, default=str, allow_nan=False), file=console.file)


@contextmanager
def stage(title: str) -> Iterator[None]:
    """Say what is being done, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    with Console(stderr=True, markup=False).status(Text(title)):
        yield
