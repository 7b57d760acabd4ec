from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

from medoidal._tables.io import limits
from medoidal._tables.io.many import parts
from medoidal._tables.io.many.parts import find_parts, is_one_table


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(*names):
        for path in map(Path, names):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("x\n1\n")

    return make


def names(*arguments):
    return [part.name for part in find_parts(list(map(Path, arguments))).parts]


def test_a_folder_a_glob_and_the_shells_matches_give_the_same_files(make):
    data = ["part-2.csv", "part-10.csv", "Part-11.csv.gz"]
    others = ["_SUCCESS", "_metadata", ".part-2.csv.crc", "_temporary/0/part-3.csv", "README.md"]
    make(*(f"in/{name}" for name in data + others))
    assert names("in") == names("in/*") == names(*Path("in").iterdir()) == data
    assert names("in/**/*.csv*", "in/part-2.csv") == data
    assert find_parts([Path("in")]).notes[1] == "Skipped, as another kind of file: README.md."


def test_files_without_a_suffix_are_data_where_there_is_nothing_else(make):
    make("in/000000_0", "in/1.part", "in/_SUCCESS", "both/a.csv", "both/schema.json")
    assert names("in") == ["000000_0", "1.part"]
    assert names("both") == ["a.csv"]


def test_no_table_is_skipped_for_its_format(make):
    tables = ["a.csv", "b.xlsx", "c.txt", "d.jsonl"]
    make(*(f"in/{name}" for name in [*tables, "README.txt", "plot.png"]))
    assert names("in") == names("in/*") == tables


def test_folder_names_give_columns(make):
    make("in/city=S%C3%A3o Paulo/old/_day=__HIVE_DEFAULT_PARTITION__/a=b.csv")
    (part,) = find_parts([Path("in")]).parts
    assert part.keys == {"city": "São Paulo", "_day": None}


def test_a_name_with_brackets_is_no_glob(make):
    make("sales [2024].csv")
    assert is_one_table([Path("sales [2024].csv")])
    assert not is_one_table([Path("sales*.csv")])


def test_a_large_parquet_file_is_cut_between_row_groups(make, monkeypatch):
    pl.DataFrame({"x": range(1150)}).write_parquet("big.parquet", row_group_size=50)
    assert is_one_table([Path("big.parquet")])
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    monkeypatch.setattr(parts, "_PART_BYTES", 1100)
    assert not is_one_table([Path("big.parquet")])
    found = find_parts([Path("big.parquet")]).parts
    assert [row for part in found for row in part.rows] == list(range(1150))
    assert (found[1].rows, found[1].tag) == (range(100, 200), "-01")


def test_a_small_parquet_file_of_many_cells_is_read_in_parts(make, monkeypatch):
    pl.DataFrame({"x": [1] * 10**5}).write_parquet("packed.parquet")
    monkeypatch.setattr(limits, "memory", lambda: SimpleNamespace(total=10**6))
    assert not is_one_table([Path("packed.parquet")])


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("*.parquet", "No file matches"),
        ("spark", "no data file"),
        ("delta", "Delta Lake"),
        ("-", "Standard input"),
    ],
)
def test_what_holds_no_table_is_refused(make, argument, message):
    make("spark/_SUCCESS", "delta/_delta_log/0.json", "delta/a.csv")
    with pytest.raises(ValueError, match=message):
        names(argument)
