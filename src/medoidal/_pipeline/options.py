"""How to cluster a table, and what to write."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from medoidal._pipeline.method import Method
from medoidal._tables.io.reading import Reading
from medoidal._tables.io.writing import Output
from medoidal._tables.parsing.cells import Spelling
from medoidal._tables.wishes import Wishes

_DECIMAL_MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Options:
    """All options, by the step that takes them. Each field of these is named as in the command."""

    read: Reading = field(default_factory=Reading)
    parse: Spelling = field(default_factory=Spelling)
    columns: Wishes = field(default_factory=Wishes)
    method: Method = field(default_factory=Method)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """The options that are among these keywords. None stands for the default."""
        given = {name: value for name, value in keywords.items() if value is not None}
        given |= {name: given[name].lower() for name in ("metric", "method") if name in given}
        given["is_matrix"] = given.get("metric") == "precomputed"
        if "decimal" in given:
            given["decimal"] = _DECIMAL_MARKS[given["decimal"]]

        def group(kind: Any) -> Any:
            return kind(**{f.name: given[f.name] for f in fields(kind) if f.name in given})

        return cls(group(Reading), group(Spelling), group(Wishes), group(Method))

    def for_planning(self) -> Wishes:
        """The options on columns, with what the method needs and the metric's proper name."""
        from medoidal._distances.registry import resolve_metric  # It loads scikit-learn.

        metric = self.columns.metric
        return replace(
            self.columns,
            metric=metric if metric == "auto" else str(resolve_metric(metric, None)),
            needs_means=self.method.needs_means,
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
