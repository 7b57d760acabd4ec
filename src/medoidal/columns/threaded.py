"""Working on several columns at once, with the same error on any number of threads."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from medoidal.runtime.passes import run_pass

Item = TypeVar("Item")
Result = TypeVar("Result")


def each(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The function's results, from several threads. The first item to fail raises its error."""

    def attempt(item: Item) -> Result | ValueError:
        try:
            return function(item)
        except ValueError as error:
            return error

    results = []
    for result in run_pass(attempt, items):
        if isinstance(result, ValueError):
            raise result
        results.append(result)
    return results
