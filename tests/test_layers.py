"""Imports point down the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

import pytest

import medoidal

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "medoidal"
PACKAGES = sorted(path.parent.name for path in SOURCE.glob("*/__init__.py"))


def depths():
    """Each package's row in the page's first table."""
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    rows = re.search(r"^\|---.*\n((?:\|.*\n)+)", page, re.MULTILINE)[1].splitlines()
    return {
        package: depth
        for depth, row in enumerate(rows)
        for package in re.findall(r"`(\w+)`", row.split("|")[1])
    }


def imported_names(path):
    """The dotted name of all that a file imports, in functions and for type checkers too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path}:{node.lineno} has a relative import."
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imported_packages(path):
    """The packages that a file reaches. The top level, which loads estimators by name, is those."""
    for name in imported_names(path):
        top, package, *_ = *name.split("."), None
        if top == "medoidal" and package in PACKAGES:
            yield package
        elif top == "medoidal":
            exported = (getattr(medoidal, name) for name in medoidal.__all__)
            yield from (each.__module__.split(".")[1] for each in exported if hasattr(each, "fit"))


def test_the_table_lists_every_package():
    assert sorted(depths()) == PACKAGES


@pytest.mark.parametrize("package", PACKAGES)
def test_imports_point_down(package):
    depth = depths()
    wrong = {
        f"{path.relative_to(SOURCE)} imports {target}"
        for path in (SOURCE / package).rglob("*.py")
        for target in imported_packages(path)
        if target != package and depth[target] <= depth[package]
    }
    assert wrong == set()
