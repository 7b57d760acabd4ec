import datetime as dt
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medoidal._tables.parsing.cells import ParseOptions, TableParser
from medoidal._tables.parsing.text import fold, tidy
from medoidal._tables.table import Table


def cells(typed, separator=",", beside=None, **spelling):
    frame = pl.DataFrame({"x": typed} | ({"y": beside} if beside else {}))
    return TableParser(replace(Table.of(frame), separator=separator), ParseOptions(**spelling))["x"]


@pytest.mark.parametrize(
    "typed",
    [
        ["1234.5", "-7"],
        [" 1234.50 ", "\N{MINUS SIGN}7"],
        ["1,234.5", "(7)"],
        ["1234.5", "7-"],
        ["1.234,5", "-7,0"],
        ["1\N{NO-BREAK SPACE}234,5", "-7"],
        ["1'234.5", "-7"],
        ["$1,234.50", "-$7.00"],
        ["1.234,50 €", "-7 €"],
        ["1234.5 kg", "-7kg"],
        ["Rs. 1,234.50", "Rs. -7"],
        [">1234.5", "<= -7"],
        ["123450%", "-700 %"],
        ["1,2345E+03", "-7"],
        ["\N{FULLWIDTH DIGIT ONE}234.5", "-7"],
    ],
)
def test_spellings_of_numbers(typed):
    assert cells(typed).numbers()[0].to_list() == [1234.5, -7]


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_money_reads_back_in_any_notation(cents, marks):
    typed = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert cells(typed, ";").numbers()[0].to_list() == [cent / 100 for cent in cents]


def test_a_mark_before_three_digits_is_settled_by_evidence_or_refused():
    assert cells(["1,234", "950"]).numbers()[0][0] == 1234
    assert cells(["1.234", "950"]).numbers()[0][0] == 1.234
    assert cells(["1.234", "950"], ";", beside=["0,5", "2"]).numbers()[0][0] == 1234
    assert cells(["1.234", "950"], ";", decimal=",").numbers()[0][0] == 1234
    assert cells(["1,234", "9,500"], ";").numbers()[0][0] == 1.234
    with pytest.raises(ValueError, match=r"Column 'x', row 2: '1.234' .* --decimal"):
        cells(["950", "1.234"], ";").numbers()


@pytest.mark.parametrize(
    "typed",
    [["9:30", "NA"], ["09:30:00", None], [dt.time(9, 30), None], [dt.timedelta(hours=9.5), None]],
)
def test_times_are_hours(typed):
    assert cells(typed).numbers()[0].to_list() == [9.5, None]


def test_a_models_mark_counts_only_where_the_new_file_does_not_speak_against_it():
    assert cells(["1.234"], ";").numbers(usual_mark=",")[0][0] == 1234
    for separator, usual in [",,", ";."]:
        with pytest.raises(ValueError, match="--decimal"):
            cells(["1.234"], separator).numbers(usual)


def test_words_for_missing_values():
    typed = ["1", "NA", " ? ", "", None, "n/a", "NaN", "#DIV/0!", "None", "-999.0", "tbc"]
    assert cells(typed, missing=["-999", "TBC"]).numbers()[0].to_list() == [1] + [None] * 10


@pytest.mark.parametrize("stray", ["ten", "5k", "€3", "1,5", "1.2.3", "inf", "~4"])
def test_a_stray_among_numbers_is_named(stray):
    typed = ["$1.5", "$2.5", stray] if stray == "€3" else ["1.5", "2.5", stray]
    with pytest.raises(ValueError, match=f"Column 'x', row 3: '{stray}' .*--missing"):
        cells(typed).numbers()


@pytest.mark.parametrize(
    "typed",
    [
        *("2024-01-31", "2024/1/31", "20240131", "31/01/2024", "1/31/2024", "1/31/24"),
        *("31.01.2024", "31.01.24", "31 Jan 2024", "31-JAN-24", "January 31st, 2024"),
        *("Wed, 31 Jan 2024", "2024-01-31 12:00 AM", "2024-01-31T02:00:00+02:00"),
    ],
)
def test_spellings_of_dates(typed):
    days = (dt.date(2024, 1, 31) - dt.date(1970, 1, 1)).days
    assert cells([typed, "NA"]).dates()[0].to_list() == [days, None]


@given(st.lists(st.datetimes(dt.datetime(1000, 1, 1)), min_size=1), st.sampled_from([10, 16, 26]))
def test_iso_dates_read_the_same_beside_a_gap(moments, length):
    typed = [moment.isoformat()[:length] for moment in moments]
    assert cells(typed).dates()[0].equals(cells([*typed, "NA"]).dates()[0].head(-1))


@given(st.lists(st.none() | st.text("aZ é\u0301\t\xa0\N{FULLWIDTH DIGIT ONE}", max_size=5)))
def test_a_column_is_tidied_as_each_cell_would_be(typed):
    found = tidy(pl.Series(typed, dtype=pl.String)).str.to_lowercase()
    assert found.to_list() == [cell and fold(cell) for cell in typed]


def test_the_order_of_day_and_month_is_never_guessed():
    typed = ["01/01/1970", "01/02/1970"]
    with pytest.raises(ValueError, match=r"row 2: '01/02/1970' .*--dates day-first"):
        cells(typed).dates()
    assert cells(typed, dates="day-first").dates()[0].to_list() == [0, 31]
    assert cells([*typed, "01/13/1970"]).dates()[0].to_list() == [0, 1, 12]
    with pytest.raises(ValueError, match="row 2: '2023-02-30' is not a date"):
        cells(["2023-02-28", "2023-02-30"]).dates()
