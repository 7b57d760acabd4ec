"""`save` and `load`: an .npz of plain arrays and one versioned JSON document, with no pickle."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

import medoidal
from medoidal._data.items import is_dask
from medoidal._distances.registry import make_metric
from medoidal._kmedoids.base import MedoidEstimator
from medoidal._persistence.codec import Codec
from medoidal._persistence.migrations import VERSION, migrate
from medoidal._runtime.memory import check_memory
from medoidal._tables.io.atomic import staged
from medoidal._tables.model import TableModel
from medoidal._tables.recipe import Column, Recipe
from medoidal._tables.scaling import Scaling

_FORMAT = "medoidal model"
_DOCUMENT = "model.json"
_ESTIMATORS = (
    "KMedoids",
    "RadiusMedoids",
    "KMeans",
    "FuzzyCMeans",
    "KHarmonicMeans",
    "GaussianMixture",
)
_FITTED_NAME = re.compile(r"[a-z]\w*_")
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(LookupError, ValueError, TypeError, AttributeError, pl.exceptions.PolarsError),
)


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted estimator to a file that every later release can open.

    The file holds the parameters, the fitted attributes and the own values of any
    medoids. It holds no code: a function as `metric` must be given to `load` again, and a function
    as `init` or a generator as `random_state` goes back to its default. The lazy `labels_` of a
    fit on Dask are left out.

    Parameters
    ----------
    model : estimator or TableModel
        A fitted estimator of this package, or what `load` returned.
    path : str or path-like
        The file, which is written in one step and under exactly this name.

    Raises
    ------
    TypeError
        For another class, such as a subclass or a pipeline, or medoids that only pickle can store.

    Examples
    --------
    >>> from medoidal import KMedoids, save
    >>> save(KMedoids(2).fit(["cat", "cot", "horse", "house"]), "words.npz")
    """
    arrays: dict[str, Any] = {}
    codec = Codec(arrays)
    estimator = model.estimator if isinstance(model, TableModel) else model
    document = {
        "format": _FORMAT,
        "version": VERSION,
        "written_by": version("medoidal"),
        **_describe(estimator, codec),
    }
    if isinstance(model, TableModel):
        document["table"] = {"recipe": asdict(model.recipe), "numbers": model.numbers.tolist()}
    with (
        staged() as draft_for,
        zipfile.ZipFile(draft_for(Path(path)), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
    ):
        file.writestr(_DOCUMENT, json.dumps(document, allow_nan=False))
        for name, array in arrays.items():
            with file.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | PathLike[str], *, metric: Callable[..., Any] | None = None) -> Any:
    """Read a model that `save` or `medoidal cluster --save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path-like
        The file, from this release or an earlier one.
    metric : callable, default=None
        The distance function, if the model was fitted with one.

    Returns
    -------
    estimator or TableModel
        The fitted estimator. From `--save`, a `TableModel`, whose `predict` takes a frame in the
        original units and whose `estimator` takes the scaled columns.

    Raises
    ------
    ValueError
        If the file is damaged or in a newer format, or if `metric` is missing or not needed.

    Examples
    --------
    >>> from medoidal import KMedoids, load, save
    >>> save(KMedoids(2).fit(["cat", "cot", "horse", "house"]), "words.npz")
    >>> load("words.npz").predict(["cut", "mouse"]).tolist()
    [0, 1]
    """
    unreadable = f"{path} is damaged, or is not a saved model"
    with Path(path).open("rb") as stream:
        try:
            document, arrays = _read_archive(stream)
            is_newer, function = document["version"] > VERSION, document.get("function")
        except _DAMAGE as error:
            raise ValueError(f"{unreadable}.") from error
    if is_newer:
        raise ValueError(
            f"{path} is in format {document['version']}, and this release reads up to format "
            f"{VERSION}. Upgrade to medoidal {document.get('written_by')} or later."
        )
    if function and metric is None:
        raise ValueError(
            f"{path} was fitted with the function {function} as its metric, and a file holds no "
            "code. In Python, pass it again: load(path, metric=function)."
        )
    if metric is not None and not function:
        raise ValueError(f"{path} has a metric of its own. Leave `metric` out.")
    try:
        migrate(document)
        estimator = _rebuild(document, Codec(arrays), metric)
        return _with_table(estimator, **document["table"]) if "table" in document else estimator
    except ModuleNotFoundError as error:
        raise ValueError(f"{path} holds {error.name} data. Install {error.name}.") from error
    except _DAMAGE as error:
        raise ValueError(f"{unreadable}: {error!r}.") from error


def _describe(estimator: Any, codec: Codec) -> dict[str, Any]:
    kind = type(estimator).__name__
    if kind not in _ESTIMATORS or type(estimator) is not getattr(medoidal, kind):
        found = f"{type(estimator).__module__}.{kind}"
        raise TypeError(f"save takes medoidal's {', '.join(_ESTIMATORS)}, not {found}.")
    check_is_fitted(estimator)
    fitted = {
        name: value
        for name, value in vars(estimator).items()
        if _FITTED_NAME.fullmatch(name) and not is_dask(value)
    }

    def encoded(values: dict[str, Any]) -> dict[str, Any]:
        return {
            name: codec.encode(value)
            for name, value in values.items()
            if not (
                callable(value) or isinstance(value, np.random.RandomState | np.random.Generator)
            )
        }

    description = {
        "estimator": kind,
        "params": encoded(estimator.get_params(deep=False)),
        "fitted": encoded(fitted),
    }
    if isinstance(estimator, MedoidEstimator):
        description["metric"] = encoded(estimator._metric.state())
        if callable(estimator.metric_):
            description["function"] = getattr(estimator.metric_, "__name__", "of your own")
    return description


def _read_archive(stream: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    with zipfile.ZipFile(stream) as file:
        size = sum(member.file_size for member in file.infolist())
        check_memory(size, "The model", "Load it on a larger machine.")
        document = json.loads(file.read(_DOCUMENT))
        if document["format"] != _FORMAT:
            raise ValueError("another program's file")
        names = [name for name in file.namelist() if name.endswith(".npy")]
        if document["version"] > VERSION:
            names = []
        return document, {
            name.removesuffix(".npy"): np.load(io.BytesIO(file.read(name)), allow_pickle=False)
            for name in names
        }


def _rebuild(document: dict[str, Any], codec: Codec, function: Callable[..., Any] | None) -> Any:
    def decoded(part: str) -> dict[str, Any]:
        return {name: codec.decode(data) for name, data in document[part].items()}

    kind = document["estimator"]
    if kind not in _ESTIMATORS:
        raise ValueError(f"unknown estimator {kind!r}")
    estimator = getattr(medoidal, kind)(**decoded("params"))
    fitted = decoded("fitted")
    vars(estimator).update({name: fitted[name] for name in fitted if _FITTED_NAME.fullmatch(name)})
    check_is_fitted(estimator)
    if function is not None:
        estimator.metric = estimator.metric_ = function
    if isinstance(estimator, MedoidEstimator):
        _restore_metric(estimator, decoded("metric"))
    return estimator


def _restore_metric(estimator: Any, state: dict[str, Any]) -> None:
    """Make an estimator with medoids that has its public attributes ready to predict."""
    medoids, params = estimator.cluster_centers_, state.get("params", estimator.metric_params)
    metric = make_metric(estimator.metric_, params, medoids)
    items = metric.restore(state, medoids, estimator.medoid_indices_)
    estimator._metric, estimator._medoid_items = metric, metric.keep(items, np.arange(len(items)))


def _with_table(estimator: Any, recipe: dict[str, Any], numbers: list[int]) -> TableModel:
    columns: dict[str, Any] = {
        part: [Column(**each | {"scaling": Scaling(**each["scaling"])}) for each in recipe[part]]
        for part in recipe.keys() & {"columns", "long_columns"}
    }
    return TableModel(Recipe(**recipe | columns), estimator, np.array(numbers, np.intp))
