"""The command's options on columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ColumnOptions:
    """The options that override the decisions."""

    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    describe: Sequence[str] = ()
    label: str | None = None
    item: str | None = None
    time: str | None = None
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    ordered: Sequence[str] | Mapping[str, list[str]] = ()  # As A=LOW,HIGH, or by column.
    weight: str | None = None
    demand: str | None = None
    scale: str = "auto"
    metric: str = "auto"
    metric_param: Sequence[str] = ()
    radius: float | None = None
    prefers_places: bool = False  # Whether a latitude and a longitude are clustered alone.
    needs_means: bool = False  # Whether the method averages rows, so that all must be numbers.
    prefers_means: bool = False  # Whether it is to average them if the columns suit that.
    fits_densities: bool = False  # Whether the method is a mixture, which needs places flat.
