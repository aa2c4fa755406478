"""Cells as text, and the texts that mean "missing"."""

import unicodedata
from collections.abc import Collection

import polars as pl

from tonari.files.tables.messages import TableError, quote

# These mean "missing" wherever they stand.
SURE_MARKERS = frozenset(
    {"?", "N/A", "n/a", "NaN", "<NA>", "NULL", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# Among numbers these mean "missing" too. Among words they may be words: NA is Namibia.
DOUBTFUL_MARKERS = frozenset(
    {"NA", "na", "N.A.", "n.a.", "nan", "null", "Null", "None", "none", "missing", "Missing"}
    | {"-", "--", "–", "—", "."}
)
MARKERS = SURE_MARKERS | DOUBTFUL_MARKERS

# Spaces of several widths, and the NULs that fixed-width exports leave.
PADDING = " \t\r\n\0\xa0\u200b\u3000\ufeff"


def as_text(column: pl.Series) -> pl.Series:
    """A column of any simple type as a spreadsheet would show it: 3.0 is "3"."""
    if column.dtype == pl.String:
        return column
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise TableError(
            f"Column {quote(column.name)} holds values of type {column.dtype}, "
            "which are neither numbers nor text. Leave it out with --ignore."
        ) from None


def as_words(column: pl.Series, missing: Collection[str] = ()) -> pl.Series:
    """Labels or categories: without padding, with accents composed, and null where missing."""
    text = as_text(column)
    changes = {}
    for cell in distinct(text):
        word = unicodedata.normalize("NFC", cell.strip(PADDING)).replace("\xa0", " ")
        if word != cell or not word or word in missing:
            changes[cell] = None if not word or word in missing else word
    return text.replace(changes) if changes else text


def distinct(text: pl.Series) -> list[str]:
    """The different texts in a column, in no order."""
    # A Polars query costs as much as hashing a thousand cells, which tells in a wide table.
    cells = set(text.to_list() if len(text) < 1000 else text.unique().to_list())
    return list(cells - {None})
