"""Excel and OpenDocument workbooks."""

import datetime
from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from tonari.files.tables.grid import Block, Dialect, Expected, Grid, without_blank_rows
from tonari.files.tables.header import Row, find_header, first_rows, row_with_names
from tonari.files.tables.limits import MAX_CELL_CHARACTERS, long_cell
from tonari.files.tables.messages import Decision, TableError, listing, quote
from tonari.files.tables.names import match_names
from tonari.files.tables.numbers import decimal_mark
from tonari.files.tables.options import ReadOptions


def open_workbook(file: IO[bytes], options: ReadOptions, expected: Expected) -> Grid:
    """Read the sheet that holds the table, with every cell as text."""
    try:
        book = CalamineWorkbook.from_filelike(file)
        sheet = _choose_sheet(book, options, expected)
        # Real numbers are written with the mark of the numbers that were typed as text.
        typed = [
            cell for row in sheet.to_python(nrows=500) for cell in row if isinstance(cell, str)
        ]
        decimal = options.decimal or decimal_mark(pl.Series(typed, dtype=pl.String)) or "."
        rows = list(_rows(sheet, decimal))
    except CalamineError as error:
        raise TableError(f"The file is not a workbook that can be read: {error}") from None
    for number, row in enumerate(rows, 1):
        if any(row) and max(map(len, row)) > MAX_CELL_CHARACTERS:
            raise long_cell(number)
    header = find_header(first_rows(rows, options), options, expected)
    decisions = header.decisions
    if options.sheet is None and len(book.sheet_names) > 1:
        message = f"Read the sheet {quote(sheet.name)} (--sheet overrides)."
        decisions.insert(0, Decision("sheet", message))
    # One stray cell far below the table makes a million empty rows, which are not worth building.
    kept = [at for at in range(header.start, len(rows)) if any(rows[at])]
    body = [[cell or None for cell in rows[at]] for at in kept]
    cells = pl.DataFrame(body, schema=dict.fromkeys(header.names, pl.String), orient="row")
    block = without_blank_rows(Block(cells, np.array(kept, dtype=np.int64) + 1))
    dialect = Dialect(decimal=decimal, bom=True)
    return Grid(
        header.names,
        lambda _: iter([block]),
        header.written,
        dialect,
        decisions,
        (),
        header.padding,
    )


def _choose_sheet(
    book: CalamineWorkbook, options: ReadOptions, expected: Expected
) -> CalamineSheet:
    names = book.sheet_names
    if options.sheet is not None:
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        name = (by_position | match_names([options.sheet], names)).get(options.sheet)
        if name is None:
            raise TableError(
                f"--sheet: there is no sheet {quote(options.sheet)}. "
                f"The sheets are {listing(names, most=30)}."
            )
        return book.get_sheet_by_name(name, load_merged_cells=False)
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in visible]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise TableError("The workbook is empty.")
    # Cover pages and notes are narrow, and do not have the columns that are looked for.
    sheets = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1] or sheets
    if len(sheets) > 1:
        sheets = [
            sheet
            for sheet in sheets
            if row_with_names(first_rows(_rows(sheet, "."), options), expected) is not None
        ] or sheets
    if len(sheets) > 1:
        raise TableError(
            f"The workbook has several tables: {listing([s.name for s in sheets], most=30)}. "
            "Choose one with --sheet."
        )
    return sheets[0]


def _rows(sheet: CalamineSheet, decimal: str) -> Iterator[Row]:
    """Every row from the sheet's first, without the empty columns at its left."""
    top, _ = sheet.start or (0, 0)
    blank = [""] * sheet.width
    yield from [blank] * top
    for row in sheet.to_python():
        yield blank if row == blank else [_text(value, decimal) for value in row]


def _text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ")
    return str(value)
