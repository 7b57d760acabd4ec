import subprocess
import sys

from command_runner import GROUPS, customers

from medoidal import cluster_table
from medoidal._distances.metrics.gower import Gower


def test_the_metric_is_fitted_once_for_the_fit_and_the_report(monkeypatch):
    calls, fit = [], Gower.fit
    monkeypatch.setattr(Gower, "fit", lambda self, X: calls.append(X) or fit(self, X))
    result = cluster_table(customers(), k=3, metric="gower")
    assert "60 rows in" in result.to_html()
    assert result.labels.tolist() == GROUPS.tolist()
    assert len(calls) == 1


def test_one_table_needs_no_dask():
    script = (
        "import sys, medoidal._pipeline.clustering, medoidal._pipeline.prediction;"
        "sys.exit('dask' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
