"""Inferring what one column holds, and whether it says anything about which rows are alike."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import polars as pl

from medoidal._distances.traits import ColumnKind
from medoidal._tables.parsing.cells import Cells
from medoidal._tables.parsing.clocks import zeroed_clocks
from medoidal._tables.parsing.dates import is_date
from medoidal._tables.parsing.lists import as_lists, holds_numbers, may_be_answers
from medoidal._tables.parsing.numbers import bare_numbers, is_number, is_quantity
from medoidal._tables.parsing.text import fold
from medoidal._tables.recipe import Column

_SAMPLE_ROWS = 2_000  # A form that 1 cell in 200 has is all but sure to be among these.
_FEW_LEVELS = 20  # This many different cells may be categories, however few the rows.
_MOST_UNITS = 8  # With more endings than this, as in 1234 AB, the cells are codes.
_SURE_AMOUNT = r"^[^<>]*(\p{Sc}[^+]*|[0-9] ?(usd|eur|gbp|chf|kg|mg| g|lbs?|oz|[kcm]m|mi|ft|°[cf]))$"
_ID_NAME = re.compile(
    r"(^|[\W_])(id|uuid|guid|identifier|ssn|isbn|iban|ean|upc|barcode)$|^id[\W_]|[\W_]key$"
    r"|^unnamed: \d+$|^__(index_level_\d+|null_dask_index)__$"
)
_CAMEL_ID_NAME = re.compile(r"[a-z](ID|Id)$")
_PHONE_NAME = re.compile(r"(^|[\W_])(phone|telephone|fax)$|phone[\W_]*(number|no\.?)$")
# These names mark an identifier only where the values count up, or nearly all differ.
_LIKELY_ID_NAME = re.compile(
    r"^(index|row|key|number)$|(^|[\W_])(no|nr)\.?$|#$"
    r"|(user|cust|customer|client|member|person|patient|student|emp|employee|subject|name|account"
    r"|order|invoice|ticket|receipt|policy|card|serial|part|item|product|store|case|record|row"
    r"|object|session|transaction|sample|reference|tracking)[\W_]*(id|number|num|no)$"
)
# So end the names of measurements too: thyroid, reynolds_number.
_DOUBTFUL_NAME = re.compile(r"(id|number|num)$")
_LONG_CODE = 1e10  # Few measurements have eleven digits in every row.
_CODE_NAME = re.compile(r"(^|[\W_])(zip|zipcode|postcode|postalcode|plz|(?<!of.)code)$")
_DATE_NAME = re.compile(r"date|day|datum|time")
_REGIONS = {"emea", "apac", "latam", "eu"}
BOUNDS_NOTE = "Read bounds such as <0.01 as the number that they name: {} (--missing)."
YES, NO = {"yes", "y", "true", "t", "x"}, {"no", "n", "false", "f", ""}


@dataclass(frozen=True)
class ColumnGuess:
    """A column's reading, and the reason to leave it out unless the user asks for it."""

    column: Column
    values: pl.Series | None = None  # Read already, on the way to the guess.
    objection: str | None = None
    notes: list[str] = field(default_factory=list)  # With {} for the columns that share them.


def guess_column(cells: Cells, position: int, kind: ColumnKind | None, wanted: bool) -> ColumnGuess:
    """Read a column as `kind`, or as what it seems to hold. A `wanted` one is never a mere name."""
    column = Column(cells.name, kind or "text", position)
    if (lists := as_lists(cells.typed)) is not None:
        return _guess_lists(column, lists)
    if cells.typed.dtype.is_nested() or cells.typed.dtype in (pl.Binary, pl.Object):
        return ColumnGuess(column, objection="nested")
    name = fold(cells.name)
    if not (wanted or kind) and _is_named_identifier(cells, name):
        return ColumnGuess(column, objection="identifier")

    notes = []
    if kind is None:
        kind, note = _guess_kind(cells, name)
        notes += [note] if note else []
    if kind == "category":
        guess = _guess_categories(cells, replace(column, kind=kind), column.kind == kind)
        return replace(guess, notes=notes + guess.notes)

    if kind == "date":
        values, order = cells.dates()
        return ColumnGuess(replace(column, kind=kind, notation=order), values, _sameness(values))

    values, mark = cells.numbers()
    cells.refuse_percents_among_numbers()
    objection = _sameness(values)
    if column.kind != kind and not objection:
        if cells.plain_numbers is None:
            cells.refuse_answers()
        if cells.unit is None and are_whole(values):
            objection, notes = _guess_identifier(values, name)
    notes += [BOUNDS_NOTE] if cells.has_bounds else []
    column = replace(column, kind=kind, notation=mark, unit=cells.unit)
    return ColumnGuess(column, values, objection, notes)


def _is_named_identifier(cells: Cells, name: str) -> bool:
    """Whether the name says so, and the cells do not speak against it."""
    is_id = _ID_NAME.search(name) or _CAMEL_ID_NAME.search(cells.name)
    if not is_id and not _PHONE_NAME.search(name):
        return False
    sample = _sample(cells)
    if sample.plain_numbers is not None and not are_whole(sample.plain_numbers):
        return False
    return bool(is_id) or sample.typed.n_unique() > min(_FEW_LEVELS, len(sample.typed) / 2)


def _sample(cells: Cells) -> Cells:
    filled = cells.typed.drop_nulls()
    step = -(-len(filled) // _SAMPLE_ROWS)
    return cells if step <= 1 else Cells(cells.parser, filled.gather_every(step))


def _guess_kind(cells: Cells, name: str) -> tuple[ColumnKind, str | None]:
    """The kind, and a note if it may surprise."""
    typed = cells.typed
    if typed.dtype in (pl.Date, pl.Datetime):
        return "date", None
    if typed.dtype in (pl.Boolean, pl.Categorical, pl.Enum) or not typed.count():
        return "category", None
    sample = _sample(cells)
    if _DATE_NAME.search(name) and is_date(sample.words.drop_nulls()).all():
        return "date", None

    words = None
    if sample.plain_numbers is None or not sample.plain_numbers.count():
        words = sample.words.drop_nulls() if sample.words.count() else cells.words.drop_nulls()
        if may_be_answers(words) and not is_number(words).all():  # Such as 1,2,3.
            return "category", None
    if words is None or _mostly(words, is_number(bare_numbers(zeroed_clocks(words)))):
        if _CODE_NAME.search(name) or _are_padded_codes(sample):
            return "category", "Read as codes, and so as categories: {} (--numeric)."
        return "number", None
    if not words.str.contains("[0-9]").any():
        return "category", None
    dates, numbers = is_date(words), is_number(words)
    # Numbers among dates are often a spreadsheet's day counts. Reading them as dates names one.
    if _mostly(words, dates) or (dates.any() and (dates | numbers).all()):
        return "date", None
    if _are_measurements(words) and not _CODE_NAME.search(name):
        return "number", None  # Reading them names the cell that is in the way.
    if numbers.sum() > len(words) / 2:
        return "category", "Read as categories, with many words among the numbers: {} (--numeric)."
    if words.filter(is_quantity(words)).n_unique() > max(3, words.n_unique() / 2):
        return "category", "Read as categories, being no numbers in one unit: {} (--ordered)."
    return "category", None


def _are_measurements(words: pl.Series) -> bool:
    """Whether these are amounts in a few units, or decimals among remarks, and so no labels."""
    amounts = words.filter(is_quantity(words))
    is_varied = words.n_unique() > min(_FEW_LEVELS, len(words) / 2)
    if len(amounts) >= 0.9 * len(words):
        n_units = amounts.str.replace_all(r"[-+0-9.,() ]", "").n_unique()
        return n_units <= _MOST_UNITS and (is_varied or amounts.str.contains(_SURE_AMOUNT).all())
    return is_varied and amounts.str.contains(r"^-?[0-9]+[.,][0-9]+$").sum() > len(words) / 2


def _mostly(words: pl.Series, fits: pl.Series) -> bool:
    """Whether the cells that do not fit are strays, and no sign of a column of labels."""
    if not fits.any():
        return False
    share = fits.sum() / len(fits)
    n_values, n_strays = words.filter(fits).n_unique(), words.filter(~fits).n_unique()
    return (
        share >= 0.9
        or (n_strays == 1 and share >= 0.5)
        or (n_strays <= 5 and n_values >= 2 * n_strays + 2)
    )


def _are_padded_codes(sample: Cells) -> bool:
    """Whole numbers of one length, some with zeros in front: 00123. Months, 01 to 12, are not."""
    typed = sample.typed
    if typed.dtype != pl.String or not typed.str.contains(r"^\s*'?0[0-9]{2,}\s*$").any():
        return False
    return bool(sample.words.drop_nulls().str.contains(r"^'?[0-9 -]+$").all())


def _sameness(values: pl.Series) -> str | None:
    return "empty" if not values.count() else "constant" if values.min() == values.max() else None


def are_whole(values: pl.Series) -> bool:
    """Whether no number has a fraction."""
    is_head_whole = ((head := values.head(100)) == head.round()).all()
    return is_head_whole and (values == values.round()).all()


def _guess_identifier(values: pl.Series, name: str) -> tuple[str | None, list[str]]:
    """The objection to a column that numbers its rows, or a note on one that only may."""
    filled, is_named = values.drop_nulls(), _LIKELY_ID_NAME.search(name)
    if len(filled) < 5:
        return None, []
    if is_named and (filled.diff() == 1).sum() >= 0.8 * len(filled):
        return "identifier", []
    if (n_distinct := filled.n_unique()) < 0.9 * len(filled):
        return None, []
    low, high = filled.to_numpy().min(), filled.to_numpy().max()
    is_run = high - low + 1 == len(values) == n_distinct
    if is_named or (is_run and (len(values) > 20 or (low <= 1 and values.is_sorted()))):
        return "identifier", []
    if _DOUBTFUL_NAME.search(name) or _LONG_CODE <= low <= high < 10 * low:
        return None, ["Read as measurements, though they may be identifiers: {} (--ignore)."]
    return None, []


def _guess_categories(cells: Cells, column: Column, is_asked_for: bool) -> ColumnGuess:
    if not is_asked_for and cells.typed.n_unique() > max(1000, 0.6 * cells.typed.count()):
        return ColumnGuess(replace(column, kind="text"), objection=_too_varied(cells))

    counts = cells.text.drop_nulls().alias("label").value_counts()
    spellings: dict[str, Counter[str]] = {}
    for label, count in counts.sort("label").iter_rows():
        spellings.setdefault(cells.key(label), Counter())[label] = count
    gaps = [key for key in spellings if fold(key) in cells.parser.gaps]
    notes = []
    if "NA" in spellings.get(cells.key("NA"), ()) and _na_is_a_code(
        cells, set(spellings) - {*gaps}
    ):
        gaps = [key for key in gaps if key != cells.key("NA")]
        notes.append("NA is a code like the others in {} (--missing NA).")
    groups = [group for key, group in spellings.items() if key not in gaps]
    levels = [group.most_common(1)[0][0] for group in groups]
    n_filled = sum(group.total() for group in groups)

    is_varied = len(levels) > max(_FEW_LEVELS, n_filled / 2) or 2 < len(levels) == n_filled
    is_prose = len(levels) > _FEW_LEVELS and sum(map(len, levels)) > 60 * len(levels)
    if not is_asked_for and (is_varied or is_prose) and not may_be_answers(cells.words):
        return ColumnGuess(replace(column, kind="text"), objection=_too_varied(cells))
    if len(levels) == 1 and fold(levels[0]) in YES and cells.text.null_count():
        levels.append("")  # A column of ticks, in which an empty cell means no.
    if any(len(group) > 1 for group in groups):
        notes.append("Merged categories that differ only in how they are typed: {} (--keep-case).")
    column = replace(column, levels=levels)
    values = column.read(cells)
    return ColumnGuess(column, values, _sameness(values), notes)


def _na_is_a_code(cells: Cells, others: set[str]) -> bool:
    """Among two-letter codes NA is Namibia, and among sales regions it is North America."""
    if "na" in map(fold, cells.parser.parse_options.missing):
        return False
    codes = [key for key in map(fold, others) if len(key) == 2 and key.isalpha()]
    is_among_codes = len(codes) >= max(2, 0.8 * len(others))
    return is_among_codes or not _REGIONS.isdisjoint(map(fold, others))


def _too_varied(cells: Cells) -> str:
    head = Cells(cells.parser, cells.typed.drop_nulls().head(_SAMPLE_ROWS)).text
    spaces = head.str.count_matches(" ")
    return "free text" if spaces.sum() >= 3 * spaces.count() else "identifier"


def _guess_lists(column: Column, lists: pl.Series) -> ColumnGuess:
    if isinstance(lists.dtype, pl.List) and lists.dtype.inner.is_nested():
        return ColumnGuess(column, objection="nested")
    if not holds_numbers(lists):
        return ColumnGuess(replace(column, kind="set"), objection="lists")
    lengths = lists.list.len().drop_nulls()
    if len(lengths) and (lengths == lengths.mode().min()).sum() >= 0.9 * len(lengths):
        return ColumnGuess(replace(column, kind="vector"))
    return ColumnGuess(replace(column, kind="series"), objection="lists")
