"""Codes that are written in digits, such as the postal code 01234.

Nobody pads an amount to three digits or more, so such a zero shows that the digits are a name.
Months and hours (01 to 12) and numbers with a decimal mark (007.5) are amounts all the same.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tonari.files.tables.cells import PADDING

MAX_CODE_DIGITS = 100
_DIGITS = re.compile(rf"^[0-9]{{3,{MAX_CODE_DIGITS}}}$")


class Codes(NamedTuple):
    """A cell with a leading zero, and the number of digits if every cell has the same."""

    example: str
    width: int | None


def find_codes(column: pl.Series, values: NDArray[np.float64]) -> Codes | None:
    """What shows a column to hold codes, if anything does. `values` are its cells as numbers."""
    if column.dtype != pl.String:
        return None
    present = ~np.isnan(values)
    # One cell clears nearly every column.
    if not present.any() or not _DIGITS.match(column[int(present.argmax())].strip(PADDING)):
        return None
    cells = column.filter(present).str.strip_chars(PADDING)
    padded = cells.filter(cells.str.starts_with("0"))
    if padded.is_empty() or not cells.str.contains(_DIGITS.pattern).all():
        return None
    widths = cells.str.len_bytes().unique()
    return Codes(padded[0], widths[0] if len(widths) == 1 else None)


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
