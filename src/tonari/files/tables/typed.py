"""Formats whose columns have types: Parquet, .npy and .npz."""

import math
import subprocess
import sys
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tonari.files.tables.grid import Block, Expected, Grid, numbered
from tonari.files.tables.limits import check_width
from tonari.files.tables.messages import Decision, TableError, listing, quote
from tonari.files.tables.names import position_name, unique_names
from tonari.files.tables.options import ReadOptions

# Cells in one block: 64 MB as float64.
BLOCK_CELLS = 1 << 23
_LABEL_ARRAYS = ("y", "Y", "labels", "label", "target")
_TRIAL = """
import sys, polars as pl
try:
    pl.scan_parquet(sys.stdin.buffer).sink_batches(lambda batch: None)
except pl.exceptions.PanicException:
    sys.exit(3)
"""


def _block_starts(height: int, width: int) -> range:
    return range(0, max(height, 1), max(BLOCK_CELLS // width, 1))


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """Report whatever a damaged file makes a parser raise, which is of many types."""
    try:
        yield
    except TableError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        if "pickle" in reason or "Python objects" in reason:
            reason = "it holds Python objects, which are never loaded. Save numbers or text."
        raise TableError(f"The {kind} file cannot be read: {reason}") from None


def _try_parquet(file: IO[bytes]) -> None:
    """Polars trusts the sizes in a file and aborts on false ones, so another process goes first."""
    trial = subprocess.run([sys.executable, "-P", "-c", _TRIAL], stdin=file, capture_output=True)
    file.seek(0)
    if trial.returncode not in (0, 1):  # 1 is an ordinary error, which the real read will word.
        raise TableError("The Parquet file cannot be read: it is damaged.")


def open_parquet(file: IO[bytes]) -> Grid:
    """A Parquet file. A column of lists of numbers, such as embeddings, becomes many columns."""
    _try_parquet(file)
    with _reading("Parquet"):
        frame = pl.scan_parquet(file)
        schema = frame.collect_schema()
        check_width(len(schema))
        height = frame.select(pl.len()).collect().item()
        sizes = {
            at: frame.select(pl.nth(at).cast(pl.List(dtype.inner)).list.len().max())
            .collect()
            .item()
            for at, dtype in enumerate(schema.dtypes())
            if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_float()
        }
    check_width(len(schema) + sum(size - 1 for size in sizes.values() if size))
    written = [
        part
        for at, name in enumerate(schema)
        for part in [f"{name}_{n + 1}" for n in range(sizes.get(at) or 0)] or [name.strip()]
    ]
    if not written:
        raise TableError("The file is empty.")
    names = unique_names(written)

    def blocks(_: Collection[str]) -> Iterator[Block]:
        starts = _block_starts(height, len(names))
        for start in starts:
            with _reading("Parquet"):
                stored = frame.slice(start, starts.step).collect().get_columns()
            parts = [part for at, c in enumerate(stored) for part in _spread(c, sizes.get(at))]
            yield numbered(pl.DataFrame(dict(zip(names, parts, strict=True))), start + 1)

    return Grid(names, blocks, written, share_read=lambda row: row / height)


def _spread(column: pl.Series, size: int | None) -> list[pl.Series]:
    """A column of lists as `size` columns, or any other column as it is."""
    if not size:
        return [column]
    lists = column.arr.to_list() if column.dtype == pl.Array else column
    if (lists.list.len() != size).any():
        raise TableError(f"The lists in column {quote(column.name)} differ in length.")
    return lists.list.to_array(size).arr.to_struct().struct.unnest().get_columns()


def open_npy(file: IO[bytes]) -> Grid:
    """One array, mapped and not loaded."""
    with _reading(".npy"):
        version = np.lib.format.read_magic(file)
        read_header = (
            np.lib.format.read_array_header_1_0
            if version == (1, 0)
            else np.lib.format.read_array_header_2_0
        )
        shape, fortran, dtype = read_header(file)
        if dtype.hasobject:
            raise ValueError("Python objects")
        array = np.memmap(file, dtype, "r", file.tell(), shape, "F" if fortran else "C")
    return _array_grid(array, None)


def open_npz(file: IO[bytes], options: ReadOptions, expected: Expected) -> Grid:
    """An archive of arrays: X and y, or X_train, y_train, X_test and y_test, or any one."""
    with _reading(".npz"), np.load(file, allow_pickle=False) as archive:
        keys = list(archive)
        parts = ("_train", "") if expected.training else ("_test", "")
        usual = [f"{x}{part}" for part in parts for x in "Xx"]
        others = [key for key in keys if key not in _LABEL_ARRAYS]
        found = [key for key in usual if key in keys][:1] or others
        key = options.sheet or (found[0] if len(found) == 1 else None)
        if key is None or key not in keys:
            raise TableError(
                f"Choose the array of features with --sheet: {listing(keys, most=30)}."
            )
        partners = [f"y{key[1:]}"] * (key[0] in "Xx") + list(_LABEL_ARRAYS) * (len(others) == 1)
        label_key = next((name for name in partners if name in keys and name != key), None)
        labels = None if label_key is None else pl.Series(label_key, _column(archive[label_key]))
        grid = _array_grid(archive[key], labels)
    if len(keys) > 1:
        used = [key] if label_key is None else [key, label_key]
        grid.decisions.append(Decision("sheet", f"Read {listing(used)} (--sheet overrides)."))
    return grid


def is_npz(file: IO[bytes]) -> bool:
    """Whether a zip archive holds arrays, as opposed to a workbook."""
    with _reading("zip"), zipfile.ZipFile(file) as archive:
        return any(name.endswith(".npy") for name in archive.namelist())


def _column(array: NDArray[Any]) -> NDArray[Any]:
    if array.size != len(array):
        raise TableError(f"Labels need one value for each row, not the shape {array.shape}.")
    return _native(array.reshape(-1))


def _native(array: NDArray[Any]) -> NDArray[Any]:
    """The same values in a type that Polars takes."""
    kind = array.dtype.kind
    if kind not in "biufSU":
        raise TableError(f"The array holds {array.dtype}, which is neither real numbers nor text.")
    if kind == "S":
        return np.char.decode(array)
    return np.asarray(array, np.float64 if kind == "f" else array.dtype.newbyteorder("="))


def _array_grid(array: NDArray[Any], labels: pl.Series | None) -> Grid:
    """Rows along the first axis. Further axes, as of images, are laid out flat."""
    if array.ndim == 0 or array.size == 0:
        raise TableError(f"The array has the shape {array.shape}, which is not a table.")
    fields = array.dtype.names
    width = len(fields) if fields else math.prod(array.shape[1:])
    check_width(width)
    columns = list(fields or map(position_name, range(width)))
    if labels is not None and len(labels) != len(array):
        raise TableError(
            f"There are {len(array):,} rows, but {quote(labels.name)} has {len(labels):,} labels."
        )
    names = unique_names(columns if labels is None else [*columns, labels.name])

    def blocks(_: Collection[str]) -> Iterator[Block]:
        starts = _block_starts(len(array), width)
        for start in starts:
            part = array[start : start + starts.step]
            with _reading("NumPy"):
                if fields:
                    cells = pl.DataFrame({name: _column(part[name]) for name in fields})
                else:
                    cells = pl.DataFrame(_native(part.reshape(-1, width)), columns, orient="row")
            if labels is not None:
                cells = cells.hstack([labels.slice(start, starts.step).alias(names[-1])])
            yield numbered(cells, start + 1)

    target = None if labels is None else names[-1]
    header = names if fields else None
    return Grid(names, blocks, header, target=target, share_read=lambda row: row / len(array))
