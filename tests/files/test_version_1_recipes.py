"""Models that format 1's command saved read and scale their columns as they did then."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from command_runner import run

from medoidal import load, save

FOLDER = Path(__file__).with_name("version_1") / "recipes"
NAMES = ["capping", "capping-gower", "dated-series", "durations", "identifiers", "lists", "places"]


@pytest.mark.parametrize("name", NAMES)
def test_a_model_gives_its_recorded_results_and_again_once_saved_anew(name, tmp_path):
    expected = pl.read_csv(FOLDER / f"{name}.csv")
    save(load(FOLDER / f"{name}.npz"), tmp_path / "again.npz")
    for model in (FOLDER / f"{name}.npz", tmp_path / "again.npz"):
        found = pl.read_csv(run("predict", model, FOLDER / "rows.csv").stdout_bytes)
        assert found["cluster"].equals(expected["cluster"])
        np.testing.assert_allclose(found["distance"], expected["distance"], atol=1e-5)
