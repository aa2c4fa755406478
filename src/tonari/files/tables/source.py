"""The one way in: a path or standard input, of any format, known by its first bytes."""

import gzip
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, cast

from tonari.files.atomic import STANDARD_STREAM, StrPath
from tonari.files.tables.delimited import open_delimited
from tonari.files.tables.grid import Expected, Grid
from tonari.files.tables.messages import TableError
from tonari.files.tables.options import ReadOptions
from tonari.files.tables.typed import is_npz, open_npy, open_npz, open_parquet

_GZIP, _ZIP, _XLS, _PARQUET, _NPY = b"\x1f\x8b", b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x93NUM"


@contextmanager
def naming_errors(source: StrPath) -> Iterator[None]:
    """Turn whatever goes wrong with reading into a `TableError` that names the file."""
    try:
        yield
    except (TableError, OSError, EOFError, zlib.error) as error:
        name = "standard input" if source == STANDARD_STREAM else os.fspath(source)
        if isinstance(error, EOFError | zlib.error | gzip.BadGzipFile):
            raise TableError(f"{name}: The compressed file is cut short or damaged.") from None
        reason = f"{error.strerror}." if isinstance(error, OSError) and error.strerror else error
        raise TableError(f"{name}: {reason}") from None


def open_grid(source: StrPath, options: ReadOptions, expected: Expected, stack: ExitStack) -> Grid:
    """Open a table, which can be read until `stack` closes."""
    file: IO[bytes]
    if source == STANDARD_STREAM:
        file = _spooled(sys.stdin.buffer, stack)
    else:
        file = stack.enter_context(open(source, "rb"))  # noqa: SIM115
        file = file if file.seekable() else _spooled(file, stack)
    if _magic(file).startswith(_GZIP):
        file = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb")))
        if _magic(file) in (_ZIP, _XLS, _PARQUET, _NPY):
            file = _spooled(file, stack)
    magic = _magic(file)
    if magic == _NPY:
        return open_npy(file)
    # A header may begin with these letters too, but only Parquet also ends with them.
    if magic == _PARQUET and (_ends_with(file, _PARQUET) or b"\0" in _magic(file, 64)):
        return open_parquet(file)
    if magic not in (_ZIP, _XLS):
        grid, stored = open_delimited(file, options, expected), file.fileno()  # Gzipped, if it is.
        grid.share_read = lambda _: os.lseek(stored, 0, os.SEEK_CUR) / os.fstat(stored).st_size
        return grid
    holds_arrays = magic == _ZIP and is_npz(file)
    file.seek(0)
    if holds_arrays:
        return open_npz(file, options, expected)
    from tonari.files.tables.workbook import open_workbook

    return open_workbook(file, options, expected)


def _spooled(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    """A copy on disk of what can be read only once."""
    spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, spool)
    spool.seek(0)
    return spool


def _magic(file: IO[bytes], size: int = 4) -> bytes:
    magic = file.read(size)
    file.seek(0)
    return magic


def _ends_with(file: IO[bytes], ending: bytes) -> bool:
    file.seek(-len(ending), os.SEEK_END)
    return _magic(file) == ending
