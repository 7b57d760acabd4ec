"""Files in format 1 must open for ever. Never rewrite the ones beside this test."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from command_runner import run

from medoidal import load

FOLDER = Path(__file__).with_name("version_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_an_estimator_gives_its_recorded_results(name):
    X, method, result = EXPECTED[name].values()
    model = load(FOLDER / f"{name}.npz")
    found = getattr(model, method)(pl.DataFrame(X) if isinstance(X, dict) else X)
    np.testing.assert_allclose(found, result, atol=1e-6)


@pytest.mark.parametrize("name", ["table-gower", "table-kmeans"])
def test_a_model_from_the_command_gives_its_recorded_results(name):
    found = pl.read_csv(run("predict", FOLDER / f"{name}.npz", FOLDER / "rows.csv").stdout_bytes)
    expected = pl.read_csv(FOLDER / f"{name}.csv")
    assert found["cluster"].equals(expected["cluster"])
    np.testing.assert_allclose(found["distance"], expected["distance"], atol=1e-5)
