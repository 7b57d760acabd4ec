"""Write docs/api.md from the docstrings: `python docs/build_api.py`."""

import inspect
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from docstring_parser import DocstringStyle, parse

import medoidal
from medoidal import Choice, SilhouetteScore, TableClustering, TableModel, datasets, report

PAGE = Path(__file__).with_name("api.md")

_PREFACE = """\
# API reference

`python docs/build_api.py` writes this page from the docstrings. Names without a module are imported
from `medoidal`. The estimators also have the methods that scikit-learn gives their kind, such as
`get_params`, `fit_predict` and `fit_transform`."""

# Users are handed these, and never build them. Each has only the listed methods for them.
RESULTS = {
    Choice: ["plot"],
    SilhouetteScore: [],
    TableClustering: ["predict", "to_html", "save"],
    TableModel: ["predict"],
}


def public_entries() -> dict[str, Any]:
    """Every public class and function, by its name on the page."""
    entries = {name: getattr(medoidal, name) for name in medoidal.__all__}
    for module in (report, datasets):
        entries |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    return entries


def render() -> str:
    """The whole page."""
    entries = public_entries()
    index = [
        (f"[`{name}`](#{name.lower().replace('.', '')})", _summary(entry))
        for name, entry in entries.items()
    ]
    blocks = [_PREFACE, _table(("name", "what it is"), index)]
    for name, entry in entries.items():
        blocks += filter(None, _section(name, entry))
    return "\n\n".join(blocks) + "\n"


def _section(name: str, entry: Any) -> Iterator[str | None]:
    doc = parse(inspect.getdoc(entry), DocstringStyle.NUMPYDOC)
    yield f"## `{name}`"
    if entry not in RESULTS:
        yield _fenced("text", textwrap.fill(_call(entry), 100, subsequent_indent="    "))
    yield doc.short_description
    yield doc.long_description
    for heading, key in [("parameter", "param"), ("attribute", "attribute")]:
        rows = [
            (f"`{field.arg_name}`", field.type_name, field.description)
            for field in doc.params
            if field.args[0] == key
        ]
        yield _table((heading, "type", "meaning"), rows)
    if doc.many_returns:
        rows = [
            (
                f"`{value.return_name}`: " * bool(value.return_name) + value.type_name,
                value.description,
            )
            for value in doc.many_returns
        ]
        yield _table(("returns", "meaning"), rows)
    yield _table(("raises", "when"), [(error.type_name, error.description) for error in doc.raises])
    rows = [(f"`{_call(method)}`", _summary(method)) for method in _methods(entry)]
    yield _table(("method", "what it does"), rows)
    prose, prompt, code = (
        inspect.getdoc(entry).partition("Examples\n--------\n")[2].partition(">>>")
    )
    if prompt:
        yield prose.strip()
        yield _fenced("pycon", prompt + code.partition("\n\nReferences\n")[0])
    yield from (part.description for part in doc.meta if part.args == ["references"])


def _methods(entry: Any) -> list[Any]:
    """The public methods that this package defines."""
    if entry in RESULTS:
        return [getattr(entry, name) for name in RESULTS[entry]]
    return [
        method
        for name, method in inspect.getmembers(entry, inspect.isfunction)
        if not name.startswith("_") and method.__module__.startswith("medoidal.")
    ]


def _call(function: Any) -> str:
    """The signature without annotations, whose aliases mean nothing to a user."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"{function.__name__}{inspect.Signature(parameters)}".replace("'", '"')


def _summary(entry: Any) -> str:
    return inspect.getdoc(entry).partition("\n\n")[0]


def _table(headings: tuple[str, ...], rows: Iterable[tuple[str | None, ...]]) -> str | None:
    def line(cells: Iterable[str | None]) -> str:
        texts = (" ".join((cell or "").split()).replace("|", r"\|") for cell in cells)
        return f"| {' | '.join(texts)} |"

    body = [line(row) for row in rows]
    return "\n".join([line(headings), "|---" * len(headings) + "|", *body]) if body else None


def _fenced(language: str, code: str) -> str:
    return f"```{language}\n{code}\n```"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
