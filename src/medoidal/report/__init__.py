"""Plots of a clustering, as on the command's report."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medoidal.report._plots import plot_map, plot_silhouette

__all__ = ["plot_map", "plot_silhouette"]


def __getattr__(name: str) -> Any:
    """The plots load on first use, so that a summary does not wait for Matplotlib."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from medoidal.report import _plots

    return getattr(_plots, name)


def __dir__() -> list[str]:
    return __all__
