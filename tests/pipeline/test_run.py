import subprocess
import sys

import pytest
from command_runner import GROUPS, customers, summary

from medoidal import load
from medoidal._distances.metrics.gower import Gower
from medoidal._pipeline.dataset import WholeTable
from medoidal._pipeline.options import Options
from medoidal._pipeline.run import cluster_dataset
from medoidal._tables.table import Table


def cluster_frame(frame, **keywords):
    options = Options.from_keywords(keywords)
    return cluster_dataset(WholeTable("frame", lambda: Table.of(frame), options), options)


def test_a_frame_gets_the_commands_clusters(tmp_path):
    customers().write_csv(path := tmp_path / "customers.csv")
    expected = summary("cluster", path, "-k", 4, "--ignore", "age")
    result = cluster_frame(customers(), k=4, ignore=["age"])
    assert result.rows.assignment.labels.tolist() == expected["labels"]
    assert result.silhouette == pytest.approx(expected["silhouette"])
    result.save(tmp_path / "model")
    assert load(tmp_path / "model").predict(customers()).tolist() == expected["labels"]


def test_the_metric_is_fitted_once_for_the_fit_and_the_report(monkeypatch):
    calls, fit = [], Gower.fit
    monkeypatch.setattr(Gower, "fit", lambda self, X: calls.append(X) or fit(self, X))
    result = cluster_frame(customers(), k=3)
    assert "60 rows in" in result.to_html()
    assert result.rows.assignment.labels.tolist() == GROUPS.tolist()
    assert len(calls) == 1


def test_one_table_needs_no_dask():
    script = (
        "import sys, medoidal._pipeline.clustering, medoidal._pipeline.prediction;"
        "sys.exit('dask' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
