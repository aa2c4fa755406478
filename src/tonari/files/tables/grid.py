"""What every file format is turned into: named columns, and blocks of numbered rows."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tonari.files.tables.cells import PADDING
from tonari.files.tables.limits import MAX_CELL_CHARACTERS, long_cell
from tonari.files.tables.messages import Decision


@dataclass(frozen=True)
class Dialect:
    """How a file writes its cells, so that an output can suit the same spreadsheet.

    `decimal` is None if the file's first rows do not show it. `bom` says that the file came from
    a program that will not recognise UTF-8 without a byte-order mark.
    """

    delimiter: str = ","
    decimal: str | None = "."
    bom: bool = False


class Expected(NamedTuple):
    """What the caller knows before the file is opened, which helps to find sheet and header."""

    names: Collection[str] = ()
    training: bool = True
    # Whether a table that gives no evidence either way has a header.
    header: bool = True


class Block(NamedTuple):
    """Consecutive rows, and the number that a spreadsheet would show beside each."""

    cells: pl.DataFrame
    rows: NDArray[np.int64]

    def keep(self, mask: NDArray[np.bool_]) -> "Block":
        """The rows where `mask` is true."""
        return self if mask.all() else Block(self.cells.filter(mask), self.rows[mask])


class NotPlainError(Exception):
    """A column that began with plain numbers holds something else further down."""


@dataclass
class Grid:
    """An open table.

    `blocks(floats)` reads it from the top and gives at least one block. Cells that the file holds
    as text stay text, except in the columns `floats`, some of `plain`: that is a short cut, which
    raises `NotPlainError` if it does not work out.
    """

    names: list[str]
    blocks: Callable[[Collection[str]], Iterator[Block]]
    # The names as the file gives them, blank or repeated; None if it gives none.
    header: list[str] | None
    dialect: Dialect = field(default_factory=Dialect)
    decisions: list[Decision] = field(default_factory=list)
    # Columns whose first rows hold only plain numbers.
    plain: Collection[str] = ()
    # How many columns at the right have no name and begin empty, as trailing delimiters make.
    padding: int = 0
    # The label column, in a format that says which it is.
    target: str | None = None
    # The share of the file that has been read, given the number of the last row so far.
    share_read: Callable[[int], float] = lambda row: 1.0

    @property
    def real_names(self) -> list[str]:
        """The names without the padding."""
        return self.names[: len(self.names) - self.padding]

    def whole(self, floats: Collection[str] = ()) -> Block:
        """All rows at once."""
        try:
            blocks = list(self.blocks(floats))
        except NotPlainError:
            blocks = list(self.blocks(()))
        if len(blocks) == 1:
            return blocks[0]
        cells = pl.concat([block.cells for block in blocks], rechunk=False)
        return Block(cells, np.concatenate([block.rows for block in blocks]))


def numbered(cells: pl.DataFrame, first: int) -> Block:
    """A block whose rows count up from `first`. Refuses a cell that is too long."""
    if text := [cells.to_series(at) for at, dtype in enumerate(cells.dtypes) if dtype == pl.String]:
        flat = pl.concat(text)
        for index in (flat.str.len_bytes() > MAX_CELL_CHARACTERS).arg_true():
            if len(flat[index]) > MAX_CELL_CHARACTERS:
                raise long_cell(first + index % cells.height)
    return Block(cells, np.arange(first, first + cells.height, dtype=np.int64))


def without_blank_rows(block: Block) -> Block:
    """The rows that have something in some cell."""
    # Nearly always the first column that is tried clears every row, and numbers are quickest.
    dtypes = block.cells.dtypes
    tried = dtypes.index(pl.Float64()) if pl.Float64 in dtypes else 0
    suspects = _is_blank(block.cells.to_series(tried)).arg_true()
    if suspects.is_empty():
        return block
    rest = block.cells[suspects].get_columns()
    blank = np.ones(len(suspects), dtype=bool)
    for is_text in (False, True):
        if alike := [column for column in rest if (column.dtype == pl.String) == is_text]:
            blank &= _is_blank(pl.concat(alike)).to_numpy().reshape(len(alike), -1).all(axis=0)
    mask = np.ones(block.cells.height, dtype=bool)
    mask[suspects.to_numpy()[blank]] = False
    return block.keep(mask)


def _is_blank(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return (column.str.strip_chars(PADDING + "\x1a") == "").fill_null(True)
