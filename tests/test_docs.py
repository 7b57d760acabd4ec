"""The manual's examples run, its links lead somewhere, and its API page is current."""

import doctest
import inspect
import re
import runpy
import shlex
from pathlib import Path
from typing import Literal, get_args, get_origin

import pytest
from command_runner import customers, run
from docstring_parser import DocstringStyle, parse
from PIL import Image

import medoidal
from medoidal._distances.registry import METRICS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
API = runpy.run_path(str(ROOT / "docs" / "build_api.py"))
PUBLIC = API["public_entries"]()
CALLED = sorted({name for name in PUBLIC if PUBLIC[name] not in API["RESULTS"]})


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
    written = API["PAGE"].read_text(encoding="utf-8")
    assert written == API["render"](), "Run `python docs/build_api.py`."


@pytest.mark.parametrize("name", CALLED)
def test_every_parameter_is_documented_with_its_type_and_default(name):
    doc = parse(inspect.getdoc(PUBLIC[name]), DocstringStyle.NUMPYDOC)
    fields = {field.arg_name: field for field in doc.params if field.args[0] == "param"}
    parameters = inspect.signature(PUBLIC[name]).parameters
    assert fields.keys() == parameters.keys()
    for key, parameter in parameters.items():
        field = fields[key]
        assert field.type_name, key
        assert field.description, key
        default = parameter.empty if field.default is None else eval(field.default)
        assert default == parameter.default, key
        if get_origin(parameter.annotation) is Literal:
            assert set(eval(field.type_name)) == set(get_args(parameter.annotation)), key
    assert doc.examples


def test_every_metric_is_named_in_a_docstring_and_on_its_page():
    assert set(METRICS) <= set(re.findall(r'"([\w-]+)"', medoidal.pairwise_distances.__doc__))
    assert set(METRICS) <= set(found(r"`([\w-]+)`", ROOT / "docs" / "distances.md"))


@pytest.mark.usefixtures("readers_folder")
def test_the_docstrings_examples_run():
    run("cluster", "examples/penguins.csv", "-k", "3", "--save", "penguins.npz")
    runner = doctest.DocTestRunner()
    for entry in PUBLIC.values():
        for case in doctest.DocTestFinder().find(entry, globs={entry.__name__: entry}):
            runner.run(case)
    failed, attempted = runner.summarize(verbose=False)
    assert attempted > 0
    assert failed == 0


def test_dir_shows_the_public_names_and_no_others():
    assert set(dir(medoidal)) == {*medoidal.__all__, "datasets", "report"}
    assert dir(medoidal.datasets) == ["make_syntcl"]
    assert dir(medoidal.report) == ["plot_map", "plot_silhouette"]
