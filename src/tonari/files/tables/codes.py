"""Codes that are written in digits, such as the postal code 01234.

Nobody pads an amount to three digits or more, so such a zero shows that the digits are a name.
Months and hours (01 to 12) and numbers with a decimal mark (007.5) are amounts all the same.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tonari.files.tables.cells import PADDING

MAX_CODE_DIGITS = 100
_DIGITS = re.compile(rf"^[0-9]{{3,{MAX_CODE_DIGITS}}}$")


def padded_code(column: pl.Series, values: NDArray[np.float64]) -> str | None:
    """A cell that shows its column to hold codes, if any does. `values` are the cells' numbers."""
    if column.dtype != pl.String:
        return None
    present = ~np.isnan(values)
    # One cell clears nearly every column.
    if not present.any() or not _DIGITS.match(column[int(present.argmax())].strip(PADDING)):
        return None
    cells = column.filter(present).str.strip_chars(PADDING)
    padded = cells.filter(cells.str.starts_with("0"))
    return padded[0] if len(padded) and cells.str.contains(_DIGITS.pattern).all() else None


def code_width(categories: Iterable[str]) -> int | None:
    """The length to which zeros pad those categories that are digits, if there is one."""
    codes = [word for word in categories if word.isascii() and word.isdecimal()]
    widths = set(map(len, codes))
    is_padded = len(widths) == 1 and min(codes).startswith("0")
    return max(widths) if is_padded and 1 < max(widths) <= MAX_CODE_DIGITS else None


def least_unpadded(first_cells: Sequence[str]) -> float:
    """For a column that begins so, a bound: a smaller number in it may have lost a leading zero."""
    cells = [cell for cell in first_cells if cell]
    if not cells or not all(map(_DIGITS.match, cells)):
        return -np.inf
    if any(cell.startswith("0") for cell in cells):
        return np.inf
    return float("1".ljust(len(cells[0]), "0")) if len(set(map(len, cells))) == 1 else -np.inf


def with_zeros(words: pl.Series, width: int | None) -> pl.Series:
    """Codes with their leading zeros back, since a spreadsheet drops them when it saves a file."""
    if width is None:
        return words
    return words.str.zfill(width).zip_with(words.str.contains("^[0-9]+$").fill_null(False), words)
