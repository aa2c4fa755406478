"""What each column of a training table is: numbers, categories, or something to leave out."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from tonari.files.tables.cells import MARKERS, as_words, distinct
from tonari.files.tables.identifiers import identifier_kind, named_as, named_as_id
from tonari.files.tables.numbers import Numbers

NUMBER, CATEGORY = "number", "category"

LEFT_OUT = {
    "counter": "row counter",
    "id": "id",
    "text": "free text, or too many different values",
    "date": "dates or times",
    "constant": "the same in every row",
    "empty": "empty",
}

_DATE = re.compile(
    r"^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2})(?:[ T].*)?$|^\d\d?:\d\d:\d\d"
)
# A date that has lost its format shows as a spreadsheet's count of days. These are 1927 and 2099.
_FIRST_DAY, _LAST_DAY = 10_000, 73_000
_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha"}
# An id is mostly distinct from its first rows on, which spares sorting the other columns.
_GLANCE = 200


def holds_numbers(name: str, numbers: Numbers, place: int, cells: pl.DataFrame) -> bool:
    """Whether a column is meant as numbers, so that any words in it are mistakes."""
    flaws = numbers.flaws.get(name)
    if flaws is None or not flaws.words.size:
        return True
    values = numbers.values[place]
    values = values[~np.isnan(values)]
    words = flaws.words.size
    if words <= max(1, len(values) // 20):
        return len(values) > words
    if len(values) + flaws.near <= words - flaws.near:
        return False
    # Many words: either a few stand-ins ("unknown") among measurements, or codes (1, 2, 3+, A7).
    different_words = cells[name].gather(flaws.words).n_unique()
    different_numbers = len(np.unique(values))
    if words - flaws.near <= (len(values) + flaws.near) // 20:
        return different_words + different_numbers > 10
    return different_words <= 5 and different_numbers > 10


def number_kinds(
    numbers: Numbers,
    numeric: Collection[str],
    header: dict[str, str],
    first: str,
    labels: pl.Series,
) -> Iterator[tuple[str, str]]:
    """The `numeric` columns that are not measurements, each with what it is instead.

    `header` gives the header cell of each column, and `first` is the table's first column.
    """
    low, high, _ = numbers.summary
    glance = np.sort(numbers.values[:, :_GLANCE], axis=1)
    whole = ((glance == np.floor(glance)) | np.isnan(glance)).all(axis=1)
    varied = (glance[:, 1:] > glance[:, :-1]).sum(axis=1) + 1 >= 0.8 * (~np.isnan(glance)).sum(
        axis=1
    )
    for place, name in enumerate(numbers.names):
        if name not in numeric:
            continue
        written = header.get(name)
        if not low[place] < high[place]:
            yield name, "empty" if np.isnan(low[place]) else "constant"
        elif _FIRST_DAY <= low[place] < high[place] <= _LAST_DAY and named_as(name, _DATE_WORDS):
            yield name, "date"
        elif whole[place] and (varied[place] or named_as_id(name)):
            if kind := identifier_kind(numbers.values[place], written, name == first, labels):
                yield name, kind
            elif named_as_id(name):
                yield name, CATEGORY  # Such as store_id: its values are names, not amounts.


def text_kind(column: pl.Series) -> str:
    """`CATEGORY`, or the reason to leave a column of words out."""
    words = as_words(column, MARKERS)
    present = len(words) - words.null_count()
    values = distinct(words)
    if len(values) <= 1:
        # One word or nothing, as in a column of ticks, does tell rows apart.
        return "constant" if as_words(column).n_unique() == 1 else CATEGORY
    if all(map(_DATE.match, values)):
        return "date"
    nearly_unique = present >= 6 and len(values) >= 0.9 * present
    many = len(values) > 20
    if nearly_unique or (many and len(values) * 2 > present):
        return "id" if nearly_unique and not any(" " in value for value in values) else "text"
    sentences = sum(value.count(" ") >= 7 for value in values) * 2 > len(values)
    return "text" if many and sentences else CATEGORY
