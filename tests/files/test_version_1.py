"""Files in format 1 must open for ever. Never rewrite the ones beside this test."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from command_runner import run

from medoidal import load, save

FOLDER = Path(__file__).with_name("version_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
# Models whose data a fit in a later format reads differently, or asks about.
EXPECTED |= json.loads((FOLDER / "expected-changed.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_an_estimator_gives_its_recorded_results_even_if_saved_again(name, tmp_path):
    X, method, result = EXPECTED[name].values()
    save(load(FOLDER / f"{name}.npz"), tmp_path / "again.npz")
    for path in [FOLDER / f"{name}.npz", tmp_path / "again.npz"]:
        found = getattr(load(path), method)(pl.DataFrame(X) if isinstance(X, dict) else X)
        np.testing.assert_allclose(found, result, atol=1e-6)


def test_tanimoto_is_named_for_what_it_measured():
    model = load(FOLDER / "tanimoto-counts.npz")
    assert model.metric == model.metric_ == "jaccard"


@pytest.mark.parametrize(
    ("name", "rows"),
    [("table-gower", "rows.csv"), ("table-kmeans", "rows.csv"), ("table-tanimoto", "counts.csv")],
)
def test_a_model_from_the_command_gives_its_recorded_results(name, rows, tmp_path):
    expected = pl.read_csv(FOLDER / f"{name}.csv")
    save(load(FOLDER / f"{name}.npz"), tmp_path / "again.npz")
    for path in [FOLDER / f"{name}.npz", tmp_path / "again.npz"]:
        found = pl.read_csv(run("predict", path, FOLDER / rows).stdout_bytes)
        assert found["cluster"].equals(expected["cluster"])
        np.testing.assert_allclose(found["distance"], expected["distance"], atol=1e-5)
