"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
from pathlib import Path

import pytest

import medoidal

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def found(pattern, page):
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL)


def examples(page):
    return found(r"```python\n(.*?)```", page)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for code in examples(page):
        exec(compile(code, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_exist(page):
    targets = found(r"\]\((?!https?:)([\w./-]+)(?:#[\w-]+)?\)", page)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_docstrings_examples_run():
    runner = doctest.DocTestRunner()
    for name in medoidal.__all__:
        for case in doctest.DocTestFinder().find(
            getattr(medoidal, name), globs=vars(medoidal) | {name: getattr(medoidal, name)}
        ):
            runner.run(case)
    failed, attempted = runner.summarize(verbose=False)
    assert attempted > 0
    assert failed == 0
