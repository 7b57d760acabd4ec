"""The pipeline's two entries. They read while scikit-learn loads, so this imports none of it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from medoidal._pipeline.dataset import Dataset
from medoidal._pipeline.options import Options, Outputs

if TYPE_CHECKING:
    from medoidal._pipeline.prediction import Prediction
    from medoidal.report._findings import Findings

Stage = Callable[[str], AbstractContextManager[object]]  # Shows the title of a step, while it runs.


def cluster_dataset(
    dataset: Dataset, options: Options, outputs: Outputs | None = None, stage: Stage = nullcontext
) -> "Findings":
    """Cluster a data set's rows, explain the clusters, and write the outputs."""
    outputs = outputs or Outputs()
    with stage("Reading"), _loading("medoidal._pipeline.clustering"):
        sites = [options.candidates] if isinstance(options.candidates, Path) else []
        dataset.check_outputs(outputs, sites)
        sample = dataset.sample(options)
    from medoidal._pipeline.clustering import find_clusters, write_outputs

    result = find_clusters(dataset, sample, options, stage)
    with stage("Writing"):
        result.notes.extend(write_outputs(result, dataset, sample, outputs))
    return result


def predict_dataset(
    model: Path, dataset: Dataset, outputs: Outputs, stage: Stage = nullcontext
) -> "Prediction":
    """Put a data set's rows into a saved model's clusters, and write them."""
    with stage("Reading"), _loading("medoidal._pipeline.prediction"):
        dataset.check_outputs(outputs, [model])
        first = dataset.first
    from medoidal._pipeline.prediction import load_for_table, predict_rows

    with stage("Predicting"):
        return predict_rows(load_for_table(model, first), dataset, outputs.rows)


@contextmanager
def _loading(module: str) -> Iterator[None]:
    """Polars reads without the GIL, so the second that scikit-learn takes to load is free."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(import_module, module)
        yield
