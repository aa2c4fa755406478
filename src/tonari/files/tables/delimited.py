"""CSV, TSV and their kin.

Polars splits the cells of regular text. It cannot say which row is wrong, and does not take a
space before a quotation mark or a lone CR, so such text goes to the standard library's reader.
"""

import csv
import gzip
import io
import mmap
import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO

import numpy as np
import polars as pl

from tonari.files.tables.cells import PADDING
from tonari.files.tables.codes import least_unpadded
from tonari.files.tables.decoding import Decoder
from tonari.files.tables.grid import (
    Block,
    Dialect,
    Expected,
    Grid,
    NotPlainError,
    numbered,
    without_blank_rows,
)
from tonari.files.tables.header import NUMBER_LIKE, Row, find_header, first_rows, usual_width
from tonari.files.tables.limits import MAX_CELL_CHARACTERS, long_cell
from tonari.files.tables.messages import Decision, TableError, counted, quote
from tonari.files.tables.numbers import decimal_mark
from tonari.files.tables.options import ReadOptions

_HEAD_BYTES = 1 << 20
# A piece is large enough to keep Polars's threads busy, and to hold many rows of a wide table.
PIECE_BYTES, _PIECE_BYTES_PER_COLUMN, _LARGEST_PIECE = 1 << 23, 1 << 12, 1 << 26
_LINE_END = re.compile(rb"\r\n?|\n")
_LONE_CR = re.compile(rb"\r(?!\n)")


def open_delimited(file: IO[bytes], options: ReadOptions, expected: Expected) -> Grid:
    """Work out the form of a text file from its first rows."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    decisions: list[Decision] = []
    decoder = Decoder(file, options.encoding, decisions)
    head = b""
    for piece in decoder.pieces(_HEAD_BYTES):
        head += piece
        if len(list(islice(_LINE_END.finditer(head), 10))) == 10:
            break
    text = head.decode()
    delimiter = options.delimiter or _find_delimiter(text, options, expected)
    if options.delimiter is None and delimiter not in ",\t":
        decisions.append(Decision("delimiter", f"Cells are separated by {quote(delimiter)}."))
    sample = first_rows(_records(text, delimiter, first=1), options)
    header = find_header(sample, options, expected)
    decisions += header.decisions

    names = header.names
    body = [row for row in sample[header.start :] if len(row) == len(names)]
    cells = pl.Series([cell for row in body for cell in row], dtype=pl.String)
    decimal = options.decimal or decimal_mark(cells)
    if options.decimal is None and decimal == ",":
        decisions.append(Decision("decimal", "Numbers have decimal commas."))
    # The columns that begin with plain numbers. Floats below its bound would hide a column's codes.
    plain: dict[str, float] = {}
    if body and (decimal == "." or (decimal is None and delimiter != ";")):
        is_plain = (cells == "") | cells.cast(pl.Float64, strict=False).is_not_null()
        by_column = is_plain.to_numpy().reshape(len(body), -1).all(axis=0)
        for at in np.flatnonzero(by_column):
            if (bound := least_unpadded([row[at] for row in body])) < np.inf:
                plain[names[at]] = bound

    above = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    list(islice(above, header.start))
    size = max(PIECE_BYTES, min(_PIECE_BYTES_PER_COLUMN * len(names), _LARGEST_PIECE))

    def blocks(floats: Collection[str]) -> Iterator[Block]:
        bounds = {name: plain[name] for name in floats if plain[name] > 0}
        for block in parsed(floats):
            if any((block.cells[name] < bound).any() for name, bound in bounds.items()):
                raise NotPlainError
            yield block

    def parsed(floats: Collection[str]) -> Iterator[Block]:
        schema = pl.Schema(
            {name: pl.Float64() if name in floats else pl.String() for name in names}
        )
        first = header.start + 1
        if floats and decoder.is_utf8:
            cells = _split_in_place(file, delimiter, schema, header.padding, above.line_num)
            if cells is not None:
                yield without_blank_rows(numbered(cells, first))
                return
        for piece in _after_lines(decoder.pieces(size), above.line_num):
            block = numbered(_split(piece, delimiter, schema, header.padding, first), first)
            first += block.cells.height
            yield without_blank_rows(block)
        if first == header.start + 1:
            yield numbered(pl.DataFrame(schema=schema), first)

    dialect = Dialect(delimiter, decimal, bom=decoder.encoding not in (None, "utf-8"))
    return Grid(names, blocks, header.written, dialect, decisions, plain, header.padding)


def _find_delimiter(text: str, options: ReadOptions, expected: Expected) -> str:
    """The delimiter that gives most rows the same width, and then the most numbers."""
    if declared := re.match(r'"?sep=([\t -!#-~])"?[,;\t]*[\r\n]', text):
        return declared[1]
    present = [delimiter for delimiter in "\t;|," if delimiter in text]
    if len(present) == 1 and text.count(present[0], 0, 10_000) >= text.count("\n", 0, 10_000):
        return present[0]
    best, best_score = ",", (0, 0.0)
    one_column = not expected.training and len(expected.names) == 1
    for delimiter in present if one_column else [*present, " "]:
        rows: list[Row] = []
        # A wrong delimiter makes cells too long or rows too wide; what was read so far counts.
        with suppress(TableError):
            rows = first_rows(_records(text, delimiter, first=1), options)
        width, agreeing = usual_width(row for row in rows if len(row) > 1)
        cells = [cell for row in rows[-10:] for cell in row[:100]]
        numbers = sum(NUMBER_LIKE.fullmatch(cell) is not None for cell in cells) / (len(cells) or 1)
        if delimiter == " " and (best_score[0] or not numbers):
            break
        if width and agreeing * 3 >= sum(map(any, rows)) and (agreeing, numbers) > best_score:
            best, best_score = delimiter, (agreeing, numbers)
    return best


def _after_lines(pieces: Iterator[bytes], lines: int) -> Iterator[bytes]:
    for piece in pieces:
        if lines:
            ends = [match.end() for match in islice(_LINE_END.finditer(piece), lines)]
            lines -= len(ends)
            piece = b"" if lines else piece[ends[-1] :]
        if piece:
            yield piece


def _records(text: str, delimiter: str, first: int, strict: bool = False) -> Iterator[Row]:
    """Rows as the standard library splits them. `first` is the number of the first."""
    escaped = re.escape(delimiter)
    if delimiter == " ":
        text = re.sub(r"(?<! ) +(?=[\r\n]|\Z)", "", text)
    elif strict:
        # Spaces belong to a cell, except outside its quotation marks.
        padded = rf'(?<![^{escaped}\r\n]) *+("(?:[^"]++|"")*+") *+(?=[{escaped}\r\n]|\Z)'
        text = re.sub(padded, r"\1", text)
    skip = delimiter == " " or not strict
    lines = io.StringIO(text, newline="")
    row = first
    try:
        for record in csv.reader(lines, delimiter=delimiter, skipinitialspace=skip, strict=strict):
            yield record
            row += 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise long_cell(row) from None
        raise TableError(
            f"Row {row} has a quotation mark that is never closed, or text after a closing one. "
            'Inside a quoted cell the mark is written twice ("").'
        ) from None


def _split(
    piece: bytes, delimiter: str, schema: pl.Schema, padding: int, first: int
) -> pl.DataFrame:
    """One row for each record of `piece`, blank ones included."""
    cells = _by_polars(piece, delimiter, schema) if _is_regular(piece, delimiter) else None
    if cells is not None:
        # No row is too long, so without quoted cells the right total means that none is too short.
        if _may_be_short(cells, padding) and (
            b'"' in piece or piece.count(delimiter.encode()) != cells.height * (cells.width - 1)
        ):
            deque(_checked(piece, delimiter, cells.width, padding, first), maxlen=0)
        return cells
    if pl.Float64 in schema.values():
        raise NotPlainError
    rows = list(_checked(piece, delimiter, len(schema), padding, first))
    return pl.DataFrame(rows, schema=schema, orient="row")


def _split_in_place(
    file: IO[bytes], delimiter: str, schema: pl.Schema, padding: int, skip: int
) -> pl.DataFrame | None:
    """A whole file that needs no care, split without being copied. None for any other file."""
    if isinstance(file, gzip.GzipFile):
        return None
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if len(content) < _HEAD_BYTES or not _is_regular(content, delimiter):
            return None
    file.seek(0)
    cells = _by_polars(file, delimiter, schema, skip)
    return None if cells is None or _may_be_short(cells, padding) else cells


def _by_polars(
    text: bytes | IO[bytes], delimiter: str, schema: pl.Schema, skip: int = 0
) -> pl.DataFrame | None:
    try:
        return pl.read_csv(
            text,
            has_header=False,
            skip_lines=skip,
            separator=delimiter,
            schema=schema,
            missing_columns="insert",
        )
    except (pl.exceptions.PolarsError, OSError):  # OSError: it began like a compressed stream.
        return None


def _is_regular(text: bytes | mmap.mmap, delimiter: str) -> bool:
    if delimiter == " " or (text.find(b"\r", 0) >= 0 and _LONE_CR.search(text)):
        return False
    if re.search(b'[%s\n]"[\r\n]*\\Z' % re.escape(delimiter.encode()), b"\n" + text[-8:]):
        return False  # Polars panics at a quoted cell that opens as the text ends.
    if text.find(b'"', 0) < 0 or text.find(b' "', 0) < 0:
        return True
    spaced = re.compile(b'[%s\n] +"' % re.escape(delimiter.encode()))
    return not (spaced.search(text) or re.match(b' +"', text))


def _may_be_short(cells: pl.DataFrame, padding: int) -> bool:
    """Polars fills a short row with nulls, which would hide a lost cell."""
    return cells.to_series(cells.width - padding - 1).has_nulls()


def _checked(
    piece: bytes, delimiter: str, width: int, padding: int, first: int
) -> Iterator[list[str | None]]:
    """Rows of exactly `width` cells. A row of one cell is a note, and is filled up."""
    for row, record in enumerate(_records(piece.decode(), delimiter, first, strict=True), first):
        size = len(record)
        too_short = 1 < size < width - padding and "".join(record).strip(PADDING)
        if too_short or "".join(record[width:]).strip(PADDING):
            raise TableError(
                f"Row {row} has {counted(size, 'cell')}, but the table has "
                f"{counted(width - padding, 'column')}. A cell that holds {quote(delimiter)} needs "
                "quotation marks. If the table itself was misjudged, give --delimiter or "
                "--header-row."
            )
        yield [cell or None for cell in record[:width]] + [None] * (width - size)
