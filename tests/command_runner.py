"""Running the command in this process, and a table with known groups to run it on."""

import json

import numpy as np
import polars as pl
from typer.testing import CliRunner

from medoidal._cli.app import app

GROUPS = np.repeat([2, 0, 1], [10, 30, 20])  # Numbered by size, as the command numbers them.


def run(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def summary(*arguments, stdin=None):
    return json.loads(run(*arguments, "--json", stdin=stdin).stdout)


def refusal(*arguments):
    """The one line with which the command gives up."""
    result = run(*arguments, status=1)
    assert not result.stdout
    (line,) = result.stderr.splitlines()
    return line


def customers():
    rng = np.random.default_rng(0)
    n = len(GROUPS)
    return pl.DataFrame(
        {
            "id": [f"{7 * i:05d}" for i in range(n)],
            "name": [f"Zoë {chr(65 + i % 26)}{chr(97 + i // 26)}" for i in range(n)],
            "plan": np.array(["Basic", "Plus", "Café"])[GROUPS],
            "age": (np.array([25, 45, 65])[GROUPS] + rng.normal(0, 2, n)).round().astype(int),
            "spend": (np.array([900, 5000, 2500])[GROUPS] + rng.normal(0, 99, n)).round(2),
        }
    )
