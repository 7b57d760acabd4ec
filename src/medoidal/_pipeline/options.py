"""How to cluster a table, and what to write."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from medoidal._pipeline.limits import LimitOptions
from medoidal._pipeline.method import MethodOptions
from medoidal._tables.column_options import ColumnOptions
from medoidal._tables.io.reading import ReadOptions
from medoidal._tables.io.writing import Output
from medoidal._tables.parsing.cells import ParseOptions

_DECIMAL_MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Options:
    """All options, by the step that takes them. Each field of these is named as in the command."""

    read: ReadOptions = field(default_factory=ReadOptions)
    parse: ParseOptions = field(default_factory=ParseOptions)
    columns: ColumnOptions = field(default_factory=ColumnOptions)
    method: MethodOptions = field(default_factory=MethodOptions)
    limits: LimitOptions = field(default_factory=LimitOptions)
    candidates: Any = None  # A path or a frame.

    def __post_init__(self) -> None:
        method, limit = self.method, self.limits.flag
        if method.radius is not None:
            if not 0 <= method.radius < math.inf:
                raise ValueError(f"--radius takes a distance of 0 or more, not {method.radius}.")
            if other := limit or (method.k and "-k"):
                raise ValueError(
                    f"--radius decides the clusters' number and sizes: leave out {other}."
                )
        for flag, is_given, methods in [
            ("--radius", method.radius is not None, ["kmedoids"]),
            ("--candidates", self.candidates is not None, ["kmedoids"]),
            (limit, limit is not None, ["kmedoids", "kmeans"]),
        ]:
            if is_given and method.method not in ["auto", *methods]:
                raise ValueError(
                    f"{flag} needs --method {' or '.join(methods)}, not {method.method}."
                )
        if self.candidates is not None and self.read.is_matrix:
            raise ValueError("A matrix's columns are its candidates: leave out --candidates.")
        self.limits.check(method.k)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """The options that are among these keywords. None stands for the default."""
        given = {name: value for name, value in keywords.items() if value is not None}
        given |= {name: given[name].lower() for name in ("metric", "method") if name in given}
        given["is_matrix"] = given.get("metric") == "precomputed"
        if "decimal" in given:
            given["decimal"] = _DECIMAL_MARKS[given["decimal"]]
        if given.keys() & {"radius", "candidates"} and given.get("method", "auto") == "auto":
            given["method"] = "kmedoids"

        def group(kind: Any) -> Any:
            return kind(**{f.name: given[f.name] for f in fields(kind) if f.name in given})

        kinds = ReadOptions, ParseOptions, ColumnOptions, MethodOptions, LimitOptions
        read, parse, columns, method, limits = map(group, kinds)
        return cls(read, parse, columns, method, limits, given.get("candidates"))

    def check_runs_in_parts(self) -> None:
        """Refuse the options that need all rows in one place."""
        given = {
            "--radius": self.method.radius,
            "--demand": self.columns.demand,
            "--candidates": self.candidates,
        }
        flags = (flag for flag, value in given.items() if value is not None)
        if flag := next(flags, self.limits.flag):
            raise ValueError(f"{flag} needs the rows in one file, and no --scheduler.")

    def for_planning(self) -> ColumnOptions:
        """The options on columns, with what the method needs and the metric's proper name."""
        from medoidal._distances.registry import resolve_metric  # It loads scikit-learn.

        metric = self.columns.metric
        is_siting = self.method.radius is not None or self.candidates is not None
        return replace(
            self.columns,
            metric=metric if metric == "auto" else str(resolve_metric(metric, None)),
            needs_means=self.method.needs_means,
            prefers_means=self.method.prefers_means and metric == "auto",
            prefers_places=is_siting and metric == "auto",
            fits_densities=self.method.fits_densities,
        )


@dataclass(frozen=True)
class Outputs:
    """What to write. All of it appears, or none."""

    rows: Output | None = None
    report: Path | None = None
    model: Path | None = None

    @property
    def beside_rows(self) -> list[Path]:
        """The files other than the rows."""
        return list(filter(None, [self.report, self.model]))

    @property
    def paths(self) -> list[Path]:
        """The files and folders, which standard output is not."""
        return list(filter(None, [self.rows.file if self.rows else None, *self.beside_rows]))

    @property
    def takes_stdout(self) -> bool:
        """Whether the rows go to standard output."""
        return bool(self.rows and not self.rows.file)
