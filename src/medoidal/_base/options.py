"""Parameters' choices, which stand once: in their `Literal` types."""

from dataclasses import fields
from functools import cache
from typing import Any, Literal, get_args, get_origin

from medoidal._runtime.checks import check_choice

Effort = Literal["fast", "normal", "thorough"]


def check_options(estimator: Any) -> None:
    """Refuse a value that a parameter's `Literal` type does not list."""
    kind: type = type(estimator)
    for name, choices in _options(kind).items():
        check_choice(name, getattr(estimator, name), choices)


def is_auto(value: Any) -> bool:
    """Whether a parameter is left to the estimator. It may be an array, which `==` would spread."""
    return isinstance(value, str) and value == "auto"


@cache
def _options(kind: type) -> dict[str, tuple[str, ...]]:
    types = {field.name: field.type for field in fields(kind)}
    return {name: get_args(each) for name, each in types.items() if get_origin(each) is Literal}
