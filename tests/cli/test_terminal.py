import io
import os
import subprocess
import sys
from pathlib import Path

from rich.console import Console

from medoidal._cli.terminal import plain_table, print_table


def test_a_table_reaches_the_console_as_styled_text():
    """Rich gives an old Windows console no ANSI codes, but only for what it prints itself."""
    console = Console(file=io.StringIO(), force_terminal=True, color_system="windows", record=True)
    table = plain_table("rows", "name", n_numbers=1)
    table.add_row("7", "a")
    console.capture = None  # Captured output has the codes in it.
    print_table(console, table)
    lines = console.export_text().splitlines()
    assert [lines[1].lstrip(), lines[3].lstrip()] == ["rows   name", "7   a"]


def test_disabled_compilation_gets_one_line():
    file = Path(__file__).parents[2] / "examples" / "penguins.csv"
    command = [sys.executable, "-m", "medoidal", "cluster", file, "-k", "3"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert line.startswith("Error: NUMBA_DISABLE_JIT is set")
    assert result.returncode == 1
