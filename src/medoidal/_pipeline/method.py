"""From the options to a fitted estimator."""

import json
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import medoidal
from medoidal._runtime.arrays import Array, Indices
from medoidal._runtime.checks import check_choice
from medoidal._tables.phrases import counted, listed

if TYPE_CHECKING:
    from medoidal._selection.choose_k.result import Choice

_CENTROID_METHODS = {
    "kmeans": ("KMeans", "k-means"),
    "fuzzy": ("FuzzyCMeans", "fuzzy c-means"),
    "harmonic": ("KHarmonicMeans", "k-harmonic means"),
    "mixture": ("GaussianMixture", "a Gaussian mixture"),
}
_MEDOID_METHODS = ("kmedoids", "fasterpam", "pam", "alternate", "fames", "clara", "clarans")
OWN_OPTIONS = {
    "n_clusters": "-k",
    "n_components": "-k",
    "radius": "--radius",
    "size_min": "--size-min",
    "size_max": "--size-max",
    "metric": "--metric",
    "metric_params": "--metric-param",
    "random_state": "--seed",
    "n_jobs": "--jobs",
}


@dataclass(frozen=True)
class MethodOptions:
    """The options that say how to cluster."""

    method: str = "auto"
    k: int | None = None
    radius: float | None = None
    k_range: str = "2-20"
    criterion: str = "auto"
    effort: str | None = None
    param: Sequence[str] = ()
    metric_param: Sequence[str] = ()
    seed: int = 0
    jobs: int | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        check_choice("method", self.method, ["auto", *_MEDOID_METHODS, *_CENTROID_METHODS])

    @property
    def prefers_means(self) -> bool:
        """Whether the method is k-means if the columns suit it. Parameters ask for k-medoids."""
        is_open = self.method == "auto" and not (self.param or self.metric_param)
        return is_open or self.method == "kmeans"

    def resolved(self, has_means: bool) -> Self:
        """With the method that "auto" stands for, given whether the plan's rows can be averaged."""
        if self.method != "auto":
            return self
        return replace(self, method="kmeans" if has_means else "kmedoids")

    @property
    def needs_means(self) -> bool:
        """Whether the method averages rows."""
        return self.method in _CENTROID_METHODS

    @property
    def fits_densities(self) -> bool:
        """Whether the method models how densely the rows lie."""
        return self.method == "mixture"

    @property
    def title(self) -> str:
        """The method in words."""
        if self.needs_means:
            return _CENTROID_METHODS[self.method][1]
        if self.radius is not None:
            return "radius medoids"
        return "k-medoids" if self.method == "kmedoids" else f"k-medoids ({self.method})"

    def estimator(self, metric: str, metric_params: dict[str, Any]) -> Any:
        """An unfitted estimator."""
        kind = _CENTROID_METHODS[self.method][0] if self.needs_means else "KMedoids"
        kind, first = (kind, self.k or 2) if self.radius is None else ("RadiusMedoids", self.radius)
        estimator = getattr(medoidal, kind)(first, random_state=self.seed, n_jobs=self.jobs)
        known = estimator.get_params()
        if self.needs_means and metric not in ("euclidean", "cosine"):
            raise ValueError(
                f"--method {self.method} does not take --metric {metric}. "
                "Choose from: euclidean, cosine."
            )
        metric_params = metric_params | _parse_settings(self.metric_param, "--metric-param")
        given = {
            "metric": None if metric == "euclidean" and self.needs_means else metric,
            "metric_params": metric_params or None,
            "method": None if self.needs_means or self.method == "kmedoids" else self.method,
            "effort": self.effort and str(self.effort),
        }
        for name, value in given.items():
            if value is not None and name not in known:
                flag = OWN_OPTIONS.get(name, f"--{name}")
                shown = f"{flag} {value}" if name == "metric" else flag
                raise ValueError(f"--method {self.method} does not take {shown}.")
        extra = _parse_settings(self.param, "--param")
        for name in extra:
            if name in OWN_OPTIONS:
                raise ValueError(f"Set {name} with {OWN_OPTIONS[name]}.")
            check_choice("--param", name, [name for name in known if name not in OWN_OPTIONS])
        settings = {name: value for name, value in given.items() if value is not None}
        return estimator.set_params(**settings | extra)

    def check_runs_in_parts(self, metric: str) -> None:
        """Refuse, in the command's words, what needs all rows in one place."""
        if metric == "precomputed":
            raise ValueError("--metric precomputed needs its matrix in one file.")
        if not self.needs_means and self.method not in ("kmedoids", "fames"):
            raise ValueError(
                f"--method {self.method} needs this many rows in one file. Use --method kmedoids."
            )

    def fit(self, estimator: Any, X: Any, n_rows: int, **arguments: Any) -> tuple[Any, Any]:
        """The fitted estimator, and what `choose_k` returned if k was not given."""
        if self.k is not None and self.k > n_rows:
            raise ValueError(f"-k is {self.k}, but there are only {counted(n_rows, 'row')}.")
        estimator.set_params(verbose=self.verbose)
        choice = None
        if self.k is None and self.radius is None:
            if self.verbose:
                print("Choosing k", file=sys.stderr)
            choice = medoidal.choose_k(
                X,
                self._candidates(n_rows),
                estimator=estimator,
                method=self.criterion,
                random_state=self.seed,
                **arguments,
            )
            estimator = choice.estimator
        else:
            estimator.fit(X, **arguments)
        return estimator.set_params(verbose=False), choice

    def _candidates(self, n_rows: int) -> range:
        ends = re.fullmatch(r"(\d+) *(?:-|\.\.|:) *(\d+)", self.k_range.strip())
        if not ends or not 1 <= int(ends[1]) <= int(ends[2]):
            raise ValueError(f"--k-range takes two numbers, such as 2-20, not {self.k_range!r}.")
        candidates = range(max(int(ends[1]), 2), min(int(ends[2]), n_rows - 1) + 1)
        if not candidates:
            raise ValueError(
                f"k cannot be chosen from {self.k_range} for {counted(n_rows, 'row')}. Pass -k."
            )
        return candidates


def choice_notes(choice: "Choice") -> list[str]:
    """What the summary says of a chosen k."""
    if choice.k == 1:
        return ["Chose k = 1: the rows are no more grouped than noise is (-k splits them anyway)."]
    rivals = listed(list(map(str, choice.runners_up)))
    chose = f"Chose k = {choice.k}{rivals and f', ahead of {rivals}'} (-k, --k-range, --criterion)."
    return [chose, *choice.caveats]


def _parse_settings(settings: Sequence[str], flag: str) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is JSON, or else text."""
    parsed = {}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise ValueError(f"{flag} takes NAME=VALUE, not {setting!r}.")
        try:
            value = json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
        except json.JSONDecodeError:
            value = text
        parsed[name.replace("-", "_")] = value
    return parsed


def numbers_by_size(labels: Indices, sizes: Array) -> Indices:
    """A number for each label: 0 for the largest cluster. Of equal ones, the first seen leads."""
    firsts = np.full(len(sizes), len(labels))
    np.minimum.at(firsts, labels, np.arange(len(labels)))
    return np.lexsort((firsts, -sizes)).argsort()


@contextmanager
def warnings_into(notes: list[str]) -> Iterator[None]:
    """Turn the library's warnings into notes for the summary."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    notes += dict.fromkeys(str(warning.message) for warning in caught)
