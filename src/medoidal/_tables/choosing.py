"""Choosing the columns to cluster, from the options and what each column holds."""

from dataclasses import replace

from medoidal._distances.places import find_place
from medoidal._distances.registry import table_traits
from medoidal._distances.traits import TEXT_COLUMNS, ColumnKind
from medoidal._tables.column_options import ColumnOptions
from medoidal._tables.inference import ColumnGuess, are_whole
from medoidal._tables.parsing.cells import TableParser
from medoidal._tables.parsing.text import fold
from medoidal._tables.phrases import listed
from medoidal._tables.recipe import Column
from medoidal._tables.sentences import are_sentences, word_weights
from medoidal._tables.series import timed_names

_CALENDAR = {"year", "quarter", "month", "week", "weekday", "day", "date", "time", "timestamp"}
_LEAST_STEPS = 5  # Fewer numbered columns show no pattern.


def choose_columns(
    parser: TableParser, guesses: list[ColumnGuess], column_options: ColumnOptions
) -> list[ColumnGuess]:
    """The columns to cluster. Text, and a column of lists, is clustered on its own."""
    metric, is_listed = column_options.metric, bool(column_options.columns)
    kinds, scale, _ = table_traits(metric)
    excused = {"identifier", "free text", "lists"} if is_listed else set()
    if scale != "scaled" or parser.table.source == "array":
        excused |= {"constant"}  # Unscaled, a column's place and its raw values matter.
    chosen = [
        guess
        for guess in guesses
        if guess.objection is None
        or (guess.objection in excused and (is_listed or guess.column.kind == "number"))
    ]

    if not is_listed:
        if scale != "scaled" and "text" not in kinds:
            chosen = _without_row_names(chosen, metric, parser.table.named)
        lists = _of_kind(guesses, "series" if "series" in kinds else "set")
        is_for_lists = "series" in kinds or scale == "flags"
        alone = (lists if is_for_lists else []) or _of_kind(chosen, "vector", "text")
        are_places = column_options.prefers_places and named_places([v.column for v in chosen])
        chosen = _places(chosen) if metric == "haversine" or are_places else alone or chosen
        if metric in ("auto", "cosine") and [v.column.kind for v in chosen] == ["category"]:
            chosen = _sentences_among(parser, guesses) or chosen  # The category is their topic.
        if timed_names([guess.column.name for guess in _of_kind(chosen, "number")]):
            chosen = [
                guess for guess in chosen if guess.column.kind != "date"
            ]  # It names a series.
        if kinds == TEXT_COLUMNS or not chosen:
            texts = [v for v in _of_kind(guesses, "text", "category") if _could_be_text(v)]
            chosen = alone or texts or _of_kind(guesses, "series", "set")
            chosen = chosen or (guesses if len(guesses) == 1 and not guesses[0].objection else [])
    if not chosen:
        reasons = [f"{v.column.name} ({v.objection or v.column.kind})" for v in guesses]
        detail = f", of {listed(reasons)}" if reasons else ""
        raise ValueError(f"No column is left to cluster{detail}. Name some with --columns.")

    is_text = kinds == TEXT_COLUMNS or (
        len(chosen) == 1
        and chosen[0].column.kind in ("text", "category")
        and not column_options.categorical
        and metric != "gower"
    )
    if len(chosen) > 1 and (is_text or _of_kind(chosen, "text", "vector", "series", "set")):
        alone = chosen if is_text else _of_kind(chosen, "text", "vector", "series", "set")
        raise ValueError(
            f"Text and lists are clustered one column at a time: name one of "
            f"{listed([v.column.name for v in alone])} with --columns. To count text as "
            "categories beside other columns, pass --categorical."
        )
    first = chosen[0].column
    if is_text and first.kind not in ("vector", "series", "set"):
        case = "upper" if parser.table.source == "sequences" else "lower"
        notation = None if parser.parse_options.keep_case else case
        column = Column(first.name, "text", first.position, notation)
        text = column.read(parser[column.name])
        if metric == "cosine" or (metric == "auto" and are_sentences(text)):
            return [ColumnGuess(replace(column, kind="sentences", words=word_weights(text)))]
        return [ColumnGuess(column, text)]
    if "series" in kinds and first.kind == "vector":
        return [ColumnGuess(replace(first, kind="series"))]
    are_places = len(chosen) == 2 and named_places([guess.column for guess in chosen])
    return _places(chosen) if metric == "haversine" or are_places else chosen


def _sentences_among(parser: TableParser, guesses: list[ColumnGuess]) -> list[ColumnGuess]:
    texts = [guess for guess in guesses if guess.objection == "free text"]
    return texts if len(texts) == 1 and are_sentences(parser[texts[0].column.name].text) else []


def _of_kind(guesses: list[ColumnGuess], *kinds: ColumnKind) -> list[ColumnGuess]:
    return [guess for guess in guesses if guess.column.kind in kinds]


def _without_row_names(chosen: list[ColumnGuess], metric: str, named: bool) -> list[ColumnGuess]:
    """Unscaled, a date or a year would outweigh the measurements that it only names."""
    numbers = [guess.column.name for guess in chosen if guess.column.kind == "number"]
    names = {guess.column.name for guess in chosen if guess.column.kind == "date"}
    if metric != "precomputed":
        names |= {name for name in numbers if fold(name) in _CALENDAR}
    if "series" in table_traits(metric).column_kinds:
        names |= _odd_ends([guess for guess in chosen if guess.column.name in numbers], named)
    if names.issuperset(numbers):
        return chosen
    return [guess for guess in chosen if guess.column.name not in names]


def _odd_ends(numbers: list[ColumnGuess], named: bool) -> set[str]:
    """The columns around a series that lack its steps' numbered names, or their fractions."""
    names = [guess.column.name for guess in numbers]
    are_numbered = [named and any(map(str.isdigit, name)) for name in names]
    # A constant may be the value from which every series starts.
    are_fine = [
        is_numbered or v.values is None or bool(v.objection) or not are_whole(v.values)
        for is_numbered, v in zip(are_numbered, numbers, strict=True)
    ]
    odd: set[str] = set()
    for are_steps, least in ((are_numbered, 0.8 * len(names)), (are_fine, len(names) - 1)):
        steps = [position for position, is_step in enumerate(are_steps) if is_step]
        if len(steps) >= max(_LEAST_STEPS, least):
            odd |= {*names[: steps[0]], *names[steps[-1] + 1 :]}
    return odd


def _could_be_text(guess: ColumnGuess) -> bool:
    is_named_id = guess.objection == "identifier" and fold(guess.column.name).endswith("id")
    return guess.objection in (None, "identifier", "free text") and not is_named_id


def named_places(columns: list[Column]) -> list[Column] | None:
    """The latitude and the longitude, if just one column of numbers has each name."""
    numbers = [column for column in columns if column.kind == "number"]
    place = find_place([fold(column.name) for column in numbers])
    return [numbers[position] for position in place] if place else None


def _places(chosen: list[ColumnGuess]) -> list[ColumnGuess]:
    by_name = {guess.column.name: guess for guess in chosen}
    numbers = [guess.column for guess in chosen if guess.column.kind == "number"]
    places = named_places(numbers) or numbers
    if len(places) != 2:
        raise ValueError("--metric haversine needs two columns: pass --columns LATITUDE,LONGITUDE.")
    return [by_name[column.name] for column in places]
