"""The manual's examples run, its links lead somewhere, and its API page is current."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest
from command_runner import customers, run
from PIL import Image

import medoidal

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def found(pattern, page):
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL)


def examples(page):
    return found(r"```python\n(.*?)```", page)


def commands(page):
    """The arguments of each call of `medoidal` in a page's shell blocks."""
    script = "".join(found(r"```sh\n(.*?)```", page)).replace("\\\n", " ")
    calls = [shlex.split(call, comments=True) for call in re.split(r"\n|&&", script)]
    return [call[1:] for call in calls if call and Path(call[0]).name == "medoidal"]


def anchors(page):
    """The ids that GitHub gives to a page's headings."""
    headings = found(r"(?m)^#+ ([^\n]+)", page)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def pages_with(content):
    pages = [page for page in PAGES if content(page)]
    assert pages
    names = [page.relative_to(ROOT).as_posix() for page in pages]
    return pytest.mark.parametrize("page", pages, ids=names)


def links(page):
    return found(r"\]\((?=[^)])([\w./-]*)(?:#([\w-]+))?\)", page)


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """A working folder with the files that the manual speaks of."""
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    table = customers()
    table.write_csv("customers.csv")
    table.write_excel("customers.xlsx")
    table.tail(20).write_csv("new-customers.csv")
    Image.radial_gradient("L").convert("RGB").save("photo.jpg")


@pages_with(examples)
@pytest.mark.usefixtures("readers_folder")
def test_a_pages_examples_run(page):
    namespace = {"__name__": "example"}
    for code in examples(page):
        exec(compile(code, str(page), "exec"), namespace)


@pages_with(commands)
@pytest.mark.usefixtures("readers_folder")
def test_a_pages_commands_run(page):
    for arguments in commands(page):
        run(*arguments)


@pages_with(links)
def test_a_pages_links_exist(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readmes_figures_are_on_the_pages_that_it_links_to():
    rows = found(r"\]\((docs/benchmarks/[\w.-]+)[^\n]*\| ([^|\n]+ faster[^|\n]+)", PAGES[0])
    assert rows
    for path, result in rows:
        figures = re.compile(r"\d[\d,]*(?:\.\d+)?[x%]?").findall
        assert set(figures(result)) <= set(figures((ROOT / path).read_text(encoding="utf-8")))


def test_the_api_page_is_current():
    builder = runpy.run_path(str(ROOT / "docs" / "build_api.py"))
    written = builder["PAGE"].read_text(encoding="utf-8")
    assert written == builder["render"](), "Run `python docs/build_api.py`."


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
