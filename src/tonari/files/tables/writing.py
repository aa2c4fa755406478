"""Writing a table in batches, whole or not at all, in the format that its name asks for."""

import gzip
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import polars as pl

from tonari.files.atomic import STANDARD_STREAM, StrPath, atomic_write
from tonari.files.tables.cells import as_text
from tonari.files.tables.grid import Dialect
from tonari.files.tables.messages import TableError, quote
from tonari.files.tables.names import unique_names

_Sink = Callable[[pl.DataFrame], None]

_FORMULA = r"^\s*[-+=@＝＋－＠]"
# Signed numbers in any locale, and dashes that stand for "nothing": a spreadsheet runs neither.
_HARMLESS = r"^\s*(?:[-+]\p{Sc}?[0-9.,' \xa0\u202f]*(?:[eE][-+]?[0-9]+)?\s?[%\p{Sc}]?|-+)\s*$"
# Numbers that a spreadsheet gives back as they were: no leading zeros, and not too many digits.
_SHEET_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+][0-9]{1,2})?")
_UNWRITTEN = (".xls", ".xlsb", ".xlsm", ".ods", ".npy", ".npz", ".json", ".zip", ".bz2", ".xz")


class TableWriter:
    """Takes the rows of an output, batch by batch. Every batch has the same columns and types."""

    def __init__(self, sink: _Sink) -> None:
        self._sink = sink

    def write(self, cells: pl.DataFrame, extra: Mapping[str, Any] | None = None) -> None:
        """Write `cells` with the `extra` columns (arrays, lists or series) to their right.

        An extra column whose name is taken gets a number: prediction_2.
        """
        extra = extra or {}
        names = unique_names([*cells.columns, *extra])[cells.width :]
        added = [
            pl.Series(name, values) for name, values in zip(names, extra.values(), strict=True)
        ]
        # A column that happens to be all None in one batch must not change type in the next.
        self._sink(cells.hstack([c.cast(pl.String) if c.dtype == pl.Null else c for c in added]))


@contextmanager
def write_table(
    path: StrPath, *, inputs: Iterable[StrPath] = (), dialect: Dialect | None = None
) -> Iterator[TableWriter]:
    """Open an output, which appears only if the block ends normally.

    The name decides the format: .parquet, .xlsx, .tsv, and otherwise CSV; text may end in .gz, and
    "-" is standard output. Text is UTF-8 and follows the input's `dialect`. Raises `TableError`
    if the output cannot be written or is one of `inputs`; a `BrokenPipeError` passes unchanged.
    """
    dialect = dialect or Dialect()
    name = os.fspath(path).lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    is_text = suffix not in (".parquet", ".pq", ".xlsx")
    if suffix in _UNWRITTEN or (name.endswith(".gz") and not is_text):
        raise TableError(
            f"Cannot write {path}: the formats are .csv and .tsv (also .gz), .parquet and .xlsx."
        )
    try:
        with atomic_write(path, inputs) as file:
            if is_text:
                opened = _text_sink(file, name, suffix, dialect)
            else:
                opened = _sheet_sink(file, dialect) if suffix == ".xlsx" else _parquet_sink(file)
            with opened as sink:
                yield TableWriter(sink)
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = f"Cannot write {path}: {error.strerror}." if error.strerror else str(error)
        raise TableError(reason) from None


def _defused(column: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run as a formula, marked as text by a leading apostrophe."""
    if column.dtype.is_numeric():
        return column.fill_nan(None) if column.dtype.is_float() else column
    text = as_text(column)
    suspects = text.str.contains(_FORMULA).arg_true()
    if suspects.is_empty():
        return text
    suspects = suspects.filter(~text.gather(suspects).str.contains(_HARMLESS))
    return text.clone().scatter(suspects, "'" + text.gather(suspects))


@contextmanager
def _text_sink(file: IO[bytes], name: str, suffix: str, dialect: Dialect) -> Iterator[_Sink]:
    delimiter = dialect.delimiter
    if suffix in (".tsv", ".tab"):
        delimiter = "\t"
    elif delimiter == " " or (suffix == ".csv" and delimiter != ";"):
        delimiter = ";" if dialect.decimal == "," else ","
    at_top = True

    def sink(frame: pl.DataFrame) -> None:
        nonlocal at_top
        safe = pl.DataFrame([_defused(column) for column in frame.get_columns()])
        safe.columns = unique_names(_defused(pl.Series(frame.columns)))
        text = safe.write_csv(
            include_header=at_top,
            include_bom=at_top and dialect.bom and name != STANDARD_STREAM,
            separator=delimiter,
            decimal_comma=dialect.decimal == ",",
        )
        out.write(text.encode())
        at_top = False

    packed = name.endswith(".gz")
    with gzip.GzipFile("", "wb", 6, file, mtime=0) if packed else nullcontext(file) as out:
        yield sink


@contextmanager
def _parquet_sink(file: IO[bytes]) -> Iterator[_Sink]:
    # Polars writes Parquet only from a query, so the batches wait on disk and not in memory.
    with tempfile.TemporaryDirectory() as folder:
        parts: list[Path] = []

        def sink(frame: pl.DataFrame) -> None:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            frame.write_parquet(parts[-1], compression="lz4")

        yield sink
        whole = pl.scan_parquet(parts, glob=False) if parts else pl.LazyFrame()
        whole.sink_parquet(file)


@contextmanager
def _sheet_sink(file: IO[bytes], dialect: Dialect) -> Iterator[_Sink]:
    from xlsxwriter import Workbook

    written = 0

    def put(row: Iterable[object], is_header: bool = False) -> None:
        nonlocal written
        for at, value in enumerate(row):
            if isinstance(value, str) and not is_header:
                value = _as_sheet_number(value, dialect)
            if value is None:
                continue
            # The general `write` would turn text into formulas and links.
            write = sheet.write_string if isinstance(value, str) else sheet.write_number
            if write(written, at, value):
                raise TableError(
                    f"Row {written + 1}, cell {quote(str(value))} does not fit a workbook, which "
                    "holds 1,048,576 rows, 16,384 columns and 32,767 characters in a cell. "
                    "Write a .csv or .parquet file."
                )
        written += 1

    def sink(frame: pl.DataFrame) -> None:
        if not written:
            put(frame.columns, is_header=True)
        # Whole numbers go by way of text, so that those too long for a float stay exact.
        columns = [c.fill_nan(None) if c.dtype.is_float() else as_text(c) for c in frame]
        for row in pl.DataFrame(columns).iter_rows():
            put(row)

    with tempfile.TemporaryDirectory() as folder:
        settings = {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": folder}
        book = Workbook(file, settings)
        sheet = book.add_worksheet()
        # Closing the book packs every row, which nobody should wait for after an error or Ctrl-C.
        with sheet.row_data_fh:
            yield sink
            book.close()


def _as_sheet_number(text: str, dialect: Dialect) -> str | float:
    plain = text.translate(str.maketrans(",.", ".,")) if dialect.decimal == "," else text
    return float(plain) if _SHEET_NUMBER.fullmatch(plain) else text
